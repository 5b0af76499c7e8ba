"""The worked season, against answers that come from a separate implementation of the rule book."""

import csv
import json
from contextlib import closing
from datetime import UTC, datetime

import pytest

from app.candles.folder import load_folder
from app.ledger import codec
from app.ledger.league import League
from app.machines.enrolment.roster import enrol, machine_folders
from app.market.live import LiveMarket
from app.referee.live import LiveLeague, LiveSetup
from app.referee.plan import Plan
from app.reports.export import export_folder
from app.rules.book import DAY, HOUR, STANDARD
from app.system.clock import HandClock
from app.venues.coinbase.public import CoinbaseVenue
from tests.support.commands import league, league_json
from tests.support.fake_coinbase import FakeCoinbase
from tests.support.seasons import run_until

pytestmark = pytest.mark.full
START = datetime(2025, 1, 1, tzinfo=UTC)


@pytest.fixture
def case(shared):
    return shared / "cases" / "first-quarter"


def assert_as_answered(export, case, mode):
    expected = json.loads((case / "standings.json").read_text()) | {"mode": mode}
    standings = json.loads((export / "standings.json").read_text())
    standings["machines"] = [{key: got[key] for key in expected["machines"][0]} for got in standings["machines"]]
    assert {key: standings[key] for key in expected} == expected

    days = json.loads((export / "diary.json").read_text())["days"]
    assert [{key: day[key] for key in ("day", "winners", "losers")} for day in days] == [
        json.loads(line) for line in (case / "days.jsonl").read_text().splitlines()
    ]

    with (case / "fills.csv").open(newline="") as file:
        answers = list(csv.DictReader(file))
    entries = [json.loads(line) for line in (export / "ledger.jsonl").read_bytes().splitlines()]
    fills = [{key: entry[key] for key in answers[0]} for entry in entries if entry["kind"] == "fill"]
    assert sorted(fills, key=lambda fill: fill["machine"]) == answers


def test_a_replay_gives_the_answers(shared, case, any_home, tmp_path):
    settings = {"LEAGUE_DATABASE_URL": any_home.database_url or ""}
    options = "--data", shared / "market", "--start", "2025-01-01", "--agents", case / "machines"
    printed = league_json("replay", *options, "--home", any_home.path, **settings)

    assert league_json("standings", "--home", any_home.path, **settings) == printed
    assert league("export", "--home", any_home.path, "--out", tmp_path / "out", **settings).returncode == 0
    assert json.loads((tmp_path / "out" / "standings.json").read_text()) == printed
    assert_as_answered(tmp_path / "out", case, "replay")


def test_the_live_path_makes_the_same_fills_through_ccxt(shared, case, home, tmp_path):
    stored, clock = load_folder(shared / "market", None, STANDARD), HandClock(START - HOUR / 2)
    roster = enrol(machine_folders(case / "machines"), STANDARD)
    with FakeCoinbase(stored, clock) as fake, League.open(home, "live") as live_league:
        market = LiveMarket(CoinbaseVenue(fake.url, rate_limit=False), clock)
        plan = Plan(mode="live", start=START, coins=tuple(stored.hourly), roster=roster, venue=market.name)
        with closing(LiveLeague(live_league, LiveSetup(clock=clock, market=market, plan=lambda _: plan))) as live:
            run_until(live, clock, START + 90 * DAY + HOUR / 2)
        export_folder(live_league.store, 1, tmp_path / "out")
        assert codec.decode(next(live_league.store.lines(1))).venue.startswith("coinbase@127.0.0.1")
    assert_as_answered(tmp_path / "out", case, "live")
