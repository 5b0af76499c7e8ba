"""What the operator is told, in the league's language."""

from collections import Counter
from collections.abc import Iterator, Sequence

from app.reports import diary
from app.reports.readability import had_reply, is_usable
from app.rules import entries as kinds
from app.rules.entries import Entry
from app.system.clock import iso
from app.system.text import excerpt
from app.system.translation import Catalogue

MAX_LINES = 12
UNUSABLE_HOURS = 3

_CATALOGUE = Catalogue(__file__)
_WORDS = {
    # Titles
    "season": "Season",
    "gaps": "Hours lost",
    "faults": "Faults",
    "brakes": "Brakes",
    "diary": "Diary",
    "problem": "The referee is in trouble",
    "recovered": "The referee is running again",
    "halted": "The league has stopped, and needs you",
    "restarted": "A process ended, and is being restarted",
    "model": "A machine's model",
    "copy_failing": "The second copy is failing",
    "copy_recovered": "The second copy has caught up",
    "backup_failed": "The backup failed",
    "unwitnessed": "A seal was not witnessed in time",
    "witnessed": "Seals are being witnessed again",
    "witness_ahead": "A witness is ahead of the league, which will stop after this hour",
    "archive_failed": "A season's archive can't be written. Play goes on, and it is tried again each hour",
    "left_out": "A machine is left out of the next season",
    "test": "A test",
    # Lines
    "test_body": "The league's alerts reach you here.",
    "more": "… and {count} more.",
    "opened": "Season {number} has opened: {machines}.",
    "champion": "Season {number} has closed. Champion: {name}.",
    "no_champion": "Season {number} has closed with no champion.",
    "stopped": "Season {number} was ended early: {reason}",
    "no_candles": "{hour}: the venue gave no candles.",
    "missed": "{hour}: the server missed the hour.",
    "unsealed": "{hour}: the decisions were not sealed in time.",
    "no_fills": "{hour}: the server missed the fills.",
    "fault": "{hour}: {machine}, {cause}, {count} in a row. {detail}",
    "brake": "{hour}: {machine} {robot} is cooling, at ${value}.",
    "death": "{hour}: {machine} {robot} died, at ${value}.",
    "unusable": "{hour}: {machine} has had no usable answer from its model for {count} hours. {detail}",
    # The morning message, and the spectators' channel
    "all_well": "Good morning: all is well",
    "not_well": "Good morning: something needs you",
    "no_season": "No season is being played.",
    "coverage": "Season {number}, day {day}: coverage is {coverage}. Hours to spare: {spare}.",
    "coverage_lost": "Season {number}, day {day}: coverage is {coverage}, too low for its champion to be copied.",
    "overdue": "The referee is behind. {detail}",
    "witnesses": "Witnesses answering: {answering} of {listed}. Seals that went unwitnessed: {missed} of {seals}.",
    "no_witnesses": "No witnesses are set up.",
    "backup": "The last backup was made at {time}.",
    "no_backup": "There is no recent backup. {detail}",
    "backups_off": "Scheduled backups are off.",
    "disk": "Free disk: {gigabytes} GB.",
    "spending": "Models cost ${day} in the last 24 hours, and ${season} this season.",
    "unpriced": "Calls with no known price: {count}.",
    "unanswered": "Models that answered under half of their calls: {machines}.",
    "guest_joined": "{machine} joins as a guest: it predicts from now on, and plays in full from the next season.",
    "guest_left": "The guest {machine} has left. Its record stays.",
    "born": "{machine} has a new robot, {robot}, which trades {coin}.",
    "died": "{machine} has lost its robot {robot}, which fell to ${value}.",
    "day": "Day {number}",
    "leader": "{machine} takes the lead, with ${value}.",
    "practice": "Practice money. This is not financial advice.",
    # Causes of faults
    "start_failed": "did not start",
    "crash": "crashed",
    "late": "was late",
    "nonsense": "sent nonsense",
    "line_too_long": "sent too long a line",
    "stderr_flood": "flooded its log",
    "over_limit": "went over a limit",
}


def say(phrase: str, language: str, **values: object) -> str:
    return _CATALOGUE.gettext(language, _WORDS[phrase]).format(**values)


class News:
    """Gathers lines until they are taken, so that a night's outage is one alert and not one an hour."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._lines: dict[str, list[str]] = {}
        self._gap: kinds.Gap | None = None
        self._unusable: Counter[str] = Counter()  # hours in a row, of those in which a machine asked its model

    def add(self, season: int, entries: Sequence[Entry]) -> None:
        for entry in entries:
            if item := self._item(season, entry):
                self._lines.setdefault(item[0], []).append(item[1])

    def take(self) -> Iterator[tuple[str, str]]:
        """Each alert's title and body."""
        topics, self._lines = self._lines, {}
        for topic, lines in topics.items():
            if len(lines) > MAX_LINES:
                lines = [*lines[:MAX_LINES], say("more", self._language, count=len(lines) - MAX_LINES)]
            yield say(topic, self._language), "\n".join(lines)

    def _model_trouble(self, entry: kinds.Answer | kinds.GuestAnswer) -> tuple[str, str] | None:
        name, decisions = (entry.machine, entry.decisions) if isinstance(entry, kinds.Answer) else (entry.guest, ())
        count = self._unusable[name] = 0 if is_usable(entry) else self._unusable[name] + 1
        if count % 24 != UNUSABLE_HOURS:  # and again each day that it lasts
            return None
        why = excerpt((decisions[0].reason if had_reply(entry) and decisions else entry.calls[-1].error) or "")
        return "model", say("unusable", self._language, hour=iso(entry.hour), machine=name, count=count, detail=why)

    def _item(self, number: int, entry: Entry) -> tuple[str, str] | None:
        def line(phrase: str, **values: object) -> str:
            hour = iso(entry.hour) if isinstance(entry, kinds.HourEntry) else None
            return say(phrase, self._language, number=number, hour=hour, **values)

        match entry:
            case kinds.SeasonOpen():
                return "season", line("opened", machines=", ".join(machine.name for machine in entry.machines))
            case kinds.SeasonClose():
                return "season", line("champion" if entry.champion else "no_champion", name=entry.champion)
            case kinds.SeasonStop():
                return "season", line("stopped", reason=entry.reason)
            case kinds.GuestJoin():
                return "season", line("guest_joined", machine=entry.entrant.name)
            case kinds.GuestLeave():
                return "season", line("guest_left", machine=entry.guest)
            case kinds.Gap():
                self._gap = entry
                return "gaps", line(entry.cause)
            case kinds.Quotes(sought_at=None) if self._gap is None or self._gap.hour != entry.hour:
                return "gaps", line("no_fills")
            case kinds.Fault():
                cause, detail = line(entry.cause), " ".join(entry.detail.split())[:120]
                return "faults", line("fault", machine=entry.machine, cause=cause, count=entry.in_a_row, detail=detail)
            case kinds.Answer() | kinds.GuestAnswer() if entry.calls:
                return self._model_trouble(entry)
            case kinds.Brake() | kinds.Death():
                phrase = "brake" if isinstance(entry, kinds.Brake) else "death"
                return "brakes", line(phrase, machine=entry.machine, robot=entry.robot, value=f"{entry.value:.2f}")
            case kinds.DayClose():
                return "diary", diary.line(entry, self._language)
        return None
