"""`league experiment` from end to end, against a fake provider through the real client."""

import json
import re
import threading
from collections import Counter
from contextlib import closing
from datetime import timedelta

import pytest
from fastapi.testclient import TestClient
from PIL import Image

import league_lab
from app.candles.folder import load_folder
from app.experiment import sentences
from app.experiment.design import Request, design
from app.experiment.folder import keep
from app.installation.home import Home
from app.machines.field.entries import FieldFlags
from app.machines.models import journal
from app.market import synthetic
from app.rules.book import DAY
from app.system.clock import HandClock
from app.web.application import create_app
from league_sdk import Machine
from tests.machines.test_field import PRICING, trade
from tests.support.browser import PHONE, audit, chromium, served, visit
from tests.support.commands import assert_refused, league, league_json
from tests.support.fake_coinbase import FakeCoinbase
from tests.support.fake_models import FakeModels, error
from tests.support.operations import write_machines
from tests.support.published import broken_links
from tests.support.seasons import BTC, START, Game, idle, write_candles

MARKET = synthetic.generate(START, 8, 0, {BTC: 60_000, "ETH-USD": 3000}, history=200)
SMALL = "--days", 1, "--deadline", 200, "--in-flight", 4
LISTED = [{"id": name, "pricing": PRICING} for name in ("a", "b", "c", "/home/me/d.gguf")]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_candles(MARKET, tmp_path_factory.mktemp("candles"))


@pytest.fixture
def fake():
    with FakeModels(trade) as server:
        server.listed = LISTED
        yield server


def options(fake, data, home, field="a,b", windows=3, runs=2):
    given = "--field", field, "--field-url", fake.url, "--data", data, "--home", home.path
    return "experiment", *given, "--windows", windows, "--runs", runs, *SMALL


def calls(fake):
    return Counter(request.body["model"] for request in fake.requests)


@pytest.fixture(scope="module")
def finished(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    with FakeModels(trade) as fake:
        fake.listed = LISTED
        command = options(fake, data, Home(folder / "home"), "a,/home/me/d.gguf")
        yield league_json(*command, "--yes", "--out", folder / "report"), folder, fake


def test_one_command_gives_a_leaderboard_with_its_baselines(finished):
    result, _, fake = finished
    rows = {row["name"]: row for row in result["entrants"]}
    assert rows.keys() == {"a", "d.gguf", "cash", "bitcoin", "random"} and len(result["pairs"]) == 10
    assert calls(fake)["a"] == 1 + 3 * 2 * 3  # the sample, and three asks a day
    assert (rows["a"]["cost"], rows["a"]["failed_share"]) == ("0.00486", 0)
    assert rows["cash"]["return"] == {"value": 0, "low": 0, "high": 0}
    assert rows["a"]["return_before_fees"]["value"] > rows["a"]["return"]["value"] + 0.005
    assert result["windows"] == [f"2025-01-0{day}T00:00:00Z" for day in (6, 7, 8)]
    assert [row["hours"] for row in result["predictions"]["up"]["machines"]] == [9, 9]  # however many the runs
    assert result["findings"][0].startswith("a and d.gguf can't be told apart by their returns.")


def test_the_report_stands_alone_and_gives_nothing_of_this_computer_away(finished):
    result, folder, fake = finished
    files = {path.name: path.read_bytes() for path in (folder / "report").iterdir()}
    assert {"returns.svg", "pairs.png", "predictions-up.png", "leaderboard.md", "pairs.csv", "summary.md"} < set(files)
    assert sum(map(len, files.values())) < 5_000_000 and json.loads(files["result.json"]) == result
    assert not re.search(rb'<script|<link rel="style|src=|href="(?!data:)', files["index.html"])
    for private in (str(folder.parent), "/home/me", "127.0.0.1", fake.url.split(":")[-1]):
        assert not [name for name, data in files.items() if private.encode() in data]
    assert "--field a,d.gguf --field-url URL --field-every 8 --data CANDLES" in result["command"]
    assert Image.open(folder / "report/returns.png").width == 1440


@pytest.mark.full
def test_a_league_publishes_a_report_until_it_is_taken_off(finished, home, tmp_path):
    Game(MARKET, {"idle": idle}).replay(home)
    site, publish = tmp_path / "site", ("publish", "--home", home.path, "--out", tmp_path / "site")
    assert_refused(league(*publish, "--report", tmp_path), "holds no report")
    assert league(*publish, "--report", finished[1] / "report").returncode == 0
    page = (finished[1] / "report/index.html").read_bytes()
    assert (site / "files/reports/report/index.html").read_bytes() == page and broken_links(site) == []
    assert "files/reports/report/index.html" in (site / "experiments.html").read_text()
    with TestClient(create_app(home)) as client:
        assert client.get("/files/reports/report/index.html").content == page
        assert client.get("/files/reports/report/..%2f..%2fleague.sqlite3").status_code == 404
    assert league(*publish, "--remove-report", "report").returncode == 0
    assert not list(site.glob("files/reports/*/*")) and broken_links(site) == []
    assert "files/reports/" not in (site / "experiments.html").read_text()


@pytest.mark.full
def test_the_report_reads_on_a_phone(finished, home):
    keep(home, finished[1] / "report")
    with served(home) as url, chromium() as browser, visit(browser, PHONE) as page:
        for path in ("/experiments", "/files/reports/report/index.html"):
            page.goto(url + path)
            page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
            assert audit(page, strict=True) == []


def test_the_plan_counts_the_pace_and_nothing_is_paid_without_consent(fake, data, home):
    plan = league_json(*options(fake, data, home), "--field-every", 24, "--estimate")
    assert [(each["calls"], each["dollars"]) for each in plan["model_calls"]] == [(6, "0.072")] * 2
    assert (plan["in_all"]["calls"], plan["in_all"]["dollars"]) == (12, "0.144") and 0 < plan["smallest_difference"] < 1
    assert_refused(league(*options(fake, data, home)), "In all", "$0.43", "--yes")
    assert fake.requests == []


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (("--windows", 2), "at least 3"),
        (("--windows", 30), "holds 9 windows"),
        (("--end", "2025-02-01"), "at the latest"),
        (("--field", "a,a"), "twice"),
        (("--with", "{}/A"), "A is named twice"),
        (("--with", "{}/cash"), "name of a baseline"),
        (("--out", "{}"), "not from a report"),
        (("--fee", "0.6"), "0.6%"),
    ],
)
def test_bad_input_is_named_before_any_call(fake, data, home, tmp_path, more, words):
    folder = write_machines(tmp_path / "machines", A="", cash="")
    assert_refused(league(*options(fake, data, home), "--yes", *(str(word).format(folder) for word in more)), words)
    assert fake.requests == []


def planned(fake, data, home, **more):
    request = Request(home=home, field=FieldFlags("a,b", fake.url), windows=3, days=1, runs=1, **more)
    return design(request, lambda rules: load_folder(data, None, rules), print, None)


def test_the_command_that_repeats_it_gives_no_model_the_pace_of_another(fake, data, home, tmp_path, monkeypatch):
    (tmp_path / "models.toml").write_text("[machine.a]\nevery_hours = 24\n")
    monkeypatch.setenv("LEAGUE_MODELS_FILE", str(tmp_path / "models.toml"))
    found = planned(fake, data, home)
    assert [each.every_hours for each in found.models.values()] == [24, 8]
    assert "--field-every 8 " in sentences.command(found)


def test_an_entrant_with_a_longer_history_leaves_the_others_runs_as_they_were(fake, home, tmp_path):
    data = write_candles(synthetic.generate(START, 4, 0, {BTC: 60_000}, history=1300), tmp_path / "candles")
    alone, joined = planned(fake, data, home), planned(fake, data, home, history_candles=1200)
    assert alone.windows[0].digest != joined.windows[0].digest
    assert [run.key for run in alone._every_run()] == [run.key for run in joined._every_run()]


def test_second_asks_that_were_saved_hide_no_hour_that_is_still_to_be_paid(fake, data, home):
    found = planned(fake, data, home)
    path = home.path / "lab" / "answers" / f"{found._every_run()[0].key}.sqlite3"
    with closing(journal._connect(path)) as saved, saved:
        saved.executemany(
            "INSERT INTO answers VALUES (?, '', '')", [(f"2025-01-06T00:00:00Z {n} x",) for n in range(3)]
        )
    assert [spend.calls for spend in found.spends()] == [8, 9]


def test_windows_come_after_a_known_cutoff(fake, data, home, tmp_path):
    (tmp_path / "models.toml").write_text("[machine.a]\ncutoff = 2025-01-06\n")
    settings, command = {"LEAGUE_MODELS_FILE": tmp_path / "models.toml"}, (*options(fake, data, home), "--estimate")
    assert_refused(league(*command, **settings), "trained up to 2025-01-06", "only 2 windows")
    assert "a could remember these prices" in league(*command, "--before-cutoffs", **settings).stdout


@pytest.mark.full
def test_more_windows_entrants_and_other_studies_pay_only_for_what_is_new(fake, data, home):
    league_json(*options(fake, data, home), "--yes")
    fake.requests.clear()
    league_json(*options(fake, data, home, "a,b,c", windows=4), "--yes")
    assert calls(fake) == {"a": 1 + 6, "b": 1 + 6, "c": 1 + 24}
    fake.requests.clear()
    same = "--field", "a,b", "--field-url", fake.url, "--field-every", 8, "--data", data, "--home", home.path, *SMALL
    for study in (("windows",), ("repeat", "--runs", 2)):
        league_json("lab", *study, *same, "--machine", "a", "--start", "2025-01-05")
    assert fake.requests == []


@pytest.mark.full
def test_compare_pays_nothing_for_what_windows_played(fake, home, tmp_path):
    data = write_candles(synthetic.generate(START, 31, 0, {BTC: 60_000}, history=30), tmp_path / "candles")
    same = "--field", "a,b", "--field-url", fake.url, "--field-every", 24, "--data", data, "--home", home.path
    same += "--start", "2025-01-01", "--days", 30, "--deadline", 200
    league_json("lab", "windows", *same, "--machine", "a", "--machine", "b", "--yes")
    fake.requests.clear()
    assert league_json("lab", "compare", "a", "b", *same)["verdict"] == "cannot_tell" and fake.requests == []


@pytest.mark.full
def test_a_model_that_stops_answering_is_set_apart_and_then_resumed(fake, data, home):
    fake.reply = lambda r: error(r, 402, "No credit") if r.body["model"] == "b" and calls(fake)["b"] > 3 else trade(r)
    command = *options(fake, data, home, runs=1), "--field-every", 2, "--yes"
    done = league(*command, "--json")
    result = json.loads(done.stdout)
    assert re.search(r"warning: \d+ of b's asks got no answer: .*402", done.stderr)
    last = result["entrants"][-1]
    assert (last["name"], last["best_rank"], last["set_apart"]) == ("b", None, True) and last["failed_share"] == 34 / 36
    assert not any("b" in (pair["a"], pair["b"]) for pair in result["pairs"])
    assert any(sentence.startswith("b is not ranked") for sentence in result["findings"])
    fake.reply, fake.requests = trade, []
    assert not any(row["failed_share"] for row in league_json(*command)["entrants"])
    assert calls(fake) == {"b": 1 + 34}


@pytest.mark.full
def test_calls_in_flight_keep_to_their_limit_and_a_429_costs_no_hour(fake, data, home):
    lock, flying, most = threading.Lock(), Counter(), []

    def reply(request):
        with lock:
            flying["now"] += 1
            most.append(now := flying["now"])
        fake.closing.wait(0.3)
        with lock:
            flying["now"] -= 1
        return error(request, 429, "Slow down") if now > 2 else trade(request)

    fake.reply = reply
    assert not any(row["failed_share"] for row in league_json(*options(fake, data, home), "--yes")["entrants"])
    assert 2 < max(most) <= 4


@pytest.mark.full
def test_copies_are_more_runs_and_candles_are_fetched_once(fake, home, tmp_path):
    (tmp_path / "models.toml").write_text(f'[entrant.thrice]\nmodel = "a"\nurl = "{fake.url}"\ncopies = 3\n')
    with FakeCoinbase(MARKET, HandClock(START + 7 * DAY + timedelta(hours=5))) as venue:
        settings = {"LEAGUE_MODELS_FILE": tmp_path / "models.toml", "LEAGUE_VENUE_URL": venue.url}
        command = "experiment", "--coins", "BTC", "--windows", 3, "--runs", 1, "--home", home.path, *SMALL, "--yes"
        result = league_json(*command, **settings)
        assert league_json(*command, **settings) == result
        assert_refused(league(*command, "--end", "2025-02-01", **settings), "too late")
        assert_refused(league(*command, "--windows", 1000, "--days", 3660, **settings), "fewer --windows")
    assert result["windows"][-1] == "2025-01-06T00:00:00Z" and len(list(home.path.glob("lab/candles/*/*.csv"))) == 1
    assert {row["name"] for row in result["entrants"]} == {"thrice", "cash", "bitcoin", "random"}
    assert calls(fake) == {"a": 1 + 3 * 3 * 3}


@pytest.mark.full
def test_a_cluster_gives_the_same(finished, data, home):
    from distributed import LocalCluster

    result, _, fake = finished
    with LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        command = options(fake, data, home, "a,/home/me/d.gguf")
        assert league_json(*command, "--yes", "--scheduler", cluster.scheduler_address) == result


def test_a_notebook_gets_the_same_runs_beside_its_own_classes(finished, data, tmp_path):
    class Idle(Machine):
        def decide(self, robot, history):
            return None

    result, folder, fake = finished
    given = {"field_url": fake.url, "windows": 3, "days": 1, "home": folder / "home"}
    with pytest.raises(league_lab.BadInput, match="yes=True"):
        league_lab.experiment({"idle": Idle}, data, field=["b"], **given)
    found = league_lab.experiment({"idle": Idle}, data, field=["a"], **given, yes=True)
    (printed,) = (row for row in result["entrants"] if row["name"] == "a")
    assert found.leaderboard.loc["a", "return"] == printed["return"]["value"] and "idle never traded." in found.findings
    assert list(found.windows["a"]) == printed["windows"] and found.predictions.loc[("up", "a"), "hours"] == 9
    assert len(found.pairs) == 10 and found.save(tmp_path / "out").read_text() == found.to_html()


def test_a_replay_takes_its_fee_from_the_flag_or_the_setting(data, home, tmp_path):
    command = "replay", "--data", data, "--start", "2025-01-01", "--days", 1, "--agents", write_machines(tmp_path / "a")
    command += "--home", home.path, "--deadline", 200
    standard, by_setting = (float(league_json(*command, LEAGUE_FEE=fee)["benchmark"]) for fee in ("", "0"))
    assert standard == pytest.approx(by_setting * 0.994 / 1.006, abs=0.01)
    assert float(league_json(*command, "--fee", "0.6%", LEAGUE_FEE="0")["benchmark"]) == standard
