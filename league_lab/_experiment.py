"""`league experiment`, for a notebook."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial
from pathlib import Path

import pandas as pd

from app.candles.folder import FolderMarket, market_of
from app.experiment import sentences
from app.experiment.design import DAYS, RUNS, WINDOWS, Request, design
from app.experiment.folder import check_out
from app.experiment.report import Report
from app.installation.home import practice_home
from app.lab.periods import Window
from app.lab.traffic import MOST_IN_FLIGHT
from app.machines.base import HISTORY_CANDLES
from app.machines.field.entries import FieldFlags
from app.replay import plan_table
from app.replay.fee import chosen_fee
from app.rules.book import Rules
from app.rules.entries import Entry
from app.system.errors import BadInput
from app.workbench import season
from app.workbench.contestants import Contestant
from league_lab._arguments import (
    AnyMachine,
    Data,
    PathLike,
    When,
    hour,
    load,
    python_terms,
    rules_for,
    warn,
    whole_number,
)
from league_lab._page import Page


class Experiment(Page):
    """In a notebook it shows its report. Returns are shares: 0.02 is 2%."""

    def __init__(self, report: Report) -> None:
        self._finished, board = report, report.board
        self.findings = report.findings
        """A few sentences."""
        rows = pd.json_normalize([asdict(row) for row in board.rows], sep="_").set_index("name")
        self.windows = pd.DataFrame(
            rows.pop("windows").to_dict(), pd.Index([w.start for w in report.design.windows], name="start")
        )
        """Each entrant's return in each window, as the mean of its runs."""
        self.leaderboard = rows.astype({"cost": float}).rename(columns=_plain)
        self.pairs = pd.json_normalize([asdict(pair) for pair in board.pairs], sep="_").rename(columns=_plain)
        by_question = asdict(board.predictions).items()
        self.predictions = pd.DataFrame(
            [{"question": question, **row} for question, table in by_question for row in table["machines"]]
        ).set_index(["question", "name"])

    @python_terms()
    def save(self, folder: PathLike) -> Path:
        """The whole report, as `--out` gets it. Gives its page."""
        check_out(out := Path(folder).expanduser())
        return self._finished.write(out)

    def _report(self) -> Report:
        return self._finished


def _plain(column: str) -> str:
    return column.removesuffix("_value").replace("after_fees", "return")


@python_terms()
def experiment(
    machines: Mapping[str, AnyMachine] | None = None,
    data: Data | None = None,
    *,
    field: Sequence[str] | None = None,
    field_url: str | None = None,
    field_prompt: PathLike | None = None,
    field_every: int | None = None,
    windows: int = WINDOWS,
    days: int = DAYS,
    runs: int = RUNS,
    end: When | None = None,
    before_cutoffs: bool = False,
    fee: float | str | None = None,
    coins: Sequence[str] | None = None,
    seed: int = 0,
    in_flight: int | None = None,
    scheduler: str | None = None,
    home: PathLike | None = None,
    yes: bool = False,
) -> Experiment:
    """Play the field and `machines` over the same windows, several times, and say who is ahead.

    It prints its plan first, and spends nothing unless `yes`. The field's runs are saved in the practice home, and
    shared with the command. `machines` are classes or folders, by name, and play in this process with no model.
    Without `data`, the candles are fetched from the venue.
    """
    contestants = {name: Contestant.of(machine) for name, machine in (machines or {}).items()}
    candles = None if data is None else load(data, coins=coins)
    flags = FieldFlags(
        field if field is None or isinstance(field, str) else ",".join(field),
        field_url,
        None if field_prompt is None else Path(field_prompt),
        None if field_every is None else whole_number(field_every, "field_every", 1, 168),
    )
    request = Request(
        home=practice_home(None if home is None else Path(home)),
        field=flags,
        players={name: partial(_play, name, each) for name, each in contestants.items()},
        windows=whole_number(windows, "windows", most=1000),
        days=rules_for(days).days,
        runs=whole_number(runs, "runs", 1, 100),
        end=None if end is None else hour(end, "end"),
        before_cutoffs=before_cutoffs,
        fee=chosen_fee(fee, print),
        coins=coins.split(",") if isinstance(coins, str) else coins,
        seed=whole_number(seed, "seed"),
        history_candles=max([HISTORY_CANDLES, *(each.history_candles for each in contestants.values())]),
        in_flight=None if in_flight is None else whole_number(in_flight, "in_flight", 1, MOST_IN_FLIGHT),
        scheduler=scheduler,
    )

    def market(rules: Rules) -> FolderMarket:
        assert candles is not None
        return market_of(candles.files.items(), candles.notes, rules, None, request.history_candles)

    planned = design(request, market if candles else None, print, lambda what, total: nullcontext(lambda done: None))
    warn(planned.notes)
    print(sentences.plan(planned), plan_table.as_text(spends := planned.spends()), sep="\n")
    if any(spend.calls and spend.most_dollars for spend in spends) and not yes:
        raise BadInput("Nothing was played or spent. Give yes=True to accept the cost.")
    report = Report(planned, planned.play())
    warn(planned.runner.warnings())
    return Experiment(report)


def _play(name: str, contestant: Contestant, window: Window, seed: int) -> list[Entry]:
    outcome = season.play({name: contestant}, window, seed=seed)
    warn([*outcome.faults, *outcome.notes])
    return outcome.entries
