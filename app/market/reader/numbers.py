"""Numbers as people write them: with a decimal comma, thousands separators or a currency sign."""

import re
from collections.abc import Iterable
from decimal import Decimal

from app.market.reader.options import Unreadable

_CURRENCY = r"(?:US\$|R\$|MX\$|[$€£¥₿]|USDT|USDC|USD|EUR)"
_DRESSED = re.compile(
    rf"'?(?P<minus>[-−]?)\+?\s*{_CURRENCY}?\s*(?P<after>-?)(?P<digits>[.,]?\d[\d.,'’ \xa0\u202f]*?)"
    rf"(?P<exponent>[eE][+-]?\d{{1,3}})?\s*(?P<size>[KkMB]?)\s*{_CURRENCY}?",
    re.ASCII,
)
_SPACING = str.maketrans(dict.fromkeys("\xa0\u202f'’", " "))
_SIZES = {"": 0, "K": 3, "k": 3, "M": 6, "B": 9}
_MAX_CHARACTERS = 80
_MISSING = frozenset(("", "-", "--", "—", "null", "none", "nan", "na", "n/a", "#n/a", "#n/d"))
_SHAPES = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:[{other} ]\d{{2,3}})*[{other} ]\d{{3}})(?:[{mark}](\d*))?", re.ASCII)
    for mark, other in ((".", ","), (",", "."))
}


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def _parts(cell: str) -> re.Match[str] | None:
    return (
        _DRESSED.fullmatch(cell.replace("\xa0", " ").replace("\u202f", " ").strip())
        if len(cell) <= _MAX_CHARACTERS
        else None
    )


def parse_number(cell: str, mark: str) -> Decimal | None:
    """`mark` is the decimal one. None for what is no number, or one that is written with the other mark."""
    parts = _parts(cell)
    shape = parts and _SHAPES[mark].fullmatch(parts["digits"].translate(_SPACING).strip())
    if not parts or not shape:
        return None
    sign, whole = "-" if parts["minus"] or parts["after"] else "", re.sub(r"\D", "", shape[1])
    exponent = int((parts["exponent"] or "e0")[1:]) + _SIZES[parts["size"]]
    return Decimal(f"{sign}{whole or 0}.{shape[2] or ''}e{exponent}")


def looks_numeric(cell: str) -> bool:
    return parse_number(cell, ".") is not None or parse_number(cell, ",") is not None


def decimal_mark(cells: Iterable[str], separator: str) -> str:
    """Settled by the numbers that can be read in only one way."""
    votes, doubtful = {".": 0, ",": 0}, None
    for cell in cells:
        as_point, as_comma = parse_number(cell, "."), parse_number(cell, ",")
        if (as_point is None) != (as_comma is None):
            votes["," if as_point is None else "."] += 1
            if max(votes.values()) > 50:
                break
        elif as_point != as_comma:
            doubtful = cell.strip()
    if any(votes.values()) or doubtful is None:
        return "," if votes[","] > votes["."] else "."
    if "." in doubtful and separator != ";":
        return "."
    raise Unreadable(
        f"in {doubtful!r} the mark could be a decimal one or a thousands separator. Give --decimal point or comma"
    )
