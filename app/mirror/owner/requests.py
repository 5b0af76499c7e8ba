"""The owner's requests. Every check is made here, in the mirror's own process: the web process is not trusted."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from pathlib import Path

from msgspec.structs import replace

from app.mirror import events
from app.mirror.doubt.record import ChampionDoubt
from app.mirror.engine import Mirror
from app.mirror.owner.access import CONSOLE, Access
from app.mirror.owner.capital import parse_capital
from app.mirror.owner.repeats import Repeats
from app.mirror.owner.status import AccountCheck, Review, Status, status_of
from app.mirror.owner.switch import keeps_coins
from app.mirror.owner.venue_checks import (
    capital_obstacle,
    in_use,
    read_account,
    smallest_round_trip,
    spendable,
    terms_for,
)
from app.mirror.owner.verification import Verification
from app.mirror.owner.wire import Request
from app.mirror.report import fills_sheet
from app.mirror.state import State, starting_cash
from app.mirror.trading.brakes import machine_brake
from app.mirror.view import Turn
from app.mirror.words import Refused
from app.rules.book import HOUR, STANDARD

MAX_ROUND_TRIP_DOLLARS = 25
_DOUBT_SECONDS = 420  # well within the patience of whoever asked


@dataclass(frozen=True)
class _Arrival:
    device: str
    pulls: frozenset[Path]  # of the off switch, up to the moment that the request came


class Owner:
    def __init__(self, mirror: Mirror, wake: Callable[[], None] = lambda: None) -> None:
        self._mirror, self._world, self._wake = mirror, mirror.world, wake
        self.access = Access(mirror.world.files, mirror.world.wall_clock or mirror.world.clock)
        self._repeats = Repeats()

    def handle(self, request: Request) -> object:
        if request.action == "pair":
            return self._repeats.once(request, lambda: self.access.pair(request.token))
        # The token first: without one, nobody can guess at the PIN or lock the owner out.
        device = "demo" if self._world.demo_pin else self.access.device_of(request.token)
        match request.action:
            case "status":
                return self.status()
            case "review":
                return self.review(wait=device == CONSOLE, capital=request.capital)
            case "fills":
                return fills_sheet(list(self._mirror.journal.history)).decode()
            case "check":
                return self._check()
        self._repeats.once(request, lambda: self._act(request, device))
        return self.status()

    def _act(self, request: Request, device: str) -> None:
        arrival = _Arrival(device, self._mirror.switch.every_pull())
        if device != CONSOLE or request.action in ("approve", "round_trip"):
            self.access.check_pin(request.pin)
        acts = {
            "kill": self._kill,
            "rehearse": self._rehearse,
            "approve": self._approve,
            "round_trip": self._round_trip,
        }
        try:
            acts[request.action](request, arrival)
        finally:
            self._wake()

    def status(self) -> Status:
        mirror, turn, quotes = self._mirror, self._mirror.turn, self._mirror.quotes
        pulls = mirror.switch.pulls()  # before the journal is read: a pull is cleared once it is in there
        playing = turn.playing.opening if turn and turn.playing else None
        return replace(
            status_of(mirror.journal, bool(pulls), quotes.bids, keep=keeps_coins(pulls), unquoted=quotes.failing),
            running=True,
            demo_pin=self._world.demo_pin,
            machines=tuple(m.name for m in playing.machines) if playing and playing.mode in ("live", "trial") else (),
            warnings=(*sorted(mirror.notifier.conditions), *filter(None, [mirror.key_problem]), *self._behind()),
            problems=tuple(dict.fromkeys(mirror.notifier.failures.values())),
        )

    def review(self, *, wait: bool, capital: str = "") -> Review:
        """The page with the off switch must come up at once, so it neither waits nor names a capital."""
        turn = self._turn() if wait else self._mirror.turn
        if turn is None or turn.title is None:
            raise Refused(turn.objections(self._world.prices.name)[0] if turn else "no_ledger")
        dollars = parse_capital(capital) if capital else None
        available, key_problem = self._available() if wait or dollars else (None, self._mirror.key_problem)
        season, verifier = turn.judged, self._world.verifier
        assert season
        verification = verifier.verify(season) if wait else verifier.peek(season)
        doubt = self._doubt(turn, wait=wait)
        obstacles = filter(None, [*self._obstacles(turn, verification, doubt), key_problem])
        return replace(
            _season_review(turn, self._mirror.state, verification, doubt),
            obstacles=tuple(dict.fromkeys(obstacles)),
            terms=terms_for(self._mirror, turn, dollars, available) if dollars else None,
        )

    def _available(self) -> tuple[Decimal | None, str | None]:
        """The dollars that may be spent, or what is wrong with the key. It reads the fee too, as it is now."""
        if self._world.account is None:
            return None, self._mirror.key_problem
        try:
            with self._mirror.lock:
                return spendable(read_account(self._mirror)[1]), self._mirror.key_problem
        except Refused as refusal:
            return None, refusal.code

    def _must_be_beyond_doubt(self) -> bool:
        return self._world.doubts is not None and self._world.doubts.is_required()

    def _doubt(self, turn: Turn, *, wait: bool) -> ChampionDoubt | None:
        doubts, state = self._world.doubts, self._mirror.state
        if not (doubts and turn.judged and turn.title):
            return None
        # A console that stands in for the mirror takes no turn while it waits.
        seconds = _DOUBT_SECONDS if wait and not (state.mode == "live" or state.has_money_out) else 0
        return doubts.of(turn.judged, turn.title.pick.machine, seconds)

    def _busy(self) -> list[str]:
        """Why nothing new may start."""
        state = self._mirror.state
        if state.mode == "live":
            return ["already_live"]
        if self._mirror.journal.reserve.share_left < 1:
            return ["disk_full"]
        return ["switch_first"] if state.cause == "restored" else ["not_flat"] if state.has_money_out else []

    def _behind(self) -> list[str]:
        """A restored journal may lack coins that it bought, and spending again beside those could pass the capital."""
        return ["catching_up"] if self._mirror.state.is_behind and self._world.account else []

    def _obstacles(self, turn: Turn, verification: Verification | None, doubt: ChampionDoubt | None) -> list[str]:
        state, now = self._mirror.state, self._world.clock.now()
        found = turn.objections(self._world.prices.name) + self._busy() + self._behind()
        is_in_doubt = self._must_be_beyond_doubt() and not (doubt and doubt.beyond_doubt)
        faults = {
            "verifying": verification is None,
            "not_verified": verification is not None and not verification.verified,
            "in_doubt" if doubt and doubt.state == "done" else "doubt_unknown": is_in_doubt,
            "not_rehearsed": not _is_rehearsed(state, turn, now),
            "wait_a_day": (state.braked_on is not None and now.date() <= state.braked_on) or _fell_today(turn, now),
            "no_key": self._world.account is None,
        }
        return found + [code for code, holds in faults.items() if holds]

    def _turn(self) -> Turn:
        self._mirror.catch_up()
        if self._mirror.turn is None:
            raise Refused("no_ledger")
        return self._mirror.turn

    def _check(self) -> AccountCheck:
        with self._mirror.lock:
            _, wallets = read_account(self._mirror)
            offer = self._mirror.quotes.fetch(STANDARD.guardian_coin)
        return AccountCheck(
            venue=self._world.prices.name,
            available_usd=in_use(wallets).available,
            wallets=tuple(wallets),
            fee=self._mirror.state.fee,
            round_trip_dollars=smallest_round_trip(offer) if offer else None,
        )

    def _kill(self, request: Request, arrival: _Arrival) -> None:
        """It takes no lock, so it doesn't wait for a turn that is stuck at the venue."""
        try:
            self._mirror.switch.pull(keep=request.keep)
        except OSError:
            raise Refused("switch_not_saved") from None

    def _rehearse(self, request: Request, arrival: _Arrival) -> None:
        capital = parse_capital(request.capital or str(STANDARD.stake))
        with self._mirror.lock:
            turn = self._turn()
            _refuse(self._busy())
            title, season = turn.title, turn.playing
            if title and request.machine in ("", title.pick.machine):
                pick = title.pick
            elif season is None or season.opening.mode not in ("live", "trial"):
                raise Refused("no_season")
            elif chosen := season.pick(request.machine):
                pick = chosen
            else:
                raise Refused("no_such_machine" if request.machine else "name_a_machine")
            if season and season.pick(pick.machine) != pick:
                raise Refused("hash_changed")
            self._grant(events.Rehearsing(pick=pick, capital=capital, by_owner=True), arrival)

    def _approve(self, request: Request, arrival: _Arrival) -> None:
        mirror, capital = self._mirror, parse_capital(request.capital)
        if not request.key_is_restricted:
            raise Refused("not_restricted")
        turn = self._turn()
        _refuse(turn.objections(self._world.prices.name))
        assert turn.judged
        verification = self._world.verifier.verify(turn.judged)  # slow, so outside the lock
        doubt = self._doubt(turn, wait=True) if self._must_be_beyond_doubt() else None
        with mirror.lock:
            title, turn = turn.title, self._turn()
            _refuse(self._obstacles(turn, verification, doubt))
            if (
                not title
                or turn.title != title
                or title.pick != events.Pick(machine=request.machine, hash=request.hash)
            ):
                raise Refused("not_that_champion")
            assert turn.judged
            identity, wallets = read_account(mirror)
            if obstacle := capital_obstacle(mirror, title.pick, capital, spendable(wallets)):
                raise Refused(obstacle)
            signature = events.Signed(
                pick=title.pick,
                capital=capital,
                cash=starting_cash(mirror.state, title.pick, capital),
                account=identity,
                checkpoint=turn.judged.note,
                device=arrival.device,
            )
            self._grant(signature, arrival)

    def _round_trip(self, request: Request, arrival: _Arrival) -> None:
        mirror, coin = self._mirror, STANDARD.guardian_coin
        with mirror.lock:
            mirror.catch_up()
            _refuse(self._busy() + self._behind())
            identity, wallets = read_account(mirror)
            if (offer := mirror.quotes.fetch(coin)) is None:
                raise Refused("no_quote")
            dollars = smallest_round_trip(offer)
            if dollars > MAX_ROUND_TRIP_DOLLARS or spendable(wallets) < dollars * (1 + mirror.state.fee):
                raise Refused("minimum_too_large" if dollars > MAX_ROUND_TRIP_DOLLARS else "low_balance")
            self._grant(
                events.CheckSigned(account=identity, coin=coin, dollars=dollars, device=arrival.device), arrival
            )

    def _grant(self, event: events.AnyEvent, arrival: _Arrival) -> None:
        """A request may have waited for the PIN's hash, a slow turn or the verifier. The owner's later word stands."""
        if self._mirror.switch.every_pull() - arrival.pulls:
            raise Refused("switched_off")
        self._mirror.journal.record(event)
        self._mirror.catch_up()


def _season_review(turn: Turn, state: State, verification: Verification | None, doubt: ChampionDoubt | None) -> Review:
    """What the champion's season shows, whatever is to be signed."""
    assert turn.judged and turn.title
    season, name, rules = turn.judged, turn.title.pick.machine, turn.judged.opening.rules
    result, fee = season.result(name), state.fee if state.knows_fee else None
    entrants = [m for s in (season, turn.playing) if s for m in s.opening.machines if m.name == name]
    return Review(
        season=season.number,
        champion=turn.title.pick,
        gates=result.gates,
        coverage=season.coverage,
        expired_orders=season.expiries,
        isolation=" → ".join(dict.fromkeys(entrant.isolation for entrant in entrants)),
        verified=verification.verified if verification else None,
        findings=(doubt and doubt.not_proved) or (verification.findings if verification else ()),
        stake=rules.stake,
        days=rules.days,
        profit=result.value - rules.stake,
        paper_fee=rules.fee,
        account_fee=fee,
        profit_at_account_fee=None if fee is None else season.profit_at(name, fee),
        obstacles=(),
        doubt=doubt and replace(doubt, stake=rules.stake, days=rules.days),
    )


def _is_rehearsed(state: State, turn: Turn, now: datetime) -> bool:
    rehearsed, hours = state.rehearsed if state.title == turn.title else None, STANDARD.mirror_rehearsal_hours
    return rehearsed is not None and rehearsed.hours >= hours and now - rehearsed.since >= hours * HOUR


def _fell_today(turn: Turn, now: datetime) -> bool:
    """Whether the champion's latest reading would trip its own brake."""
    playing, name = turn.playing, turn.title.pick.machine if turn.title else ""
    if not (playing and playing.points and playing.pick(name)):
        return False
    last = playing.points[-1]
    return last.hour.date() == now.date() and machine_brake(playing, name, last.values[name], last.seq) is not None


def _refuse(codes: list[str]) -> None:
    if codes:
        raise Refused(codes[0])
