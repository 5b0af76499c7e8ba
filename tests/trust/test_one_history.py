"""The league never signs two histories."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from app.installation.home import Home
from app.ledger.checkpoints import Signer
from app.ledger.high_water import HighWater, WouldFork
from app.ledger.league import League
from app.ledger.store import Store
from app.referee.live import LiveLeague
from app.rules.book import HOUR
from app.system.clock import HandClock
from tests.support.log_site import steady_game
from tests.support.seasons import START, run_until
from tests.support.vectors import naive_root


@pytest.fixture
def signed(monkeypatch):
    """Every checkpoint that any key signs."""
    made, sign = [], Signer.sign
    monkeypatch.setattr(Signer, "sign", lambda *arguments: made.append(sign(*arguments)) or made[-1])
    return made


def play(home, since, until, reason="by habit"):
    steady_game(reason, seasons=2).live(home, START + until * HOUR, HandClock(START + since * HOUR))


def copy_database(source, target):
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


@pytest.fixture
def backup(home, tmp_path):
    """Taken after the first hour, of a league that has played two."""
    play(home, -0.5, 0.5)
    copy_database(home.sqlite_file, tmp_path / "backup")
    play(home, 0.5, 1.5)
    return tmp_path / "backup"


def assert_refused(home, signed, words):
    before = len(signed)
    with pytest.raises(WouldFork, match=words):
        play(home, 30, 31, "second thoughts")
    assert len(signed) == before


def test_an_old_backup_signs_nothing(home, backup, signed):
    copy_database(backup, home.sqlite_file)
    assert_refused(home, signed, "but .* were signed")


def test_a_backup_from_the_season_before_signs_nothing(home, backup, signed):
    play(home, 23.5, 26.5)
    assert signed[-1].season == 2
    copy_database(backup, home.sqlite_file)
    assert_refused(home, signed, "holds 0 entries of season 2")


def test_an_emptied_database_signs_nothing(home, backup, signed):
    home.sqlite_file.unlink()
    assert_refused(home, signed, "holds 0 entries")


def test_a_longer_database_with_another_past_signs_nothing(home, tmp_path, signed):
    play(home, -0.5, 0.5)
    twin = Home(shutil.copytree(home.path, tmp_path / "twin"))
    play(home, 0.5, 1.5)
    play(twin, 0.5, 3.5, "second thoughts")
    copy_database(twin.sqlite_file, home.sqlite_file)
    assert_refused(home, signed, "disagrees")


def test_a_restore_under_a_running_league_signs_nothing(home, signed, tmp_path):
    clock = HandClock(START - HOUR / 2)
    with League.open(home, "live") as league, closing(LiveLeague(league, steady_game().world(clock))) as live:
        run_until(live, clock, START + HOUR / 2)
        copy_database(home.sqlite_file, tmp_path / "backup")
        run_until(live, clock, START + 1.5 * HOUR)
        copy_database(tmp_path / "backup", home.sqlite_file)
        clock.advance_to(START + 2 * HOUR)
        with pytest.raises(Exception, match="entries"):
            live.tick()
        with pytest.raises(WouldFork):
            live.tick()
    assert len(signed) == 4


@pytest.mark.parametrize("damage", [None, b"garbage", b"origin/1\n12\nAAA"])
def test_without_its_record_a_used_key_signs_nothing(home, backup, signed, damage):
    home.high_water_file.write_bytes(damage) if damage else home.high_water_file.unlink()
    assert_refused(home, signed, "missing or damaged")


def test_a_record_that_was_cut_to_nothing_or_is_itself_old_signs_nothing(home, backup, signed):
    with Store.open(home) as store:
        first = store.checkpoints(1)[0]
    for record in (b"", first.note):
        home.high_water_file.write_bytes(record)
        assert_refused(home, signed, "league restore")


def test_an_abandoned_season_is_never_signed_again(home, backup, signed):
    record = HighWater(home.high_water_file)
    record.abandon(record.last())
    copy_database(backup, home.sqlite_file)
    with League.open(home, "live") as league, pytest.raises(WouldFork):
        league.store.append(1, league.store.size(1), [b"{}"] * 20)
        league.log(1).publish()
    assert signed == []


def test_a_lost_or_swapped_key_signs_nothing(home, backup, signed):
    home.key_file("live").unlink()
    assert_refused(home, signed, "is missing")
    Signer.load_or_make(home.key_file("live"))
    assert_refused(home, signed, "is not the key")


@pytest.mark.parametrize(("owner", "step"), [(HighWater, "raise_to"), (Store, "add_checkpoint")])
def test_a_crash_while_signing_leaves_one_history(any_home, signed, monkeypatch, owner, step):
    play(any_home, -0.5, 0.5)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(owner, step, lambda *_: 1 / 0)
        play(any_home, 0.5, 1.5)
    play(any_home, 1.02, 2.5, "second thoughts")
    with Store.open(any_home) as store:
        lines = list(store.lines(1))
        assert set(signed) == set(store.checkpoints(1))
    assert [each.root for each in signed] == [naive_root(lines[: each.size]) for each in signed]
