"""A live league that is crashed, over and over, at numbered points inside its writes."""

import os
import pickle
import signal
import sqlite3
import tempfile
import threading
import zipfile
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from random import Random
from types import SimpleNamespace
from unittest.mock import patch

import sqlalchemy as sql

from app.ledger import codec
from app.ledger.checkpoints import Signer
from app.ledger.database import Database, Unavailable
from app.ledger.league import League
from app.ledger.lock import RefereeLock
from app.ledger.merkle import Frontier
from app.ledger.store import Store
from app.referee import archiver
from app.referee.live import LiveLeague
from app.rules.book import HOUR
from app.rules.entries import Answer, Fill, Quotes, Seal
from app.system.clock import HandClock
from tests.support.seasons import BookMarket, Scripted

MINUTE = timedelta(minutes=1)


class Crash(BaseException):
    pass


class InlineThread(threading.Thread):
    """A real thread would outlive its simulated process, keep its own crash from it, and race the points' numbers."""

    def start(self):
        self.run()

    def join(self, timeout=None):
        pass


@contextmanager
def crash_points(point):
    """Call `point` before each insert, around each commit, fsync and signature."""
    writing, fsync, sign = Database.writing, os.fsync, Signer.sign

    @contextmanager
    def writing_with_points(database):
        with writing(database) as connection:
            sql.event.listen(connection, "before_cursor_execute", before_statement)
            yield connection
            point("before commit")
        point("after commit")

    def before_statement(connection, cursor, statement, *_):
        if statement.startswith("INSERT"):
            point("before insert")

    def around(name, function):
        def call(*arguments):
            point(f"before {name}")
            result = function(*arguments)
            point(f"after {name}")
            return result

        return call

    with (
        patch.object(Database, "writing", writing_with_points),
        patch.object(os, "fsync", around("fsync", fsync)),
        patch.object(Signer, "sign", around("signing", sign)),
        patch.object(archiver, "threading", SimpleNamespace(Thread=InlineThread)),
    ):
        yield


class UnsteadyMarket(BookMarket):
    """Takes its time, now and then past a deadline, and loses candles and quotes."""

    def __init__(self, market, clock, seed):
        super().__init__(market)
        self.clock, self.seed = clock, seed

    def candles(self, hour, coins, until):
        return self._unsteadily(super().candles(hour, coins, until))

    def quotes(self, hour, coins, rules):
        return self._unsteadily(super().quotes(hour, coins, rules))

    def _unsteadily(self, found):
        random = Random(f"{self.seed} {self.clock.now()}")
        self.clock.sleep(random.choices([1, 100, 400], [30, 2, 1])[0])
        return {} if random.random() < 0.03 else {coin: each for coin, each in found.items() if random.random() > 0.03}


class Simulation:
    """Remembers what an outsider would: what was acknowledged, what was signed, and who was asked when."""

    def __init__(self, game, home, seed=None, **world):
        """With a seed, the venue and the machines are slow and unreliable too."""
        self.game, self.home, self.seed, self.world = game, home, seed, world
        self.clock = HandClock(game.start - HOUR / 2)
        self.seen = []
        self.crashes = Counter()
        self._report = self.seen.append

    def live(self, until, fail_at=None, how="crash"):
        """One process's life. At point number `fail_at` it crashes, gets `kill -9`, or its database fails for a time.

        Return whether that point was reached.
        """
        before = len(self.seen)
        if how == "kill":
            self._live_in_a_child(until, fail_at)
        else:
            self._live(until, fail_at, how)
        failures = [detail for what, _, detail in self.seen[before:] if what == "failed"]
        self.crashes.update((how, where) for where in failures[:1])
        return bool(failures)

    def _live(self, until, fail_at, how):
        passed, clock, broken_until = 0, self.clock, None

        def point(where):
            nonlocal passed, broken_until
            passed += 1
            if passed == fail_at:
                self._report(("failed", clock.now(), where))
                if how == "kill":
                    os.kill(os.getpid(), signal.SIGKILL)
                if how == "crash":
                    raise Crash
                broken_until = clock.now() + timedelta(seconds={"error": 0, "outage": 200}[how])
            if broken_until and (passed == fail_at or clock.now() < broken_until):
                raise Unavailable("as planned")

        with ExitStack() as process:
            league = process.enter_context(League.open(self.home, "live"))
            process.enter_context(RefereeLock(league.store.database))
            live = process.enter_context(closing(LiveLeague(league, self._world())))
            process.enter_context(self._witnessing_signatures())
            process.enter_context(crash_points(point))
            while True:
                try:
                    if (due := live.tick()) > until:
                        return
                    clock.advance_to(due)
                except Unavailable:
                    clock.sleep(10)
                except Crash:
                    return

    def _live_in_a_child(self, until, fail_at):
        with tempfile.TemporaryFile(buffering=0) as reports:
            child = os.fork()
            if not child:
                try:
                    self._report = lambda event: reports.write(pickle.dumps(event))
                    self._live(until, fail_at, "kill")
                    self._report(("ended", self.clock.now(), None))
                finally:
                    os._exit(0)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            size = reports.tell()
            reports.seek(0)
            while reports.tell() < size:
                self.seen.append(pickle.load(reports))
        what, time, _ = self.seen[-1]
        assert (what, status) in (("failed", -signal.SIGKILL), ("ended", 0))
        self.clock.advance_to(time)

    def _world(self):
        simulation, clock = self, self.clock

        class Watched(Scripted):
            def ask(self, question):
                for name in question.names:
                    simulation._report(("asked", clock.now(), (question.season.hour, name)))
                if simulation.seed is not None:
                    clock.sleep(Random(f"{simulation.seed} {clock.now()}").choices([2, 245, 400], [40, 1, 1])[0])
                return super().ask(question)

        def acknowledge(season, entries):
            for entry in entries:
                self._report(("appended", clock.now(), (season.opening.season, codec.encode(entry))))

        changes = {"machines": lambda *_: Watched(self.game.scripts, clock), "on_entries": acknowledge}
        if self.seed is not None:
            changes["market"] = UnsteadyMarket(self.game.market, clock, self.seed)
        return self.game.world(clock, **changes | self.world)

    def _witnessing_signatures(self):
        sign = Signer.sign

        def witnessed(signer, *arguments):
            checkpoint = sign(signer, *arguments)
            self._report(("signed", self.clock.now(), checkpoint))
            return checkpoint

        return patch.object(Signer, "sign", witnessed)

    def _events(self, kind):
        return [(time, detail) for what, time, detail in self.seen if what == kind]

    def check(self):
        """Every invariant. Return each season's lines."""
        with Store.open(self.home) as store:
            logs = {number: list(store.lines(number)) for number in store.seasons()}
            for number, lines in logs.items():
                self._check_season(store, number, lines)
        for time, (number, line) in self._events("appended"):
            entry = codec.decode(line)
            assert logs[number][entry.seq] == line, "an acknowledged entry was lost"
            assert not isinstance(entry, Seal) or time <= entry.hour + 5 * MINUTE, "a seal was late"
        asked = self._events("asked")
        assert len({who for _, who in asked}) == len(asked), "a machine was asked twice"
        assert all(hour <= time < hour + 4 * MINUTE for time, (hour, _) in asked), "a machine was asked late"
        if self.home.database_url is None:
            with closing(sqlite3.connect(self.home.sqlite_file)) as connection:
                assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return logs

    def _check_season(self, store, number, lines):
        season, tree, roots = store.fold(number), Frontier(), {}
        for line in lines:
            tree.extend([line])
            roots[tree.size] = tree.root
        for _, checkpoint in self._events("signed"):
            assert checkpoint.season != number or roots[checkpoint.size] == checkpoint.root, "two histories were signed"

        sizes = {checkpoint.size for checkpoint in store.checkpoints(number)}
        entries, standing, hours = [codec.decode(line) for line in lines], set(), []
        for entry in entries:
            if isinstance(entry, Answer):
                standing |= {(entry.hour, entry.machine, decision.robot) for decision in entry.decisions}
            elif isinstance(entry, Seal):
                assert entry.seq + 1 in sizes, "a seal has no checkpoint"
            elif isinstance(entry, Quotes):
                hours.append(entry.hour)
            elif isinstance(entry, Fill):
                assert entry.hour + 10 * MINUTE <= entry.time < entry.hour + 15 * MINUTE
                if not entry.forced:
                    standing.remove((entry.hour, entry.machine, entry.robot))
        assert hours == [season.start + index * HOUR for index in range(len(hours))], "an hour is missing or doubled"

        if season.ending is not None:
            with zipfile.ZipFile(self.home.archives / f"season-{number}.zip") as archive:
                assert archive.read("ledger.jsonl") == b"\n".join(lines) + b"\n"
                assert archive.read("checkpoint") == store.checkpoint(number, len(lines)).note
