"""Skill or luck: what a season's results mean, from its public ledger. `docs/evidence.md` defines each method."""
