"""`league mirror`, as real processes on the real clock."""

import json
import os
import re
import socket
import subprocess
import time
from decimal import Decimal

import pytest

from app.cli.main import main
from app.installation.home import Home
from app.ledger.store import Store
from app.mirror import public
from app.mirror.files import Files
from app.mirror.owner.console import Console
from app.mirror.owner.wire import Request
from app.mirror.words import say
from app.system.clock import RealClock
from app.system.errors import BadInput
from tests.support.browser import DESKTOP, PHONE, audit, chromium, visit
from tests.support.commands import LEAGUE, assert_refused, environment, league, league_json
from tests.support.fake_account import KEY_NAME
from tests.support.mirrors import PIN
from tests.support.phone import Phone


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_kill_stops_and_sells_with_every_process_down_and_the_pin_locked(holding):
    for _ in range(3):
        with pytest.raises(Exception, match="wrong"):
            holding.ask("kill", pin="000000")
    status = league_json("mirror", "kill", "--home", holding.home.path, "--wait", 300, **holding.venue.settings)
    assert (status["state"], status["holds_coins"]) == ("off", False)
    assert holding.venue.balances["BTC"] < Decimal("1e-8")


@pytest.mark.full
def test_kill_is_durable_though_nothing_else_works(holding, tmp_path):
    (tmp_path / "broken.env").write_text("this is no setting")
    assert_refused(league("mirror", "kill", LEAGUE_ENV_FILE=tmp_path / "broken.env"), "NOT switched off", "--home")
    done = league("mirror", "kill", "--home", holding.home.path, LEAGUE_ENV_FILE=tmp_path / "broken.env")
    assert done.returncode == 1 and "is off" in done.stderr and "Traceback" not in done.stderr
    assert league_json("mirror", "status", "--home", holding.home.path)["state"] == "off"
    holding.restart()
    holding.copy("buy", 100)
    assert [side for side, _ in holding.sent()] == ["BUY", "SELL"]


def test_kill_in_the_wrong_place_never_passes_for_the_real_thing(holding, tmp_path, monkeypatch, capsys):
    def kill(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(["mirror", "kill", *map(str, arguments)])
        return ended.value.code, capsys.readouterr().err

    monkeypatch.setenv("LEAGUE_VENUE_URL", holding.venue.url)
    monkeypatch.setenv("LEAGUE_HOME", str(tmp_path / "default"))
    code, said = kill()
    assert code == 2 and "NOT switched off" in said and not (tmp_path / "default").exists()
    for _ in range(2):
        code, said = kill("--home", tmp_path / "typo")
        assert code == 0 and "no mirror has ever run" in said and "Switched off" not in said

    other_container = Files.of(Home(tmp_path / "referee"))
    other_container.create()
    other_container.heartbeat.touch()
    code, said = kill("--home", tmp_path / "referee")
    assert code == 2 and "NOT switched off" in said and "`mirror` container" in said


def test_a_stray_home_publishes_nothing_over_the_real_mirrors_state(live, tmp_path, monkeypatch):
    monkeypatch.setenv("LEAGUE_VENUE_URL", live.venue.url)
    with Store.open(live.home) as store:
        public.publish(store, live.state.changes)
        with pytest.raises(BadInput, match="never run in"):
            Console(Home(tmp_path / "typo", f"sqlite:///{live.home.sqlite_file}")).ask(Request(action="check"), object)
        assert public.latest(store).state == "live"


def test_root_leaves_no_file_that_the_mirror_could_not_read(scenario, monkeypatch):
    if os.geteuid() == 0:
        os.chown(scenario.world.files.private, 10_001, -1)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    with pytest.raises(BadInput, match="as the user that runs the league"):
        Console(scenario.home)


@pytest.mark.full
def test_a_first_day_with_no_season_leaks_no_secret(scenario, tmp_path):
    venue, home = scenario.venue, tmp_path / "first-day"
    venue.clock, said = RealClock(), []

    def mirror(*arguments, stdin=""):
        done = league("mirror", *arguments, "--home", home, stdin=stdin)
        said.append(done.stdout + done.stderr)
        return done

    assert json.loads(mirror("status", "--json").stdout)["state"] == "off" and not home.exists()
    assert_refused(mirror("check"), "LEAGUE_MIRROR_KEY_FILE")
    assert_refused(mirror("set-pin", stdin="123\n"), "6 to 64 digits")
    settings = environment(**venue.settings, LEAGUE_LOG_LEVEL="debug")
    with subprocess.Popen(
        [*LEAGUE, "mirror", "serve", "--home", home], env=settings, stderr=subprocess.PIPE
    ) as process:
        try:
            wait_for((home / "mirror-socket" / "heartbeat").exists)
            assert_refused(mirror("approve"), "no champion")
            assert_refused(mirror("rehearse"), "No live season")
            assert_refused(mirror("pair", "--url", "http://league.example"), "HTTPS")
            assert mirror("set-pin", stdin=PIN).returncode == 0
            checked = mirror("check", "--round-trip", "--wait", 300, stdin=PIN)
            assert checked.returncode == 0 and "1.20%" in checked.stdout and "Fills: 2" in checked.stdout
            assert mirror("report", "--csv", tmp_path / "fills.csv").returncode == 0
            code = json.loads(league("mirror", "pair", "--json", "--home", home).stdout)["code"]
        finally:
            process.terminate()
        said.append(process.communicate()[1].decode())
    assert process.returncode == 0 and len((tmp_path / "fills.csv").read_text().splitlines()) == 3
    written = [path.read_bytes().decode("latin-1") for path in tmp_path.rglob("*") if path.is_file()]
    key = venue.settings["LEAGUE_MIRROR_KEY_SECRET"].splitlines()[1]
    for secret in (key, KEY_NAME, f'"{PIN}"', f" {PIN}", code, "Bearer ey"):
        assert not [text for text in said + written if secret in text]


@pytest.mark.full
@pytest.mark.parametrize("language", ["en", "es"])
def test_the_demo_has_a_mirror_that_reaches_no_venue(scenario, tmp_path, language):
    command = [*LEAGUE, "demo", "--home", tmp_path / "demo", "--days", "1", "--port"]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert_refused(league(*command[3:], taken.getsockname()[1]), "in use")
    assert not (tmp_path / "demo").exists()
    (tmp_path / "live.env").write_text("LEAGUE_DATABASE_URL=postgresql://127.0.0.1:1/live")
    settings = environment(**scenario.venue.settings, LEAGUE_ENV_FILE=tmp_path / "live.env")
    with subprocess.Popen(
        [*command, "0"], env=settings, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as demo:
        try:
            url = next(word for line in demo.stderr for word in line.split() if word.endswith("/owner"))
            site = url.removesuffix("/owner")
            pretend, real = {"en": ("pretend money", "real money"), "es": ("ficticio", "dinero real")}[language]
            with chromium() as browser, visit(browser, PHONE, language) as page:
                phone = Phone(page, site, language)
                phone.open()
                page.wait_for_selector("#capital")
                phone.sees("no key, no money", "sin clave, sin dinero")
                page.wait_for_selector("#evidence .terms")  # "drawdown" is explained
                assert audit(page) == []
                pin = page.inner_text("main .notice:visible >> nth=0").split()[-1].rstrip(".")
                phone.tap("#capital", capital="250,50")
                for box in page.locator("#approve [name^=accept_]").all():
                    box.check()
                phone.tap("#approve", key_is_restricted=True, pin=pin)
                phone.sees("with $250.50 of pretend money", "de dinero ficticio", within="#state")
                assert page.inner_text("h1") in ("Live", "En real") and real not in page.inner_text("main").lower()
                wait_for(lambda: page.request.get(f"{site}/api/mirror").json()["state"] == "live")
                assert page.request.get(f"{site}/api/mirror").json()["pretend"]
                phone.open("/mirror")
                assert pretend in page.inner_text(".card >> nth=0") and real not in page.inner_text("main").lower()
                link = league_json("mirror", "pair", "--home", tmp_path / "demo")["link"]
                assert link.startswith(f"{url}/pair")
                phone.open()
                phone.tap("#kill", pin=pin)
                assert page.inner_text("h1") in ("Off", "Apagado")
                page.wait_for_selector("#kill", state="detached")
                other = page.locator("#rehearse option:not([selected])").first.inner_text()
                phone.tap("#rehearse", machine=other, pin=pin)
                page.locator("#book-rehearsal").get_by_text(re.compile("Slippage|Deslizamiento")).wait_for()  # a trade
                assert other in page.inner_text("#state") and not re.search("fault|fallo", page.inner_text("#state"))
                with visit(browser, DESKTOP, "en", "dark") as wide:
                    wide.goto(url)
                    assert audit(wide) == []
        finally:
            demo.terminate()
    assert scenario.venue.requests == []


def test_the_owner_is_told_once_when_the_mirror_goes_silent_and_once_when_it_is_back(home):
    told, files = [], Files.of(home)
    watch = public.SilenceWatch(home, lambda title, body: told.append(body), "es")
    watch.poll()
    files.create()
    for age in (1000, 2000, 0, 0):
        files.heartbeat.touch()
        os.utime(files.heartbeat, (time.time() - age,) * 2)
        watch.poll()
    assert told == [say("silent", "es"), say("heard_again", "es")]
