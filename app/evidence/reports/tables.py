"""The evidence laid out as tables, once for the terminal and the site. Their words are also the site's message ids."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from app.evidence.figures import Amount, Figure, Reason, because
from app.evidence.reports.report import Evidence, MachineEvidence
from app.evidence.reports.wording import result_label
from app.evidence.statistics.forecasts import BINS
from app.evidence.statistics.ranks import Scatter
from app.evidence.statistics.scorecard import Scorecard

Style = Literal["count", "number", "chance", "percent", "change", "money", "gain", "words"]
"""A `change` is a percentage with its sign, and a `gain` is money with its sign."""


@dataclass(frozen=True, slots=True)
class Cell:
    style: Style
    value: float | str | None
    low: float | None = None
    high: float | None = None
    reason: Reason | None = None


@dataclass(frozen=True, slots=True)
class Row:
    label: str
    cells: tuple[Cell, ...]
    named: bool = False  # the label is a machine's name or a range, and is not translated
    thin: bool = False


@dataclass(frozen=True, slots=True)
class Table:
    rows: tuple[Row, ...]
    columns: tuple[str, ...] = ()  # none for a plain list of figures

    @property
    def footnotes(self) -> list[Reason]:
        """A table with columns has no room for reasons in its cells."""
        return list(dict.fromkeys(cell.reason for row in self.rows for cell in row.cells if cell.reason))


@dataclass(frozen=True, slots=True)
class Section:
    id: str
    title: str
    note: str
    tables: tuple[Table, ...]


Value = Figure | Amount | Reason | float | str


def _cell(style: Style, value: Value) -> Cell:
    if isinstance(value, Figure):
        return Cell(style, value.value, value.low, value.high, value.reason)
    if isinstance(value, Amount):
        return Cell(style, value.value, reason=value.reason)
    return Cell(style, None, reason=value) if isinstance(value, Reason) else Cell(style, value)


def _row(label: str, style: Style, *values: Value) -> Row:
    return Row(label, tuple(_cell(style, value) for value in values))


def _list(*rows: Row | None) -> Table:
    return Table(tuple(filter(None, rows)))


def _across(label: str, values: Iterable[tuple[Style, Value]], *, named: bool = False, thin: bool = False) -> Row:
    return Row(label, tuple(_cell(style, value) for style, value in values), named, thin)


_SCORES: tuple[tuple[str, Style, str], ...] = (
    ("Return", "change", "total_return"),
    ("Max drawdown", "percent", "max_drawdown"),
    ("Sortino ratio", "number", "sortino"),
    ("Turnover", "number", "turnover"),
    ("Share of days won", "percent", "win_day_rate"),
    ("Sharpe ratio", "number", "sharpe"),
    ("Turnover a day", "number", "daily_turnover"),
    ("Winning days", "count", "winning_days"),
    ("Flat days", "count", "flat_days"),
    ("Losing days", "count", "losing_days"),
    ("Mean exposure", "percent", "exposure"),
    ("Time in the market", "percent", "time_in_market"),
)
_HEADLINE = _SCORES[:5]
_REGIMES = {"up": "Rising", "sideways": "Sideways", "down": "Falling"}
_VERDICTS = {"worse_live": "worse live", "better_live": "better live", "cannot_tell": "cannot tell"}
_BINS = ("0–20%", "20–40%", "40–60%", "60–80%", "80–100%")
assert len(_BINS) == BINS


def league_table(evidence: Evidence) -> Table:
    def row(label: str, card: Scorecard, named: bool) -> Row:
        return _across(label, ((style, getattr(card, name)) for _, style, name in _HEADLINE), named=named)

    machines = (row(machine.name, machine.scorecard, True) for machine in evidence.machines)
    rows = (*machines, row("Bitcoin held", evidence.bitcoin, False), row("Cash", evidence.cash, False))
    return Table(rows, tuple(label for label, _, _ in _HEADLINE))


@dataclass(frozen=True, slots=True)
class Comparison:
    title: str
    label: str | None
    style: Style  # of the points' x
    scatter: Scatter
    table: Table


def comparisons(evidence: Evidence) -> list[Comparison]:
    """Those that have any points."""
    found = evidence.comparisons
    each: list[tuple[str, str | None, Style, Scatter]] = [
        ("Return against exposure", None, "percent", found.exposure),
        ("Return against last season's", None, "change", found.previous_season),
    ]
    for label, one in found.outside_score.items():
        alike = [machine for machine in evidence.machines if machine.label == label]
        shown = result_label(evidence.mode, alike[0].label, sum(machine.model_cost.calls for machine in alike))
        each.append(("Return against an outside score", shown, "number", one))
    return [
        Comparison(title, label, style, scatter, _correlation(scatter))
        for title, label, style, scatter in each
        if scatter.points
    ]


def _correlation(scatter: Scatter) -> Table:
    found = scatter.correlation
    return _list(
        _row("Rank correlation", "number", found.rho), None if found.p.reason else _row("p-value", "chance", found.p)
    )


def _luck(machine: MachineEvidence) -> Section:
    null, deflated = machine.matched_null, machine.deflated_sharpe
    return Section(
        "luck",
        "Tests of luck",
        "A small p-value, or a probability above 0.95, speaks against luck. Deflating allows for every machine tried.",
        (
            _list(
                _row("Twins' median profit", "gain", null.median) if null.median else None,
                _row("p-value among its twins", "chance", null.p),
                _row("The same, allowing for its rivals", "chance", null.holm_p),
                _row("Probabilistic Sharpe ratio", "chance", deflated.psr),
                _row("Deflated Sharpe ratio", "chance", deflated.dsr),
                _row("Machine versions and trials", "count", deflated.trials),
                _row("Variance of daily Sharpe ratios", "chance", deflated.variance),
            ),
        ),
    )


def _trades(machine: MachineEvidence) -> Section:
    gaming, trading = machine.gaming, machine.trading
    groups = {
        "Wrong direction": trading.wrong_direction,
        "Right, but eaten by costs": trading.eaten_by_costs,
        "Net winners": trading.net_winners,
    }
    return Section(
        "trades",
        "Behind the gates",
        "Many tiny trades, or one idea on every desk, can pass the gates. These figures show it.",
        (
            _list(
                _row("Closed trades", "count", trading.closed_trades),
                _row("Independent trades", "count", gaming.independent_trades),
                _row("Profit factor", "number", trading.profit_factor),
                _row("With every trade the same size", "number", gaming.equal_weight_profit_factor),
                _row("Profit without the best three", "gain", gaming.profit_without_best_three),
                _row("Share of trades won", "percent", trading.win_rate),
            ),
            Table(
                tuple(
                    _across(label, [("count", group.count), ("change", group.mean_net_return)])
                    for label, group in groups.items()
                ),
                ("Trades", "Mean net return"),
            ),
        ),
    )


def _sources(machine: MachineEvidence) -> Section:
    parts, fit, cost = machine.attribution, machine.alpha_beta, machine.model_cost
    return Section(
        "sources",
        "Where the result came from",
        "Market plus timing, less costs, is the profit. The market's part is what its average holding made.",
        (
            _list(
                _row("From the market", "gain", parts.market),
                _row("From timing", "gain", parts.timing),
                _row("Of that, from the choice of coins", "gain", parts.coin_choice),
                _row("Fees and spread", "money", parts.costs),
                _row("Profit at the last fills", "gain", parts.profit),
                _row("Profit at the latest reading", "gain", machine.profit)
                if machine.profit != parts.profit
                else None,
                _row("Spent on its language model, at least", "money", cost.spend_at_least)
                if cost.spend_at_least
                else _row("Spent on its language model", "money", cost.spend),
                None if cost.spend.reason else _row("Profit after that", "gain", cost.profit_after_spend),
                _row("Beta to Bitcoin", "number", fit.beta),
                _row("Alpha, a year", "change", fit.alpha),
                None if fit.alpha_shown or fit.alpha.reason else _row("Verdict", "words", "no alpha shown"),
                _row("Share that Bitcoin explains", "percent", fit.r_squared),
            ),
        ),
    )


def _intervals(machine: MachineEvidence) -> Section:
    found = machine.bootstrap
    own, ahead = found.total_return.value, found.return_minus_bitcoin.value
    return Section(
        "intervals",
        "How else it could have gone",
        "Its complete days, drawn again 2,000 times. These intervals are approximate, and a little narrow. "
        "The scorecard differs: it counts an unfinished day, and Bitcoin's fees.",
        (
            _list(
                _row("Return", "change", found.total_return),
                None if own is None or ahead is None else _row("Bitcoin's price, with no fees", "change", own - ahead),
                _row("Return less Bitcoin's", "change", found.return_minus_bitcoin),
                _row("Sharpe ratio", "number", found.sharpe),
            ),
        ),
    )


def _waiting(machine: MachineEvidence) -> Section:
    choices, waiting = machine.choices, machine.waiting
    return Section(
        "waiting",
        "The value of waiting",
        "What buying and selling a day later would have returned, after costs. Below zero, waiting paid.",
        (
            _list(
                _row("After it chose to skip", "change", waiting.after_skips),
                _row("On all days", "change", waiting.all_days),
                _row("Share of decisions with no order", "percent", choices.skip_rate),
                _row("Hours with an order", "count", choices.orders),
                _row("Hours skipped", "count", choices.skips),
                _row("Hours held", "count", choices.holds),
                _row("Hours lost to errors", "count", choices.errors),
                _row("Hours of forced pause", "count", choices.pauses),
            ),
        ),
    )


def _forecasts(machine: MachineEvidence) -> Section:
    found, scores = machine.calibration, machine.calibration.scores
    tables = [_list(_row("Days with a forecast", "percent", found.days_with_forecast))]
    if not found.days_with_forecast.reason:
        rows = (
            _row("Forecasts scored", "count", found.forecasts),
            _row("Brier score", "chance", scores.brier),
            _row("Skill over the base rate", "change", scores.skill),
            _row("Calibration error", "percent", scores.calibration_error),
            _row("Overconfidence", "change", scores.overconfidence),
            _row("Rank correlation with the next day", "number", found.signal.rho),
            _row("Mean trade, weighted by confidence", "change", found.weighted_trade_return),
            _row("Mean trade, unweighted", "change", found.plain_trade_return),
        )
        tables = [_list(*tables[0].rows, *rows)]
    if scores.bins:
        bins = (
            _across(
                label,
                [("count", one.count), ("percent", one.mean_forecast), ("percent", one.rose)],
                named=True,
                thin=one.thin,
            )
            for label, one in zip(_BINS, scores.bins, strict=True)
        )
        tables.append(Table(tuple(bins), ("Forecasts", "It said", "The coin rose")))
    note = "Its stated chance that a coin is higher a day later, against what happened."
    return Section("forecasts", "Its forecasts", note, tuple(tables))


def _drift(machine: MachineEvidence) -> Section:
    found, first, latest = machine.drift, machine.drift.first, machine.drift.latest
    overlap = _row("Words shared by its first and latest reasons", "percent", found.overlap)
    tables: tuple[Table, ...] = (_list(overlap),)
    if first and latest:
        figures = _list(
            overlap,
            _row("The same, early in the season", "percent", found.early_overlap),
            _row("Distance between their centres", "number", found.centroid_distance),
            _row("Verdict", "words", "its reasons have drifted" if found.alert else "no drift alert"),
        )
        windows = (
            _row("Variety (effective rank)", "number", first.effective_rank, latest.effective_rank),
            _row("Trades a day", "number", first.trades_a_day, latest.trades_a_day),
            _row("Hours in a losing trade", "number", first.hours_in_losing_trades, latest.hours_in_losing_trades),
            _row("Orders refused", "percent", first.refused_share, latest.refused_share),
        )
        tables = figures, Table(windows, ("First 30", "Latest 30"))
    note = "An alert is a prompt to read its reasons, not a penalty: markets change too."
    return Section("drift", "Drift in its reasons", note, tables)


def _regimes(evidence: Evidence, machine: MachineEvidence) -> Section:
    rows = tuple(
        _across(
            _REGIMES[one.name],
            [
                ("count", one.days),
                ("change", one.mean_return),
                ("change", one.mean_bitcoin_return),
                ("percent", one.exposure),
            ],
        )
        for one in machine.regimes
    )
    return Section(
        "regimes",
        "In rising and falling markets",
        "Mean daily returns, by whether Bitcoin had moved more than a tenth in the 30 days before.",
        (
            Table(rows, ("Days", "Machine", "Bitcoin", "Exposure")),
            _list(_row("Days with no 30 before them in the ledger", "count", evidence.days_without_regime)),
        ),
    )


def _claims(evidence: Evidence, machine: MachineEvidence) -> Section:
    backtest, repeats, calls = machine.backtest, machine.repeatability, machine.model_cost.calls
    agreement = repeats.traded_agreement if repeats else because("no_repeats")
    return Section(
        "claims",
        "Beyond this season",
        "What was declared or replayed, and what is missing from the record. A replay never counts towards a gate.",
        (
            _list(
                _row("This result is", "words", result_label(evidence.mode, machine.label, calls)),
                _row("Sharpe ratio less its backtest's", "number", backtest.gap),
                _row("Verdict", "words", _VERDICTS[backtest.verdict]) if backtest.verdict else None,
                _row("Agreement between replays", "percent", because("no_orders") if agreement is None else agreement),
                _row("Those replays are", "words", result_label("replay", repeats.label, calls)) if repeats else None,
                _row("Hours with no decisions", "count", evidence.gap_hours),
                _row("Missing quotes", "count", sum(evidence.missing_quotes.values())),
            ),
        ),
    )


def sections(evidence: Evidence, machine: MachineEvidence) -> list[Section]:
    cards = machine.scorecard, evidence.bitcoin, evidence.cash
    scores = tuple(_row(label, style, *(getattr(card, name) for card in cards)) for label, style, name in _SCORES)
    note = (
        "All after costs. A range under a figure is where the true value lies, 19 times in 20. "
        "Exposure can pass 100%, because the value is net of the fee for selling."
    )
    return [
        Section("scorecard", "Scorecard", note, (Table(scores, ("Machine", "Bitcoin held", "Cash")),)),
        _luck(machine),
        _intervals(machine),
        _trades(machine),
        _sources(machine),
        _waiting(machine),
        _forecasts(machine),
        _drift(machine),
        _regimes(evidence, machine),
        _claims(evidence, machine),
    ]
