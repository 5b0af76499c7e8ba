"""Seasons: their standings, diaries, graduation checks, readings, ledgers and downloads."""
