"""The field: language models that each enter as a machine, under one prompt. See `docs/reference/models.md`."""
