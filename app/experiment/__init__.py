"""An experiment: entrants × windows × runs, from a plan to a leaderboard and a report that can be published."""
