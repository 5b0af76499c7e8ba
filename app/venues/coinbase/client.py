"""The ccxt client, and what the public calls and the account's share."""

import logging
from collections.abc import Callable
from decimal import Decimal
from typing import Any
from urllib.parse import urlsplit

from app.rules.money import within_limits
from app.system import deadline
from app.venues.base import TIMEOUT_SECONDS


def venue_name(url: str | None) -> str:
    """As the ledger records it. A redirected venue never passes for Coinbase."""
    return "coinbase" if url is None else f"coinbase@{urlsplit(url).netloc.rpartition('@')[2]}"


def ccxt_client(url: str | None, *, rate_limit: bool = True, timeout: float = TIMEOUT_SECONDS, **keys: str) -> Any:
    import ccxt

    logging.getLogger("ccxt").setLevel(logging.INFO)  # below that it prints bearer tokens
    return ccxt.coinbase(
        {
            "number": str,
            "has": {"fetchCurrencies": False},
            "options": {"fetchBalance": "v3PrivateGetBrokerageAccounts"},
            "enableRateLimit": rate_limit,
            "timeout": int(timeout * 1000),
            **({"urls": {"api": {"rest": url.rstrip("/")}}} if url else {}),
            **keys,
        }
    )


def within(seconds: float, call: Callable[[Any], Any], query: dict[str, Any]) -> Any:
    """ccxt's own time-out, which is for each read, gets a second's start."""
    return deadline.within(seconds + 1, lambda: call(query))


def amount(text: object) -> Decimal:
    number = Decimal(str(text))
    if not within_limits(number) or number < 0:
        raise ValueError
    return number
