from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.common import DaysOption, JsonOption, command, print_json, progress_bar
from app.cli.terminal import console, grid
from app.evidence.luck import Chance, LuckTable, RealPrices, Setup, luck_on_prices, luck_table
from app.reports.labels import NOTICE, SYNTHETIC_NOTICE
from app.system.errors import BadInput

if TYPE_CHECKING:
    from app.evidence.published import ErrorRates

app = command()

WorkersOption = Annotated[int | None, typer.Option(min=1, max=1024, help="Processes to use. Default: one a core.")]
SchedulerOption = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")]

_TABLE = ("trades", "edges", "noise", "cost", "stake", "profit_factor", "drawdown", "machines", "trials")
_ON_PRICES = ("data", "days", "hold_hours", "min_trades")
_PLANTED = ("seasons", "keep", "workers", "scheduler")
_USUAL, _REAL = Setup(), RealPrices()


@app.command()
def run(
    context: typer.Context,
    trials: Annotated[int, typer.Option(help="Simulated seasons for each cell.")] = _USUAL.trials,
    seed: Annotated[int, typer.Option(min=0, max=2**52, help="The same seed gives the same result.")] = 0,
    trades: Annotated[str, typer.Option(help="Trades in a season: a row for each.")] = "20,40,60,90,120",
    edges: Annotated[str, typer.Option(help="Mean returns of a trade, before costs: a column each.")] = "0,1.2%,2%",
    noise: Annotated[str, typer.Option(help="The deviation of a trade's return.")] = "2.5%",
    cost: Annotated[str, typer.Option(help="Both fees of a trade.")] = "1.2%",
    stake: Annotated[str, typer.Option(help="The share of the machine's value in each trade.")] = "20%",
    profit_factor: Annotated[float, typer.Option(help="The least that passes.")] = _USUAL.profit_factor,
    drawdown: Annotated[str, typer.Option(help="The most that passes.")] = "15%",
    machines: Annotated[int, typer.Option(help="For the chance that at least one passes.")] = _USUAL.machines,
    data: Annotated[Path | None, typer.Option(help="Use this folder's BTC-USD-1h.csv, and all five gates.")] = None,
    days: DaysOption = _REAL.days,
    hold_hours: Annotated[int, typer.Option(min=1, max=720, help="With --data: a trade's length.")] = _REAL.hold_hours,
    min_trades: Annotated[int, typer.Option(min=0, help="With --data: the gate on trades.")] = _REAL.min_trades,
    planted: Annotated[bool, typer.Option("--planted", help="Measure the league's own error rates.")] = False,
    seasons: Annotated[int, typer.Option(min=1, max=100_000, help="With --planted: of 40 machines each.")] = 200,
    keep: Annotated[Path | None, typer.Option(help="With --planted: save seasons here, and resume from it.")] = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """The chance of graduating by luck. Write a share as 0.012 or as 1.2%."""
    if planted:
        _refuse(context, _TABLE + _ON_PRICES, "does not go with --planted, which plays the standard rules")
        rates = _measure(range(seed, seed + seasons), keep, workers, scheduler)
        print_json(rates) if as_json else _print_rates(rates)
        return
    _refuse(context, _PLANTED, "needs --planted")
    _refuse(context, ("noise",) if data else _ON_PRICES, "does not go with --data" if data else "needs --data")
    setup = Setup(
        trades=tuple(dict.fromkeys(_count(text) for text in trades.split(",") if text.strip())),
        edges=tuple(dict.fromkeys(_share(text, "--edges") for text in edges.split(",") if text.strip())),
        noise=_share(noise, "--noise"),
        cost=_share(cost, "--cost"),
        stake=_share(stake, "--stake"),
        profit_factor=profit_factor,
        drawdown=_share(drawdown, "--drawdown"),
        machines=machines,
        trials=trials,
        seed=seed,
    )
    table = (
        luck_on_prices(setup, RealPrices(days, hold_hours, min_trades), _closes(data)) if data else luck_table(setup)
    )
    print_json(table) if as_json else _print_table(table)


def _refuse(context: typer.Context, options: tuple[str, ...], why: str) -> None:
    for name in options:
        source = context.get_parameter_source(name)
        if source is not None and source.name == "COMMANDLINE":
            raise BadInput(f"--{name.replace('_', '-')} {why}.")


def _count(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise BadInput(f"--trades: {text!r} is not a whole number. Write a list as 20,60,120.") from None


def _share(text: str, option: str) -> float:
    text = text.strip()
    try:
        return float(f"{text[:-1].strip()}e-2" if text.endswith("%") else text)
    except ValueError:
        raise BadInput(f"{option}: {text!r} is not a number. Write it as 0.012 or 1.2%.") from None


def _closes(folder: Path) -> dict[int, float]:
    from app.candles.folder import load_folder
    from app.rules.book import STANDARD

    candles = load_folder(folder, [STANDARD.guardian_coin], STANDARD).hourly[STANDARD.guardian_coin]
    return {time: float(candle.close) for time, candle in candles.items()}


def _measure(seeds: range, keep: Path | None, workers: int | None, scheduler: str | None) -> "ErrorRates":
    from app.evidence.planted.rates import error_rates
    from app.evidence.planted.study import play_seasons

    with progress_bar("Seasons played", len(seeds)) as show:
        played = play_seasons(seeds, keep=keep, workers=workers, scheduler=scheduler, progress=show)
    return error_rates(played, seeds[0])


def _chance(chance: Chance) -> str:
    return f"{chance.probability:.2%} [{100 * chance.low:.2f}, {100 * chance.high:.2f}]"


def _print_table(table: LuckTable) -> None:
    setup, real, out = table.setup, table.real_prices, console()
    move = f"Bitcoin's move over up to {real.hold_hours} hours" if real else f"{100 * setup.noise:g}% × Z"
    more = f", {real.min_trades} trades, more than Bitcoin made" if real else ""
    out.print(
        f"A trade returns its edge + {move} − {100 * setup.cost:g}%, on {100 * setup.stake:g}% of the machine's value. "
        f"A season passes with a profit{more}, a profit factor of {setup.profit_factor:g} and a drawdown of at most "
        f"{100 * setup.drawdown:g}%. {setup.trials:,} trials a cell, with 95% intervals.\n"
    )
    views = {
        "The chance that a machine passes": [Chance(cell.probability, cell.low, cell.high) for cell in table.cells],
        f"The chance that at least one of {setup.machines} passes": [cell.at_least_one for cell in table.cells],
        "Without the gates on trades and on Bitcoin": [cell.three_gates for cell in table.cells if cell.three_gates],
    }
    width = len(setup.edges)
    for title, chances in views.items():
        if chances:
            rows = [
                [str(trades), *map(_chance, chances[row * width : (row + 1) * width])]
                for row, trades in enumerate(setup.trades)
            ]
            out.print(grid(title, ["Trades", *(f"Edge {100 * edge:g}%" for edge in setup.edges)], rows))
    if real:
        out.print(
            f"These prices hold {table.separate_seasons} separate stretches of {real.days} days. The intervals cover "
            "the trials' chance alone: other years would give other figures. Trades that fill the whole season are "
            "one long holding, so with no net edge they hardly ever both profit and beat Bitcoin."
        )
    out.print(NOTICE if real else SYNTHETIC_NOTICE, style="dim")


def _print_rates(measured: "ErrorRates") -> None:
    out = console()
    out.print(f"{measured.seasons} planted seasons, from seed {measured.first_seed}, with 95% intervals.\n")
    for kind in measured.kinds:
        title = f"{kind.description}: {kind.machine_seasons:,} machine-seasons"
        rows = [[what.replace("_", " "), _chance(chance)] for what, chance in kind.rates.items()]
        out.print(grid(title, ["MachineResult", "How often"], rows))
    out.print(SYNTHETIC_NOTICE, style="dim")
