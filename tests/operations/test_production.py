"""The production files. No Docker engine is needed: the compose file's commands run as plain processes."""

import json
import re
import shutil
import subprocess
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import psycopg
import pytest
import sqlalchemy as sql
import yaml

from app.installation.home import Home
from app.ledger import tables
from app.ledger.store import Store
from app.operations.processes.launch import SECTIONS
from app.operations.roles import RolePasswords
from app.rules.book import HOUR
from app.system.clock import HandClock, whole_hour
from tests.support import postgres
from tests.support.authority import LocalAuthority
from tests.support.commands import ROOT, assert_refused, league
from tests.support.needs import need
from tests.support.operations import get, running, venue_now

COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
SERVICES = COMPOSE["services"]
PASSWORDS = {
    f"LEAGUE_DB_{role}_PASSWORD": f"{role} p@ss/w'rd%s:#" for role in ("OWNER", "REFEREE", "WEB", "MIRROR", "BACKUP")
}
DOTENV = PASSWORDS | {"LEAGUE_DOMAIN": "league.example.org"}


def filled(text, values=DOTENV):
    return re.sub(r"\$\{(\w+)(?::-([^}]*)|:\?[^}]*)?\}", lambda found: values.get(found[1], found[2]), text)


def mounts(service):
    return {filled(volume).split(":")[0]: filled(volume).split(":")[1] for volume in SERVICES[service]["volumes"]}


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


class Stack:
    """Each service gets a folder of its own for a root, with its volumes linked in."""

    def __init__(self, folder, cluster):
        self.folder, self.cluster, self.port, self.values = folder, cluster, postgres.free_port(), dict(DOTENV)

    def volume(self, name):
        (self.folder / "volumes" / name).mkdir(parents=True, exist_ok=True)
        return self.folder / "volumes" / name

    def settings(self, service):
        root = self.folder / service
        for volume, place in (mounts(service) if "volumes" in SERVICES[service] else {}).items():
            link = root / place.lstrip("/")
            link.parent.mkdir(parents=True, exist_ok=True)
            if not link.exists():
                link.symlink_to(self.volume(volume))
        given = {name: filled(value, self.values) for name, value in SERVICES[service]["environment"].items()}
        return {
            name: f"{root}{value}"
            if value.startswith("/")
            else value.replace("@postgres/", f"@127.0.0.1:{self.cluster.port}/")
            for name, value in (given | {"LEAGUE_HOME": "/data"}).items()
            if value
        }

    def arguments(self, words):
        assert words[0] == "league"
        return [{"0.0.0.0": "127.0.0.1", "8000": self.port}.get(word, word) for word in words[1:]]

    def run(self, service, words=None):
        return league(*self.arguments(words or SERVICES[service]["command"]), **self.settings(service))

    def start(self, service):
        arguments = self.arguments(SERVICES[service]["command"])
        return running(self.folder / f"{service}.log", *arguments, **self.settings(service))

    def url(self, role):
        url = sql.make_url(self.cluster.url("league", f"league_{role}"))
        return url.set(password=PASSWORDS[f"LEAGUE_DB_{role.upper()}_PASSWORD"]).render_as_string(hide_password=False)

    def connect(self, role, password=None):
        password = password or PASSWORDS[f"LEAGUE_DB_{role.upper()}_PASSWORD"]
        return psycopg.connect(self.cluster.url("league", f"league_{role}"), password=password, autocommit=True)


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    need(postgres.find_programs(), "needs Postgres: apt-get install postgresql")
    with postgres.Cluster() as cluster:
        with psycopg.connect(cluster.url(), autocommit=True) as admin:
            # Less than the image's owner, which is a superuser, and all that a hosted Postgres gives.
            password = psycopg.sql.Literal(PASSWORDS["LEAGUE_DB_OWNER_PASSWORD"])
            admin.execute(psycopg.sql.SQL("CREATE ROLE league_owner LOGIN CREATEROLE PASSWORD {}").format(password))
            admin.execute("CREATE DATABASE league OWNER league_owner")
        cluster.stop()
        (cluster.folder / "data" / "pg_hba.conf").write_text("host all all 127.0.0.1/32 scram-sha-256\n")
        cluster.start()
        made = Stack(tmp_path_factory.mktemp("s"), cluster)
        for _ in range(2):
            done = made.run("migrate")
            assert done.returncode == 0, done.stderr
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
    start = whole_hour(datetime.now(UTC)) + HOUR
    clock = HandClock(start - timedelta(seconds=20))
    with ExitStack() as opened:
        stack.values["LEAGUE_VENUE_URL"] = opened.enter_context(venue_now(clock)).url
        authority = opened.enter_context(LocalAuthority(stack.folder / "authority", clock=clock))
        stack.values["LEAGUE_STAMP_URLS"] = authority.url
        shutil.copy(authority.root_file, stack.volume("./config") / "stamp-roots")
        stack.values["LEAGUE_COINS"] = "BTC,ETH,SOL,XRP"
        store = opened.enter_context(Store.open(Home(stack.folder / "reader", stack.url("backup"))))
        with stack.start("referee") as referee:
            referee.says("Last signed")
        clock.advance_to(start + timedelta(seconds=31))
        with stack.start("referee") as referee:
            referee.wait_for(lambda: store.seasons() and store.fold(1).stamped)
        clock.advance_to(start + timedelta(minutes=10))
        services = {name: opened.enter_context(stack.start(name)) for name in ("referee", "web", "mirror", "backup")}
        services["referee"].wait_for(lambda: store.fold(1).covered_hours == 1)

        site = f"http://127.0.0.1:{stack.port}"
        services["web"].wait_for(lambda: (reply := get(f"{site}/metrics")) and "league_backup_ok 1" in reply.text)
        assert "league_referee_up 1" in get(f"{site}/metrics").text
        assert [get(site + path).status_code for path in ("/healthz", "/readyz", "/api/log")] == [200] * 3
        for name in ("referee", "mirror", "backup"):
            check = SERVICES[name]["healthcheck"]["test"][1:]
            services[name].wait_for(lambda name=name, check=check: stack.run(name, check).returncode == 0)
        assert list(stack.volume("backups").glob("*.secret.zip"))
        assert (stack.volume("second-copy") / "1" / "ledger.jsonl").exists()
        assert not (stack.folder / "web" / "data" / "keys").exists()
        verified = league("verify", site)
        assert verified.returncode == 0, verified.stdout + verified.stderr
    for service in services.values():
        assert "permission denied" not in service.output and "Traceback" not in service.output
