"""The table of providers that comes with `genai-prices`. It is never updated over the network."""

import re
from decimal import Decimal
from functools import cache
from urllib.parse import urlsplit

from app.machines.models.entrants import ModelEntrant
from app.rules.money import trimmed

_TOKENS = 1000  # few enough to be in the lowest tier, as an ask is


def prices(entrant: ModelEntrant) -> list[Decimal] | None:
    """Dollars for a million tokens, in and out. Only by its address: another host may charge anything for it."""
    return None if entrant.is_local else _prices(entrant.base, entrant.model.removeprefix("models/"))


def public_host(entrant: ModelEntrant) -> str | None:
    """Its server as the public record names it. An address of the operator's own is never given away."""
    if entrant.is_local:
        return "local"
    from genai_prices.data_snapshot import get_snapshot  # slow to load

    known = (provider for provider in get_snapshot().providers if re.match(provider.api_pattern, entrant.base))
    return next((provider.name for provider in known), None)


def is_everyones_address(address: str) -> bool:
    """A known provider's, and the same for all its customers: some put the account in the host or the path."""
    from genai_prices.data_snapshot import get_snapshot  # slow to load

    parts = urlsplit(address)
    is_plain = re.fullmatch(r"(/(api|openai|inference|v\d\w{0,6}))*", parts.path)
    known = (each.api_pattern for each in get_snapshot().providers if re.match(each.api_pattern, address))
    # A pattern that takes any subdomain doesn't spell the host out.
    return bool(is_plain) and any(parts.netloc in pattern.replace("\\", "") for pattern in known)


@cache
def _prices(address: str, model: str) -> list[Decimal] | None:
    from genai_prices import Usage, calc_price

    try:
        found = calc_price(Usage(input_tokens=_TOKENS, output_tokens=_TOKENS), model, provider_api_url=address)
    except LookupError:
        return None
    each = [trimmed(round(price * 10**6 / _TOKENS, 9)) for price in (found.input_price, found.output_price)]
    return each if all(each) or model.endswith(":free") else None  # the table has blanks, which read as 0
