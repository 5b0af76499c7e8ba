"""The one referee. Live seasons, replays and tests differ only in the clock, market, machines and log handed to it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from app.ledger.blobs import Blob
from app.ledger.checkpoints import Checkpoint
from app.ledger.log import Log
from app.machines.base import History, Machines, Question, Replies
from app.machines.enrolment.roster import Roster
from app.market.base import Market
from app.rules import closing, decisions, fills, guests, reading
from app.rules.entries import Entry, GuestJoin
from app.rules.records import Answered, Candle, Quote
from app.rules.season import Season
from app.rules.step import Step
from app.system.clock import Clock, whole_second

HISTORY_BY_SECONDS = 180
"""A slow venue must leave the machines time to answer."""


@dataclass(frozen=True)
class Attestation:
    """A time-stamp that has been checked."""

    authority: str
    time: datetime
    token: Blob
    certificate: Blob | None = None


class Stamper(Protocol):
    def stamp(self, note: bytes, before: datetime) -> Attestation | None:
        """A token that proves `note` older than `before`, or None. Returns by then, and never raises."""


@dataclass(slots=True)
class _InHand:
    """What the world has supplied for one hour. Kept until it is in the ledger, so a failed write loses none of it."""

    hour: datetime
    candles: Mapping[str, Candle] | None = None
    read_at: datetime | None = None
    histories: dict[int, History] = field(default_factory=dict)  # by their length
    asked: bool = False
    replies: Replies | None = None
    quotes: Mapping[str, Quote] | None = None
    sought_at: datetime | None = None


class Referee:
    """After any exception, `resume` from a fresh fold: the ledger alone says what took effect."""

    def __init__(
        self,
        season: Season,
        *,
        log: Log,
        clock: Clock,
        market: Market,
        machines: Machines,
        stamper: Stamper | None = None,
        on_entries: Callable[[Season, Sequence[Entry]], None] | None = None,
        next_roster: Callable[[], Roster | None] | None = None,
    ) -> None:
        self.season = season
        self._log, self._clock, self._market, self._machines = log, clock, market, machines
        self._stamper, self._on_entries = stamper, on_entries
        self._next_roster = next_roster
        self._hand = _InHand(season.hour)

    def due(self) -> datetime | None:
        """When the next step may start. None once the season is over."""
        season = self.season
        if season.phase == "over":
            return None
        return season.after_close(season.rules.fills_from_seconds) if season.phase == "fills" else season.hour

    def step(self) -> None:
        """Do the next step, if it is due."""
        due, now = self.due(), self._now()
        if due is None or now < due:
            return
        if self._hand.hour != self.season.hour:
            self._hand = _InHand(self.season.hour)
        if self.season.phase == "reading":
            self._read(now)
        elif self.season.phase == "decisions":
            self._decide(now)
        else:
            self._fill(now)

    def open_with(self, candles: Mapping[str, Candle], at: datetime, blobs: Sequence[Blob]) -> None:
        """Append a live season's first entry together with its first reading."""
        self._hand.candles, self._hand.read_at = candles, at
        step = reading.read(self.season, candles, at)
        step.entries.insert(0, self.season.opening)
        self._append(step, blobs)

    def resume(self, season: Season) -> None:
        """Go on from what the ledger holds, and publish whatever was appended and not yet published."""
        self.season = season
        if season.phase != "decisions":
            self._publish()

    def stop(self, reason: str) -> None:
        """End the season early."""
        self._append(closing.stop(self.season, reason, self._now()))
        self._publish()

    def _now(self) -> datetime:
        return whole_second(self._clock.now())

    def _read(self, now: datetime) -> None:
        season, hand = self.season, self._hand
        until = season.after_close(season.rules.reading_by_seconds)
        if hand.candles is None and now <= until:
            candles = self._market.candles(season.hour, season.opening.coins, until)
            hand.candles, hand.read_at = candles, max(self._now(), now)
        # Once the answers are overdue, a reading would trip brakes for an hour that can only be a gap.
        in_time = now < season.after_close(season.rules.answers_by_seconds)
        if hand.candles is not None and hand.read_at is not None and hand.read_at <= until and in_time:
            step = reading.read(season, hand.candles, hand.read_at)
            self._append(step, self._seat_guests(step))
        else:
            self._append(reading.gap(season, "missed"))

    def _seat_guests(self, step: Step) -> list[Blob]:
        """Gives the snapshots of those that joined."""
        if self._next_roster is None:
            return []
        may_change = step.season.phase == "decisions" and guests.takes_guests(step.season)
        if not (may_change and (roster := self._next_roster())):
            return []
        guests.seat_guests(step, roster.entrants, undecided={name for name, _ in roster.left_out})
        joined = [entry.entrant for entry in step.entries if isinstance(entry, GuestJoin)]
        return [blob for blob in roster.blobs if any(blob.hash in (each.snapshot, each.sdk) for each in joined)]

    def _decide(self, now: datetime) -> None:
        season, hand = self.season, self._hand
        due = season.after_close(season.rules.answers_by_seconds)

        def history(candles: int) -> History:
            if candles not in hand.histories:
                until = season.after_close(HISTORY_BY_SECONDS)
                hand.histories[candles] = self._market.history(season.hour, season.opening.coins, candles, until)
            return hand.histories[candles]

        # With no candles in hand, another process took this reading. It may have asked, and none is asked twice.
        if hand.candles is not None and not hand.asked and now < due:
            hand.asked = True
            question = Question(season, decisions.to_ask(season), hand.candles, history, due)
            hand.replies = self._machines.ask(question)
            now = self._now()
        if hand.replies is None or now > season.after_close(season.rules.seal_by_seconds):
            self._append(reading.gap(season, "unsealed"))
        else:
            # A clock that was corrected backwards must not date the seal before what it seals.
            answers = [reply.at for reply in hand.replies.by_machine.values() if isinstance(reply, Answered)]
            at = max(now, hand.read_at or now, min(max(answers), due) if answers else now)
            self._append(decisions.seal(season, hand.replies.by_machine, at), hand.replies.blobs)
            self._publish()

    def _publish(self) -> None:
        checkpoint = self._log.publish()
        if checkpoint is not None and checkpoint.size == self.season.sealed_size:
            self._stamp(checkpoint)

    def _stamp(self, checkpoint: Checkpoint) -> None:
        season = self.season
        before = season.after_close(season.rules.fills_from_seconds)
        if self._stamper is None or self._now() >= before:
            return
        if proof := self._stamper.stamp(checkpoint.note, before):
            certificate = proof.certificate.hash if proof.certificate else None
            step = decisions.stamp(season, proof.authority, proof.time, proof.token.hash, certificate)
            self._append(step, [blob for blob in (proof.token, proof.certificate) if blob])

    def _fill(self, now: datetime) -> None:
        season, hand = self.season, self._hand
        if hand.quotes is None and now < season.after_close(season.rules.fills_until_seconds):
            hand.quotes, hand.sought_at = self._market.quotes(season.hour, season.opening.coins, season.rules), now
        self._append(fills.fill(season, hand.quotes or {}, hand.sought_at))
        self._publish()

    def _append(self, step: Step, blobs: Sequence[Blob] = ()) -> None:
        self._log.append(step.entries, blobs)
        self.season = step.season
        if self._on_entries:
            self._on_entries(step.season, step.entries)
