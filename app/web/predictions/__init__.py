"""Predictions: a season's table, each machine's career, and one hour's answers."""
