"""Trades, and the receipt of each."""
