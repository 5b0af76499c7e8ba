"""What the owner's review says of the doubt."""

from decimal import Decimal
from typing import Literal, Protocol

from app.mirror.view import CheckedSeason
from app.rules.book import STANDARD
from app.rules.money import ZERO
from app.rules.records import Record


class ChampionDoubt(Record, frozen=True, kw_only=True):
    state: Literal["working", "failed", "done"]
    problem: str = ""  # why it failed, in English
    dollars: Decimal = ZERO
    stake: Decimal = STANDARD.stake  # on which that sum was made, over `days`
    days: int = STANDARD.days
    beyond_doubt: bool = False
    obstacles: tuple[str, ...] = ()  # why it is not, as docs/reference/verifier.md names them
    policy: str = "none"
    witnesses: tuple[str, ...] = ()
    origin: str = "season"
    seals: int = 0
    seals_in_time: int = 0
    venue: str | None = None  # None if its candles do not cover the season, so that the ledger's stand in
    priced_by_the_hour: int = 0
    not_proved: tuple[str, ...] = ()  # the verifier's own words


class Doubts(Protocol):
    def is_required(self) -> bool:
        """Whether a signature needs the champion to be beyond doubt."""

    def of(self, season: CheckedSeason, machine: str, wait_seconds: float = 0) -> ChampionDoubt:
        """What is known once it has waited that long."""
