"""What keeps a machine apart: Landlock, seccomp and resource limits. See `docs/reference/protocol.md`."""
