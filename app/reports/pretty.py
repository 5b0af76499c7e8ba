"""JSON as files, replies and `--json` all lay it out."""

import msgspec


def pretty_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"
