"""Keeping a replay's model answers until it ends, so that one that is interrupted resumes without paying twice."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from hashlib import sha256
from pathlib import Path

from app.installation.home import Home
from app.machines.models import journal
from app.machines.models.asks import Ask, Outcome
from app.machines.models.broker import ProviderBroker
from app.replay.recipe import Replay
from app.system.clock import iso


def files_of(home: Home, recipe: Replay) -> dict[str, Path]:
    """By machine. An answer in one is given again only to the very same ask."""
    files = {}
    for entrant in (each for each in recipe.roster.entrants if each.model):
        key = sha256(f"{entrant.name} {entrant.hash} {iso(recipe.start)} {recipe.seed}".encode()).hexdigest()
        files[entrant.name] = home.path / "unfinished-replays" / f"{key[:32]}.sqlite3"
    return files


class SavingBroker:
    def __init__(self, journals: dict[str, journal.JournalBroker]) -> None:
        self._journals = journals

    def answer(self, ask: Ask) -> Outcome:
        return self._journals[ask.machine].answer(ask)

    def check(self) -> None:
        """Raises if answers can't be saved."""
        for each in self._journals.values():
            each.check()

    def stopped_answering(self) -> list[str]:
        return [name for name, each in self._journals.items() if each.stopped_answering]


@contextmanager
def saving_answers(home: Home, recipe: Replay) -> Iterator[SavingBroker]:
    """They are dropped once the season is over: its ledger has them, and a new replay is to ask afresh.

    If a model stopped answering part of the way, they stay, since the replay will be played again.
    """
    files, provider = files_of(home, recipe), ProviderBroker()
    with ExitStack() as stack:
        journals = {}
        for name, path in files.items():
            path.parent.mkdir(exist_ok=True)
            journals[name] = stack.enter_context(closing(journal.JournalBroker(path, provider, gives_up=False)))
        stack.callback(provider.close)
        yield (saving := SavingBroker(journals))
    if not saving.stopped_answering():
        for path in files.values():
            path.unlink(missing_ok=True)
