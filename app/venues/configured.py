"""The venue that the settings choose. Outside this package, nothing else names an exchange."""

from app.installation.settings import Settings
from app.system.errors import BadInput
from app.venues.account import Account, Key
from app.venues.base import MirrorVenue, Venue
from app.venues.coinbase import client
from app.venues.coinbase.account import CoinbaseAccount
from app.venues.coinbase.public import CoinbaseVenue
from app.venues.unified import UnifiedVenue

COINBASE = "coinbase"


def venue_name(settings: Settings) -> str:
    """As the ledger records it, such as `binance/USDT`. A redirected venue has `@` and its host after that."""
    _, at, host = client.venue_name(settings.venue_url).partition("@")
    return f"{'/'.join(filter(None, (settings.venue, settings.stablecoin)))}{at}{host}"


def open_venue(settings: Settings) -> Venue:
    """For the league's prices."""
    if settings.venue != COINBASE:
        return UnifiedVenue(venue_name(settings), settings.venue, settings.stablecoin or "USD", settings.venue_url)
    check_venue(settings)
    return CoinbaseVenue(settings.venue_url)


def check_venue(settings: Settings) -> None:
    """It calls no server, and loads ccxt, which is slow, only for an exchange other than Coinbase."""
    if settings.venue != COINBASE:
        open_venue(settings)
    elif settings.stablecoin:
        raise BadInput("LEAGUE_STABLECOIN is for an exchange with no USD markets, and Coinbase has them. Remove it.")


def stablecoin_hint(settings: Settings) -> str:
    """A sentence to add when a coin is not listed."""
    applies = settings.venue != COINBASE and not settings.stablecoin
    return " If it has no USD markets, set LEAGUE_STABLECOIN, such as to USDT." if applies else ""


def as_recorded(settings: Settings, recorded: str) -> Settings:
    """With the exchange and the markets that a ledger names. Where its calls go is never taken from a ledger."""
    import ccxt

    exchange, _, stablecoin = recorded.partition("@")[0].partition("/")
    is_known = exchange in ccxt.exchanges
    return settings.model_copy(update={"venue": exchange, "stablecoin": stablecoin or None}) if is_known else settings


def open_mirror_venue(settings: Settings) -> MirrorVenue:
    """Always Coinbase."""
    return CoinbaseVenue(settings.venue_url)


def open_account(settings: Settings, key: Key, currency: str = "USD") -> Account:
    return CoinbaseAccount(settings.venue_url, key, currency=currency)
