"""Doubt: how much of a result the operator could have added. `docs/reference/verifier.md` defines the method."""
