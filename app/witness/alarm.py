"""The two ways in which a visit goes wrong."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

from app.system.errors import CheckFailed
from league_verify.notes import Checkpoint

AlarmKind = Literal[
    "fork", "rewrite", "unbacked", "late_seal", "bad_seal", "bad_entry", "bad_leaf", "broken_link", "new_key"
]
Evidence = Mapping[str, str | bytes | Path]
"""Files to keep, by name. A path is moved."""

SayOnce = Callable[[str, str], None]
"""Given a topic and a message, which is not repeated."""


class Alarm(CheckFailed):
    """The league did what an honest one never does."""

    def __init__(self, kind: AlarmKind, message: str, evidence: Evidence | None = None) -> None:
        super().__init__(message)
        self.kind, self.evidence = kind, dict(evidence or {})


class NoUsableAnswer(Exception):
    """The site gave no usable answer, which proves nothing. Its text completes "The site …"."""


def both(held: Checkpoint, shown: Checkpoint) -> dict[str, str]:
    return {"held.checkpoint": held.note, "shown.checkpoint": shown.note}
