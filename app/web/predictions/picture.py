"""The picture of a shared link to the predictions."""

from dataclasses import replace

from app.predictions.words import leader
from app.web.formats import percent
from app.web.language import gettext
from app.web.predictions.view import Panel
from app.web.sharing.colours import ACCENT, MACHINES, MUTED, NIGHT_2, WHITE
from app.web.sharing.pictures import framed
from app.web.sharing.summaries import Summary

_NAMES, _LEFT, _RIGHT, _FIGURES = 56, 400, 880, 1144
_TOP, _ROW_HEIGHT, _ROWS = 286, 47, 5


def picture(league: str, season: Summary, panel: Panel) -> bytes:
    best, is_up = leader(panel.table), panel.question == "up"
    if best is None:
        headline = gettext("No machine is shown to beat a coin toss")
    elif is_up:
        headline = gettext("%(name)s calls the direction %(rate)s of the time")
    else:
        headline = gettext("%(name)s calls the swing %(rate)s of the time")
    headline %= {"name": best.name, "rate": percent(best.hit_rate, 0)} if best else {}
    canvas, lines = framed(league, replace(season, headline=headline)), panel.lines[:_ROWS]

    def across(share: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * panel.scale.place(share) / 100

    bottom = _TOP + len(lines) * _ROW_HEIGHT - 22
    # The two labels run away from each other, since on direction the lines nearly meet.
    is_rule_higher = panel.table.rule.hit_rate >= 0.5
    for share, label, colour, rightwards in (
        (0.5, gettext("A coin toss"), MUTED, not is_rule_higher),
        (panel.table.rule.hit_rate, gettext("Rule of thumb"), ACCENT, is_rule_higher),
    ):
        canvas.box((across(share) - 1, _TOP - 30, across(share) + 1, bottom + 26), colour)
        at = across(share) + (10 if rightwards else -10), bottom + 26
        canvas.text(at, label, 26, colour, room=200, align="l" if rightwards else "r")
    for place, line in enumerate(lines):
        row, y = line.row, _TOP + place * _ROW_HEIGHT
        colour = MACHINES[(line.entry.colour or 0) % len(MACHINES)] if row.answered else NIGHT_2
        canvas.text((_NAMES, y), line.place, 34, MUTED, room=64)
        canvas.text((_NAMES + 76, y), row.name, 36, WHITE, room=_LEFT - _NAMES - 90)
        canvas.box((across(row.low), y - 20, across(row.high), y - 6), colour)
        canvas.box((across(row.hit_rate) - 2, y - 25, across(row.hit_rate) + 2, y - 1), WHITE)
        interval = f"{percent(row.low, 0)} – {percent(row.high, 0)}" if row.answered else gettext("gave none")
        canvas.text((_RIGHT + 100, y), percent(row.hit_rate, 0), 36, WHITE, room=90, align="r")
        canvas.text((_FIGURES, y), interval, 28, MUTED, room=150, align="r")
    if more := len(panel.lines) - len(lines):
        canvas.text((_NAMES + 76, bottom + 26), gettext("%(count)s more") % {"count": more}, 26, MUTED, room=200)
    return canvas.png()
