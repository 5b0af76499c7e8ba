"""What an experiment shows, and how it was made, in sentences. None of them names a file or a private address."""

import re
import shlex
from collections.abc import Iterator
from itertools import combinations

from msgspec import structs

from app import __version__
from app.experiment.baselines import BITCOIN, CASH, RANDOM
from app.experiment.design import Design, field_pace
from app.experiment.intervals import MOST_WINDOWS, Estimate
from app.experiment.leaderboard import Leaderboard, Row
from app.machines.models.entrants import ModelEntrant
from app.machines.models.price_table import is_everyones_address
from app.predictions import words
from app.rules.book import DAY
from app.rules.money import plain, trimmed
from app.system.clock import iso
from app.system.text import counted, printable

_BASELINES = {CASH: "keeping the cash", BITCOIN: "holding Bitcoin", RANDOM: "trading at random"}


def points(share: float) -> str:
    """Signed, but never as a zero with a sign."""
    text = f"{100 * share:+.1f}"
    return text if float(text) else "0.0"


def span(estimate: Estimate) -> str:
    return f"{points(estimate.low)} to {points(estimate.high)}"


def model_name(entrant: ModelEntrant) -> str:
    """A local server may know a model by the path of its file."""
    is_path = re.match(r"[/~.]|[A-Za-z]:[/\\]", entrant.model)
    return printable(re.split(r"[/\\]", entrant.model)[-1] if is_path else entrant.model)


def plan(design: Design) -> str:
    request, (first, *_, last) = design.request, design.windows
    return (
        f"{request.windows} windows of {counted(request.days, 'day')}, from {first.start:%Y-%m-%d} to "
        f"{last.start + request.days * DAY:%Y-%m-%d}, each played {_times(request.runs)} by {_listed(design.names)}. "
        f"They can show a difference of roughly {100 * design.smallest_difference:.1f} points of return a window."
    )


def findings(design: Design, board: Leaderboard) -> list[str]:
    found = [*_about_returns(board, design.request.days), *_about_failures(design, board)]
    return found + (words.headline(board.predictions) if board.predictions.has_answers else [])


def _about_returns(board: Leaderboard, days: int) -> Iterator[str]:
    if not board.ranked:
        return
    best, *others = board.ranked
    made = f"{points(best.after_fees.value)}% a window of {counted(days, 'day')}, after fees ({span(best.after_fees)})"
    beaten = [row for row in others if board.pair(best.name, row.name).verdict != "not_shown"]
    level = [row for row in others if row not in beaten]
    if not others:
        yield f"{best.name} made {made}."
    elif not beaten:
        pairs = (board.pair(one.name, other.name) for one, other in combinations(others, 2))
        opening = f"{_listed([row.name for row in board.ranked])} can't be told apart by their returns."
        if any(pair.verdict != "not_shown" for pair in pairs):
            opening = "No entrant is shown to be the best."
        first = f"{best.name} did best of them, at {made}, but that could be luck."
        if best.windows == level[0].windows:
            first = f"{best.name} made {made}."
        yield f"{opening} {first} {_needed(board, best, level[0])}"
    else:
        nearest = board.pair(best.name, beaten[0].name)
        yield (
            f"{best.name} made {made}, and is ahead of {_listed([row.name for row in beaten])}. Its lead over "
            f"{beaten[0].name} is {100 * nearest.difference.value:.1f} points ({span(nearest.difference)})."
        )
        if level:
            alike = _listed([row.name for row in level])
            yield f"It can't be told apart from {alike}. {_needed(board, best, level[0])}"
    yield _against_baselines(board, best)


def _needed(board: Leaderboard, best: Row, rival: Row) -> str:
    pair = board.pair(best.name, rival.name)
    if best.windows == rival.windows:
        return f"It and {rival.name} had the same return in every window."
    needed = f"about {pair.windows_needed}" if pair.windows_needed else f"over {MOST_WINDOWS:,}"
    return f"If its lead over {rival.name} is real, {needed} windows would be needed to show it."


def _against_baselines(board: Leaderboard, best: Row) -> str:
    by_result: dict[str, list[str]] = {"is ahead of": [], "is behind": [], "can't be told apart from": []}
    for name, meaning in _BASELINES.items():
        pair = board.pair(best.name, name)
        shown = "is ahead of" if pair.a == best.name else "is behind"
        by_result["can't be told apart from" if pair.verdict == "not_shown" else shown].append(meaning)
    clauses = [
        f"{result} {_listed(meanings, 'or' if 'apart' in result else 'and')}"
        for result, meanings in by_result.items()
        if meanings
    ]
    return f"{best.name} {', and '.join(clauses)}."


def _about_failures(design: Design, board: Leaderboard) -> Iterator[str]:
    for row in board.rows:
        lost = f"{row.failed_share + row.unreadable_share:.0%} of the hours in which it was asked"
        if row.set_apart:
            yield f"{row.name} is not ranked: it failed, or could not be read, in {lost}."
        elif row.failed_share + row.unreadable_share >= 0.1:
            yield f"{row.name} failed, or could not be read, in {lost}. Its figures include those hours."
        elif not row.is_baseline and not row.trades:
            yield f"{row.name} never traded."
    for name, runs in design.cut_short().items():
        yield f"{name}'s model stopped answering in {runs} of its runs. The same command plays those again."


def memory(design: Design) -> list[str]:
    entrants = [structs.replace(own[0].entrant, name=name) for name, own in design.entrants.items()]
    return words.about_memory("replay", design.windows[0].start, entrants)


def methods(design: Design, board: Leaderboard) -> str:
    request, rules, (first, *_, last) = design.request, design.windows[0].rules, design.windows
    coins = _listed(design.coins)
    return (
        f"Each entrant played {request.windows} windows of {counted(request.days, 'day')}, "
        f"from {first.start:%Y-%m-%d} to {last.start + request.days * DAY:%Y-%m-%d}, "
        f"{_times(request.runs)} each, on hourly candles of {coins}, "
        f"under the rules of the AI Trading League {__version__}. It began each with ${rules.stake} of practice "
        f"money, traded ten minutes after each candle closed, and paid {plain(trimmed(100 * rules.fee))}% of each "
        "fill. Runs differ in their seed, and a model is asked afresh in each. A return before fees has the fees "
        "added back. The window is the unit of evidence, and runs are averaged within it. A return has Student's 95% "
        f"interval. Differences are paired by window, and their intervals hold at 95% for all {len(board.pairs)} "
        "pairs at once (Bonferroni). An entrant's range of ranks comes from the pairs that are shown to differ. "
        "Predictions are averaged over runs within each hour, and each hit rate has a 99% interval. Of the "
        "baselines, cash never trades, bitcoin buys at the start and sells at the end, and random tosses a coin each "
        "day between Bitcoin and cash."
    )


def command(design: Design) -> str:
    """With words in capitals for what is particular to one computer."""
    request = design.request
    end = design.windows[-1].start + request.days * DAY
    flags = {
        "data": None if design.is_fetched else "CANDLES",
        "coins": ",".join(design.coins),
        "end": f"{end:%Y-%m-%d}" if end.hour == 0 else iso(end),
        "windows": request.windows,
        "days": request.days,
        "runs": request.runs,
        "fee": plain(request.fee),
        "seed": request.seed,
        "out": "report",
    }
    given = [word for flag, value in flags.items() if value is not None for word in (f"--{flag}", str(value))]
    return shlex.join(
        ["league", "experiment", *_entering(design), *given, *["--before-cutoffs"] * request.before_cutoffs]
    )


def _entering(design: Design) -> Iterator[str]:
    """An entry of `models.toml` needs no flag: the table of entrants gives its settings."""
    models = {name: own[0].assignment for name, own in design.entrants.items()}
    field = {name: model for name, model in models.items() if model and model.in_field}
    if named := [model for model in field.values() if not model.heading.startswith("[entrant")]:
        url = named[0].base if is_everyones_address(named[0].base) else "URL"
        yield from ("--field", ",".join(map(model_name, named)), "--field-url", url)
        yield from ("--field-prompt", "PROMPT") if named[0].prompt else ()
    if field:
        yield from ("--field-every", str(field_pace(design.request.field)))
    for name in design.names:
        yield from () if name in field else ("--with", name)


def _times(runs: int) -> str:
    return {1: "once", 2: "twice"}.get(runs, f"{runs} times")


def _listed(names: list[str], last: str = "and") -> str:
    return f"{', '.join(names[:-1])} {last} {names[-1]}" if names[1:] else names[0]
