"""A stranger's words, made safe for a terminal or a log."""


def printable(text: str, instead: str = "\ufffd") -> str:
    """With `instead` for each character that a terminal might obey, line breaks included."""
    return "".join(character if character.isprintable() else instead for character in text)


def excerpt(text: str, limit: int = 200) -> str:
    """Its start, to quote within a line."""
    return printable(text[:limit], " ")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
