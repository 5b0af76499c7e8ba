"""A live league that release 1.1.0 began goes on through the upgrade, into ledger format 2."""

import signal
import subprocess
import sys
from contextlib import closing
from decimal import Decimal

import pytest

from app.installation.home import Home
from app.ledger.store import Store
from app.mirror.owner.wire import Request
from app.referee import plan
from app.rules.book import DAY, STANDARD
from app.rules.entries import GuestAnswer, SeasonOpen
from app.system.clock import HandClock
from app.witness.folder import Folder
from app.witness.remote import Remote
from app.witness.watcher import Watcher
from tests.mirror.test_whole_way import sign
from tests.support.browser import served
from tests.support.commands import environment
from tests.support.exports import verified
from tests.support.mirror_league import arena
from tests.support.mirrors import PIN, hash_of
from tests.support.operations import write_machines
from tests.support.published import file_server, publish
from tests.support.releases import LAST_OF_FORMAT_1, Release
from tests.support.watched import at

MACHINE = """
from league_sdk import Machine

class Holder(Machine):
    def decide(self, robot, history):
        return None if robot.holding else robot.buy("It rises.") if self.time.hour > 3 else None

    def predict_candle(self, history):
        return {"up": 0.9}

Holder().run()
"""
# For either release. Bitcoin dips and then rises, so that with gates this easy `holder` is the champion.
PLAY = """
import os, pathlib, signal, sys
from contextlib import closing
from dataclasses import fields
from decimal import Decimal
from app.ledger.league import League
from app.machines.enrolment.roster import enrol, machine_folders
from app.market.stored import StoredMarket
from app.referee.live import LiveLeague, LiveSetup
from app.referee.plan import Plan
from app.rules.book import Rules
from app.rules.records import Candle
from tests.support.seasons import BookMarket, run_until
from tests.support.watched import HandClock, Home, at

home, agents = Home(pathlib.Path(sys.argv[1]), sys.argv[2]), pathlib.Path(sys.argv[3])
since, until = (at(*map(int, each.split(":"))) for each in sys.argv[4:6])
price = lambda hour: Decimal(1000 + 10 * abs(hour - 4))
candle = lambda hour: Candle(price(hour), 2 * price(hour), price(hour) / 2, price(hour + 1), Decimal(1))
series = {int(at(hour).timestamp()): candle(hour) for hour in range(-5, 60)}
market, clock, rules = StoredMarket("files", {"BTC-USD": series}), HandClock(since), Rules(days=1, gate_trades=1)
roster = lambda: enrol(machine_folders(agents), rules, no_sandbox=True)
guests = {"next_roster": roster} if "next_roster" in [each.name for each in fields(LiveSetup)] else {}
plan = lambda start: Plan(mode="live", start=start, coins=("BTC-USD",), roster=roster(), venue="files", rules=rules)
setup = LiveSetup(clock=clock, market=BookMarket(market), plan=plan, **guests)
with League.open(home, "live") as league, closing(LiveLeague(league, setup)) as live:
    run_until(live, clock, until)
    if sys.argv[6:]:
        os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.full
def test_a_season_of_1_1_0_closes_and_the_next_takes_predictions_and_a_guest(cluster, tmp_path):
    home, agents = Home(tmp_path / "home", cluster.new_database()), write_machines(tmp_path / "agents", holder=MACHINE)
    arguments = ["-c", PLAY, str(home.path), home.database_url, str(agents)]

    def play(since, until, killed=False):
        command = [sys.executable, *arguments, since, until, *["kill"] * killed]
        done = subprocess.run(command, env=environment(), capture_output=True, text=True)
        assert done.returncode == (-signal.SIGKILL if killed else 0), done.stderr

    begun = Release(tmp_path / "release", LAST_OF_FORMAT_1).python(*arguments, "0:-30", "10:30")
    assert begun.returncode == 0, begun.stderr
    write_machines(agents, second=MACHINE.replace("> 3", "> 99"))  # too late for season 1, which takes no guests
    play("10:30", "27:30")
    write_machines(agents, visitor=MACHINE)
    play("27:30", "31:05", killed=True)  # between a seal and its fills
    play("31:06", "36:30")

    with Store.open(home) as store:
        first, second = (next(store.entries_of(SeasonOpen, number, 0, 1)) for number in (1, 2))
        assert (first.format, second.format, store.fold(1).ending.champion) == (1, 2, "holder")
        assert second.machines[0] == first.machines[0]  # with its own SDK, and so its hash
        assert [answer.predictions for answer in store.entries_of(GuestAnswer, 2)] == [
            {"BTC-USD": {"up": Decimal("0.9")}}
        ] * 9

    clock = HandClock(at(36, 30))
    publish(home, tmp_path / "site", clock)
    with served(home, clock) as site, file_server(tmp_path / "site") as files, closing(Remote(site)) as remote:
        (tmp_path / "witness").mkdir()
        Watcher(Folder(tmp_path / "witness"), remote, clock, lambda said: None).visit()
        for source in (lambda n: site, lambda n: files, lambda n: tmp_path / "witness" / str(n)):
            old, new = (verified(source(number), season=number) for number in (1, 2))
            assert old.predictions is None and old.standings["coverage"] == new.standings["coverage"] == 1
            rows = [(row["name"], row["hours"], row["hit_rate"]) for row in new.predictions["up"]["machines"]]
            assert rows == [("second", 10, 1), ("visitor", 7, 1), ("holder", 10, 0.5)]


@pytest.mark.soak
def test_a_champions_signature_stands_from_format_1_into_format_2(home, monkeypatch):
    with arena(home) as world:
        with monkeypatch.context() as earlier:
            earlier.setattr(plan, "FORMAT", 1)
            world.crown("ace")
        owner = world.service.owner
        owner.access.set_pin(PIN)
        fields = {"machine": "ace", "hash": hash_of("ace"), "capital": "1000"}
        owner.handle(Request(action="rehearse", token=owner.access.console_token(), pin=PIN, **fields))
        world.play(25)
        sign(world, 1000)
        world.make_graduate("ace")
        world.play_to(world.referee.season.start + STANDARD.days * DAY)
        world.mirror.tick()
        world.play(2)
        assert [next(world.league.store.entries(number)).format for number in (1, 2, 3)] == [1, 1, 2]
        world.order("ace", "buy")
        placed = len(world.venue.orders)
        world.play()
        assert (world.mirror.state.mode, len(world.venue.orders)) == ("live", placed + 1)
