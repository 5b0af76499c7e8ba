"""Seasons, their standings and their diaries."""
