"""Scoring predictions: the questions, the hourly scores, their tally and its table."""
