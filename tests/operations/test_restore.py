"""Losing the home in mid-season. Whatever is tried, the key never signs a second history."""

import json
import shutil
import sqlite3
import zipfile
from base64 import b64encode
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from hashlib import sha256
from itertools import pairwise
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from app.installation.home import Home
from app.ledger import cosignatures
from app.ledger.high_water import WouldFork
from app.ledger.league import League
from app.ledger.lock import AlreadyRunning, RefereeLock
from app.ledger.store import Store
from app.mirror.files import Files
from app.recovery import backups, completeness, second_copy
from app.referee.live import LiveLeague
from app.reports.export import write_archive
from app.system.clock import HandClock
from app.system.errors import BadInput, CheckFailed
from tests.support.commands import assert_refused, league
from tests.support.losses import GAME, Loss, at, export, play, published
from tests.support.operations import write_machines
from tests.support.seasons import START, run_until


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    loss = Loss(tmp_path_factory.mktemp("played"))
    play(loss.home, at(-1), at(2), loss.copy)
    backups.make_backup(loss.home, loss.backup, at(2))
    play(loss.home, at(2), at(4), loss.copy)
    export(loss.home, loss.stale)
    play(loss.home, at(4), at(6), loss.copy)
    export(loss.home, loss.fresh)
    return loss.folder


@pytest.fixture
def loss(played, tmp_path):
    return Loss(Path(shutil.copytree(played, tmp_path / "league")))


def as_archive(loss):
    with Store.open(loss.home) as store:
        return write_archive(store, 1, loss.folder / "archives")


def as_witness(loss):
    """It saw only every third checkpoint, and the last."""
    folder = shutil.copytree(loss.fresh, loss.folder / "witness" / "1")
    rows = (folder / "checkpoints.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "checkpoints.jsonl").write_bytes(b"".join([*rows[:-1:3], rows[-1]]))
    (folder / "checkpoint").unlink()
    return folder.parent


def through_windows(loss):
    for name in ("ledger.jsonl", "checkpoints.jsonl", "checkpoint"):
        (loss.fresh / name).write_bytes(b"\xef\xbb\xbf" + (loss.fresh / name).read_bytes().replace(b"\n", b"\r\n"))
    return Path(shutil.make_archive(loss.folder / "zipped", "zip", loss.folder, "fresh"))


@pytest.mark.parametrize(
    "source",
    [lambda loss: loss.copy, lambda loss: loss.fresh, as_archive, as_witness, through_windows],
    ids=["second copy", "export", "archive", "witness", "through Windows"],
)
def test_a_deleted_home_comes_back_whole(loss, source):
    source = source(loss)
    loss.delete_home()
    outcome = loss.restore(source, last_signed=loss.last_signed)
    assert outcome.caught_up > 0 and outcome.warnings == []
    loss.assert_goes_on()


def test_a_mirror_that_runs_alone_is_not_left_reading_a_replaced_database(loss):
    with Files.of(loss.home).locked("mirror", 0), pytest.raises(BadInput, match="Stop it first"):
        loss.restore(loss.copy, overwrite=True)
    assert not list(loss.home.path.glob("replaced-*"))


def test_with_the_record_gone_even_a_whole_copy_needs_a_fact_from_outside(loss):
    loss.delete_home()
    with pytest.raises(CheckFailed, match="--last-signed") as refusal:
        loss.restore(loss.copy)
    assert str(loss.last_signed[1]) not in str(refusal.value)  # nothing to paste back without looking
    loss.assert_untouched()
    loss.restore(loss.copy, stopped_by=at(6, 59))
    loss.assert_goes_on()


@pytest.mark.parametrize("sources", [[], ["stale"]])
def test_a_stale_source_is_refused_whatever_true_thing_is_said(loss, sources):
    loss.delete_home()
    for said in ({}, {"last_signed": loss.last_signed}, {"stopped_by": at(6)}, {"stopped_by": at(9)}):
        with pytest.raises(CheckFailed, match="--abandon-season"):
            loss.restore(*(loss.folder / name for name in sources), **said)
        loss.assert_untouched()


def test_testimony_that_the_ledger_contradicts_is_refused(loss):
    loss.delete_home()
    with pytest.raises(BadInput, match="out of date"):
        loss.restore(loss.stale, last_signed=(0, 0))
    with pytest.raises(BadInput, match="too early"):
        loss.restore(loss.stale, stopped_by=at(3))


def test_a_second_copy_that_was_failing_costs_no_hour_and_is_not_taken_for_whole(loss):
    loss.copy.rename(loss.folder / "unplugged")
    loss.copy.write_text("not a folder")
    play(loss.home, at(6), at(7), loss.copy)
    with Store.open(loss.home) as store:
        assert store.fold(1).covered_hours == 8
    loss.delete_home()
    for said in ({}, {"last_signed": loss.last_signed}, {"stopped_by": at(7)}):
        with pytest.raises(CheckFailed):
            loss.restore(loss.folder / "unplugged", **said)


def test_the_next_signing_is_never_put_later_than_it_came(home):
    """For every state that a copy could be left in."""
    signings, clock = [], HandClock(at(-1))
    with League.open(home, "live") as opened:

        def note(season):
            signings.append((season, opened.store.size(season), clock.now()))

        with closing(LiveLeague(opened, GAME.world(clock, before_signing=note))) as live:
            run_until(live, clock, at(26))
        assert opened.store.seasons() == [1, 2]
        assert completeness.next_signing(None, at(-1)) == signings[0][2]
        for (season, size, _), (_, _, following) in pairwise(signings):
            earliest = completeness.next_signing(opened.store.fold(season, size), None)
            assert following - timedelta(minutes=10) <= earliest <= following


def test_a_record_that_survives_decides_alone(loss):
    loss.before = published(loss.home)
    loss.home.sqlite_file.write_bytes(b"ruined" * 1000)
    with pytest.raises(BadInput, match="--overwrite"):
        loss.restore(loss.fresh)
    with pytest.raises(CheckFailed, match="The league signed"):
        loss.restore(loss.stale, overwrite=True, stopped_by=at(4))
    assert loss.home.sqlite_file.read_bytes() == b"ruined" * 1000
    loss.restore(loss.fresh, overwrite=True)
    assert [path.read_bytes()[:6] for path in loss.home.path.glob("replaced-*/league.sqlite3")] == [b"ruined"]
    loss.assert_goes_on()


def test_overwriting_a_sound_league_with_its_old_backup_loses_nothing(loss):
    loss.before = published(loss.home)
    loss.restore(overwrite=True)
    loss.assert_goes_on()


def test_the_empty_record_of_a_league_started_by_mistake_proves_nothing(loss):
    loss.delete_home()
    play(loss.home, at(7), at(7))
    with pytest.raises(CheckFailed, match="lost or out of date"):
        loss.restore(loss.stale, overwrite=True)
    loss.restore(loss.copy, overwrite=True, last_signed=loss.last_signed)
    assert list(loss.home.path.glob("replaced-*/keys/live.pem"))
    loss.assert_goes_on()


def test_a_backup_unzipped_by_hand_signs_nothing(loss):
    loss.delete_home()
    with zipfile.ZipFile(loss.backup) as archive:
        archive.extractall(loss.home.path)
    with pytest.raises(WouldFork):
        League.open(loss.home, "live")
    loss.restore(loss.copy, backup=None, last_signed=loss.last_signed)
    loss.assert_goes_on()


def test_a_home_put_back_from_a_disk_image_is_noticed_by_the_second_copy(loss):
    image = Home(shutil.copytree(loss.home.path, loss.folder / "image"))
    play(loss.home, at(6), at(8), loss.copy)
    loss.delete_home()
    with League.open(image, "live") as opened, pytest.raises(WouldFork, match="second copy"):
        second_copy.check_not_ahead(opened, loss.copy)
    with pytest.raises(CheckFailed, match="out of date"):
        loss.restore(loss.copy, backup=None, home=image)
    loss.restore(loss.copy, backup=None, home=image, last_signed=loss.last_signed)
    loss.assert_goes_on(home=image)


def test_a_lost_tail_is_abandoned_in_public(loss):
    loss.delete_home()
    with pytest.raises(BadInput, match="--season N"):
        loss.restore(loss.stale, abandon=True)
    loss.restore(loss.stale, abandon=True, season=1)
    kept = published(loss.home)[1]
    play(loss.home, at(9), at(11), loss.copy)
    with Store.open(loss.home) as store:
        previous = store.fold(2).opening.previous
    assert (previous.season, previous.ending) == (1, "abandoned")
    assert previous.checkpoint.encode() == (loss.stale / "checkpoint").read_bytes()
    assert published(loss.home)[1] == kept
    assert second_copy.whole_lines(loss.copy / "1" / "ledger.jsonl") == loss.before[1][0]


def test_abandoning_never_reuses_the_number_of_a_season_that_is_lost_altogether(loss):
    play(loss.home, at(6), at(27))
    loss.delete_home()
    loss.restore(abandon=True, season=2)
    play(loss.home, at(30), at(31))
    assert list(published(loss.home)) == [1, 3]


def test_a_season_that_opened_after_the_backup(loss):
    agents = write_machines(loss.folder / "agents")
    play(loss.home, at(6), at(27), loss.copy, agents)
    archive, second = Path(shutil.copy(loss.home.archives / "season-1.zip", loss.folder)), loss.folder / "second"
    export(loss.home, second, 2)
    loss.delete_home()
    with pytest.raises(BadInput, match="season 2 had already opened"):
        loss.restore(second, abandon=True, season=1)
    with pytest.raises(CheckFailed, match="the code of idle is missing"):
        loss.restore(second, archive, last_signed=loss.last_signed)
    outcome = loss.restore(second, last_signed=loss.last_signed, agents=agents)
    assert outcome.warnings == ["Season 1 is incomplete. Add it with `league restore --from ARCHIVE`."]
    assert loss.restore(archive, backup=None).warnings == []
    assert (loss.home.archives / "season-1.zip").read_bytes() == archive.read_bytes()
    loss.assert_goes_on(at(29))

    other = Home(loss.folder / "other")
    loss.restore(loss.copy, last_signed=loss.last_signed, home=other)  # the copy has the snapshots
    loss.assert_goes_on(at(29), other)


@pytest.mark.parametrize(("source", "line"), [("fresh", 1), ("fresh", -1), ("copy/1", -1)])
def test_a_changed_entry_is_refused_even_beyond_the_last_checkpoint(loss, source, line):
    file = loss.folder / source / "ledger.jsonl"
    lines = file.read_bytes().splitlines(keepends=True)
    lines[line] = lines[line].replace(b"2025-", b"2024-", 1)
    file.write_bytes(b"".join(lines))
    loss.delete_home()
    with pytest.raises(CheckFailed, match="has been changed"):
        loss.restore(file.parent, last_signed=loss.last_signed)
    loss.assert_untouched()


def test_a_source_cut_short_shows_that_more_was_signed(loss):
    file = loss.fresh / "ledger.jsonl"
    file.write_bytes(b"".join(file.read_bytes().splitlines(keepends=True)[:-1]))
    loss.delete_home()
    with pytest.raises(CheckFailed, match="The league signed"):
        loss.restore(loss.fresh, stopped_by=at(6, 1))


def test_a_witness_that_saw_a_later_checkpoint_shows_that_more_was_signed(loss):
    shutil.copy(loss.fresh / "checkpoints.jsonl", loss.stale / "seen.jsonl")
    loss.delete_home()
    with pytest.raises(CheckFailed, match="The league signed"):
        loss.restore(loss.stale, stopped_by=at(4))


def test_only_sound_cosignatures_come_back(loss, monkeypatch):
    key = Ed25519PrivateKey.generate()
    public = b"\x04" + key.public_key().public_bytes_raw()
    key_id = sha256(b"w\n" + public).digest()[:4]
    witness, note = f"w+{key_id.hex()}+{b64encode(public).decode()}", (loss.fresh / "checkpoint").read_bytes()
    signature = key.sign(b"cosignature/v1\ntime 5\n" + note.partition(b"\n\n")[0] + b"\n")
    line = "— w " + b64encode(key_id + (5).to_bytes(8) + signature).decode()
    loss.delete_home()
    sizes = (int(loss.before[1][1][0].split()[1]), loss.last_signed[1])
    rows = (json.dumps({"size": size, "witness": witness, "line": line}) for size in sizes)
    (loss.fresh / "cosignatures.jsonl").write_text("\n".join(rows))
    monkeypatch.setenv("LEAGUE_WITNESSES", witness)
    loss.restore(loss.fresh, last_signed=loss.last_signed)
    with Store.open(loss.home) as store:
        assert cosignatures.after(store, 1, 0, 100) == [cosignatures.Cosignature(sizes[1], witness, line)]


def test_the_record_covers_a_copys_unsigned_tail_at_once(loss):
    loss.delete_home()
    loss.restore(loss.copy, last_signed=loss.last_signed)
    assert loss.home.high_water_file.read_bytes() == loss.before[1][1][-1]


def test_a_backup_from_before_the_first_season(loss):
    shutil.rmtree(loss.home.path)
    play(loss.home, at(-1), at(-1))
    early = backups.make_backup(loss.home, loss.folder / "early.zip", at(-1))
    loss.before = {}
    shutil.rmtree(loss.home.path)
    with pytest.raises(CheckFailed, match="before the first season"):
        loss.restore(backup=early, stopped_by=at(0, 1))
    loss.restore(backup=early, stopped_by=at(-1, 59))
    loss.assert_goes_on()


def test_another_leagues_export_is_refused(loss, home):
    play(home, at(-1), at(7))
    loss.delete_home()
    with pytest.raises(CheckFailed, match="another league"):
        loss.restore(export(home, loss.folder / "theirs"), stopped_by=at(7))


def test_nothing_is_restored_under_a_running_referee(loss):
    with Store.open(loss.home) as store, RefereeLock(store.database), pytest.raises(AlreadyRunning):
        loss.restore(overwrite=True)


def test_a_database_from_a_newer_release_is_left_alone(loss):
    with closing(sqlite3.connect(loss.home.sqlite_file)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = loss.home.sqlite_file.read_bytes()
    with pytest.raises(BadInput, match="newer release"):
        loss.restore(overwrite=True)
    assert loss.home.sqlite_file.read_bytes() == before


@pytest.mark.parametrize("damage", [lambda data: data[:-200], lambda data: data[:900] + bytes(50) + data[950:], len])
def test_a_damaged_backup_is_named(loss, damage):
    data = damage(loss.backup.read_bytes())
    loss.backup.write_bytes(data if isinstance(data, bytes) else b"")
    loss.delete_home()
    with pytest.raises(BadInput, match=r"backup\.zip is damaged"):
        loss.restore(loss.copy, last_signed=loss.last_signed)
    loss.assert_untouched()


@pytest.mark.parametrize("text", ["14:25", "2025-01-01T14:25", "yesterday", ""])
def test_a_time_needs_its_zone(text):
    with pytest.raises(BadInput, match="--stopped-by"):
        completeness.OutsideKnowledge.parse(None, text, START)


@pytest.mark.full
def test_postgres_is_backed_up_and_restored_with_the_commands(cluster, tmp_path):
    loss = Loss(tmp_path)
    loss.home = replace(loss.home, database_url=cluster.new_database())
    settings = {"LEAGUE_HOME": loss.home.path, "LEAGUE_SECOND_COPY": loss.copy}
    play(loss.home, at(-1), at(2), loss.copy)
    made = league("backup", "--out", tmp_path / "kept", LEAGUE_DATABASE_URL=loss.home.database_url, **settings)
    assert made.returncode == 0 and "secret" in made.stderr
    play(loss.home, at(2), at(6), loss.copy)
    loss.delete_home()
    loss.backup, surviving = Path(made.stdout.strip()), loss.home
    loss.home = replace(loss.home, database_url=cluster.new_database())
    settings["LEAGUE_DATABASE_URL"] = loss.home.database_url

    assert_refused(league("run", **settings), "league restore")
    unsure = league("restore", tmp_path / "kept", **settings)
    assert unsure.returncode == 1 and "--last-signed" in unsure.stderr
    done = league("restore", tmp_path / "kept", "--last-signed", "{}:{}".format(*loss.last_signed), **settings)
    assert done.returncode == 0, done.stderr
    loss.assert_goes_on()
    assert league("verify", export(loss.home, tmp_path / "out")).returncode == 0

    shutil.rmtree(loss.home.path)  # this time only the home is lost, and the database is whole
    loss.restore(home=surviving, overwrite=True, last_signed=loss.last_signed)
    loss.assert_goes_on(home=surviving)
