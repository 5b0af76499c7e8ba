"""`league serve`, as a process."""

import re
import signal
import subprocess
import time
from contextlib import contextmanager

import httpx
import psycopg
import pytest

from app.installation.home import Home
from app.web.server import listen
from tests.support import postgres
from tests.support.commands import LEAGUE, assert_refused, environment, league
from tests.support.log_site import steady_game
from tests.support.needs import need
from tests.support.site import Live, pages_of


@contextmanager
def serving(*arguments, **settings):
    command = [*LEAGUE, "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, env=environment(**settings), stderr=subprocess.PIPE, text=True) as process:
        try:
            said = process.stderr.readline()
            address = re.search(r"The site is at (http://127\.0\.0\.1:\d+)", said)
            assert address, said
            with httpx.Client(base_url=address[1], timeout=200) as client:
                yield client
        finally:
            process.send_signal(signal.SIGINT)
            rest = process.communicate(timeout=200)[1]
    assert "Traceback" not in rest, rest


def test_a_port_in_use_is_refused_before_anything_is_written(home):
    with listen("127.0.0.1", 0) as taken:
        port = taken.getsockname()[1]
        assert_refused(league("serve", "--home", home.path, "--port", port), f"Port {port} is in use", "--port")
    assert not home.path.exists()


@pytest.mark.full
def test_several_workers_serve_an_empty_home_and_then_its_first_hour(home):
    with serving("--home", home.path, "--workers", 2) as client:
        assert "No season yet" in client.get("/").text
        Live(home, steady_game()).until(1)
        time.sleep(1.1)  # the longest that a worker trusts its last look
        for _ in range(10):
            assert "Stopped on day 1 of 1" in client.get("/", headers={"Connection": "close"}).text
        deadline = time.monotonic() + 400
        while client.get("/api/seasons/1/evidence").status_code != 200:
            assert time.monotonic() < deadline, "the evidence worker never ran"
            time.sleep(0.2)


@pytest.mark.full
def test_a_database_that_is_down_at_the_start_is_one_message(home):
    url = f"postgresql://nobody@127.0.0.1:{postgres.free_port()}/league"
    done = league("serve", "--home", home.path, "--port", 0, "--workers", 2, LEAGUE_DATABASE_URL=url)
    assert_refused(done, "LEAGUE_DATABASE_URL")


@pytest.mark.full
def test_a_read_only_role_with_no_keys_serves_everything_and_outlives_a_crash_of_postgres(tmp_path):
    need(postgres.find_programs(), "needs Postgres: apt-get install postgresql")
    with postgres.Cluster() as cluster:
        url = cluster.new_database()
        Live(Home(tmp_path / "referee", url), steady_game(days=2)).to_the_close()
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("CREATE ROLE reader LOGIN; GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader")
            connection.execute("ALTER ROLE reader SET default_transaction_read_only = on")
        with serving("--home", tmp_path / "web", LEAGUE_DATABASE_URL=url.replace("postgres@", "reader@")) as client:
            for path in [*pages_of(client), "/api/seasons/1/archive"]:
                assert client.get(path).status_code == 200, path
            cluster.stop()
            time.sleep(1.1)
            assert client.get("/").status_code == client.get("/api/seasons/1/standings").status_code == 503
            cluster.start()
            assert client.get("/api/seasons/1/standings").json()["closed"]
    assert not (tmp_path / "web" / "keys").exists()
