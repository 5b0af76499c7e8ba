"""The fee of a replay or a study: its flag, or else the live league's setting."""

from collections.abc import Callable
from decimal import Decimal, InvalidOperation

from app.installation import environment
from app.rules.book import STANDARD
from app.rules.money import plain, trimmed
from app.system.errors import BadInput
from app.system.text import excerpt

SETTING = "LEAGUE_FEE"
MOST = Decimal("0.1")
PLACES = 6


def chosen_fee(given: object, tell: Callable[[str], None]) -> Decimal:
    """As a share, or as a percentage with its sign."""
    source, written = ("--fee", str(given)) if given is not None else (SETTING, environment.everything().get(SETTING))
    if not written and given is None:
        return STANDARD.fee
    text = (written or "").strip()
    try:
        fee = Decimal(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        is_sound = 0 <= fee <= MOST and fee == round(fee, PLACES)
    except InvalidOperation:
        is_sound = False
    if not is_sound:
        raise BadInput(
            f"{source} is {excerpt(text, 40)!r}. Give a share of each fill from 0 to {MOST}, of up to {PLACES} places, "
            "such as 0.006, or a percentage, such as 0.6%."
        )
    if fee != STANDARD.fee:
        tell(f"The fee is {plain(trimmed(100 * fee))}% of each fill, from {source}.")
    return trimmed(fee)
