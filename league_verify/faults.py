"""What the verifier finds wrong, and how it quotes text that it does not trust."""

import json


class Fault(Exception):
    """The season does not verify. `rule` is a name from docs/reference/verifier.md, and `seq` the entry, if any."""

    def __init__(self, rule: str, seq: int | None, message: str) -> None:
        super().__init__(rule, seq, message)
        self.rule, self.seq, self.message = rule, seq, printable(message)

    def __str__(self) -> str:
        return f"{self.rule}{'' if self.seq is None else f', entry {self.seq}'}: {self.message}"


class UsageError(Exception):
    """A path or an option is wrong, which says nothing about the season."""


def printable(text: str) -> str:
    """Escapes whatever could move a cursor, start a line or turn the text round."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shown(value: object, most: int = 120) -> str:
    """A value from the input, short enough for a message."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    return printable(text if len(text) <= most else text[:most] + "…")
