"""What is asked of the venue before the owner commits money."""

import time
from contextlib import suppress
from decimal import Decimal

from app.mirror import events
from app.mirror.broker import Offer, to_step
from app.mirror.engine import Mirror
from app.mirror.owner.capital import MIN_CAPITAL
from app.mirror.owner.status import Terms
from app.mirror.state import apply, starting_cash
from app.mirror.trading.brakes import mirror_brake
from app.mirror.trading.collar import COLLAR
from app.mirror.trading.trader import id_prefix
from app.mirror.view import Turn
from app.mirror.words import Refused
from app.rules.book import STANDARD
from app.rules.money import down, exact
from app.venues.account import KeyRefused, OrdersWithheld, Wallet
from app.venues.base import VenueError

_ROOM_TO_SELL = Decimal("1.1")  # what is bought must still meet the minimum after the fee and the spread
_BOOKS_SECONDS = 12


def read_account(mirror: Mirror) -> tuple[str, list[Wallet]]:
    """Its identity and its wallets. The caller holds the mirror's lock, since the fee is recorded."""
    account = mirror.world.account
    if account is None:
        raise Refused("no_key")
    try:
        identity, fee, wallets = account.identity(), account.fee(), account.wallets(STANDARD.guardian_coin)
        account.orders_since(mirror.world.clock.now(), id_prefix(mirror.state.key))
    except KeyRefused as refusal:
        raise Refused(mirror.explained(refusal)) from None
    except VenueError as error:
        raise Refused("orders_withheld" if isinstance(error, OrdersWithheld) else "venue_down") from None
    if fee != mirror.state.fee or not mirror.state.knows_fee:
        mirror.journal.record(events.FeeRead(fee=fee))
    return identity, wallets


def in_use(wallets: list[Wallet]) -> Wallet:
    return next(wallet for wallet in wallets if wallet.in_use)


def spendable(wallets: list[Wallet]) -> Decimal:
    if in_use(wallets).can_trade is False:
        raise Refused("unavailable")
    return in_use(wallets).available


def terms_for(mirror: Mirror, turn: Turn, capital: Decimal, available: Decimal | None) -> Terms:
    """All the capital may end up in one coin, and a stop sells it at once, so each book is held against all of it."""
    season, venue = turn.playing or turn.judged, mirror.world.venue
    assert season and turn.title
    coins, depths, began = season.opening.coins if venue else (), {}, time.monotonic()
    for coin in coins:
        with suppress(VenueError):
            if venue and time.monotonic() - began < _BOOKS_SECONDS:
                depths[coin] = down(venue.depth(coin, COLLAR))
    return Terms(
        capital=capital,
        cash=down(starting_cash(mirror.state, turn.title.pick, capital)),
        available=available,
        obstacle=capital_obstacle(mirror, turn.title.pick, capital, available),
        has_alerts=mirror.world.has_alerts,
        thin_books={coin: depth for coin, depth in depths.items() if depth < capital},
        unread_books=tuple(coin for coin in coins if coin not in depths),
    )


def capital_obstacle(mirror: Mirror, pick: events.Pick, capital: Decimal, available: Decimal | None) -> str | None:
    """A key of `words`. It is asked before the PIN, and again with it."""
    state = mirror.state
    cash = starting_cash(state, pick, capital)
    signature = events.Signed(pick=pick, capital=capital, cash=cash, account="", checkpoint="", device="")
    book = apply(state, signature, mirror.world.clock.now()).books["live"]
    brake = mirror_brake(book, cash)
    faults = {
        "need_new_capital": brake == "total_loss" or capital == state.lost_capital,
        "too_little_left": book.kept_worth > 0 and cash < MIN_CAPITAL,
        "wait_a_day": brake == "daily_loss",
        "low_balance": available is not None and available < book.room,
    }
    return next((code for code, holds in faults.items() if holds), None)


@exact
def smallest_round_trip(offer: Offer) -> Decimal:
    product, ask = offer.product, offer.quote.ask
    least = max(product.quote_min, product.base_min * ask) + product.base_step * ask
    return to_step(least * _ROOM_TO_SELL, product.quote_step) + product.quote_step
