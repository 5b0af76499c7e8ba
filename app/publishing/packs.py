"""Blobs, many to a file. `docs/reference/ledger.md` defines it, and `league_verify.published` reads it."""

FULL_BYTES = 1 << 20
"""Before compression. A phone downloads a whole pack to show one conversation."""
MOST_BYTES = 8 << 20


class Pack:
    def __init__(self) -> None:
        self._data = bytearray()
        self._names: set[str] = set()

    def __len__(self) -> int:
        return len(self._data)

    def has_room_for(self, data: bytes) -> bool:
        return len(self._data) + len(data) < MOST_BYTES

    def add(self, name: str, data: bytes) -> None:
        if name not in self._names:
            self._names.add(name)
            self._data += b"%s %d\n%s" % (name.encode(), len(data), data)

    def __bytes__(self) -> bytes:
        return bytes(self._data)
