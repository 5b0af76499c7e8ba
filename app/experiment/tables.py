"""An experiment's tables: as words for a reader, and as numbers for a spreadsheet."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from app.experiment.design import Design
from app.experiment.intervals import Estimate
from app.experiment.leaderboard import Leaderboard, Row
from app.experiment.sentences import model_name, points, span
from app.predictions.table import PredictionRow
from app.reports.sheets import Cell
from app.rules.records import QUESTIONS

QUESTION_TITLES = {"wider": "Will the swing be wider?", "up": "Will the price go up?"}


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    headings: Sequence[str]
    rows: list[list[str]]
    columns: str  # of its CSV file
    values: list[list[Cell]]


def tables(design: Design, board: Leaderboard) -> list[Table]:
    found = [_leaderboard(board), _habits(board), _pairs(board), _windows(design, board), _entrants(design)]
    return [*found[:3], _predictions(board), *found[3:]] if board.predictions.has_answers else found


def ranks(best: int | None, worst: int | None) -> str:
    return "apart" if best is None else str(best) if best == worst else f"{best}–{worst}"


def _numbers(*values: float | None) -> list[Cell]:
    return [None if value is None else Decimal(f"{value:.6f}") for value in values]


def _ends(estimate: Estimate) -> list[Cell]:
    return _numbers(estimate.value, estimate.low, estimate.high)


def _leaderboard(board: Leaderboard) -> Table:
    return Table(
        "leaderboard",
        "Return of a window, in percent",
        ("Entrant", "Rank", "After fees", "95% interval", "Before fees"),
        [
            [
                row.name,
                ranks(row.best_rank, row.worst_rank),
                points(row.after_fees.value),
                span(row.after_fees),
                points(row.before_fees.value),
            ]
            for row in board.rows
        ],
        "name,best_rank,worst_rank,return,low,high,before_fees,before_fees_low,before_fees_high",
        [
            [row.name, row.best_rank, row.worst_rank, *_ends(row.after_fees), *_ends(row.before_fees)]
            for row in board.rows
        ],
    )


def _habits(board: Leaderboard) -> Table:
    def shown(row: Row) -> list[str]:
        spread = "–" if row.run_spread is None else f"{100 * row.run_spread:.1f}"
        cost = "no price" if row.cost is None else f"${row.cost:,.2f}"
        return [row.name, spread, f"{row.trades:.1f}", f"{row.failed_share:.0%}", f"{row.unreadable_share:.0%}", cost]

    rows = [row for row in board.rows if row.trades or not row.is_baseline]
    between = "" if board.entrant_spread is None else f" Between entrants it is {100 * board.entrant_spread:.1f}."
    return Table(
        "runs",
        f"Runs. The spread is how far a window's return varies from run to run, in points.{between}",
        ("Entrant", "Spread", "Trades", "Failed", "Unreadable", "Cost"),
        list(map(shown, rows)),
        "name,run_spread,entrant_spread,trades,failed_share,unreadable_share,cost",
        [
            [
                row.name,
                *_numbers(row.run_spread, board.entrant_spread, row.trades, row.failed_share, row.unreadable_share),
                row.cost,
            ]
            for row in rows
        ],
    )


def _pairs(board: Leaderboard) -> Table:
    return Table(
        "pairs",
        "Each pair: the first's lead in a window, in points",
        ("Pair", "Lead", "Interval", "Verdict"),
        [
            [
                f"{pair.a} over {pair.b}",
                points(pair.difference.value),
                span(pair.difference),
                pair.verdict.replace("_", " "),
            ]
            for pair in board.pairs
        ],
        "a,b,difference,low,high,verdict,windows_needed",
        [[pair.a, pair.b, *_ends(pair.difference), pair.verdict, pair.windows_needed] for pair in board.pairs],
    )


def _predictions(board: Leaderboard) -> Table:
    def shown(row: PredictionRow) -> list[str]:
        verdict = row.against_coin.replace("_", " ") if row.answered else "gave none"
        return [f"{row.hit_rate:.1%}", f"{100 * row.low:.0f} to {100 * row.high:.0f}", verdict]

    rows = [(question, row) for question in reversed(QUESTIONS) for row in board.predictions.of(question).machines]
    return Table(
        "predictions",
        "Predictions: how often each was right",
        ("Entrant", "Question", "Right", "99% interval", "Against a coin toss"),
        [[row.name, question, *shown(row)] for question, row in rows],
        "name,question,hours,hit_rate,low,high,answered,brier,against_coin,against_rule,best_rank,worst_rank",
        [
            [
                row.name,
                question,
                row.hours,
                *_numbers(row.hit_rate, row.low, row.high, row.answered, row.brier),
                row.against_coin,
                row.against_rule,
                row.best_rank,
                row.worst_rank,
            ]
            for question, row in rows
        ],
    )


def _windows(design: Design, board: Leaderboard) -> Table:
    starts = [window.start for window in design.windows]
    return Table(
        "windows",
        "Each window's return, in percent",
        ("From", *(row.name for row in board.rows)),
        [[f"{start:%Y-%m-%d}", *(points(row.windows[at]) for row in board.rows)] for at, start in enumerate(starts)],
        "name,start,return",
        [
            [row.name, start, *_numbers(value)]
            for row in board.rows
            for start, value in zip(starts, row.windows, strict=True)
        ],
    )


def _entrants(design: Design) -> Table:
    rows = []
    for name, (subject, *copies) in design.entrants.items():
        model, entrant = subject.assignment, subject.entrant
        settings = entrant.model.settings if entrant.model and entrant.model.settings != "{}" else None
        runs = str(design.request.runs * (1 + len(copies)))
        rows.append(
            [name, model_name(model) if model else "none", str(entrant.pace), runs, settings or "", entrant.hash[:12]]
        )
    rows += [[name, "none", "1", str(design.request.runs), "", ""] for name in design.request.players or ()]
    headings = "Entrant", "Model", "Hours between asks", "Runs", "Settings", "Hash"
    return Table(
        "entrants", "Who played", headings, rows, "name,model,every_hours,runs,settings,hash", [[*row] for row in rows]
    )
