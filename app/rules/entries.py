"""The kinds of ledger entry. `docs/reference/ledger.md` defines each field; these bytes last for ever.

`hour` is always `T`, the close of the candle that the hour is played on.
"""

from datetime import datetime
from decimal import Decimal
from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from app.rules.book import Rules
from app.rules.records import (
    Authority,
    Candle,
    Decision,
    Entrant,
    FaultCause,
    Forced,
    GapCause,
    MachineResult,
    Mode,
    ModelCall,
    ModelFailure,
    Predictions,
    Previous,
    Quote,
    RefusalCause,
    RobotRef,
    Side,
)

FORMAT = 2
"""That of a new season. It adds predictions, guests and `model_failure` to format 1, and changes nothing."""


class Entry(Struct, frozen=True, kw_only=True, gc=False, tag_field="kind"):
    seq: int = 0


class SeasonOpen(Entry, frozen=True, kw_only=True, tag="season_open"):
    format: int
    season: int
    mode: Mode
    origin: str
    key: str
    rules: Rules
    start: datetime
    coins: tuple[str, ...]
    machines: tuple[Entrant, ...]
    venue: str
    seed: int
    language: str = "en"
    address: str | None = None
    authorities: tuple[Authority, ...] = ()
    previous: Previous | None = None

    @property
    def takes_predictions(self) -> bool:
        """And guests. A season ends in the format in which it opened."""
        return self.format >= 2


class HourEntry(Entry, frozen=True, kw_only=True):
    hour: datetime


class MachineEntry(HourEntry, frozen=True, kw_only=True):
    machine: str


class RobotEntry(MachineEntry, frozen=True, kw_only=True):
    robot: str


class Reading(HourEntry, frozen=True, kw_only=True, tag="reading"):
    at: datetime
    candles: dict[str, Candle]
    values: dict[str, dict[str, Decimal]]  # by machine, then robot
    benchmark: Decimal


class Gap(HourEntry, frozen=True, kw_only=True, tag="gap"):
    cause: GapCause


class Brake(RobotEntry, frozen=True, kw_only=True, tag="brake"):
    value: Decimal
    baseline: Decimal


class Death(RobotEntry, frozen=True, kw_only=True, tag="death"):
    value: Decimal
    baseline: Decimal


class Resume(RobotEntry, frozen=True, kw_only=True, tag="resume"):
    pass


class Answer(MachineEntry, frozen=True, kw_only=True, tag="answer"):
    at: datetime
    decisions: tuple[Decision, ...]  # those that stand; each of the others has a refusal
    calls: tuple[ModelCall, ...] = ()
    predictions: Predictions | UnsetType = UNSET
    model_failure: ModelFailure | UnsetType = UNSET


class Fault(MachineEntry, frozen=True, kw_only=True, tag="fault"):
    cause: FaultCause
    detail: str
    in_a_row: int
    sit_out_hours: int
    calls: tuple[ModelCall, ...] = ()


class SitOut(MachineEntry, frozen=True, kw_only=True, tag="sit_out"):
    pass


class Refusal(MachineEntry, frozen=True, kw_only=True, tag="refusal"):
    robot: str | None
    of: Literal["decision", "order", "birth", "prediction"]
    cause: RefusalCause
    decision: Decision | None = None
    detail: str | None = None


class GuestJoin(HourEntry, frozen=True, kw_only=True, tag="guest_join"):
    entrant: Entrant


class GuestLeave(HourEntry, frozen=True, kw_only=True, tag="guest_leave"):
    guest: str


class GuestAnswer(HourEntry, frozen=True, kw_only=True, tag="guest_answer"):
    """A guest's hour, whatever came of it. It has no robots, so it is no `MachineEntry`."""

    guest: str
    predictions: Predictions
    calls: tuple[ModelCall, ...] = ()
    model_failure: ModelFailure | None = None
    fault: FaultCause | None = None
    detail: str | None = None  # of the fault, or of the predictions that were refused

    @property
    def machine(self) -> str:
        return self.guest


class Seal(HourEntry, frozen=True, kw_only=True, tag="seal"):
    at: datetime


class Stamp(HourEntry, frozen=True, kw_only=True, tag="stamp"):
    size: int  # of the checkpoint that was stamped
    authority: str
    time: datetime
    token: str  # the hash of a public blob: the authority's reply
    certificate: str | None = None  # likewise its signing certificate, where the reply holds none


class Quotes(HourEntry, frozen=True, kw_only=True, tag="quotes"):
    sought_at: datetime | None  # None when the server missed the window
    quotes: dict[str, Quote]


class Fill(RobotEntry, frozen=True, kw_only=True, tag="fill"):
    coin: str
    time: datetime
    side: Side
    price: Decimal
    quantity: Decimal
    fee: Decimal
    amount: Decimal  # cash paid or received, the fee included
    reason: str
    forced: Forced | None
    result: Decimal | None  # of the trade that this fill closes


class Expiry(RobotEntry, frozen=True, kw_only=True, tag="expiry"):
    side: Side


class WriteOff(RobotEntry, frozen=True, kw_only=True, tag="write_off"):
    coin: str
    price: Decimal
    quantity: Decimal
    fee: Decimal
    amount: Decimal
    result: Decimal


class Baseline(RobotEntry, frozen=True, kw_only=True, tag="baseline"):
    baseline: Decimal


class Transfer(RobotEntry, frozen=True, kw_only=True, tag="transfer"):
    guardian: str
    amount: Decimal
    guardian_baseline: Decimal


class ProbationEnd(RobotEntry, frozen=True, kw_only=True, tag="probation_end"):
    pass


class Birth(RobotEntry, frozen=True, kw_only=True, tag="birth"):
    parent: str
    desk: int
    coin: str
    stake: Decimal
    parent_baseline: Decimal


class Benchmark(HourEntry, frozen=True, kw_only=True, tag="benchmark"):
    side: Literal["buy", "sell", "write_off"]
    price: Decimal
    quantity: Decimal
    fee: Decimal
    amount: Decimal


class DayClose(HourEntry, frozen=True, kw_only=True, tag="day_close"):
    day: int
    values: dict[str, Decimal]
    winners: tuple[str, ...]
    losers: tuple[str, ...]
    trades: int
    births: tuple[RobotRef, ...]
    deaths: tuple[RobotRef, ...]
    brakes: tuple[RobotRef, ...]


class SeasonClose(HourEntry, frozen=True, kw_only=True, tag="season_close"):
    results: tuple[MachineResult, ...]
    champion: str | None
    benchmark: Decimal
    covered_hours: int
    counted_hours: int
    written_off: bool


class SeasonStop(HourEntry, frozen=True, kw_only=True, tag="season_stop"):
    """The season was ended early: no points and no champion."""

    at: datetime
    reason: str


WithCalls = Answer | Fault | GuestAnswer
WITH_CALLS = (Answer, Fault, GuestAnswer)
"""The kinds that record calls to a language model."""

AnyEntry = (
    SeasonOpen
    | Reading
    | Gap
    | Brake
    | Death
    | Resume
    | Answer
    | Fault
    | SitOut
    | Refusal
    | GuestJoin
    | GuestLeave
    | GuestAnswer
    | Seal
    | Stamp
    | Quotes
    | Fill
    | Expiry
    | WriteOff
    | Baseline
    | Transfer
    | ProbationEnd
    | Birth
    | Benchmark
    | DayClose
    | SeasonClose
    | SeasonStop
)
