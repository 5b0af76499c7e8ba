"""The diary: one line a day."""

from collections.abc import Iterable
from dataclasses import dataclass

from app.rules.entries import DayClose, Entry
from app.rules.records import RobotRef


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


_WORDS = {
    "en": {
        "day": "Day",
        "level": "no winner or loser",
        "winners": ("winner", "winners"),
        "losers": ("loser", "losers"),
        "trades": ("trade", "trades"),
        "births": ("birth", "births"),
        "deaths": ("death", "deaths"),
        "brakes": ("brake", "brakes"),
    },
    "es": {
        "day": "Día",
        "level": "sin ganadora ni perdedora",
        "winners": ("gana", "ganan"),
        "losers": ("pierde", "pierden"),
        "trades": ("operación", "operaciones"),
        "births": ("nacimiento", "nacimientos"),
        "deaths": ("muerte", "muertes"),
        "brakes": ("freno", "frenos"),
    },
}


def line(day: DayClose, language: str = "en") -> str:
    """The English line is part of the export format."""
    words = _WORDS[language]
    titles = {"winners": day.winners, "losers": day.losers}
    parts = [f"{words[title][len(names) != 1]} {', '.join(names)}" for title, names in titles.items() if names]
    counts = {"trades": day.trades, "births": len(day.births), "deaths": len(day.deaths), "brakes": len(day.brakes)}
    tally = [f"{count} {words[what][count != 1]}" for what, count in counts.items() if count or what == "trades"]
    return f"{words['day']} {day.day}: {'; '.join(parts) or words['level']}; {', '.join(tally)}."


def diary_day(day: DayClose, language: str = "en") -> DiaryDay:
    births, deaths, brakes = map(_robots, (day.births, day.deaths, day.brakes))
    return DiaryDay(day.day, day.winners, day.losers, day.trades, births, deaths, brakes, line(day, language))


def diary(entries: Iterable[Entry], language: str = "en") -> Diary:
    return Diary(tuple(diary_day(entry, language) for entry in entries if isinstance(entry, DayClose)))


def _robots(refs: Iterable[RobotRef]) -> tuple[DiaryRobot, ...]:
    return tuple(DiaryRobot(ref.machine, ref.robot, ref.coin) for ref in refs)
