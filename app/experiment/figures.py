"""An experiment's figures: intervals, one above another. One layout gives both the SVG and the PNG."""

import io
import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import Literal

from PIL import Image, ImageDraw, ImageFont

from app.experiment.intervals import Estimate
from app.experiment.leaderboard import Leaderboard
from app.experiment.sentences import points
from app.experiment.tables import QUESTION_TITLES
from app.rules.records import QUESTIONS
from app.system.text import counted

MOST_ROWS = 60
_WIDTH, _MARGIN, _ROW, _LINE, _PIXELS = 360, 12, 36, 16, 4  # a phone's width; the PNG is four times that
_INK, _MUTED, _GRID, _SHOWN, _UNSHOWN = "#101c2c", "#556275", "#dbe0e8", "#0f55c4", "#8b97a8"


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    low: float
    high: float
    figure: str
    stands_out: bool


@dataclass(frozen=True)
class _Box:
    corners: tuple[float, float, float, float]
    colour: str

    def svg(self) -> str:
        left, top, right, bottom = (f"{corner:.1f}" for corner in self.corners)
        return f'<path fill="{self.colour}" d="M{left} {top}H{right}V{bottom}H{left}z"/>'

    def draw(self, draw: ImageDraw.ImageDraw) -> None:
        draw.rectangle([corner * _PIXELS for corner in self.corners], self.colour)


@dataclass(frozen=True)
class _Text:
    x: float
    y: float
    text: str
    size: int = 12
    colour: str = _INK
    anchor: Literal["start", "middle", "end"] = "start"

    def svg(self) -> str:
        style = f'font-size="{self.size}" fill="{self.colour}" text-anchor="{self.anchor}"'
        return f'<text x="{self.x:.1f}" y="{self.y}" {style}>{escape(self.text)}</text>'

    def draw(self, draw: ImageDraw.ImageDraw) -> None:
        font, anchor = ImageFont.load_default(self.size * _PIXELS), {"start": "ls", "middle": "ms", "end": "rs"}
        draw.text((self.x * _PIXELS, self.y * _PIXELS), self.text, self.colour, font, anchor[self.anchor])


@dataclass(frozen=True)
class Figure:
    name: str  # of its files
    title: str
    note: str
    bars: Sequence[Bar]
    level: float  # what the bars are set against

    def svg(self) -> str:
        shapes, height = self._layout()
        drawn = "".join(shape.svg() for shape in shapes)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" role="img" '
            f'aria-label="{escape(self.title)}" font-family="Helvetica, Arial, sans-serif">'
            f"{_Box((0, 0, _WIDTH, height), '#fff').svg()}{drawn}</svg>"
        )

    def png(self) -> bytes:
        shapes, height = self._layout()
        image = Image.new("RGB", (_WIDTH * _PIXELS, height * _PIXELS), "white")
        draw = ImageDraw.Draw(image)
        for shape in shapes:
            shape.draw(draw)
        image.save(file := io.BytesIO(), "PNG")
        return file.getvalue()

    def _layout(self) -> tuple[list[_Box | _Text], int]:
        bars, titles = self.bars[:MOST_ROWS], textwrap.wrap(self.title, 46)
        shapes: list[_Box | _Text] = [_Text(_MARGIN, 22 + 18 * at, line, 14) for at, line in enumerate(titles)]
        top = 16 + 18 * len(titles)
        bottom = top + _ROW * len(bars) + 4
        ticks = _ticks(min(self.level, *(bar.low for bar in bars)), max(self.level, *(bar.high for bar in bars)))

        def across(value: float) -> float:
            return 2 * _MARGIN + (_WIDTH - 4 * _MARGIN) * (value - ticks[0]) / (ticks[-1] - ticks[0])

        shapes += [
            _Text(across(tick), bottom + 12, f"{round(100 * tick, 6) + 0:g}", 11, _MUTED, "middle") for tick in ticks
        ]
        for at, bar in enumerate(bars):
            y, colour = top + _ROW * at + 14, _SHOWN if bar.stands_out else _UNSHOWN
            shapes += [_Text(_MARGIN, y, _shortened(bar.label)), _Text(_WIDTH - _MARGIN, y, bar.figure, anchor="end")]
            shapes += [_Box((across(tick) - 0.5, y + 4, across(tick) + 0.5, y + 20), _GRID) for tick in ticks]
            shapes.append(_Box((across(bar.low), y + 9, across(bar.high), y + 15), colour))
            shapes.append(_Box((across(self.level) - 0.75, y + 4, across(self.level) + 0.75, y + 20), _MUTED))
            shapes.append(_Box((across(bar.value) - 2, y + 7, across(bar.value) + 2, y + 17), _INK))
        more = f" The tables have {len(self.bars) - len(bars)} more." * (len(self.bars) > len(bars))
        notes = textwrap.wrap(self.note + more, 62)
        shapes += [_Text(_MARGIN, bottom + 34 + _LINE * at, line, 11, _MUTED) for at, line in enumerate(notes)]
        return shapes, bottom + 30 + _LINE * len(notes)


def _shortened(label: str) -> str:
    """The end of a model's name is what tells its sizes apart."""
    return label if len(label) <= 44 else f"{label[:22]}...{label[-19:]}"


def _ticks(low: float, high: float) -> list[float]:
    width = max(high - low, 0.002)
    unit = 10.0 ** math.floor(math.log10(width / 5))
    step = next(unit * times for times in (1, 2, 5, 10) if width / (unit * times) <= 6)
    first = math.floor(low / step)
    return [step * place for place in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _bar(label: str, estimate: Estimate, figure: str, stands_out: bool) -> Bar:
    return Bar(label, estimate.value, estimate.low, estimate.high, figure, stands_out)


def figures(board: Leaderboard, days: int) -> Iterator[Figure]:
    practice = "A replay, with practice money."
    bars = [
        _bar(row.name, row.after_fees, f"{points(row.after_fees.value)}%", not row.is_baseline)
        for row in board.rows
        if not row.set_apart
    ]
    note = f"Bars are 95% intervals, and grey ones are baselines. {practice}"
    yield Figure("returns", f"Mean return over {counted(days, 'day')} after fees, in percent", note, bars, 0)

    entrants = {row.name for row in board.ranked}
    # Those between entrants first, and then each against a baseline.
    pairs = sorted((p for p in board.pairs if {p.a, p.b} & entrants), key=lambda p: not {p.a, p.b} <= entrants)
    bars = [
        _bar(f"{p.a} over {p.b}", p.difference, points(p.difference.value), p.verdict != "not_shown") for p in pairs
    ]
    note = f"A lead is shown, in blue, only if its whole bar is clear of 0. The bars allow for all pairs. {practice}"
    if bars:
        yield Figure("pairs", f"Who is ahead, in points of return over {counted(days, 'day')}", note, bars, 0)

    for question in reversed(QUESTIONS) if board.predictions.has_answers else ():
        table = board.predictions.of(question)
        rows = [row for row in table.machines if row.answered]
        bars = [
            Bar(r.name, r.hit_rate, r.low, r.high, f"{r.hit_rate:.1%}", r.against_coin != "not_shown") for r in rows
        ]
        rule = table.rule
        bars.append(Bar("rule of thumb", rule.hit_rate, rule.low, rule.high, f"{rule.hit_rate:.1%}", False))
        note = f"Bars are 99% intervals. An entrant's is blue if it is clear of a coin toss, at 50. {practice}"
        yield Figure(f"predictions-{question}", f"{QUESTION_TITLES[question]} Right, in percent", note, bars, 0.5)
