"""A path that no shell has read: one from `.env`, or typed at a question."""

import os
from pathlib import Path


def typed_path(text: str | Path) -> Path:
    """`~` and `$HOME` mean what they do in a shell, unless a folder of that very name is already in use."""
    expanded = text if os.path.lexists(text) else os.path.expandvars(text)
    return Path(os.path.expanduser(expanded)).absolute()
