"""The author's path: making a machine, checking it, and having a model forge one."""
