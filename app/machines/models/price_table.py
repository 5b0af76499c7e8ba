"""The table of providers that comes with `genai-prices`. It is never updated over the network."""

import re
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cache
from urllib.parse import urlsplit

from app.machines.models.entrants import ModelEntrant
from app.rules.money import trimmed

_TOKENS = 1000  # few enough to be in the lowest tier, as an ask is
_PRICED_EXTRAS = ("service_tier", "speed")


def prices(entrant: ModelEntrant, day: date | None = None) -> list[Decimal] | None:
    """Dollars for a million tokens, in and out. Only by its address: another host may charge anything for it.

    They are those of the day's dearest hour, today's by default, so that a cap holds whenever the calls are made.
    """
    if entrant.is_local:
        return None
    service = tuple((name, str(entrant.extra[name])) for name in _PRICED_EXTRAS if name in entrant.extra)
    return _prices(entrant.base, entrant.model.removeprefix("models/"), service, day or datetime.now(UTC).date())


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
def _prices(address: str, model: str, service: tuple[tuple[str, str], ...], day: date) -> list[Decimal] | None:
    from genai_prices import Usage, calc_price

    usage, hours = Usage(input_tokens=_TOKENS, output_tokens=_TOKENS), (time(hour, tzinfo=UTC) for hour in range(24))
    try:
        found = [
            calc_price(usage, model, provider_api_url=address, genai_request_timestamp=at, price_context=dict(service))
            for at in (datetime.combine(day, hour) for hour in hours)
        ]
    except LookupError:
        return None
    dearest = max(each.input_price for each in found), max(each.output_price for each in found)
    each = [trimmed(round(price * 10**6 / _TOKENS, 9)) for price in dearest]
    return each if all(each) or model.endswith(":free") else None  # the table has blanks, which read as 0
