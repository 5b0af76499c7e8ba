"""The services of the compose file, with a real Postgres and no Docker engine."""

import re
import shutil
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta

import psycopg
import sqlalchemy as sql
import yaml

from app.installation.home import Home
from app.ledger.store import Store
from app.rules.book import HOUR
from app.rules.entries import Answer, Fault
from app.system.clock import HandClock, whole_hour
from tests.support import postgres
from tests.support.authority import LocalAuthority
from tests.support.commands import ROOT, league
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


@contextmanager
def migrated(kind, folder):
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
        made = kind(folder, cluster)
        for _ in range(2):
            done = made.run("migrate")
            assert done.returncode == 0, done.stderr
        yield made


def play_an_hour(stack):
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
        assert (len(list(store.entries_of(Answer, 1))), list(store.entries_of(Fault, 1))) == (5, [])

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
