"""What the ledger asks of the mirror next: fills to copy, a machine's brake, a season's end, a new champion."""

from bisect import bisect_left
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal

from app.mirror import events
from app.mirror.events import AnyEvent, Task
from app.mirror.state import Copying, State
from app.mirror.trading.brakes import machine_brake
from app.mirror.trading.trader import BUY_DELAY
from app.mirror.view import CheckedSeason, Deal, Turn
from app.rules.book import STANDARD
from app.rules.money import ZERO, divide_down, exact

_CLOSING_SALE = timedelta(seconds=STANDARD.fills_until_seconds)


def has_run_out(copying: Copying, now: datetime) -> bool:
    """By the clock alone, so that the mirror sells at the season's end even if the referee or the database is down."""
    return now >= copying.end + _CLOSING_SALE


def next_step(state: State, turn: Turn, venue: str, now: datetime, verifies: Callable[[], bool]) -> list[AnyEvent]:
    """Call it again after recording these, until it gives none. `verifies` is slow, and is asked only when flat."""
    if state.copying:
        seasons = (season for season in (turn.playing, turn.judged) if season and season.number == state.copying.season)
        season = next(seasons, None)
        if season and season.size > state.copying.size:
            return _follow(state, state.copying, season, now)
        over = season is None or season is not turn.playing or has_run_out(state.copying, now)
        return [events.SeasonEnded()] if over else []
    if turn.title != state.title:
        return _pass_the_turn(state, turn)
    if state.cause == "champion_changed" and not state.has_money_out:
        return _successor(state, turn)
    if state.mode == "live" and turn.objections(venue):
        return [events.Halted(cause="lapse")]
    if state.awaits_renewal and _lost_at_own_fee(state, turn):
        return [] if state.has_money_out else _back_to_rehearsal(state)
    return _start(state, turn, now, verifies) if state.active else []


def _lost_at_own_fee(state: State, turn: Turn) -> bool:
    assert turn.judged and turn.title
    return turn.judged.profit_at(turn.title.pick.machine, state.fee) <= 0


def _back_to_rehearsal(state: State) -> list[AnyEvent]:
    assert state.signature
    pick, capital = state.signature.pick, state.signature.capital
    return [events.Rehearsing(pick=pick, capital=capital, by_owner=False, not_renewed=True)]


def _follow(state: State, copying: Copying, season: CheckedSeason, now: datetime) -> list[AnyEvent]:
    assert state.pick
    name = state.pick.machine
    if brake := machine_brake(season, name, copying.machine_value, copying.size):
        return [events.Halted(cause=brake)]
    deals = season.deals[bisect_left(season.deals, copying.size, key=lambda deal: deal.fill.seq) :]
    tasks = tuple(_task(deal, copying) for deal in deals if deal.fill.machine == name)
    quoted = season.quoted[bisect_left(season.quoted, copying.size, key=lambda hour: hour[0]) :]
    hours = sum(now - sought_at <= BUY_DELAY for _, sought_at in quoted)
    return [events.Followed(size=season.size, root=season.root, tasks=tasks, hours=hours)]


@exact
def _task(deal: Deal, copying: Copying) -> Task:
    fill, buying = deal.fill, deal.fill.side == "buy"
    return Task(
        source=f"{copying.season}/{fill.seq}",
        side=fill.side,
        lot=fill.robot,
        coin=fill.coin,
        time=fill.time,
        paper_price=fill.price,
        dollars=divide_down(fill.amount * copying.stake, copying.machine_value) if buying else ZERO,
        sold=Decimal(1) if buying else fill.quantity,
        held=Decimal(1) if buying else deal.held,
    )


def _pass_the_turn(state: State, turn: Turn) -> list[AnyEvent]:
    title, crowned = turn.title, events.Crowned(title=turn.title)
    # Champion again in the very next season. After one that the mirror never saw, nothing stands.
    if title and state.title and title.pick == state.title.pick and title.season == state.title.season + 1:
        return [crowned]
    steps: list[AnyEvent] = [events.Crowned(title=None), crowned] if title else [crowned]
    if state.mode == "live" and state.has_money_out:
        return [events.Halted(cause="champion_changed"), *steps]
    # A halt, and the owner's own switch, are for the owner to lift.
    if state.active or (title and state.cause in ("never_started", "no_champion")):
        return [*steps, *_successor(state, turn)]
    return steps


def _successor(state: State, turn: Turn) -> list[AnyEvent]:
    if turn.title is None:
        return [events.Stopped(cause="no_champion")]
    capital = state.signature.capital if state.signature else STANDARD.stake
    return [events.Rehearsing(pick=turn.title.pick, capital=capital, by_owner=False)]


def _start(state: State, turn: Turn, now: datetime, verifies: Callable[[], bool]) -> list[AnyEvent]:
    assert state.active and state.pick
    season, book = turn.playing, state.books[state.active]
    if season is None or now >= season.end or not book.is_flat:
        return []
    if season.pick(state.pick.machine) != state.pick:
        return [events.Halted(cause="lapse")] if state.copies_champion else _successor(state, turn)
    if state.mode == "live" and not (state.copies_champion and verifies()):
        return [events.Halted(cause="lapse")]
    value = season.value(state.pick.machine)
    if not value:
        return [events.Halted(cause="machine_total_loss")]
    # A signature covers the fills that come after it. In a later season it covers them all, and late buys are dropped.
    carried_over = state.changes[-1].at < season.opening.start
    size, value = (0, season.opening.rules.stake) if carried_over else (season.size, value)
    stake, renews = min(book.cash, book.capital), state.awaits_renewal
    return [
        events.Scaled(season=season.number, size=size, stake=stake, machine_value=value, end=season.end, renews=renews)
    ]
