"""Release 1.0.0's own code, beside this one: its leagues are upgraded."""

import sqlite3
import subprocess
import zipfile
from contextlib import closing
from datetime import UTC, datetime

import psycopg
import pytest
import sqlalchemy as sql
from alembic import command
from alembic.config import Config

from app.installation.home import Home
from app.ledger.database import Database
from app.ledger.store import Store
from app.recovery import backups
from app.recovery.completeness import OutsideKnowledge
from app.recovery.restore import Request, restore
from app.system.clock import HandClock
from app.system.files import bundled
from tests.support import postgres
from tests.support.commands import ROOT
from tests.support.cosigned import CosignedLeague, assert_every_checkpoint_is_a_leaf
from tests.support.exports import export, verified
from tests.support.watched import at

NOW = datetime(2025, 1, 3, tzinfo=UTC)
PLAY = """
import pathlib, sys, app.ledger.database
from app.home import Home
from tests.support.log_site import steady_game
from tests.support.watched import at
assert app.ledger.database.REVISIONS == ("0001",)
steady_game(seasons=3).live(Home(pathlib.Path(sys.argv[1]), sys.argv[2] or None), at(26, 30))
"""


def schema_of(home):
    if home.database_url is None:
        with closing(sqlite3.connect(home.sqlite_file)) as database:
            return database.execute("SELECT name, sql FROM sqlite_master ORDER BY name").fetchall()
    dump = subprocess.check_output([postgres.find_programs() / "pg_dump", "-s", home.database_url], text=True)
    return [line for line in dump.splitlines() if not line.startswith("\\")]  # which hold a random key


def at_the_first_schema(home):
    home.create()
    config = Config()
    config.set_main_option("script_location", str(bundled("migrations")))
    with closing(Database(home)) as database, database.writing() as config.attributes["connection"]:
        command.upgrade(config, "0001")
    return home


@pytest.mark.full
def test_an_upgrade_in_mid_season_starts_the_log_from_the_stored_checkpoints(any_home, first_release, request):
    done = first_release.python("-c", PLAY, any_home.path, any_home.database_url or "")
    assert done.returncode == 0, done.stderr
    url = any_home.database_url and request.getfixturevalue("cluster").new_database()
    assert schema_of(at_the_first_schema(Home(any_home.path.with_name("ours"), url))) == schema_of(any_home)

    with CosignedLeague(any_home, clock=HandClock(at(26, 30))) as cosigned:
        cosigned.play(28)
        assert_every_checkpoint_is_a_leaf(any_home)
        doubt = verified(export(any_home, 2), policy=cosigned.policy).doubt
        assert (doubt["seals"], doubt["seals_in_time"]) == (4, 2)


@pytest.mark.full
def test_the_roles_may_use_the_new_tables_as_they_did_the_checkpoints(cluster, tmp_path):
    home = at_the_first_schema(Home(tmp_path, cluster.new_database()))
    with psycopg.connect(home.database_url, autocommit=True) as owner:
        owner.execute('CREATE ROLE "Old 100% :referee"; GRANT SELECT, INSERT ON checkpoints TO "Old 100% :referee"')
        owner.execute("CREATE ROLE old_site; GRANT SELECT ON checkpoints TO old_site")
    with Store.open(home) as store, store.database.reading() as connection:
        granted = "SELECT grantee, privilege_type FROM information_schema.table_privileges WHERE table_name = :name"
        for name in ("league_log", "league_cosignatures"):
            assert {
                tuple(row) for row in connection.execute(sql.text(granted), {"name": name}) if row[0] != "postgres"
            } == {
                ("Old 100% :referee", "SELECT"),
                ("Old 100% :referee", "INSERT"),
                ("old_site", "SELECT"),
            }


def test_its_league_is_backed_up_before_it_is_migrated_and_restored_after(home, tmp_path):
    with zipfile.ZipFile(ROOT / "tests/promises/1.0.0/home.zip") as archive:
        archive.extractall(home.path)
    backup = backups.make_backup(home, tmp_path / "backup.zip", NOW)
    with closing(Database(home)) as database:
        assert database.revision() == "0001"
        outside = OutsideKnowledge(last_signed=Store(database).published_head())
    outcome = restore(Home(tmp_path / "new"), Request(backup=backup, outside=outside), NOW)
    assert (outcome.season, outcome.warnings) == (2, [])
