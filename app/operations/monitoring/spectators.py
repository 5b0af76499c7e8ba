"""The public channel: what a spectator wants to hear, and nothing of the server's troubles."""

from collections.abc import Sequence
from decimal import Decimal

from app.installation.alerts import Alerts
from app.ledger.store import Store
from app.operations.monitoring.news import MAX_LINES, say
from app.operations.monitoring.verdicts import NewVerdicts
from app.reports.season_view import SeasonView, caught_up
from app.reports.story import story_text
from app.rules import entries as kinds
from app.rules.entries import Entry
from app.rules.money import cents

_NEWS = (
    kinds.SeasonOpen | kinds.SeasonClose | kinds.DayClose | kinds.Birth | kinds.Death | kinds.Reading | kinds.GuestJoin
)


class SpectatorNews:
    def __init__(self, store: Store, alerts: Alerts, title: str | None, address: str | None) -> None:
        self._store, self._alerts, self._title, self._address = store, alerts, title or "AI Trading League", address
        self._waiting: list[tuple[int, Entry]] = []
        self._view: SeasonView | None = None
        self._verdicts: NewVerdicts | None = None

    def add(self, season: int, entries: Sequence[Entry]) -> None:
        self._waiting += [(season, entry) for entry in entries if isinstance(entry, _NEWS) and self._alerts.addresses]

    def send(self) -> None:
        """One message for all that has been signed since the last. Nothing is told before it is public."""
        public = {season: self._store.published_size(season) for season in {season for season, _ in self._waiting}}
        due = [(season, entry) for season, entry in self._waiting if entry.seq < public[season]]
        self._waiting = self._waiting[len(due) :]
        if lines := [line for season, entry in due for line in self._lines(season, entry)]:
            ending = [self._say("practice"), self._address or ""]
            self._alerts.send(self._title, "\n".join([*lines[-MAX_LINES:], *ending]).strip())

    def _lines(self, number: int, entry: Entry) -> list[str]:
        match entry:
            case kinds.SeasonOpen():
                return [self._say("opened", number=number, machines=", ".join(each.name for each in entry.machines))]
            case kinds.SeasonClose():
                return [self._say("champion" if entry.champion else "no_champion", number=number, name=entry.champion)]
            case kinds.Birth():
                return [self._say("born", machine=entry.machine, robot=entry.robot, coin=entry.coin)]
            case kinds.Death():
                return [self._say("died", machine=entry.machine, robot=entry.robot, value=cents(entry.value))]
            case kinds.GuestJoin():
                return [self._say("guest_joined", machine=entry.entrant.name)]
            case kinds.Reading():
                if self._verdicts is None or self._verdicts.season != number:
                    self._verdicts = NewVerdicts(self._store, number)
                return self._verdicts.at(entry, self._alerts.language)
            case kinds.DayClose():
                return [*self._story(number, entry.day), *self._new_leader(number, entry)]
        return []

    def _story(self, number: int, day: int) -> list[str]:
        """Without the machines' own words, which a chat could turn into links and mentions."""
        held = self._view if self._view and self._view.number == number else None
        self._view = caught_up(self._store, number, held)
        assert self._view, "the day is public"
        story = story_text(self._store, self._view, day, self._alerts.language, quotes=False)
        return [self._say("day", number=day), *story.splitlines()]

    def _new_leader(self, number: int, day: kinds.DayClose) -> list[str]:
        """Judged once a day, since two machines that are close would swap the lead every hour."""
        earlier = [_leader(each.values) for each in self._store.entries_of(kinds.DayClose, number, 0, day.seq)]
        leader = _leader(day.values)
        if leader is None or earlier[-1:] == [leader] or len(day.values) == 1:
            return []
        return [self._say("leader", machine=leader, value=cents(day.values[leader]))]

    def _say(self, phrase: str, **values: object) -> str:
        return say(phrase, self._alerts.language, **values)


def _leader(values: dict[str, Decimal]) -> str | None:
    leaders = [name for name, value in values.items() if value == max(values.values())]
    return leaders[0] if len(leaders) == 1 else None
