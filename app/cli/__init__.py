"""The `league` command. Each module is one command, and is imported only when that command runs."""
