"""The values that entries are made of. A field that may be `UNSET` came with format 2, and is then not written."""

from datetime import datetime
from decimal import Decimal
from typing import Literal

from msgspec import UNSET, Struct, UnsetType

Mode = Literal["live", "trial", "replay", "synthetic"]
Action = Literal["buy", "sell", "hold", "skip"]
Side = Literal["buy", "sell"]
Forced = Literal["brake", "death", "close"]
QuoteSource = Literal["book", "candle", "estimate"]
GapCause = Literal["no_candles", "missed", "unsealed"]
FaultCause = Literal["start_failed", "crash", "late", "nonsense", "line_too_long", "stderr_flood", "over_limit"]
ModelFailure = Literal["call_failed", "cut_off", "unreadable"]
"""Why a model's answer for an hour, or a part of it, was lost."""
RefusalCause = Literal[
    "malformed",
    "unknown_robot",
    "duplicate",
    "not_active",
    "no_candle",
    "under_minimum",
    "nothing_to_sell",
    "not_earned",
    "already_bred",
    "not_a_hunter_coin",
    "place_taken",
    "child_coin_no_candle",
    "stake_too_small",
    "bad_prediction",
]

LIVE_MODES: tuple[Mode, ...] = ("live", "trial")
"""Seasons played on the real clock. They belong in a live store; the others, in a practice store."""

Question = Literal["up", "wider"]
QUESTIONS: tuple[Question, ...] = ("up", "wider")
Predictions = dict[str, dict[Question, Decimal]]
"""Probabilities of yes, by coin."""


class Record(Struct, frozen=True, kw_only=True, gc=False):
    pass


class Candle(Record, frozen=True):
    open: Decimal
    high: Decimal
    low: Decimal
    close: Decimal
    volume: Decimal


class Quote(Record, frozen=True, kw_only=True):
    bid: Decimal
    ask: Decimal
    time: datetime
    source: QuoteSource


class Decision(Record, frozen=True, kw_only=True):
    robot: str
    action: Action
    reason: str
    fraction: Decimal = Decimal(1)
    forecast: Decimal | None = None
    breed: str | None = None


class Malformed(Record, frozen=True, kw_only=True):
    """Something sent as a decision that is none."""

    robot: str | None
    detail: str


class ModelCall(Record, frozen=True, kw_only=True):
    conversation: str  # the hash of a public blob
    input_tokens: int = 0
    output_tokens: int = 0
    cost: Decimal | None = None  # dollars; unknown without the model's prices
    error: str | None = None


class Answered(Record, frozen=True, kw_only=True):
    at: datetime
    decisions: tuple[Decision | Malformed, ...] = ()
    calls: tuple[ModelCall, ...] = ()
    predictions: Predictions | None = None
    refused_predictions: str | None = None  # what was wrong with the others
    model_failure: ModelFailure | None = None  # as the machine says


class Failed(Record, frozen=True, kw_only=True):
    cause: FaultCause
    detail: str
    calls: tuple[ModelCall, ...] = ()


Reply = Answered | Failed


class Model(Record, frozen=True, kw_only=True):
    provider: str
    name: str
    cutoff: str | None = None  # the declared end of its training data, as YYYY-MM-DD
    settings: str | UnsetType = UNSET  # all else that is sent with each call, as a JSON object: entries hold no floats


class Backtest(Record, frozen=True, kw_only=True):
    hash: str
    sharpe: Decimal
    days: int


class Entrant(Record, frozen=True, kw_only=True):
    name: str
    hash: str = ""  # covers snapshot, sdk, dependencies and model
    snapshot: str = ""  # the hash of a private blob: the machine's files
    sdk: str = ""  # likewise, the SDK that it runs with
    dependencies: tuple[str, ...] = ()
    model: Model | None = None
    isolation: str = "none"
    house: bool = False
    author: str | None = None
    description: str | None = None
    lookback_hours: int | None = None
    trials: int | None = None
    backtest: Backtest | None = None
    outside_score: Decimal | None = None
    every_hours: int | UnsetType = UNSET

    @property
    def pace(self) -> int:
        """It is asked to predict at the hours whose Unix number divides by this."""
        return self.every_hours or 1


class Authority(Record, frozen=True, kw_only=True):
    """A time-stamp authority, with the root certificates (PEM) that its tokens must chain to."""

    url: str
    roots: tuple[str, ...]


class Previous(Record, frozen=True, kw_only=True):
    """The live season before this one, and the last checkpoint ever signed for it."""

    season: int
    checkpoint: str
    ending: Literal["closed", "stopped", "abandoned"]


class RobotRef(Record, frozen=True, kw_only=True):
    machine: str
    robot: str
    coin: str


class Gates(Record, frozen=True, kw_only=True):
    profit: bool
    trades: bool
    profit_factor: bool
    drawdown: bool
    beats_btc: bool

    @property
    def passed(self) -> bool:
        return self.profit and self.trades and self.profit_factor and self.drawdown and self.beats_btc


class MachineResult(Record, frozen=True, kw_only=True):
    """One machine's place in a season."""

    machine: str
    rank: int
    points: Decimal
    value: Decimal
    gates: Gates
    graduated: bool
