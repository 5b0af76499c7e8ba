"""Studies that replay machines through the real referee and sandbox. See `docs/reference/methods.md`."""
