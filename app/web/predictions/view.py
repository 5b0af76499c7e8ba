"""A table of predictions, laid out for a page or a picture. Places are percentages of a drawing's width or height."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from app.predictions import words
from app.predictions.scoreboard import Scoreboard
from app.predictions.sums import Sums
from app.predictions.table import PredictionRow, PredictionTable, QuestionTable, table_of
from app.reports.careers import Careers
from app.reports.season_view import SeasonView
from app.rules.records import QUESTIONS, Question

_POINTS = 40


@dataclass(frozen=True)
class Scale:
    least: float
    most: float

    def place(self, share: float) -> float:
        return round(100 * (min(max(share, self.least), self.most) - self.least) / (self.most - self.least), 1)


OVER_TIME = Scale(0.2, 0.9)


@dataclass(frozen=True)
class Entry:
    """Whom a row is about."""

    name: str
    colour: int | None = None
    guest: bool = False
    retired: bool = False


@dataclass(frozen=True)
class Line:
    row: PredictionRow
    entry: Entry

    @property
    def place(self) -> str:
        """A range, where it can't be told apart from others."""
        best, worst = self.row.best_rank, self.row.worst_rank
        return str(best) if best == worst else f"{best}–{worst}"


@dataclass(frozen=True)
class Panel:
    """One question."""

    question: Question
    table: QuestionTable
    scale: Scale
    lines: list[Line]


@dataclass(frozen=True)
class Shown:
    table: PredictionTable
    headline: list[str]
    panels: list[Panel]  # the question on which something is shown comes first


def of_season(view: SeasonView, language: str) -> Shown:
    entries = {
        name: Entry(name, place, guest=name not in view.machines, retired=name in view.season.former_guests)
        for place, name in enumerate(view.scoreboard.entrants)
    }
    return _shown(table_of(view.scoreboard.tallies()), entries, language)


def of_careers(careers: Careers, language: str) -> Shown:
    entries = {career.label: Entry(career.name, retired=career.retired) for career in careers.machines}
    return _shown(careers.predictions, entries, language)


def _shown(table: PredictionTable, entries: Mapping[str, Entry], language: str) -> Shown:
    panels = []
    for question in words.in_order(table):
        rows = table.of(question).machines
        # By rank, so that a lucky few hours don't stand above what is shown to be better.
        ranked = sorted(rows, key=lambda row: row.best_rank)
        lines = [Line(row, entries[row.name]) for row in ranked]
        panels.append(Panel(question, table.of(question), _scale(table.of(question)), lines))
    return Shown(table, words.headline(table, language), panels)


def _scale(table: QuestionTable) -> Scale:
    """In tens of percent, with the coin well inside."""
    ends = [0.4, 0.6, table.rule.hit_rate, *(end for row in table.machines for end in (row.low, row.high))]
    return Scale(math.floor(10 * min(ends)) / 10, math.ceil(10 * max(ends)) / 10)


@dataclass(frozen=True)
class Narrowing:
    """One machine's interval as the hours went by, as SVG points."""

    band: str
    middle: str


def narrowings(board: Scoreboard, first_hour: int, hours: int) -> dict[tuple[Question, str], Narrowing]:
    drawn = {}
    for question in QUESTIONS:
        for name in board.entrants:
            scores = board.scores(question, name)
            if len(scores) > 1 and any(score.answered for score in scores.values()):
                hits = [(100 * (hour - first_hour) / hours, score.hit) for hour, score in scores.items()]
                drawn[question, name] = _narrowing(hits)
    return drawn


def _narrowing(hits: list[tuple[float, float]]) -> Narrowing:
    # Closer together at first, where the interval changes fastest.
    stops = sorted({math.ceil(len(hits) * (step / _POINTS) ** 2) for step in range(1, _POINTS + 1)})
    sums, moments = Sums(), []
    for start, stop in zip([0, *stops], stops, strict=False):
        sums += Sums.of([hit for _, hit in hits[start:stop]])
        moments.append((hits[stop - 1][0], *sums.hit_rates))
    highs, lows = [(x, high) for x, _, _, high in moments], [(x, low) for x, _, low, _ in reversed(moments)]
    return Narrowing(_points(highs + lows), _points((x, middle) for x, middle, _, _ in moments))


def _points(points: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{x:.1f},{100 - OVER_TIME.place(share):.1f}" for x, share in points)
