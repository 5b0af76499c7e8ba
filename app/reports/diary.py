"""The diary: one line a day."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from app.rules.entries import DayClose, Entry
from app.rules.records import RobotRef
from app.system.translation import Catalogue

_CATALOGUE = Catalogue(__file__)


@dataclass(frozen=True)
class DiaryRobot:
    machine: str
    robot: str
    coin: str


@dataclass(frozen=True)
class DiaryDay:
    day: int
    winners: tuple[str, ...]
    losers: tuple[str, ...]
    trades: int
    births: tuple[DiaryRobot, ...]
    deaths: tuple[DiaryRobot, ...]
    brakes: tuple[DiaryRobot, ...]
    line: str


@dataclass(frozen=True)
class Diary:
    days: tuple[DiaryDay, ...]


def line(day: DayClose, language: str = "en", *, fills: int = 0) -> str:
    """The English line is part of the export format. Given its `fills`, a busy day is never said to have "0 trades"."""
    gettext, ngettext = partial(_CATALOGUE.gettext, language), partial(_CATALOGUE.ngettext, language)
    titles = (
        (ngettext("winner {}", "winners {}", len(day.winners)), day.winners),
        (ngettext("loser {}", "losers {}", len(day.losers)), day.losers),
    )
    events = (
        (ngettext("{} birth", "{} births", len(day.births)), day.births),
        (ngettext("{} death", "{} deaths", len(day.deaths)), day.deaths),
        (ngettext("{} brake", "{} brakes", len(day.brakes)), day.brakes),
    )
    result = "; ".join(text.format(", ".join(names)) for text, names in titles if names)
    tally = [ngettext("{} trade", "{} trades", day.trades).format(day.trades)]
    if fills and not day.trades:
        tally = [ngettext("{} fill and no trade closed", "{} fills and no trade closed", fills).format(fills)]
    tally += [text.format(len(robots)) for text, robots in events if robots]
    return gettext("Day {}: {}; {}.").format(day.day, result or gettext("no winner or loser"), ", ".join(tally))


def diary_day(day: DayClose, language: str = "en") -> DiaryDay:
    births, deaths, brakes = map(_robots, (day.births, day.deaths, day.brakes))
    return DiaryDay(day.day, day.winners, day.losers, day.trades, births, deaths, brakes, line(day, language))


def diary(entries: Iterable[Entry], language: str = "en") -> Diary:
    return Diary(tuple(diary_day(entry, language) for entry in entries if isinstance(entry, DayClose)))


def _robots(refs: Iterable[RobotRef]) -> tuple[DiaryRobot, ...]:
    return tuple(DiaryRobot(ref.machine, ref.robot, ref.coin) for ref in refs)
