"""Tools that know nothing of a league: time, files, locks, the network, background work, errors and text."""
