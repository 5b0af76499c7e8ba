"""A replay on one page: each machine's value, its figures, and its trades and series over the price."""

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from app.charts import layout
from app.evidence.record import Performance, SeasonFacts, read_season
from app.evidence.reports.report import Evidence, MachineEvidence
from app.lab.charts import Line, Plot, curve
from app.lab.periods import Window
from app.lab.report import CHANGE, NUMBER, SHARE, Report, Section, Table, settings_of, written
from app.reports.labels import MODE_LABELS
from app.reports.standings import standings
from app.rules.book import HOUR
from app.rules.entries import Fill
from app.workbench.season import Outcome

_METHOD = (
    "The league's own referee played this season, with its fees, brakes and gates. Nothing here counts for points."
)
_MAX_TRADES = 50
_MAX_MARKS = 1000


def labels(*, sandboxed: bool) -> tuple[str, ...]:
    return MODE_LABELS["replay"], "Sandboxed" if sandboxed else "Unsandboxed", "Unsigned"


def tear_sheet(outcome: Outcome, evidence: Evidence, warnings: Sequence[str]) -> Report:
    (facts, performances), table = read_season(outcome.entries), standings(outcome.season)
    rows = [
        [
            each.name,
            f"${each.value}",
            str(each.closed_trades),
            f"${each.fees}",
            SHARE.format(each.max_drawdown),
            f"{sum(vars(each.gates).values())} of 5",
        ]
        for each in table.machines
    ]
    shown = {each.name: performances[each.name] for each in table.machines} | {"Bitcoin held": facts.benchmark}
    first = table.machines[0]
    overview = Section(
        "Standings",
        evidence.machines[0].label,
        f"{first.name} ends with ${first.value}, and Bitcoin held with ${table.benchmark}.",
        [Plot("Value", [curve(name, facts.curve(performance).tolist()) for name, performance in shown.items()])],
        [Table(("Machine", "Value", "Trades", "Fees", "Drawdown", "Gates"), rows)],
    )
    sections = [overview, *(_section(outcome, facts, performances[each.name], each) for each in evidence.machines)]
    settings, modes = settings_of([], [outcome.window], facts.opening.seed), labels(sandboxed=not outcome.plotted)
    return Report("replay", "Tear sheet", _METHOD, settings, {}, sections, modes, warnings=list(warnings))


def _section(outcome: Outcome, facts: SeasonFacts, performance: Performance, found: MachineEvidence) -> Section:
    card, falls = found.scorecard, layout.drawdowns(facts.curve(performance).tolist(), facts.stake)
    figures = [
        ["Return", CHANGE.format(card.total_return)],
        ["Sharpe ratio", written(card.sharpe, NUMBER)],
        ["Sortino ratio", written(card.sortino, NUMBER)],
        ["Winning days", written(card.win_day_rate, SHARE)],
        ["Exposure", written(card.exposure, SHARE)],
        ["Grade of the evidence", found.grade],
    ]
    trades = "\n".join(
        f"{trade.opening.time:%Y-%m-%d %H:%M} {trade.opening.robot} {trade.opening.coin} {trade.result:+.2f}\n"
        f"  in: {trade.opening.reason}\n  out: {getattr(trade.fills[-1], 'reason', 'Written off.')}"
        for trade in performance.trades[-_MAX_TRADES:]
    )
    charts = [
        *_price_charts(outcome, found.name),
        Plot("Fall from its peak", [curve(found.name, falls)], y_style="{:.1%}"),
    ]
    quotes = (
        [(f"Its last {min(len(performance.trades), _MAX_TRADES)} trades, with their reasons", trades)] if trades else []
    )
    return Section(found.name, found.label, found.sentence, charts, [Table(("Figure", "Value"), figures)], quotes)


def _price_charts(outcome: Outcome, machine: str) -> Iterator[Plot]:
    window, plotted = outcome.window, outcome.plotted.get(machine, {})
    fills = [entry for entry in outcome.entries if isinstance(entry, Fill) and entry.machine == machine]
    used = {window.rules.guardian_coin, *(fill.coin for fill in fills), *(coin for coin, _ in plotted)}
    for coin in sorted(used, key=lambda coin: (coin != window.rules.guardian_coin, coin)):
        series = {
            name: values
            for (of, name), values in plotted.items()
            if of == coin and any(map(math.isfinite, values.values()))
        }
        yield from _coin_charts(window, coin, series, [fill for fill in fills if fill.coin == coin])


def _coin_charts(
    window: Window, coin: str, series: Mapping[str, Mapping[datetime, float]], fills: Sequence[Fill]
) -> Iterator[Plot]:
    times = [window.start + hour * HOUR for hour in range(24 * window.rules.days + 1)]
    candles = window.market.hourly.get(coin, {})
    closes = {time: float(candle.close) for time in times if (candle := candles.get(int(time.timestamp()) - 3600))}
    low, high = min(closes.values(), default=0), max(closes.values(), default=0)

    def line(name: str, values: Mapping[datetime, float]) -> Line:
        return curve(
            name, [value if math.isfinite(value := values.get(time, math.nan)) else math.nan for time in times]
        )

    def is_near_the_price(name: str) -> bool:
        return all(low / 2 < value < high * 2 for value in series[name].values() if not math.isnan(value))

    # A series of another size, such as an RSI, would flatten the price. It gets a chart of its own.
    beside = list(filter(is_near_the_price, series))
    if closes:
        marks = [layout.Mark((fill.hour - window.start) / HOUR, float(fill.price), fill.side, "") for fill in fills]
        lines = [line(coin, closes), *(line(name, series[name]) for name in beside)]
        cut = f": the last {_MAX_MARKS:,}" if len(marks) > _MAX_MARKS else ""
        yield Plot(
            f"{coin}, with its buys (▲) and sales (▼){cut}", lines, y_style="${:,.7g}", marks=marks[-_MAX_MARKS:]
        )
    for name in sorted(series.keys() - beside):
        yield Plot(name, [line(name, series[name])], y_style="{:,.5g}")
