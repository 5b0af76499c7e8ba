"""Each guide's commands, run as they are written, against fakes on loopback."""

import json
import re
import shutil
import tomllib
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from app.market.synthetic import generate
from app.rules.book import DAY, HOUR
from app.system.clock import HandClock, RealClock, whole_hour
from tests.support.commands import assert_refused, league
from tests.support.fake_account import FakeAccount
from tests.support.fake_coinbase import FakeCoinbase, generated_around
from tests.support.fake_models import FakeModels, any_answer
from tests.support.house import HOUSE
from tests.support.log_site import LogSite, steady_game
from tests.support.machines import need_sandbox
from tests.support.manual import Reader, examples
from tests.support.mirrors import PIN
from tests.support.operations import Inbox, get, running
from tests.support.postgres import free_port
from tests.support.seasons import START, write_candles

pytestmark = pytest.mark.full
OLLAMA = "http://127.0.0.1:11434/v1"


@pytest.fixture
def venue():
    """Its day is 2025-05-02, and it has candles from the October before."""
    market = generate(START, 122, 0, {"BTC-USD": 90_000, "ETH-USD": 3000}, history=65 * 24)
    with FakeCoinbase(market, HandClock(START + 121 * DAY)) as fake:
        yield {"LEAGUE_VENUE_URL": fake.url, "LEAGUE_COINS": "BTC,ETH"}


@pytest.fixture
def models():
    with FakeModels(any_answer) as fake:
        yield fake


def test_the_spectators_guide(home, tmp_path):
    game = steady_game()
    game.live(home, START + 24.5 * HOUR)
    with LogSite(home) as site, FakeCoinbase(game.market, HandClock(START + 48 * HOUR)) as venue:
        (tmp_path / "season-1.zip").write_bytes(get(f"{site.url}/api/seasons/1/archive").content)
        reader = Reader(
            "guides/spectator.md", tmp_path, {"https://league.example": site.url}, LEAGUE_VENUE_URL=venue.url
        )
        reader.run("watch", site.url, "--dir", "theirs", "--once")
        reader.follow()
    assert reader.saw("league verify season-1.zip").startswith("VERIFIED")
    assert "doubt" in reader.saw("league verify https") and (tmp_path / "mine" / "1" / "ledger.jsonl").exists()


def test_the_readme_and_the_experimenters_guide(tmp_path, venue, models):
    need_sandbox()
    stored = write_candles(generate(START, 85, 0, {"BTC-USD": 90_000}), tmp_path / "stored")
    ours = {OLLAMA: models.url, "league experiment": f"league experiment --data {stored}"}
    ours["--out report"] = "--out report --windows 3 --runs 1"  # an eighth of the calls
    Reader("../README.md", tmp_path, ours, **venue).follow()
    result = json.loads((tmp_path / "report" / "result.json").read_bytes())
    assert {row["name"] for row in result["entrants"]} == {"llama3.2", "qwen3-8b", "cash", "bitcoin", "random"}
    first_tries = [
        each for each in models.requests if all(said["role"] != "assistant" for said in each.body["messages"])
    ]
    assert len(first_tries) == 2 * (504 // 8 + 1)  # and a sample from each

    shutil.rmtree(tmp_path / "report")
    port = free_port()
    reader = Reader("guides/experimenter.md", tmp_path, ours, **venue, LEAGUE_PORT=port)
    serve = reader.follow(until="league serve")
    assert (tmp_path / "report" / "index.html").exists()
    assert "12 windows of 7 days" in reader.saw("league experiment --estimate")
    with running(tmp_path / "log", *serve, **reader.place) as site:
        assert "qwen3-8b" in site.wait_for(lambda: get(f"http://127.0.0.1:{port}/")).text
    reader.follow()
    assert list((tmp_path / "site").rglob("result.json"))


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_authors_guide(tmp_path, venue, monkeypatch):
    need_sandbox()
    reader = Reader("guides/author.md", tmp_path, **venue)
    program, *notebook = examples("python", "guides/author.md")
    fetch = reader.follow(until="league data fetch")
    (tmp_path / "mine" / "agent.py").write_text(program.replace("    Dips().run()", "    print('hello'); Dips().run()"))
    reader.run(*fetch)
    reader.follow()
    assert all(name in reader.saw("league replay") for name in ("mine", *HOUSE))
    assert "mine stands at" in reader.saw("league evidence") and "mine" in reader.saw("league predictions")
    assert reader.run("agent", "logs", "mine") == "hello\n"
    assert_refused(league("agent", "logs", "../mine", **reader.place), "has not played")
    reader.run("agent", "remove", "trend")
    listed = {row["name"]: row for row in json.loads(reader.run("agent", "list", "--json"))["machines"]}
    assert {name: row["source"] for name, row in listed.items()} == dict.fromkeys(HOUSE[:-1], "house") | {
        "mine": "added"
    }
    manifest = tomllib.loads(Path(listed["mine"]["folder"], "agent.toml").read_text())
    assert manifest["trials"] >= 2 and manifest["parameters"]["hours"] in (7, 14)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LEAGUE_HOME", str(tmp_path / "notebook"))
    scope = {"__name__": "notebook"}
    for code in (program, *notebook):
        exec(code, scope)
    assert len(scope["result"].trades) and (tmp_path / "dips.html").exists()
    assert (scope["search"].trials, len(scope["comparison"].windows)) == (4, 3)


def test_the_operators_guide_and_the_owners(tmp_path):
    need_sandbox()
    start, port = whole_hour(datetime.now(UTC)) - HOUR, free_port()
    clock = HandClock(start - timedelta(seconds=20))
    with FakeAccount(generated_around(start, days=3), RealClock()) as venue, Inbox() as alerts, Inbox() as monitor:
        ours = {"ntfys://TOPIC": alerts.alert_url, "https://monitor.example/ping": monitor.url, "/mnt/other": tmp_path}
        operator = Reader("guides/operator.md", tmp_path, ours, **venue.settings, LEAGUE_PORT=port)
        owner = Reader("guides/owner.md", tmp_path, **venue.settings)

        with running(tmp_path / "trial", *operator.follow(until="league run --trial"), **operator.place) as trial:
            assert trial.wait_for(lambda: get(f"http://127.0.0.1:{port}/")).status_code == 200
        run = operator.follow(until="league run")
        venue.clock = clock  # only to open the season: the doctor and the mirror need the true time
        with running(tmp_path / "announcing", *run, **operator.place) as live:
            live.says("Last signed")
        clock.advance_to(start + timedelta(seconds=31))  # a restart spares the wait for the hour
        with running(tmp_path / "opening", *run, **operator.place) as live:
            live.wait_for(lambda: re.search(r"Last signed: 1:(?!1\b)", live.output))
        venue.clock = RealClock()
        with running(tmp_path / "log", *run, **operator.place) as live:
            live.says("Last signed")
            owner.follow(stdin=PIN)
            restore = operator.follow(until="league restore")
        last_signed = re.findall(r"Last signed: (\d+:\d+)", live.output)[-1]
        operator.run(*restore[:-1], last_signed)
        operator.place["LEAGUE_HOME"] = tmp_path / "restored"
        operator.follow()
        assert json.loads(operator.run("standings", "--json"))["size"] == int(last_signed.partition(":")[2])
    assert [order["side"] for order in venue.posted] == ["BUY", "SELL"]
    assert "trend" in owner.saw("league mirror status") and (tmp_path / "site" / "published.json").exists()
    assert alerts.requests and monitor.requests
