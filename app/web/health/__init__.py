"""Whether the league is alive, whether it is on time, and its metrics."""
