"""Language models, called by the league on a machine's behalf. See `docs/reference/models.md`."""
