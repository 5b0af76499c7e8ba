"""The production files. No Docker engine is needed: the compose file's commands run as plain processes."""

import json
import re
import shutil
import subprocess

import psycopg
import pytest

from app.ledger import tables
from app.operations.processes.launch import SECTIONS
from app.operations.roles import RolePasswords
from tests.support.commands import ROOT, assert_refused, league
from tests.support.compose import COMPOSE, DOTENV, SERVICES, Stack, filled, migrated, mounts, play_an_hour
from tests.support.needs import need


def test_each_container_has_only_its_own_secrets():
    def holders(word):
        return {name for name, service in SERVICES.items() if word in json.dumps(service)} - {"admin"}

    def mounting(volume):
        return {name for name in SERVICES if "volumes" in SERVICES[name] and volume in mounts(name)} - {"admin"}

    assert mounting("home") == {"referee", "backup"}  # the signing key
    assert mounting("mirror") == {"mirror", "backup"}
    assert set(mounts("web")) == {"archives", "run", "mirror-socket", "cache"}
    assert holders("LEAGUE_MIRROR_KEY") == {"mirror"}
    assert holders("referee.env") == holders("LEAGUE_HEARTBEAT_URL") == {"referee"}
    assert holders("LEAGUE_ALERT_URLS") == {"referee", "mirror", "backup"}
    assert holders("LEAGUE_DB_OWNER_PASSWORD") == {"postgres", "migrate"}
    assert holders('"ports"') == {"caddy"}
    assert not re.search(r"PASSWORD:-", json.dumps(COMPOSE))


def test_nothing_runs_as_root_and_all_that_stays_up_is_checked():
    stages = dict(re.findall(r"^FROM \S+ AS (\w+)\n(.*?)(?=^FROM|\Z)", (ROOT / "Dockerfile").read_text(), re.M | re.S))
    for name, service in SERVICES.items():
        user = service.get("user") or re.findall(r"^USER (\S+)", stages[service["build"]["target"]], re.M)[-1]
        assert user not in ("root", "0")
        assert service["restart"] == "no" or "healthcheck" in service
        if service.get("build", {}).get("target") == "league" and "volumes" in service:
            assert set(mounts(name).values()) - {"/config"} <= set(stages["league"].split())


def test_every_setting_in_the_compose_file_exists():
    known = {f"LEAGUE_{field.upper()}" for section in (*SECTIONS, RolePasswords) for field in section.model_fields}
    used = {name for service in SERVICES.values() for name in service["environment"] if name.startswith("LEAGUE_")}
    assert used - known == {"LEAGUE_DATABASE_URL", "LEAGUE_ENV_FILE", "LEAGUE_DOMAIN", "LEAGUE_UPSTREAM"}


@pytest.mark.full
def test_compose_accepts_the_file_only_with_its_passwords(tmp_path, monkeypatch):
    monkeypatch.delenv("LEAGUE_VENUE_URL")
    found = [program for program in (["docker-compose"], ["docker", "compose"]) if shutil.which(program[0])]
    working = [each for each in found if subprocess.run([*each, "version"], capture_output=True).returncode == 0]
    program = need(working, "needs Docker Compose: install Docker, or docker-compose from conda-forge")[0]

    def config(values):
        (tmp_path / ".env").write_text("".join(f'{name}="{value}"\n' for name, value in values.items()))
        command = [*program, "--env-file", tmp_path / ".env", "--profile", "admin", "config", "--format", "json"]
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)

    done = config(DOTENV)
    assert done.returncode == 0, done.stderr
    for name, service in json.loads(done.stdout)["services"].items():
        assert service["environment"] == {key: filled(value) for key, value in SERVICES[name]["environment"].items()}
    for missing in DOTENV:
        refused = config({name: value for name, value in DOTENV.items() if name != missing})
        assert refused.returncode != 0 and missing in refused.stderr


@pytest.mark.full
def test_caddy_accepts_the_caddyfile(tmp_path):
    caddy = need(shutil.which("caddy"), "needs Caddy: apt-get install caddy")
    settings = {"LEAGUE_DOMAIN": "league.example.org", "LEAGUE_UPSTREAM": "web:8000", "HOME": str(tmp_path)}
    command = [caddy, "adapt", "--validate", "--config", ROOT / "deploy" / "Caddyfile"]
    done = subprocess.run(command, env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all(word in done.stdout for word in ("league.example.org", ":443", "web:8000", "/metrics"))


@pytest.mark.full
def test_systemd_accepts_the_unit(tmp_path):
    analyze = need(shutil.which("systemd-analyze"), "needs systemd-analyze: apt-get install systemd")
    unit = tmp_path / "league.service"
    unit.write_text((ROOT / "deploy" / unit.name).read_text().replace("/opt/league/.venv/bin/league", "/bin/true"))
    done = subprocess.run([analyze, "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0 and unit.name not in done.stdout + done.stderr, done.stderr


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with migrated(Stack, tmp_path_factory.mktemp("s")) as made:
        yield made


@pytest.mark.full
@pytest.mark.parametrize(
    ("role", "own"),
    [
        (
            "referee",
            {
                "league",
                "seasons",
                "entries",
                "nodes",
                "checkpoints",
                "blobs",
                "notices",
                "league_log",
                "league_cosignatures",
            },
        ),
        ("web", {"cosignatures"}),
        ("mirror", {"mirror_events"}),
        ("backup", set()),
    ],
)
def test_a_role_adds_only_to_its_own_tables_and_alters_nothing(stack, role, own):
    with pytest.raises(psycopg.OperationalError, match="password"):
        stack.connect(role, "another password")
    with stack.connect(role) as connection:

        def may(statement):
            try:
                connection.execute(statement)
            except psycopg.errors.InsufficientPrivilege:
                return False
            return True

        names = {table.name: table.c.keys()[0] for table in tables.ALL} | {"alembic_version": "version_num"}
        assert {name for name in names if may(f"INSERT INTO {name} SELECT * FROM {name} WHERE false")} == own
        for name, column in names.items():
            changes = ("DELETE FROM {0}", "UPDATE {0} SET {1} = {1}", "TRUNCATE {0} CASCADE", "DROP TABLE {0} CASCADE")
            for statement in (*changes, "ALTER TABLE {0} DISABLE TRIGGER USER", "ALTER TABLE {0} ADD x int"):
                assert not may(statement.format(name, column))
        for statement in ("TABLE x ()", "TEMP TABLE x ()", "SCHEMA x", "ROLE x"):
            assert not may(f"CREATE {statement}")
        assert not may("SET ROLE league_owner")


@pytest.mark.full
def test_roles_have_no_default_password(stack):
    settings = stack.settings("migrate")
    del settings["LEAGUE_DB_WEB_PASSWORD"]
    assert_refused(league("database", "migrate", "--roles", **settings), "LEAGUE_DB_WEB_PASSWORD")


@pytest.mark.full
def test_the_compose_commands_play_an_hour_with_their_own_roles(stack):
    play_an_hour(stack)
