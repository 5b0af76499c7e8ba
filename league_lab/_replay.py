"""One season, and its result as tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

import msgspec
import pandas as pd

from app.candles.folder import market_of
from app.evidence.record import read_season
from app.evidence.reports.report import Background, Evidence, evidence_of
from app.lab import periods
from app.lab.report import Report
from app.ledger import codec
from app.ledger.merkle import leaf_hash
from app.machines.enrolment.roster import machine_folders
from app.predictions.scoreboard import Scoreboard
from app.predictions.scorer import scored_hours
from app.predictions.table import table_of
from app.reports.standings import standings
from app.reports.trades import TradeBook, side_of, time_of
from app.rules.entries import Answer, Entry, Fill, Refusal, SeasonOpen, WriteOff
from app.rules.records import QUESTIONS
from app.system.clock import iso
from app.system.errors import BadInput
from app.workbench import season
from app.workbench.contestants import Contestant
from app.workbench.in_process import ModelFunction
from app.workbench.tear_sheet import labels, tear_sheet
from league_lab._arguments import AnyMachine, Data, When, hour, load, python_terms, rules_for, warn, whole_number
from league_lab._page import Page

_TYPES = {
    **dict.fromkeys(("time", "opened", "closed"), "datetime64[us, UTC]"),
    **dict.fromkeys(("price", "quantity", "fee", "amount", "spent", "returned", "fees", "result"), "float"),
    **dict.fromkeys(("fraction", "forecast", "value", "probability", "rule"), "float"),
    "outcome": "bool",
}


@python_terms()
def replay(
    machines: Mapping[str, AnyMachine] | Sequence[AnyMachine] | AnyMachine,
    data: Data,
    start: When,
    days: int = 90,
    *,
    house: bool = False,
    parameters: Mapping[str, Mapping[str, object]] | None = None,
    coins: Sequence[str] | None = None,
    seed: int = 0,
    models: Mapping[str, ModelFunction] | None = None,
    sandbox: bool = False,
) -> "Result":
    """Play one season. An exception in a machine is raised here, and `breakpoint()` stops in it.

    `machines` are classes or folders, by name; with `house`, the five house machines join them. `parameters` and
    `models` are by machine too: a model is a function from an ask's messages to its reply. With `sandbox`, folders run
    as they do in `league replay`.
    """
    given = machines if isinstance(machines, Mapping) else _by_name(machines)
    joining = {folder.name: folder for folder in machine_folders(None)} if house else {}
    contestants = {name: Contestant.of(machine) for name, machine in {**joining, **given}.items()}
    for name, values in (parameters or {}).items():
        if name not in contestants or not isinstance(values, Mapping):
            raise BadInput(f"`parameters` is by machine, as in {{'dips': {{'hours': 24}}}}, and {name!r} is not one.")
        contestants[name] = contestants[name].with_values(values)
    first, rules, candles = hour(start, "start"), rules_for(days), load(data, coins=coins)
    history = max((each.history_candles for each in contestants.values()), default=0)
    market = market_of(candles.files.items(), candles.notes, rules, first, history)
    window, notes = periods.one_window(market, first, rules, history)
    told = warn(notes)
    outcome = season.play(contestants, window, seed=whole_number(seed, "seed"), sandbox=sandbox, models=models)
    return Result(outcome, told + warn([*outcome.faults, *outcome.notes, *_refused(outcome.entries)]))


def _refused(entries: Sequence[Entry]) -> Iterator[str]:
    """Where a mistake would otherwise pass for a machine that chose not to trade."""
    traded, first = {each.machine for each in entries if type(each) is Fill}, dict[str, Refusal]()
    for each in entries:
        if type(each) is Refusal and (each.cause == "malformed" or each.machine not in traded):
            first.setdefault(each.machine, each)
    for name, each in first.items():
        yield f"The rules refused {name}'s {each.of} at {iso(each.hour)}: {each.detail or each.cause}. See `refusals`."


def _by_name(machines: object) -> dict[str, Contestant]:
    listed = list(map(Contestant.of, machines if isinstance(machines, list | tuple) else [machines]))
    if len(named := {each.name: each for each in listed}) < len(listed):
        raise BadInput("Two of the machines have one name. Give a dict, with a name for each.")
    return named


class Result(Page):
    """In a notebook it shows its tear sheet. Amounts are floats, in dollars, and times are UTC."""

    def __init__(self, outcome: season.Outcome, warnings: list[str]) -> None:
        self._outcome = outcome
        self.warnings = warnings
        self.labels = labels(sandboxed=not outcome.plotted)
        self.benchmark = float(outcome.season.benchmark_value)
        """What the stake came to in Bitcoin, bought at the start and held."""

    def __repr__(self) -> str:
        table = self.standings[["rank", "value", "closed_trades", "profit_factor", "max_drawdown", "graduated"]]
        return f"{'. '.join(self.labels)}.\n{table}\nBitcoin held: {self.benchmark:.2f}"

    @cached_property
    def standings(self) -> pd.DataFrame:
        """By machine, best first. Each gate is a column, such as `gates.profit`."""
        table = pd.json_normalize(msgspec.to_builtins(standings(self._outcome.season).machines))
        amounts = dict.fromkeys(("value", "exact_value", "fees", "profit_factor"), float)
        return table.astype(amounts).set_index("name").rename_axis("machine")

    @cached_property
    def values(self) -> pd.DataFrame:
        """Each machine's value at each reading, and that of `Bitcoin held`. The last is after the closing sale."""
        (facts, performances), hours = read_season(self._outcome.entries), 24 * self._outcome.window.rules.days
        curves = {
            name: facts.curve(performance)
            for name, performance in {**performances, "Bitcoin held": facts.benchmark}.items()
        }
        index = pd.date_range(facts.opening.start, periods=hours + 1, freq="h", name="time")
        return pd.DataFrame({name: [*curve[:hours], curve[-1]] for name, curve in curves.items()}, index)

    @cached_property
    def fills(self) -> pd.DataFrame:
        return _table(
            "machine robot coin time side price quantity fee amount reason",
            (
                (
                    *(each.machine, each.robot, each.coin, time_of(each), side_of(each)),
                    *(each.price, each.quantity, each.fee, each.amount, _reason(each)),
                )
                for each in self._outcome.entries
                if isinstance(each, Fill | WriteOff)
            ),
        )

    @cached_property
    def trades(self) -> pd.DataFrame:
        """Each from holding nothing to holding nothing again. `result` is after both fees."""
        return _table(
            "machine robot coin opened closed spent returned fees result entry_reason exit_reason",
            (
                (
                    *(each.opening.machine, each.opening.robot, each.opening.coin, each.opening.time, each.closed_at),
                    *(each.spent, each.returned, each.fees, each.result, each.opening.reason, _reason(each.fills[-1])),
                )
                for each in TradeBook(self._outcome.entries).closed
            ),
        )

    @cached_property
    def decisions(self) -> pd.DataFrame:
        """All that stood. `refusals` has what the rules then made of some."""
        return _table(
            "machine time robot action fraction forecast breed reason",
            (
                (answer.machine, answer.hour, one.robot, one.action, one.fraction, one.forecast, one.breed, one.reason)
                for answer in self._outcome.entries
                if isinstance(answer, Answer)
                for one in answer.decisions
            ),
        )

    @cached_property
    def refusals(self) -> pd.DataFrame:
        refused = (each for each in self._outcome.entries if isinstance(each, Refusal))
        rows = ((each.machine, each.hour, each.robot, each.of, each.cause, each.detail) for each in refused)
        return _table("machine time robot of cause detail", rows)

    @cached_property
    def plots(self) -> pd.DataFrame:
        """What the machines gave to `self.plot`."""
        return _table(
            "machine coin name time value",
            (
                (machine, coin, name, time, value)
                for machine, plotted in self._outcome.plotted.items()
                for (coin, name), values in plotted.items()
                for time, value in values.items()
            ),
        )

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """By question and machine, best first. `rule_hit_rate` is that of the question's rule of thumb."""
        table = table_of(Scoreboard(self._opening, self._outcome.entries).tallies())
        rows = [
            {"question": question, **vars(row), "rule_hit_rate": table.of(question).rule.hit_rate}
            for question in QUESTIONS
            for row in table.of(question).machines
        ]
        return pd.DataFrame(rows).rename(columns={"name": "machine"}).set_index(["question", "machine"])

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """Each that was given and scored. `outcome` is what happened, and `rule` the rule of thumb's 0, 0.5 or 1."""
        return _table(
            "machine time coin question probability outcome rule",
            (
                (name, each.hour, coin, each.question, given[each.question], happened > 0, (each.rule[coin] + 1) / 2)
                for each in scored_hours(self._opening, self._outcome.entries)
                for name, predictions in each.predictions.items()
                for coin, given in predictions.items()
                if each.question in given and (happened := each.outcomes.get(coin))
            ),
        )

    @property
    def _opening(self) -> SeasonOpen:
        opening = self._outcome.entries[0]
        assert isinstance(opening, SeasonOpen)
        return opening

    @cached_property
    def evidence(self) -> pd.DataFrame:
        """By machine: what `league evidence --json` gives, with columns such as `scorecard.sharpe.value`."""
        table = pd.json_normalize(msgspec.to_builtins(self._evidence.machines))
        return table.set_index("name").rename_axis("machine")

    @cached_property
    def _evidence(self) -> Evidence:
        entries, window = self._outcome.entries, self._outcome.window
        background = Background(versions=len(self._outcome.season.machines), earlier_closes=window.earlier_closes())
        return evidence_of(entries, leaf_hash(codec.encode(entries[-1])).hex(), background)

    def _report(self) -> Report:
        return tear_sheet(self._outcome, self._evidence, self.warnings)


def _reason(fill: Fill | WriteOff) -> str | None:
    return fill.reason if isinstance(fill, Fill) else None


def _table(columns: str, rows: Iterable[Sequence[Any]]) -> pd.DataFrame:
    plain = [[float(cell) if isinstance(cell, Decimal) else cell for cell in row] for row in rows]
    names = columns.split()
    # An empty table, or a column of None, has the types that a full one would.
    return pd.DataFrame(plain, columns=names).astype({name: _TYPES[name] for name in names if name in _TYPES})
