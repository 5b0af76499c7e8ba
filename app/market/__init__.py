"""Candles and quotes: from Coinbase, from files, or generated."""
