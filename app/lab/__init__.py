"""Studies that replay machines through the real referee and sandbox. See `docs/lab.md`."""
