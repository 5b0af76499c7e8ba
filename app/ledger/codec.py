r"""Entries as bytes, in formats 1 and 2.

An entry is one JSON object in UTF-8, with its keys sorted and no whitespace. It holds no floats: decimals are strings
of digits and a point, and times are whole seconds in UTC. The tree's leaf is those bytes; a file adds `\n`.

    {"at":"2025-01-01T00:00:07Z","hour":"2025-01-01T00:00:00Z","kind":"seal","seq":7}
"""

import msgspec

from app.rules.entries import FORMAT, AnyEntry, Entry, SeasonOpen
from app.rules.money import plain
from app.system.errors import BadInput

_ENCODER = msgspec.json.Encoder(order="sorted", decimal_format=plain)
_QUICK = msgspec.json.Encoder(order="sorted")
_DECODER: msgspec.json.Decoder[Entry] = msgspec.json.Decoder(AnyEntry)


def encode(value: object) -> bytes:
    """The canonical bytes of an entry, or of any other record that is hashed or stored."""
    line = _QUICK.encode(value)
    # `str` spells most decimals as `plain` does, at a third of the cost. These marks show where it may not have.
    return _ENCODER.encode(value) if b"E-" in line or b"E+" in line or b'"-0' in line else line


def decode(line: bytes) -> Entry:
    try:
        entry = _DECODER.decode(line)
    except msgspec.DecodeError as error:
        raise BadInput(f"A ledger entry can't be read ({error}). If a newer release wrote it, upgrade.") from None
    if isinstance(entry, SeasonOpen) and entry.format > FORMAT:
        raise BadInput(f"Season {entry.season} is in ledger format {entry.format}; upgrade the league to read it.")
    return entry
