from collections.abc import Iterator
from dataclasses import astuple

from app.cli.common import HomeOption, JsonOption, SeasonOption, command, print_json, store_to_read
from app.ledger.store import Store
from app.reports.labels import MODE_LABELS, demo_labels
from app.reports.model_use import model_uses
from app.reports.standings import MachineStanding, Standings, dollars, has_traded, standings
from app.rules.season import Season

app = command()


@app.command()
def show(home: HomeOption = None, season: SeasonOption = None, as_json: JsonOption = False) -> None:
    """Print a season's standings, from the ledger."""
    with store_to_read(home) as store:
        print_standings(store, store.fold(store.choose_season(season)), as_json)


def print_standings(store: Store, season: Season, as_json: bool) -> None:
    table = standings(season)
    if as_json:
        print_json(table)
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table

    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in ("#", "Machine", "Value", "Points", "Trades", "Profit\nfactor", "Draw-\ndown", "Fees", "Gates"):
        grid.add_column(heading, justify="left" if heading == "Machine" else "right", overflow="fold")
    for machine in table.machines:
        grid.add_row(*_row(machine, table.closed), style="bold green" if machine.graduated else None)
    console = Console(markup=False, highlight=False)
    console.print(
        f"Season {table.season}, {table.start:%Y-%m-%d %H:%M} to {table.end:%Y-%m-%d %H:%M} UTC", style="bold"
    )
    console.print(f"{MODE_LABELS[table.mode]}.", *demo_labels(season.opening))
    console.print(grid)
    console.print("\n".join([*_remarks(table, season), *_caveats(store, season)]))
    console.print(table.notice, style="dim")


def _row(machine: MachineStanding, closed: bool) -> list[str]:
    undefined = "no losses" if machine.no_losses else "-"
    return [
        str(machine.rank),
        machine.name,
        f"${machine.value}",
        f"{machine.points:.3g}" if closed else "-",
        str(machine.closed_trades),
        undefined if machine.profit_factor is None else f"{machine.profit_factor:.2f}",
        f"{machine.max_drawdown:.1%}",
        f"${machine.fees}",
        f"{sum(astuple(machine.gates))}/5",
    ]


def _caveats(store: Store, season: Season) -> Iterator[str]:
    """Or doing nothing would read as winning."""
    if idle := [name for name, machine in season.machines.items() if not has_traded(machine)]:
        yield f"Never traded: {', '.join(idle)}."
    for name, use in model_uses(store.entries_with_calls(season.opening.season), season.opening.format).items():
        if use.failed_hours:
            hours = f"{use.failed_hours:,} of {use.hours_asked:,} hours ({use.failed_share:.1%})"
            yield f"{name}'s model gave no answer in {hours}."


def _remarks(table: Standings, season: Season) -> list[str]:
    if table.stopped:
        verdict = "The season was ended early: no points and no champion."
    elif not table.closed:
        verdict = "The season is still running: the gates show progress."
    else:
        verdict = f"Champion: {table.champion}." if table.champion else "No champion: no machine passed all five gates."
    cash = dollars(season.rules.stake)
    remarks = [verdict, f"Bitcoin benchmark: ${table.benchmark}. Cash: ${cash}. Coverage: {table.coverage:.1%}."]
    if table.attested is not None:
        remarks.append(f"Decisions with a time-stamp: {table.attested:.1%}.")
    if faulty := [f"{machine.name} ({machine.faults})" for machine in table.machines if machine.faults]:
        remarks.append(f"Hours lost to faults: {', '.join(faulty)}. The ledger gives each cause.")
    if table.repeatable is False:
        remarks.append("A machine timed out, so this replay is not repeatable.")
    if table.written_off:
        remarks.append("A holding found no quote in the closing sale, and counts at its last close.")
    return remarks
