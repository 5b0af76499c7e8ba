"""A sum of dollars, as people type it and as the page prints it."""

import re
from decimal import Decimal

from app.mirror.words import Refused

MIN_CAPITAL, MAX_CAPITAL = 10, 10_000_000

_SUM = re.compile(
    r"""(?:US)?\$?\s*
    (?P<dollars> [0-9]{1,8} | [1-9][0-9]{0,2} (?P<group>[.,'\s]) [0-9]{3} (?P<millions>(?P=group)[0-9]{3})? )
    (?: (?P<point>[.,]) (?P<cents>[0-9]{1,2}) )?
    \s*(?:(?:US)?\$|USD)?""",
    re.IGNORECASE | re.VERBOSE,
)


def parse_capital(text: str) -> Decimal:
    """`10.500` and `10,500` mean different sums in different countries, so neither is guessed at."""
    match = _SUM.fullmatch(text.strip())
    if match is None:
        raise Refused("bad_capital")
    could_be_a_point = match["group"] in (".", ",") and not (match["point"] or match["millions"])
    is_ambiguous = could_be_a_point or (match["group"] and match["group"] == match["point"])
    capital = Decimal(f"{re.sub('[^0-9]', '', match['dollars'])}.{match['cents'] or 0:0<2}")
    if is_ambiguous or not MIN_CAPITAL <= capital <= MAX_CAPITAL:
        raise Refused("bad_capital")
    return capital
