"""The rules, as a page filled from a season's own numbers."""
