"""Skill or luck: what a season's results mean, from its public ledger. See `docs/reference/methods.md`."""
