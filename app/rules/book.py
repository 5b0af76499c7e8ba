"""Every number of the rule book. A season's first entry freezes one `Rules` value."""

from datetime import timedelta
from decimal import Decimal
from functools import cache

from msgspec import Struct

HOUR = timedelta(hours=1)
DAY = timedelta(days=1)


@cache
def span(seconds: int) -> timedelta:
    """For the rule book's few deadlines. Making a `timedelta` costs ten times as much as finding one."""
    return timedelta(seconds=seconds)


class Rules(Struct, frozen=True, kw_only=True):
    # Who plays
    stake: Decimal = Decimal("500")
    desk_shares: tuple[Decimal, ...] = (Decimal("0.4"), Decimal("0.2"), Decimal("0.2"), Decimal("0.2"))
    guardian_coin: str = "BTC-USD"
    max_machines: int = 50
    # The hour, in seconds after the close
    reading_by_seconds: int = 120
    answers_by_seconds: int = 240
    seal_by_seconds: int = 300
    fills_from_seconds: int = 600
    fills_until_seconds: int = 900
    max_spread: Decimal = Decimal("0.02")
    max_sit_out_hours: int = 24
    # Orders
    fee: Decimal = Decimal("0.006")
    minimum_order: Decimal = Decimal("5")
    max_reason_characters: int = 500
    # Brakes
    death_loss: Decimal = Decimal("0.15")
    cooling_loss: Decimal = Decimal("0.08")
    cooling_hours: int = 24
    # Births
    breed_trades: int = 10
    breed_profit_factor: Decimal = Decimal("1.5")
    births_per_day: int = 1
    probation_cap: Decimal = Decimal("25")
    child_share: Decimal = Decimal("0.5")
    minimum_child_stake: Decimal = Decimal("10")
    # Days and seasons
    days: int = 90
    closing_tries: int = 24
    points: tuple[int, ...] = (10, 7, 5, 3, 1)
    # Graduation
    gate_margin: Decimal = Decimal("0.01")
    gate_trades: int = 60
    gate_profit_factor: Decimal = Decimal("1.3")
    gate_drawdown: Decimal = Decimal("0.15")
    # Replays
    replay_spread: Decimal = Decimal("0.0004")
    # The human signature
    mirror_coverage: Decimal = Decimal("0.95")
    mirror_rehearsal_hours: int = 24
    mirror_total_loss: Decimal = Decimal("0.5")
    mirror_daily_loss: Decimal = Decimal("0.1")
    mirror_buy_delay_seconds: int = 1800
    mirror_quote_silence_seconds: int = 300

    def changed(self) -> tuple[str, ...]:
        """The fields that differ from the standard rules."""
        return tuple(name for name in self.__struct_fields__ if getattr(self, name) != getattr(STANDARD, name))


STANDARD = Rules()
