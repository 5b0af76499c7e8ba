"""A broken model must not look prudent, nor a healthy league dead."""

import json
import re
import shlex
import subprocess
import sys
import zipfile
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from random import Random

import pytest
from fastapi.testclient import TestClient
from msgspec import structs
from scipy import stats

from app.cli.standings import show
from app.evidence import cache
from app.evidence.reports import questions
from app.installation.home import Home
from app.ledger.blobs import Blob
from app.ledger.store import Store
from app.machines.enrolment.roster import Roster
from app.market.synthetic import generate
from app.reports.comparison import files
from app.reports.comparison.gaps import money_gaps
from app.rules.book import HOUR, Rules
from app.rules.records import Decision, Model, ModelCall
from app.system.clock import HandClock
from app.web.application import create_app
from app.web.enter.wheel import WHEEL_ADDRESS
from app.web.language import catalogue
from tests.support.browser import audit, chromium, served, visit
from tests.support.commands import ROOT, environment
from tests.support.evidence import market_of
from tests.support.fake_coinbase import FakeCoinbase
from tests.support.log_site import steady_game
from tests.support.published import file_server, publish
from tests.support.seasons import BTC, START, Game, Scripted, idle
from tests.support.site import Live, Page

THOUGHT = "The close is above its mean."


def hour_of(season):
    return (season.hour - START) // HOUR


def broken(season, name):
    yield Decision(robot="g1", action="skip", reason="The model failed." if hour_of(season) % 2 else "Unsure.")


def trader(season, name):
    if hour_of(season) < 3:
        yield Decision(robot="g1", action="sell" if hour_of(season) == 2 else "buy", reason="Up.")


class HalfAnswering(Scripted):
    """The model of `broken` answers in even hours, for $0.55."""

    def ask(self, question):
        replies, fails = super().ask(question), hour_of(question.season) % 2
        said = {"messages": [{"role": "user", "content": "The candles."}], "model": "m", "served_by": "m-2025"}
        said |= {"text": f"<think>{THOUGHT}</think>\nI wait.", "reasoning": THOUGHT, "host": "Some Host"}
        blob = Blob("conversation", json.dumps(said | {"truncated": True, "estimated": True}).encode())
        result = {"error": "the model did not answer in time"} if fails else {"cost": Decimal("0.55")}
        calls = (ModelCall(conversation=blob.hash, **result),)
        replies.by_machine["broken"] = structs.replace(replies.by_machine["broken"], calls=calls)
        replies.blobs.append(blob)
        return replies


class WithBrokenModel(Game):
    def plan(self, mode, **changes):
        plan = super().plan(mode, **changes)
        declared = {"broken": {"model": Model(provider="openai", name="maker/m"), "every_hours": 4}}
        declared["idle"] = {"author": "The house"}
        entrants = tuple(structs.replace(each, **declared.get(each.name, {})) for each in plan.roster.entrants)
        return replace(plan, roster=Roster(entrants, ()))

    def world(self, clock, **changes):
        return super().world(clock, machines=lambda _, __, clock: HalfAnswering(self.scripts, clock))


def game():
    market = market_of(lambda hour: 100 if hour < 2 else 120, 3)
    rules = Rules(days=2, fee=Decimal("0.012"))
    return WithBrokenModel(market, {"broken": broken, "idle": idle, "trader": trader}, rules)


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    played = Live(Home(tmp_path_factory.mktemp("broken")), game()).until(25)
    with Store.open(played.home) as store:
        cache.refresh(played.home, store)
    return played


@pytest.fixture(scope="module")
def client(live):
    with TestClient(create_app(live.home, live.clock)) as opened:
        yield opened


def text(client, path, **options):
    return Page(client.get(path, **options)).text


def test_a_model_that_fails_is_said_to_wherever_it_is_ranked(client, live, capsys):
    for path in ("/", "/widget", "/seasons/1/comparison", "/seasons/1/machines/broken"):
        assert "No answer in 50.0% of hours" in text(client, path), path
    assert "No answer in 50.0% of hours" in client.get("/seasons/1/machines/broken/badge.svg").text
    rows = {row["name"]: row for row in client.get("/api/seasons/1/comparison").json()["machines"]}
    assert (rows["broken"]["failed_share"], rows["idle"]["failed_share"]) == (0.5, None)
    choices = client.get("/api/seasons/1/evidence/broken").json()["choices"]
    assert (choices["errors"], choices["skips"]) == (13, 13)
    show(live.home.path)
    said = " ".join(capsys.readouterr().out.split())
    assert "no answer in 13 of 26 hours" in said and "Never traded: broken, idle." in said and "Cash: $500.00" in said


def test_cash_stands_above_those_that_did_nothing(client):
    table = text(client, "/").partition("Standings")[2].partition("The race")[0]
    order = ["Plain Bitcoin", "trader", "Cash", "broken No answer", "idle Never traded"]
    assert re.findall("|".join(order), table) == order


def test_a_cost_that_is_partly_known_is_a_least_amount(client):
    for path in ("/", "/seasons/1/comparison", "/seasons/1/machines/broken", "/seasons/1/evidence/broken"):
        assert "at least $7.15" in text(client, path), path
    assert "| at least $7.15 |" in client.get("/api/seasons/1/comparison.md").text


def test_the_comparison_gives_the_pace_and_speaks_of_luck(client):
    page = Page(client.get("/seasons/1/comparison"))
    assert "maker/m · asked every 4 h" in page.text and "/seasons/1/evidence" in page.links
    assert re.search(
        r"trader is \$\S+ ahead of broken, but that is too few days.* broken and idle are level", page.text
    )
    assert "maker/m, every 4 h" in client.get("/api/seasons/1/comparison.md").text
    assert all((None, sentence) in catalogue("es") for sentence in files.GAP_SENTENCES.values())


def walk(random, days, drift=0):
    values = [Decimal(500)]
    for _ in range(days):
        values.append(values[-1] + round(Decimal(random.gauss(drift, 5)), 2))
    return values


@pytest.mark.parametrize(("days", "drift", "verdict"), [(10, 0, "could_be_luck"), (90, 4, "beyond_luck")])
def test_a_gaps_interval_is_students_paired_one_for_the_number_of_pairs(days, drift, verdict):
    random = Random(1)
    values = {"a": walk(random, days, drift), "b": walk(random, days), "c": walk(random, days)}
    changes = ([float(b - a) for a, b in zip(values[name], values[name][1:], strict=False)] for name in "ab")
    expected = stats.ttest_rel(*changes).confidence_interval(1 - 0.05 / 3)
    gap = money_gaps(values)[0]
    assert [float(gap.low), float(gap.high)] == pytest.approx([days * end for end in expected], abs=0.02)
    assert gap.verdict == verdict


def test_equal_machines_are_seldom_told_apart():
    random, told = Random(0), 0
    for _ in range(400):
        ranked = sorted((walk(random, 15) for _ in range(5)), key=lambda values: -values[-1])
        told += any(gap.verdict == "beyond_luck" for gap in money_gaps(dict(zip("abcde", ranked, strict=True))))
    assert 0 < told <= 0.06 * 400


def test_doubt_is_set_against_the_profit(client, live):
    profit = Decimal(client.get("/api/seasons/1/machines/trader").json()["standing"]["value"]) - 500
    assert cache.read_doubt(live.home, 1).of("trader").doubt > profit > 0
    page = text(client, "/seasons/1/machines/trader")
    assert f"All of its ${profit} profit rests on the operator's word" in page and "can settle that" in page
    assert "In doubt for trader all its profit" in text(client, "/")


def test_labels_are_true_of_their_case(client):
    said = " ".join(text(client, f"/seasons/1/{path}") for path in ("comparison", "machines/broken"))
    assert not re.search(r"never trades|More than return|\(openai\)", said)
    assert "Turnover" not in text(client, "/seasons/1/comparison")
    asked = questions._question("tracked_live", live_days=True, live_trades=True, backtest_holds=False)
    assert (asked.text, asked.answer) == ("Declared a backtest, and kept to it?", "no")
    assert questions._question("tracked_live", live_days=False, live_trades=False).text == "Tracked live?"


def test_a_conversation_leads_with_the_answer_and_says_how_it_came(client):
    seq = client.get("/api/seasons/1/decisions?machine=broken").json()["items"][0]["seq"]
    reply = client.get(f"/seasons/1/conversations/{seq}/0")
    said = Page(reply).text
    assert said.index("I wait.") < said.index(THOUGHT) < said.index("The candles.") and said.count(THOUGHT) == 1
    assert all(words in said for words in ("cut off", "are estimated", "m-2025", "Served by Some Host"))
    assert re.search(r'<details class="card prompt">.*The candles', reply.text, re.DOTALL)


def test_an_hour_at_a_glance_tells_outcomes_apart(client, closed):
    def glance(site, hour):
        return text(site, f"/seasons/1/hours/{hour}").partition("At a glance")[2].partition("Meaning of")[0]

    assert "broken Skip idle Hold trader Buy" in glance(client, 1)
    assert "broken No answer idle Hold trader Refused" in glance(client, 2)
    entries = closed.get("/api/seasons/1/ledger?limit=1000").json()["items"]
    gap = datetime.fromisoformat(next(entry["hour"] for entry in entries if entry["kind"] == "gap"))
    assert glance(closed, (gap - START) // HOUR + 1).count("Gap") == 5
    forced = datetime.fromisoformat(next(entry["hour"] for entry in entries if entry.get("forced")))
    assert "Forced sale" in glance(closed, (forced - START) // HOUR + 1)


def test_before_the_first_season_the_rules_are_those_announced_and_the_house_speaks_spanish(home):
    waiting = Live(home, game()).until(-1, 40)
    with TestClient(create_app(home, waiting.clock)) as client:
        rules = text(client, "/rules")
        assert "announced for season 1" in rules and "A season 2 days" in rules
        assert "Fee on each fill 1.2%" in rules
        assert "idle · La casa" in text(client, "/enter", headers={"Accept-Language": "es"})


def test_no_link_of_an_english_widget_replaces_the_readers_language(client):
    for link in Page(client.get("/widget?lang=en")).links:
        reply = client.get(link.replace("#main", "/"), headers={"Cookie": "lang=es", "Accept": "text/html"})
        assert reply.headers["content-language"] == "es" and "set-cookie" not in reply.headers


def test_a_closed_season_is_final_while_a_later_one_stalls(home):
    stalled = Live(home, steady_game(seasons=2)).until(26)
    with TestClient(create_app(home, HandClock(stalled.clock.now() + 5 * HOUR))) as client:
        for path in ("", "/diary", "/machines/busy", "/evidence", "/widget"):
            assert "stale since" not in text(client, f"/seasons/1{path}").lower()
            assert "stale since" in text(client, f"/seasons/2{path}").lower()


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.mark.full
def test_a_published_copy_has_half_an_hour_and_its_closed_seasons_stay_final(browser, home, tmp_path):
    sealed = Live(home, steady_game(seasons=2)).until(26, 5)
    publish(home, tmp_path / "site", sealed.clock)
    with file_server(tmp_path / "site") as url, visit(browser) as page:
        for minute, name, is_stale in ((16.5, "index", 0), (44, "index", 0), (47, "index", 1), (47, "seasons/1", 0)):
            page.clock.set_fixed_time(START + (26 + minute / 60) * HOUR)
            page.goto(f"{url}/{name}.html", wait_until="networkidle")
            assert page.locator(".stale-label").count() == ("stopped on" in page.inner_text("main").lower()) == is_stale


@pytest.mark.full
def test_a_page_whose_evidence_is_not_ready_says_so_and_fills_in(browser, home):
    played = Live(home, game()).until(3)
    with served(home, played.clock) as url, visit(browser) as page, Store.open(home) as store:
        page.goto(f"{url}/seasons/1/machines/trader")
        assert all("still being worked out" in page.inner_text(part) for part in ("#doubt", "#evidence"))
        cache.refresh(home, store)
        played.until(4)
        page.wait_for_selector("#doubt :text('rests on')")
        assert page.locator("[data-pending]").count() == 0 and audit(page) == []


def test_the_program_that_the_site_offers_has_every_file_and_no_entrant(client, tmp_path):
    (path := tmp_path / "a.whl").write_bytes(client.get(WHEEL_ADDRESS).content)
    names = set(zipfile.ZipFile(path).namelist())
    line = ["git", "ls-files", "app", "league_*", "agents/*/*", "migrations"]
    tracked = subprocess.run(line, cwd=ROOT, capture_output=True, text=True).stdout.split()
    assert {re.sub("^(agents|migrations)/", r"app/\1/", name) for name in tracked} <= names
    assert len({name.split("/")[2] for name in names if name.startswith("app/agents/")}) == 5
    for page in ("/enter", "/verify"):
        assert f"pip install http://testserver{WHEEL_ADDRESS}" in text(client, page)


@pytest.mark.full
def test_the_steps_to_enter_work_in_order_in_an_empty_folder(live, tmp_path):
    start = datetime(2024, 11, 19, tzinfo=UTC)
    market = generate(start, 76, 0, {BTC: 60_000.0, "ETH-USD": 3000.0})
    (folder := tmp_path / "empty").mkdir()
    with served(live.home, live.clock) as url, FakeCoinbase(market, HandClock(START + 32 * 24 * HOUR)) as venue:
        with TestClient(create_app(live.home, live.clock), base_url=url) as client:
            blocks = re.findall("<pre[^>]*>(.*?)</pre>", client.get("/enter").text, re.DOTALL)
        lines = [shlex.split(line) for block in blocks for line in re.sub("<[^>]*>", "", block).splitlines()]
        # Its dependencies are those of the tests, since no index can be reached.
        install = [sys.executable, "-m", *next(line for line in lines if line[0] == "pip")]
        subprocess.run([*install, "-q", "--no-deps", "--no-index", "--target", tmp_path / "program"], check=True)
        settings = environment(LEAGUE_VENUE_URL=venue.url, XDG_DATA_HOME=tmp_path / "data")
        settings["PYTHONPATH"] = f"{tmp_path / 'program'}:{settings.get('PYTHONPATH', '')}"
        for _, *arguments in (line for line in lines if line[0] == "league"):
            command = [tmp_path / "program/bin/league", *arguments]
            done = subprocess.run(command, cwd=folder, env=settings, capture_output=True, text=True)
            assert done.returncode == 0, (arguments, done.stderr)
    assert list(folder.glob("mine*.*"))
