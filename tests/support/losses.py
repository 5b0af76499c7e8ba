"""A league whose home is about to be lost, with the backup, second copy and exports that it leaves."""

import shutil
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from app.installation.home import Home
from app.ledger.league import League
from app.ledger.store import Store
from app.machines.enrolment.roster import enrol, machine_folders
from app.recovery import completeness
from app.recovery.restore import Request, restore
from app.recovery.second_copy import SecondCopy
from app.recovery.sources import seasons_in
from app.referee.live import LiveLeague
from app.reports.export import export_folder
from app.rules.book import HOUR, Rules
from app.system.clock import HandClock
from tests.support.seasons import START, Game, erratic, idle, run_until, wild_market

GAME = Game(wild_market(1, 4), {"erratic": erratic(1), "idle": idle}, Rules(days=1))


def at(hours, minutes=30):
    return START + timedelta(hours=hours, minutes=minutes)


def play(home, since, until, copy=None, agents=None, before_signing=None):
    clock = HandClock(since)
    roster = {"roster": enrol(machine_folders(agents), GAME.rules, no_sandbox=True)} if agents else {}
    with League.open(home, "live") as opened:
        copier = copy and SecondCopy(opened, copy, patience_seconds=300)
        hook = before_signing or (copier and (lambda season: copier.update()))
        world = GAME.world(clock, before_signing=hook, plan=lambda start: GAME.plan("live", **roster))
        with closing(LiveLeague(opened, world)) as live:
            run_until(live, clock, until)
        if copier:
            copier._task.close()  # as a crash would, with the last checkpoint not yet copied
    return until


def published(home):
    with Store.open(home) as store:
        return {
            number: (list(store.lines(number)), [each.note for each in store.checkpoints(number)])
            for number in store.seasons()
        }


def export(home, out, number=1):
    with Store.open(home) as store:
        export_folder(store, number, out)
    return out


@dataclass
class Loss:
    """A league backed up in hour 2, exported in hour 4, and played until hour 6."""

    folder: Path

    def __post_init__(self):
        self.home, self.copy = Home(self.folder / "home"), self.folder / "copy"
        self.backup, self.stale, self.fresh = (self.folder / name for name in ("backup.zip", "stale", "fresh"))

    def restore(self, *sources, last_signed=None, stopped_by=None, home=None, **options):
        found = [files for source in sources for files in seasons_in(source)]
        outside = completeness.OutsideKnowledge(last_signed, stopped_by)
        request = Request(**{"backup": self.backup} | options, sources=found, outside=outside)
        return restore(home or self.home, request, at(9))

    def delete_home(self):
        self.before = published(self.home)
        number = max(self.before)
        self.last_signed = number, len(self.before[number][0])
        shutil.rmtree(self.home.path)

    def assert_goes_on(self, since=None, home=None):
        """Every entry and checkpoint that was published is there again, and the league plays on from them."""
        since, home = since or at(9), home or self.home
        play(home, since, since + 2 * HOUR)
        after = published(home)
        for number, (lines, notes) in self.before.items():
            assert after[number][0][: len(lines)] == lines
            assert after[number][1][: len(notes)] == notes
        assert sum(len(lines) for lines, _ in after.values()) > sum(len(lines) for lines, _ in self.before.values())

    def assert_untouched(self):
        assert not self.home.key_file("live").exists() and not self.home.sqlite_file.exists()
