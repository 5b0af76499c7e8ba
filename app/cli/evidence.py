from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.common import HomeOption, JsonOption, SeasonOption, command, print_json, store_to_read
from app.cli.terminal import console, grid
from app.installation.home import home_to_read
from app.reports.labels import MODE_LABELS, demo_labels
from app.rules.records import LIVE_MODES
from app.system.errors import BadInput

if TYPE_CHECKING:
    from rich.console import Console

    from app.evidence.reports.report import Evidence, MachineEvidence
    from app.evidence.reports.tables import Cell, Style, Table
    from app.evidence.statistics.twins import MatchedNull

app = command()

_FORMATS = {"count": "{:,.0f}", "number": "{:,.2f}", "chance": "{:.4f}", "percent": "{:.1%}", "change": "{:+,.2%}"}


@app.command()
def show(
    home: HomeOption = None,
    season: SeasonOption = None,
    machine: Annotated[str | None, typer.Option(help="This machine alone, with all its tables.")] = None,
    details: Annotated[
        bool, typer.Option("--details", help="Also each machine's twins, warnings and questions, and the scorecard.")
    ] = False,
    verify: Annotated[bool, typer.Option("--verify", help="Run the verifier too, for the third question.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Skill or luck: a verdict on each machine, from its ledger."""
    from dataclasses import replace

    from app.evidence import cache
    from app.evidence.season import season_evidence
    from app.rules.entries import SeasonOpen

    with store_to_read(home) as store:
        number, folder = store.choose_season(season), home_to_read(home)
        known = None if verify else cache.read(folder, number)
        evidence = season_evidence(store, number, folder, verify=verify, known=known)
        labels = demo_labels(next(store.entries_of(SeasonOpen, number, 0, 1)))
    if machine is not None:
        if (chosen := evidence.of(machine)) is None:
            names = ", ".join(sorted(each.name for each in evidence.machines))
            raise BadInput(f"--machine: season {number} has no {machine!r}. Choose among {names}.")
        evidence = replace(evidence, machines=(chosen,))
    if as_json:
        print_json(evidence)
    else:
        _print(evidence, labels, details=details, in_full=machine is not None)


def _written(style: "Style", value: float | str) -> str:
    from app.evidence.reports.wording import signed_dollars

    if isinstance(value, str):
        return signed_dollars(value) if style == "gain" else f"${value}" if style == "money" else value
    return _FORMATS[style].format(value)


def _cell(cell: "Cell", table: "Table") -> str:
    if cell.value is None:
        assert cell.reason is not None
        return f"({table.footnotes.index(cell.reason) + 1})" if table.columns else cell.reason.text
    if cell.low is None or cell.high is None:
        return _written(cell.style, cell.value)
    return "{} [{}, {}]".format(*(_written(cell.style, value) for value in (cell.value, cell.low, cell.high)))


def _print_table(out: "Console", table: "Table") -> None:
    rows = ([row.label + " (few)" * row.thin, *(_cell(cell, table) for cell in row.cells)] for row in table.rows)
    out.print(grid(None, ["", *(table.columns or [""])], rows))
    for number, reason in enumerate(table.footnotes if table.columns else (), 1):
        out.print(f"({number}) {reason.text}", style="dim")


def _picture(null: "MatchedNull") -> str:
    from app.evidence.reports.wording import signed_dollars

    if null.histogram is None or null.place is None:
        return f"  Against its shifted twins: {null.p.reason.text if null.p.reason else ''}."
    counts, low, high = null.histogram.counts, signed_dollars(null.histogram.low), signed_dollars(null.histogram.high)
    bars = "".join(" ▁▂▃▄▅▆▇█"[-(-8 * count // max(counts))] * 2 for count in counts)
    marker = " " * (len(low) + 1 + round(null.place * (len(bars) - 1))) + "▲"
    caption = f"Its trades (▲) against the same ones at {null.twins:,} other times: {null.as_good:,} did as well."
    return f"  {low} {bars} {high}\n  {marker}\n  {caption}"


def _print_verdict(out: "Console", evidence: "Evidence", machine: "MachineEvidence") -> None:
    from app.evidence.reports.wording import UNGRADED

    out.print(f"\n{machine.sentence}", style="bold")
    if evidence.mode not in LIVE_MODES:  # its sentence has said all that known prices allow
        return
    so_far = "" if evidence.closed or evidence.stopped else ", so far"
    why = f". Its Sharpe ratio: {machine.grade_reason.text}" if machine.grade_reason else so_far
    out.print(f"  Evidence of skill: {UNGRADED.get(machine.finding, machine.grade).lower()}{why}.")


def _print_grounds(out: "Console", machine: "MachineEvidence") -> None:
    from app.evidence.reports.wording import WARNINGS

    out.print(_picture(machine.matched_null), soft_wrap=True)
    for warning in machine.warnings:
        out.print(f"  Warning: {WARNINGS[warning]}", style="yellow", soft_wrap=True)
    for first in (0, 3):
        out.print("  " + "  ".join(f"{each.text} {each.answer}." for each in machine.questions[first : first + 3]))


def _print_tables(out: "Console", evidence: "Evidence", machine: "MachineEvidence") -> None:
    from app.evidence.reports import tables

    conditions = ([f"{one.text} {each.text}", each.answer] for one in machine.questions for each in one.conditions)
    out.print(grid(None, ["", ""], conditions))
    for section in tables.sections(evidence, machine):
        out.print(f"\n{section.title}", style="bold")
        out.print(section.note, style="dim")
        for table in section.tables:
            _print_table(out, table)


def _print_scorecard(out: "Console", evidence: "Evidence") -> None:
    from app.evidence.reports import tables

    _print_table(out, tables.league_table(evidence))
    for comparison in tables.comparisons(evidence):
        said = _cell(comparison.table.rows[0].cells[0], comparison.table)
        out.print(f"{comparison.title}{f' ({comparison.label})' if comparison.label else ''}: {said}.")


def _print_caveats(out: "Console", evidence: "Evidence") -> None:
    from app.evidence import published

    if evidence.verified is None:
        out.print("The third question waits for the verifier: add --verify.")
    lucky, skilled = (published.error_rates().of(kind).rates["strong"] for kind in ("break_even", "true_edge"))
    out.print(
        f"The grade is no gate. In whole planted seasons, `strong` went to {lucky.probability:.1%} of machines that "
        f"only earn back their fees, and to {skilled.probability:.1%} of those with a true 2% edge."
    )


def _print(evidence: "Evidence", labels: list[str], *, details: bool, in_full: bool) -> None:
    from app.evidence.reports.wording import KNOWN_PRICES

    out = console()
    ended = "ended early " if evidence.stopped else ""
    days = "1 day" if evidence.days == 1 else f"{evidence.days} days"
    known = [] if evidence.mode in LIVE_MODES else [KNOWN_PRICES]
    out.print(f"Season {evidence.season}, {ended}after {days}. {MODE_LABELS[evidence.mode]}.", *labels, *known)
    for machine in evidence.machines:
        _print_verdict(out, evidence, machine)
    if in_full:
        (machine,) = evidence.machines
        _print_grounds(out, machine)
        _print_tables(out, evidence, machine)
        _print_caveats(out, evidence)
    elif details:
        for machine in evidence.machines:
            out.print(f"\n{machine.name}", style="bold")
            _print_grounds(out, machine)
        _print_scorecard(out, evidence)
        _print_caveats(out, evidence)
    else:
        out.print("\n--details gives the grounds for these, and --machine NAME all of one's tables.")
    out.print(evidence.notice, style="dim")
