"""Guests join a live season at the next hour, only predict, and keep their record when they leave."""

import threading
from dataclasses import replace

import pytest

from app.installation.home import Home
from app.ledger.store import Store
from app.machines.enrolment.roster import Roster, enrol
from app.machines.start import start_machines
from app.referee.roster_reader import RosterReader
from app.reports.careers import careers
from app.reports.season_view import caught_up
from app.rules.book import HOUR, Rules
from app.rules.entries import Answer, GuestAnswer, GuestJoin, GuestLeave, Seal
from app.rules.records import Entrant, Model
from app.system.clock import HandClock
from tests.support.exports import Export, encoded, export, fault_of, rows_of, verified
from tests.support.operations import IDLE_MACHINE, write_machines
from tests.support.predictions import peeker
from tests.support.seasons import BTC, START, BookMarket, Game, Scripted, erratic, idle, wild_market

MARKET = wild_market(2, 4)
GAME = Game(MARKET, {"host": peeker(MARKET)}, Rules(days=1))
NEW = Entrant(name="new", hash="1" * 64, model=Model(provider="p", name="m1"))
SCRIPTS = GAME.scripts | {"new": peeker(MARKET), "trader": erratic(0), "HOST": idle}


def play(home, hours, roster_at, game=GAME, **changes):
    clock = HandClock(START - HOUR / 2)
    parts = {
        "machines": lambda league, season, clock: Scripted(SCRIPTS, clock),
        "next_roster": lambda: roster_at((clock.now() - START) // HOUR),
    }
    season = game.live(home, START + hours * HOUR + HOUR / 2, clock, **parts | changes)
    with Store.open(home) as store:
        moves = store.entries_of((GuestJoin, GuestLeave), 1)
        return season, [((move.hour - START) // HOUR, type(move).__name__) for move in moves]


def entered(*entrants, **more):
    return Roster(entrants, (), **more)


@pytest.fixture(scope="module")
def visited(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("guests") / "home")
    _, moves = play(home, 24, lambda hour: entered(NEW) if 3 <= hour < 10 else entered())
    assert moves == [(3, "GuestJoin"), (10, "GuestLeave")]
    return Export(export(home), home.key_file("live"))


def test_a_guest_is_scored_on_its_hours_and_has_no_place_in_the_standings(visited):
    report = verified(visited.path)
    assert [(row["name"], row["hours"]) for row in report.predictions["up"]["machines"]] == [("host", 23), ("new", 7)]
    assert [machine["name"] for machine in report.standings["machines"]] == ["host"]


def resigned(visited, tmp_path, entries):
    """With a checkpoint after each seal and each hour's last entry, as a live season must have."""
    lines = [encoded(entry | {"seq": seq}) for seq, entry in enumerate(entries)]
    ends = {seq for seq, entry in enumerate(entries) if entry["kind"] in ("reading", "fill") and seq > 1}
    ends |= {seq + 1 for seq, entry in enumerate(entries) if entry["kind"] == "seal"} | {len(lines)}
    copy = visited.copy(tmp_path / "copy")
    for name in copy.path.glob("league-*"):
        name.unlink()
    return copy.sign(lines, ends)


@pytest.mark.parametrize("cheat", ["fill", "late answer", "no answer", "uninvited", "name taken", "never joined"])
def test_a_guest_that_does_more_or_less_fails(visited, tmp_path, cheat):
    entries = rows_of(visited.path / "ledger.jsonl")
    joined, answer = visited.first("guest_join"), visited.first("guest_answer")
    at = answer["seq"]
    assert verified(resigned(visited, tmp_path / "honest", entries)).ok
    if cheat == "fill":
        fill = {"kind": "fill", "hour": answer["hour"], "machine": "new", "robot": "g1", "coin": BTC, "side": "buy"}
        entries.insert(at := at + 3, fill)
    elif cheat == "late answer":
        entries.insert(at := at + 2, answer)
    elif cheat == "no answer":
        del entries[at]
    elif cheat == "uninvited":
        del entries[joined["seq"]]
        at -= 1
    elif cheat == "name taken":
        entries[at := joined["seq"]]["entrant"]["name"] = "host"
    else:
        entries[at := visited.first("guest_leave")["seq"]]["guest"] = "host"
    assert fault_of(resigned(visited, tmp_path, entries))[1] == at


def test_a_guest_comes_back_only_as_it_was_and_a_bad_folder_does_not_end_its_stay(home):
    other = Entrant(name="new", hash="2" * 64)
    rosters = [entered(NEW), entered(other), entered(left_out=(("new", "no agent.toml"),)), None, entered()]
    rosters += [entered(other), entered(NEW, Entrant(name="HOST", hash="3" * 64))]
    season, moves = play(home, 7, lambda hour: rosters[hour - 1])
    assert moves == [(1, "GuestJoin"), (5, "GuestLeave"), (7, "GuestJoin")]
    assert season.guests == {"new": NEW}
    verified(export(home))


@pytest.mark.parametrize("fault", [None, "start_failed"])
def test_a_guests_long_history_is_fetched_once_the_machines_have_answered(home, tmp_path, fault):
    folder = write_machines(tmp_path / "machines", host=IDLE_MACHINE, new=IDLE_MACHINE)
    with (folder / "new" / "agent.toml").open("a") as manifest:
        manifest.write("history_hours = 5000\n")
    hosts, everyone = (enrol([folder / name for name in names], GAME.rules) for names in (["host"], ["host", "new"]))
    clock = HandClock(START - HOUR / 2)

    class SlowVenue(BookMarket):
        def history(self, hour, coins, count, until):
            if count == 5000:
                clock.advance_to(until)
            return super().history(hour, coins, count, until)

    def next_roster():
        if fault:  # the hour is nearly over before anyone is asked
            clock.advance_to(clock.now() + HOUR / 20)
        return everyone

    parts = {"market": SlowVenue(MARKET), "machines": start_machines, "next_roster": next_roster}
    GAME.live(home, START + 1.5 * HOUR, clock, plan=lambda start: GAME.plan("live", roster=hosts), **parts)
    with Store.open(home) as store:
        *_, answer, of_guest, seal = store.entries_of((Answer, GuestAnswer, Seal), 1)
    assert of_guest.fault == fault and seal.at - seal.hour >= HOUR / 20
    assert fault or answer.at - seal.hour < HOUR / 60


def test_a_full_season_takes_no_guest(home):
    assert play(home, 2, lambda hour: entered(NEW), replace(GAME, rules=Rules(days=1, max_machines=1)))[1] == []


def test_a_roster_that_hangs_or_fails_keeps_no_hour():
    go_on, answers = threading.Event(), [entered(NEW), OSError("no"), entered()]

    def read():
        if len(answers) == 2:
            go_on.wait()
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    reader = RosterReader(read, wait_seconds=60)
    assert reader.latest() == entered(NEW)
    reader._wait_seconds = 0
    assert reader.latest() == entered(NEW)
    go_on.set()
    reader._wait_seconds = 60
    assert reader.latest() in (entered(), None)
    reader.close()


def test_a_career_adds_up_seasons_by_name_and_model(home):
    """`new` is a guest in season 1, plays season 2 in full, and has another model in season 3."""
    host = GAME.plan("live").roster.entrants[0]
    swapped = Entrant(name="new", hash="2" * 64, model=Model(provider="p", name="m2"))

    def plan(start):
        newcomers = () if start <= START else (NEW,) if start < START + 30 * HOUR else (swapped,)
        return GAME.plan("live", roster=entered(host, *newcomers))

    play(home, 60, lambda hour: entered(host, NEW) if hour >= 12 else entered(host), plan=plan)
    with Store.open(home) as store:
        found = careers(home, store, caught_up(store, 3))
        assert sorted(path.name for path in (home.path / "cache" / "careers").iterdir()) == ["1.json", "2.json"]
        (home.path / "cache" / "careers" / "1.json").write_text("damaged")
        assert careers(home, store, caught_up(store, 3)) == found
    assert {row.name: row.hours for row in found.predictions.up.machines} == {
        "host": 23 + 23 + 9,
        "new (m1)": 11 + 23,
        "new (m2)": 9,
    }
    assert [(each.label, each.retired, [one.rank for one in each.seasons]) for each in found.machines] == [
        ("host", False, [1, 1, 1]),
        ("new (m1)", True, [None, 1]),
        ("new (m2)", False, [1]),
    ]
