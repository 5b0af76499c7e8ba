"""Keeping a replay's model answers until it ends, so that one that is interrupted resumes without paying twice."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from hashlib import sha256
from pathlib import Path

from app.installation.home import Home
from app.machines.models import journal
from app.machines.models.asks import Ask, Outcome
from app.machines.models.broker import ProviderBroker
from app.replay.recipe import Replay
from app.rules.book import HOUR
from app.system.clock import iso

_SLOW_CALL_SECONDS = 0.5
_QUIET_SECONDS = 5


def files_of(home: Home, recipe: Replay) -> dict[str, Path]:
    """By machine. An answer in one is given again only to the very same ask."""
    files = {}
    for entrant in (each for each in recipe.roster.entrants if each.model):
        key = sha256(f"{entrant.name} {entrant.hash} {iso(recipe.start)} {recipe.seed}".encode()).hexdigest()
        files[entrant.name] = home.path / "unfinished-replays" / f"{key[:32]}.sqlite3"
    return files


class SavingBroker:
    def __init__(self, journals: dict[str, journal.JournalBroker], recipe: Replay, tell: Callable[[str], None]) -> None:
        self._journals, self._recipe, self._tell = journals, recipe, tell
        self._told_at = time.monotonic()

    def answer(self, ask: Ask) -> Outcome:
        """A replay that waits for its models says where it is: its days would pass too slowly to show."""
        began = time.monotonic()
        outcome = self._journals[ask.machine].answer(ask)
        now = time.monotonic()
        if now - began >= _SLOW_CALL_SECONDS or now - self._told_at >= _QUIET_SECONDS:
            self._told_at, recipe = now, self._recipe
            hour = f"Hour {(ask.hour - recipe.start) // HOUR + 1} of {24 * recipe.rules.days}"
            hour += f", call {ask.number + 1}" if ask.number else ""
            what = f"got no answer ({outcome.error})" if outcome.error else "answered"
            self._tell(f"{hour}: {ask.machine} {what} in {now - began:.1f} s")
        return outcome

    def check(self) -> None:
        """Raises if answers can't be saved."""
        for each in self._journals.values():
            each.check()

    def stopped_answering(self) -> list[str]:
        return [name for name, each in self._journals.items() if each.stopped_answering]


@contextmanager
def saving_answers(home: Home, recipe: Replay, tell: Callable[[str], None]) -> Iterator[SavingBroker]:
    """They are dropped once the season is over: its ledger has them, and a new replay is to ask afresh.

    If a model stopped answering part of the way, they stay, since the replay will be played again.
    """
    files, told = files_of(home, recipe), set[str]()

    def warn_once(alert: str) -> None:
        if alert not in told:
            told.add(alert)
            tell(f"warning: {alert}")

    provider = ProviderBroker(lambda: recipe.entrants, on_alert=warn_once)
    with ExitStack() as stack:
        journals = {}
        for name, path in files.items():
            path.parent.mkdir(exist_ok=True)
            journals[name] = stack.enter_context(closing(journal.JournalBroker(path, provider, gives_up=False)))
        stack.callback(provider.close)
        yield (saving := SavingBroker(journals, recipe, tell))
    if not saving.stopped_answering():
        for path in files.values():
            path.unlink(missing_ok=True)
