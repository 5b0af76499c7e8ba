"""Taking a secret out of text, however JSON, a URL or a web page has escaped it."""

import re
from functools import lru_cache

_BACKSLASHES = r"\\{1,8}"  # each time that JSON is quoted inside JSON, they double
_PERCENT = "%(?:25){0,2}"  # likewise for an address inside an address
_JSON_LETTERS = {"\b": "b", "\f": "f", "\n": "n", "\r": "r", "\t": "t", '"': '"', "/": "/", "\\": ""}
_HTML_NAMES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot"}
_IN_A_FORM = {" ": rf"\+|(?i:{_PERCENT}2b)", "+": " "}  # a form writes a space as a plus


def blanked(text: str, secret: str, mark: str) -> str:
    return _pattern(secret).sub(lambda _: mark, text) if secret else text


@lru_cache(maxsize=256)
def _pattern(secret: str) -> re.Pattern[str]:
    # A character at a time, since encoders disagree on which to escape.
    return re.compile("".join(f"(?:{'|'.join(_spellings(character))})" for character in secret))


def _spellings(character: str) -> list[str]:
    if character.isascii() and character.isalnum():
        return [character, rf"(?i:{_PERCENT}{ord(character):02x}|{_BACKSLASHES}u{ord(character):04x})"]
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    backslashes = f"(?:{_BACKSLASHES}|(?i:{_PERCENT}5c){{1,8}})"
    in_url = "".join(f"{_PERCENT}{byte:02x}" for byte in character.encode(errors="surrogatepass"))
    in_json = "".join(f"{backslashes}u{unit}" for unit in units)
    spellings = [f"(?i:{in_url}|{in_json}|&#0*{ord(character)};|&#x0*{ord(character):x};)"]
    if character in _JSON_LETTERS:
        spellings.append(f"{backslashes}(?:{_JSON_LETTERS[character]}|(?i:{in_url}))")
    if character in _HTML_NAMES:
        spellings.append(f"&{_HTML_NAMES[character]};")
    if character in _IN_A_FORM:
        spellings.append(_IN_A_FORM[character])
    return [*spellings, re.escape(character)]
