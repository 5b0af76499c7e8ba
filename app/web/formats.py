"""Numbers and times as the current reader writes them. Each function in `FILTERS` is a filter in templates."""

import re
from collections.abc import Callable, Iterable
from copy import copy
from datetime import UTC, datetime
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from functools import lru_cache, wraps

from babel import dates, lists, numbers
from markupsafe import Markup

from app.rules.money import cents
from app.system.clock import iso
from app.web.language import Reader, current

Number = Decimal | Fraction | float | int | str
NOTHING = "—"
_SKELETONS = {"datetime": "MMMd", "date": "MMMd", "full": "yMMMd", "year": "yMMMd", "fulldate": "yMMMd"}


def _decimal(value: Number) -> Decimal:
    if isinstance(value, Decimal):
        return value
    return Decimal(str(float(value) if isinstance(value, Fraction) else value))


def _written(value: Decimal, pattern: str, places: int, signed: bool) -> str:
    return _written_for(current(), value, pattern, places, signed)


@lru_cache(maxsize=512)
def _parsed(reader: Reader, pattern: str, places: int) -> tuple[numbers.NumberPattern, str]:
    parsed = copy(numbers.parse_pattern(pattern.partition(";")[0]))
    parsed.frac_prec = (places, places)
    return parsed, numbers.get_currency_symbol("USD", reader.locale)


@lru_cache(maxsize=4096)
def _written_for(reader: Reader, value: Decimal, pattern: str, places: int, signed: bool) -> str:
    """The sign goes in front in every locale, and never on what rounds to nothing."""
    parsed, dollars = _parsed(reader, pattern, places)
    with localcontext(prec=200):
        # Given the currency, Babel would work out its name in words for every amount.
        text: str = parsed.apply(abs(value), reader.locale).replace("¤", dollars)
    if text.startswith("USD") and text[3].isdigit():
        text = f"USD\u00a0{text[3:]}"
    if not any(digit in text for digit in "123456789"):
        return text
    return ("−" if value < 0 else "+" if signed else "") + text


def number(value: Number | None, places: int | None = 0, signed: bool = False) -> str:
    """With `places=None`, every digit that it has."""
    if value is None:
        return NOTHING
    exact = _decimal(value)
    places = _places(exact) if places is None else places
    return _written(exact, current().locale.decimal_formats[None].pattern, places, signed)


def money(value: Number | None, signed: bool = False, places: int = 2) -> str:
    if value is None:
        return NOTHING
    amount = cents(_decimal(value)) if places == 2 else _decimal(value)
    return _written(amount, current().locale.currency_formats["standard"].pattern, places, signed)


def price(value: Number | None, digits: int | None = None) -> str:
    """Dollars with all their digits, since some coins cost $0.000008; or with that many, and at least the cents."""
    if value is None:
        return NOTHING
    exact = _decimal(value)
    return money(exact, places=max(2, _places(Context(prec=digits).plus(exact) if digits else exact)))


def percent(ratio: Number | None, places: int | None = 1, signed: bool = False) -> str:
    if ratio is None:
        return NOTHING
    places = max(_places(_decimal(ratio)) - 2, 0) if places is None else places
    return _written(_decimal(ratio), current().locale.percent_formats[None].pattern, places, signed)


def tone(value: Number | None) -> str:
    """The class that colours a gain or a loss."""
    amount = _decimal(value or 0)
    return "up" if amount > 0 else "down" if amount < 0 else "level"


def listed(items: Iterable[str]) -> str:
    return lists.format_list(list(items), locale=current().locale)


def printable(text: str) -> str:
    """On one line, and without the control characters that XML can't hold."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", " ", text).split())


def utc_date(time: datetime, skeleton: str = "MMMd") -> str:
    return _date_for(current(), time, skeleton)


@lru_cache(maxsize=256)
def _date_for(reader: Reader, time: datetime, skeleton: str) -> str:
    return dates.format_skeleton(skeleton, time, UTC, locale=reader.locale)


def when(time: datetime | None, style: str = "datetime") -> Markup:
    """In UTC, until the page's script moves it to the reader's zone.

    `style` is `datetime`, `date`, `time`, `seconds`, `year` (with the year), `full` (and seconds) or `fulldate`.
    """
    return Markup(NOTHING) if time is None else _when_for(current(), time, style)


@lru_cache(maxsize=512)
def _when_for(reader: Reader, time: datetime, style: str) -> Markup:
    parts = [_date_for(reader, time, _SKELETONS[style])] if style in _SKELETONS else []
    if style not in ("date", "fulldate"):
        parts.append(time.astimezone(UTC).strftime("%H:%M:%S UTC" if style in ("seconds", "full") else "%H:%M UTC"))
    return Markup('<time datetime="%s" data-style="%s">%s</time>') % (iso(time), style, ", ".join(parts))


def _places(value: Decimal) -> int:
    return len(format(value, "f").partition(".")[2].rstrip("0"))


def _unbroken(write: Callable[..., str]) -> Callable[..., str]:
    """A browser may end a line between a sign and its dollars."""

    @wraps(write)
    def written(*args: object, **options: object) -> str:
        text = write(*args, **options)
        return Markup('<span class="whole">%s</span>') % text if text.startswith(("+", "−")) else text

    return written


FILTERS: dict[str, Callable[..., str]] = {
    function.__name__: function
    for function in (number, _unbroken(money), _unbroken(price), percent, tone, listed, when, iso)
}
