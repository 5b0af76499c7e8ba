"""The pictures of shared links."""

from collections.abc import Mapping, Sequence

from app.reports.season_view import SeasonView
from app.web.formats import money, percent
from app.web.language import gettext
from app.web.sharing import colours
from app.web.sharing.canvas import Canvas, drawable
from app.web.sharing.colours import ACCENT, LABEL, MUTED, NIGHT, NIGHT_2, ON_LABEL, STALE, WHITE
from app.web.sharing.summaries import Row, Summary

WIDTH, HEIGHT = 1200, 630
_LEFT, _RIGHT = 56, WIDTH - 56
_ROOM = _RIGHT - _LEFT
_ROWS, _ROW_HEIGHT = 7, 44


def table(league: str, summary: Summary) -> bytes:
    canvas = framed(league, summary)
    for place, row in enumerate(shown(summary.rows)):
        y = 288 + place * _ROW_HEIGHT
        canvas.box((_LEFT, y - 36, _RIGHT, y - 35), NIGHT_2)
        if isinstance(row, int):
            canvas.text((_LEFT + 102, y), gettext("%(count)s more") % {"count": row}, 38, MUTED, room=560)
            continue
        canvas.text((_LEFT + 48, y), row.place, 38, MUTED, room=52, align="r")
        canvas.box((_LEFT + 66, y - 24, _LEFT + 86, y - 4), colours.key(row))
        canvas.text((_LEFT + 102, y), row.name, 38, ACCENT if row.champion else WHITE, room=290 if row.caveats else 560)
        if row.caveats:
            canvas.text((_LEFT + 400, y), row.caveats[0], 26, LABEL, room=320)
        canvas.text((_RIGHT - 200, y), money(row.value), 38, WHITE, room=210, align="r")
        canvas.text((_RIGHT, y), percent(row.change, 2, True), 38, colours.of_change(row), room=180, align="r")
    return canvas.png()


def shown(rows: Sequence[Row]) -> list[Row | int]:
    """Of a long table, the first rows, the champion, plain Bitcoin and cash. A count stands where the others begin."""
    if len(rows) <= _ROWS:
        return list(rows)
    kept = sorted(rows, key=lambda row: row.rank is not None and not row.champion)[: _ROWS - 1]
    lines: list[Row | int] = [row for row in rows if row in kept]
    lines.insert(next(place for place, row in enumerate(rows) if row not in kept), len(rows) - len(kept))
    return lines


def machine(league: str, summary: Summary, view: SeasonView) -> bytes:
    canvas, (own, bitcoin) = framed(league, summary), summary.rows
    canvas.text((_LEFT, 296), summary.standing, 44, ACCENT if own.champion else WHITE, room=_ROOM)
    for row, title, y in ((own, gettext("Value"), 360), (bitcoin, bitcoin.name, 480)):
        canvas.box((_LEFT, y - 21, _LEFT + 20, y - 1), colours.key(row))
        canvas.text((_LEFT + 32, y), title, 30, MUTED, room=380)
        canvas.text((_LEFT, y + 60), money(row.value), 58, WHITE, room=240)
        canvas.text((_LEFT + 256, y + 60), percent(row.change, 2, True), 40, colours.of_change(row), room=160)
    if len(view.curve_hours) > 1:
        curves = {colours.key(bitcoin): view.benchmark, colours.key(own): view.machines[own.name].curve}
        _chart(canvas, view.curve_hours, curves, float(view.season.rules.stake))
    return canvas.png()


def _chart(canvas: Canvas, hours: Sequence[float], curves: Mapping[str, Sequence[float]], stake: float) -> None:
    left, top, right, bottom = 510, 340, _RIGHT - 110, 545
    # At least 1% each way, so that cents don't look like a crash.
    low, high = min(stake * 0.99, *map(min, curves.values())), max(stake * 1.01, *map(max, curves.values()))
    across, down = (right - left) / (hours[-1] - hours[0]), (bottom - top) / (high - low)
    for value, y in ((high, top), (low, bottom)):
        canvas.box((left, y, right, y + 1), NIGHT_2)
        canvas.text((_RIGHT, y + 9), money(value, places=0), 26, MUTED, room=98, align="r")
    for colour, values in curves.items():
        points = zip(hours, values, strict=True)
        canvas.line([(left + (x - hours[0]) * across, top + (high - y) * down) for x, y in points], colour, 3)


def framed(league: str, summary: Summary) -> Canvas:
    """The warning is at the top, and the date on the right: some sites write over the bottom left corner."""
    canvas = Canvas((WIDTH, HEIGHT), NIGHT)
    band, ink = (NIGHT_2, WHITE) if summary.mode == "live" else (LABEL, ON_LABEL)
    canvas.box((0, 0, WIDTH, 106), band)
    canvas.text((_LEFT, 58), summary.warning.upper(), 40, ink, room=_ROOM, on=band)
    canvas.text((_LEFT, 92), " ".join(summary.labels) or _caveat(summary), 26, ink, room=_ROOM, on=band)
    name = drawable(league) or gettext("AI Trading League")
    canvas.text((_LEFT, 156), " · ".join(filter(None, (name, summary.kicker))), 36, ACCENT, room=_ROOM)
    canvas.text((_LEFT, 230), summary.headline, 70, WHITE, room=_ROOM)
    if summary.stale:
        canvas.box((0, 568, WIDTH, HEIGHT), STALE)
        canvas.text((_RIGHT, 607), summary.dated, 36, WHITE, room=_ROOM, align="r", on=STALE)
    else:
        canvas.text((_RIGHT, 604), summary.dated, 30, MUTED, room=_ROOM, align="r")
    return canvas


def _caveat(summary: Summary) -> str:
    return {
        "live": gettext("It is not financial advice, and past results do not guarantee future ones."),
        "trial": gettext("A trial on live prices. It adds no points and authorises no money."),
        "replay": gettext("Played on stored candles. It adds no points and authorises no money."),
        "synthetic": gettext("A demonstration. It adds no points and authorises no money."),
    }[summary.mode]
