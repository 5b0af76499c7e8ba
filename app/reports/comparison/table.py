"""Each machine's model, result, cost and habits, in the shape that `--json` and the API share."""

from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from statistics import mean, median

from app.reports.comparison.gaps import MoneyGap, money_gaps
from app.reports.labels import demo_labels
from app.reports.season_view import SeasonView
from app.reports.standings import MachineStanding, dollars
from app.reports.trades import Trade
from app.rules.book import HOUR
from app.rules.entries import Quotes
from app.rules.money import ZERO, plain
from app.rules.records import Mode, Model


@dataclass(frozen=True)
class ComparedMachine:
    name: str
    rank: int
    model: Model | None
    value: str
    profit: str  # after fees, and before its model's cost
    fees: str
    model_calls: int
    model_cost: str | None  # null once a call had no known price
    model_cost_at_least: str  # of the calls that had one
    failed_share: float | None  # of the hours in which its model was asked, those with no answer
    every_hours: int  # how often it is asked
    unreadable_share: float | None  # of the hours in which its model replied; null if there were none
    closed_trades: int
    median_hours_held: float | None  # of its closed trades
    mean_trade_size: str | None  # dollars spent in a trade, open ones included
    turnover: float  # all that it bought and sold, over its stake
    agreement: float | None  # the mean of `agreement_with`
    agreement_with: dict[str, float]  # the share of hours in which a desk's two guardians both held, or both didn't


@dataclass(frozen=True)
class Comparison:
    season: int
    mode: Mode
    hours: int  # whose fills are over
    closed: bool
    benchmark: str
    cash: str
    machines: tuple[ComparedMachine, ...]  # in rank order
    gaps: list[MoneyGap]  # for each pair
    labels: list[str]
    notice: str

    def neighbours(self) -> list[MoneyGap]:
        """Each machine's gap to the next."""
        pairs = set(pairwise(machine.name for machine in self.machines))
        return [gap for gap in self.gaps if (gap.ahead, gap.behind) in pairs]


def comparison(view: SeasonView) -> Comparison:
    table, quotes = view.standings, view.latest(Quotes)
    hours = min(view.hour_number(quotes.hour) + 1, view.season.rules.days * 24) if quotes else 0
    trades = {name: [view.trades[seq] for seq in index.trades] for name, index in view.machines.items()}
    held = {name: _hours_held(view, own, hours) for name, own in trades.items()}
    desk_hours = hours * sum(
        robot.is_guardian for robot in view.season.machines[table.machines[0].name].robots.values()
    )

    def agreement_with(name: str) -> dict[str, float]:
        others = [other for other in held if other != name and desk_hours]
        return {other: round(1 - (held[name] ^ held[other]).bit_count() / desk_hours, 4) for other in others}

    rows = tuple(_row(view, row, trades[row.name], agreement_with(row.name)) for row in table.machines)
    return Comparison(
        season=view.number,
        mode=table.mode,
        hours=hours,
        closed=table.closed,
        benchmark=table.benchmark,
        cash=dollars(view.season.rules.stake),
        machines=rows,
        gaps=money_gaps({row.name: _daily_values(view, row.name) for row in rows}),
        labels=demo_labels(view.opening),
        notice=table.notice,
    )


def _daily_values(view: SeasonView, name: str) -> list[Decimal]:
    """The last day runs on to the present, so that the gaps are those of the standings."""
    season = view.season
    return [season.rules.stake, *(day.values[name] for day in view.days[:-1]), season.machines[name].value]


def _hours_held(view: SeasonView, trades: list[Trade], hours: int) -> int:
    """A bit for each desk and hour, set where the guardian had coins after that hour's fills."""
    bits = 0
    for trade in trades:
        robot = view.season.machines[trade.opening.machine].robots[trade.opening.robot]
        if robot.is_guardian:
            first = view.hour_number(trade.opening.hour)
            stop = hours if trade.result is None else min(view.hour_number(trade.fills[-1].hour), hours)
            bits |= ((1 << stop) - (1 << first)) << (robot.desk - 1) * hours
    return bits


def _row(view: SeasonView, row: MachineStanding, trades: list[Trade], agreed: dict[str, float]) -> ComparedMachine:
    index, machine, stake = view.machines[row.name], view.season.machines[row.name], view.season.rules.stake
    held = [(trade.fills[-1].hour - trade.opening.hour) / HOUR for trade in trades if trade.result is not None]
    spent = sum((trade.spent for trade in trades), ZERO)
    return ComparedMachine(
        name=row.name,
        rank=row.rank,
        model=index.entrant.model,
        value=row.value,
        profit=dollars(Decimal(row.value) - stake),
        fees=row.fees,
        model_calls=machine.model_calls,
        model_cost=None if machine.model_cost is None else plain(machine.model_cost),
        model_cost_at_least=plain(index.model_use.known_cost),
        failed_share=index.model_use.failed_share,
        every_hours=index.entrant.pace,
        unreadable_share=index.model_use.unreadable_share,
        closed_trades=row.closed_trades,
        median_hours_held=median(held) if held else None,
        mean_trade_size=dollars(spent / len(trades)) if trades else None,
        turnover=round(float(sum((trade.returned for trade in trades), spent) / stake), 4),
        agreement=round(mean(agreed.values()), 4) if agreed else None,
        agreement_with=agreed,
    )
