"""A live league on a hand clock, its site, and witnesses that visit it."""

import shutil
from contextlib import ExitStack, closing
from datetime import timedelta

import pytest

from app.installation.home import Home
from app.system.clock import HandClock
from app.witness.folder import Folder
from app.witness.remote import Remote
from app.witness.watcher import AlarmStands, Watcher
from tests.support.log_site import LogSite, steady_game
from tests.support.seasons import START


def at(hours, minutes=0):
    return START + timedelta(hours=hours, minutes=minutes)


class Watched(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.home, self.said = folder, Home(folder / "home"), []
        self.clock = HandClock(at(0, -30))  # the witnesses'
        self._played = {}
        self.site = self.enter_context(LogSite(self.home))

    def play(self, until, home=None, reason="by habit", tsa=None):
        """The league's own clock goes on from where it stopped, however late the witnesses' is."""
        home, game = home or self.home, steady_game(reason, seasons=3)
        clock = HandClock(self._played.get(home, at(0, -30)))
        if tsa:
            tsa.clock = clock
        game.live(home, until, clock, **(tsa.world(game, clock) if tsa else {}))
        self._played[home] = until
        self.clock.advance_to(until)

    def twin(self):
        """A copy of the league as it is now, with its key: what a dishonest operator has."""
        twin = Home(shutil.copytree(self.home.path, self.folder / f"twin-{len(self._played)}"))
        self._played[twin] = self._played[self.home]
        return twin

    def witness(self, name="ana", **options):
        (self.folder / name).mkdir(exist_ok=True)
        remote = self.enter_context(closing(Remote(self.site.url)))
        return Watcher(Folder(self.folder / name), remote, self.clock, self.said.append, **options)

    def alarm(self, witness, kind, name="ana"):
        """Visit, and expect that alarm. Returns its message, and its evidence by name."""
        with pytest.raises(AlarmStands) as stands:
            witness.visit()
        raised = stands.value.raised
        assert (raised.kind, stands.value.exit_code) == (kind, 1), raised.message
        kept = (self.folder / name / raised.evidence).iterdir()
        return raised.message, {file.name: file.read_bytes() for file in kept}
