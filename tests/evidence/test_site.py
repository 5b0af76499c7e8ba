"""The cache, its worker, the API and the pages."""

import ast
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import get_args

import msgspec
import pytest
import sqlalchemy as sql
from fastapi.testclient import TestClient

from app.evidence import cache, figures, repeats, worker
from app.evidence.planted.kinds import KINDS
from app.evidence.reports import questions, tables, wording
from app.evidence.season import opening_of, season_evidence
from app.evidence.statistics import claims
from app.installation.home import Home
from app.ledger.high_water import HighWater
from app.ledger.league import League
from app.ledger.store import Store
from app.rules import closing
from app.rules.book import DAY, HOUR, Rules
from app.web.application import create_app
from app.web.language import catalogue
from tests.support import browser
from tests.support.commands import assert_refused, environment, league, league_json
from tests.support.evidence import market_of, varied_game, walk
from tests.support.log_site import steady_game
from tests.support.seasons import START, Game, generated_game, idle
from tests.support.site import Live

SMALL = Game(market_of(walk(5), 5), {"a": idle, "b": idle}, Rules(days=2))


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("played"))
    varied_game().replay(home)
    with Store.open(home) as store:
        assert cache.refresh(home, store) == [1]
    return home


def wait_until(condition):
    deadline = time.monotonic() + 400
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_the_command_the_api_and_the_cache_agree(played):
    printed = league_json("evidence", "--home", played.path)
    assert printed["verified"] is True
    assert [(each["name"], each["grade"]) for each in printed["machines"]][:2] == [("seer", "weak"), ("idle", "none")]
    with TestClient(create_app(played)) as client:
        assert client.get("/api/seasons/1/evidence").json() == printed
        assert client.get("/api/seasons/1/evidence/seer").json() == printed["machines"][0]
        assert len(client.get("/api/luck").json()["cells"]) == 15
        assert [each["kind"] for each in client.get("/api/error-rates").json()["kinds"]] == list(KINDS)
        for path in ("2/evidence", "1/evidence/nobody"):
            assert client.get(f"/api/seasons/{path}").status_code == client.get(f"/seasons/{path}").status_code == 404
        assert {client.get(f"/api/seasons/{number}/evidence").status_code for number in (0, 10**30)} == {422}


def test_a_season_that_was_ended_early_is_not_called_provisional(home):
    season = SMALL.live(home, START + 26 * HOUR + HOUR / 2)
    with League.open(home, "live") as live:
        live.log(1).append(closing.stop(season, "Enough.", season.hour).entries)
        live.log(1).publish()
        cache.refresh(home, live.store)
    with TestClient(create_app(home)) as client:
        page = client.get("/seasons/1/evidence").text
    assert "a moment that someone chose" in page and "provisional" not in page


def test_nor_is_one_that_was_abandoned_after_its_evidence_was_worked_out(home):
    live = Live(home, steady_game()).until(2)
    with TestClient(create_app(home, live.clock)) as client:
        store = client.app.state.site.store
        cache.refresh(home, store)
        assert "provisional" in client.get("/seasons/1/evidence").text
        HighWater(home.high_water_file).abandon(store.checkpoint(1))
        live.until(2, 40)
        page = client.get("/seasons/1/evidence").text
        assert "ended early" in page and "provisional" not in page
        assert client.get("/api/seasons/1/evidence").json()["stopped"] is True
    assert league_json("evidence", "--home", home.path, "--season", 1)["stopped"] is True


def test_one_of_a_thing_is_singular(home):
    Game(market_of(walk(5), 5), {"a": idle}, Rules(days=1)).replay(home)
    with TestClient(create_app(home)) as client:
        cache.refresh(home, client.app.state.site.store)
        assert "not enough data (have 1 day, need 30)" in client.get("/seasons/1/evidence/a").text
    assert "after 1 day." in league("evidence", "--home", home.path).stdout
    assert figures.because("trades", 1, 20).text == "not enough data (have 1 closed trade, need 20)"
    assert figures.because("gaps", 1, 9).text == "not enough data (gaps: have prices for 1 hour, need 9)"
    assert figures.because("days", 11, 30).text == "not enough data (have 11 days, need 30)"


def test_the_command_leads_with_a_sentence_and_a_picture(played):
    done = league("evidence", "--home", played.path, "--machine", "seer")
    lines = done.stdout.splitlines()
    first = next(place for place, line in enumerate(lines) if line.startswith("seer stands at +$"))
    assert "█" in "".join(lines[first : first + 3]) and "0 did as well" in done.stdout
    assert done.stdout.index("▲") < done.stdout.index("Scorecard") < done.stdout.index("Brier score")
    assert "not financial advice" in " ".join(done.stdout.split())
    verdicts = league("evidence", "--home", played.path).stdout.partition("--details gives")[0]
    details = league("evidence", "--home", played.path, "--details", PYTHONIOENCODING="ascii").stdout
    assert all(f"{name} stands at" in verdicts for name in ("seer", "churner", "holder"))
    assert "Unseen data?" not in verdicts and "Sortino" not in verdicts
    assert details.startswith(verdicts) and "Unseen data?" in details and "Bitcoin held" in " ".join(details.split())
    assert_refused(league("evidence", "--home", played.path, "--machine", "x"), "--machine", "churner, holder")


def test_a_page_computes_nothing(home):
    SMALL.replay(home)
    with TestClient(create_app(home)) as client:
        answer = client.get("/api/seasons/1/evidence")
        assert (answer.status_code, answer.headers["retry-after"]) == (503, "5")
        for path in ("/seasons/1/evidence", "/seasons/1/evidence/a"):
            assert "still being worked out" in client.get(path).text
        assert cache.stamp(home, 1) is None
        cache.refresh(home, client.app.state.site.store)
        assert "not enough data (have 2 days, need 30)" in client.get("/seasons/1/evidence/a").text
        assert "(días: hay 2, hacen falta 30)" in client.get("/seasons/1/evidence/a?lang=es").text


def test_the_cache_follows_a_live_league_and_the_lab(any_home):
    SMALL.live(any_home, START + 5 * HOUR)
    with Store.open(any_home) as store:
        assert (cache.refresh(any_home, store), cache.refresh(any_home, store)) == ([1], [])
        found = cache.read(any_home, 1)
        # The last hour is sealed, and has not had its fills.
        assert (found.size, found.closed, found.verified) == (store.published_size(1), False, True)

        digest = opening_of(store, 1).machines[0].hash
        study = repeats.Repeats(
            machine_hash=digest, runs=5, agreement=0.9, traded_agreement=0.5, label="cutoff unknown"
        )
        repeats.write(any_home, study)
        assert cache.refresh(any_home, store) == [1]
        assert [each.questions[4].answer for each in cache.read(any_home, 1).machines] == ["no", "unknown"]

        cache.path(any_home, 1).write_text('{"format": 1, "inputs"')
        assert cache.read(any_home, 1) is None
        assert cache.refresh(any_home, store) == [1]


def test_a_season_is_set_against_the_one_before(home):
    SMALL.live(home, START + 3 * DAY)
    with Store.open(home) as store:
        found = season_evidence(store, 2)
    assert [(point.label, point.x) for point in found.comparisons.previous_season.points] == [("a", 0), ("b", 0)]
    assert (found.machines[0].deflated_sharpe.trials, found.verified) == (2, None)


def test_retired_machines_count_as_trials(home):
    SMALL.replay(home)
    Game(SMALL.market, {"a": idle, "c": idle}, SMALL.rules).replay(home)
    with Store.open(home) as store:
        assert [season_evidence(store, each).machines[0].deflated_sharpe.trials for each in (1, 2)] == [2, 3]


def test_an_altered_ledger_fails_the_third_question(home):
    generated_game(0, days=2).replay(home)
    with Store.open(home) as store:
        assert season_evidence(store, 1, verify=True).of("idle").questions[2].answer == "yes"
    engine = sql.create_engine(f"sqlite:///{home.sqlite_file}")
    with engine.begin() as connection:
        for (name,) in connection.exec_driver_sql("SELECT name FROM sqlite_master WHERE type = 'trigger'").all():
            connection.exec_driver_sql(f"DROP TRIGGER {name}")
        connection.exec_driver_sql("UPDATE entries SET body = CAST(replace(body, 'a hunch', 'a lunch') AS BLOB)")
    engine.dispose()
    with Store.open(home) as store:
        assert season_evidence(store, 1, verify=True).of("idle").questions[2].answer == "no"


@pytest.mark.parametrize("change", [{"format": 2}, {"runs": 0}, {"traded_agreement": 80}, {"machine_hash": "1" * 64}])
def test_a_repeat_study_that_cannot_be_used_counts_as_none(home, change, caplog):
    study = repeats.Repeats(machine_hash="0" * 64, runs=5, agreement=1, traded_agreement=None, label="live")
    repeats.write(home, study)
    file = repeats.path(home, "0" * 64)
    file.write_text(file.read_text(), encoding="utf-16")
    assert repeats.read(home, "0" * 64) == study
    file.write_text(json.dumps(msgspec.to_builtins(study) | change))
    assert [repeats.read(home, "0" * 64) for _ in range(3)] == [None] * 3
    assert caplog.text.count("is ignored") == 1


@pytest.mark.full
def test_the_worker_keeps_up_comes_back_and_stops(any_home):
    SMALL.replay(any_home)
    with worker.running(any_home, restart_seconds=0.1) as running:
        wait_until(lambda: cache.read(any_home, 1))
        first = running.process
        assert os.getpriority(os.PRIO_PROCESS, first.pid) == 19
        first.kill()
        SMALL.replay(any_home)
        wait_until(lambda: cache.read(any_home, 2))
    assert running.process is not first and running.process.returncode is not None


@pytest.mark.full
def test_the_worker_does_not_outlive_a_parent_that_is_killed(home):
    SMALL.replay(home)
    program = (
        "import sys, time, pathlib; from app.installation.home import Home; from app.evidence.worker import Worker;"
        "worker = Worker(Home(pathlib.Path(sys.argv[1]))); time.sleep(600)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program, home.path], env=environment(), stderr=subprocess.PIPE
    ) as parent:
        try:
            wait_until(lambda: cache.read(home, 1))
        finally:
            parent.send_signal(signal.SIGKILL)
        # The worker shares this pipe, which ends only when both have gone.
        assert parent.communicate(timeout=400)[1] == b""


def test_every_text_has_its_spanish():
    """These reach the templates as values, where the site's own check can't see them."""
    source = ast.parse(Path(tables.__file__).read_text())
    docstrings = {node.value for node in ast.walk(source) if isinstance(node, ast.Expr)}
    constants = (node for node in ast.walk(source) if isinstance(node, ast.Constant) and node not in docstrings)
    labels = [node.value for node in constants if isinstance(node.value, str)]
    texts = {
        *(label for label in labels if label[0].isupper() or " " in label or label.startswith("p-")),
        *(figures.SINGULAR.get(code, text) for code, (_, text) in figures.REASONS.items()),
        *(text for each in (questions.QUESTIONS, questions.CONDITIONS, questions.NARROWED) for text in each.values()),
        *(
            text
            for each in (wording.SENTENCES, wording.ON_KNOWN_PRICES, wording.WARNINGS, wording.UNGRADED)
            for text in each.values()
        ),
        *(kind.description for kind in KINDS.values()),
        *get_args(claims.Label),
        *(wording.KNOWN_PRICES, wording.SYNTHETIC, wording.NO_MODEL),
    }
    assert len(texts) > 150
    assert sorted(text for text in texts if (None, text) not in catalogue("es")) == []


@pytest.mark.full
def test_the_pages_read_on_a_phone_without_scripts(played):
    with browser.served(played) as url, browser.chromium() as chromium:
        for locale, scheme, path in (("en", "light", "/seer"), ("es", "dark", "/churner"), ("es", "light", "")):
            with browser.visit(chromium, browser.PHONE, locale, scheme) as page:
                page.goto(f"{url}/seasons/1/evidence{path}")
                assert browser.audit(page) == []
        with browser.visit(chromium, java_script_enabled=False) as page:
            page.goto(f"{url}/seasons/1/evidence/seer")
            parts = [page.locator(part).first.bounding_box() for part in (".finding", ".twins", "table")]
            assert parts[0]["y"] < parts[1]["y"] < browser.PHONE["height"] < parts[2]["y"]
            page.get_by_text("Able to wait?").click()
            assert page.get_by_text("Its costs are below its gross profit").is_visible()
