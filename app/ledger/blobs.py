"""Bytes too large for an entry, which entries commit to by hash."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Literal

BlobKind = Literal["snapshot", "conversation", "stamp", "certificate"]
PUBLIC_KINDS: tuple[BlobKind, ...] = ("conversation", "stamp", "certificate")
"""A snapshot is a machine's code, which its rivals must not read."""


@dataclass(frozen=True)
class Blob:
    kind: BlobKind
    data: bytes

    @cached_property
    def hash(self) -> str:
        return sha256(self.data).hexdigest()
