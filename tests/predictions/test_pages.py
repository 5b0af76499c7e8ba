"""What a spectator is shown and told of predictions."""

import pytest
from fastapi.testclient import TestClient

from app.installation.home import Home
from app.ledger.store import Store
from app.machines.enrolment.roster import Roster
from app.operations.monitoring.verdicts import NewVerdicts
from app.rules.book import HOUR, Rules
from app.rules.entries import Reading
from app.rules.records import Entrant, Model
from app.system.clock import HandClock
from app.web.application import create_app
from tests.support.commands import league_json
from tests.support.predictions import peeker, truth
from tests.support.published import publish
from tests.support.seasons import BTC, START, Game, Scripted, idle, wild_market
from tests.support.site import Page

MARKET = wild_market(5, 4)
SCRIPTS = {"seer": peeker(MARKET), "twin": peeker(MARKET), "quiet": idle}
GAME = Game(MARKET, SCRIPTS, Rules(days=3))
GUEST = Entrant(name="late.1", hash="1" * 64, model=Model(provider="p", name="<b>m</b>"))


def play(home, clock, hours):
    parts = {
        "machines": lambda league, season, clock: Scripted(SCRIPTS | {GUEST.name: peeker(MARKET, 0.5)}, clock),
        "next_roster": lambda: Roster((GUEST,) * (clock.now() >= START + 40 * HOUR), ()),
    }
    GAME.live(home, START + hours * HOUR + HOUR / 4, clock, **parts)


@pytest.fixture(scope="module")
def home_in_play(tmp_path_factory):
    home, clock = Home(tmp_path_factory.mktemp("pages") / "home"), HandClock(START - HOUR / 2)
    play(home, clock, 60)
    return home, clock


@pytest.fixture(scope="module")
def client(home_in_play):
    with TestClient(create_app(*home_in_play)) as opened:
        yield opened


def test_the_front_page_and_the_table_lead_with_a_sentence_and_show_ties(client):
    for path in ("/", "/predictions", "/seasons"):
        text = Page(client.get(path)).text
        assert "seer is right about the size of the swing 100% of the time" in text
        assert "On that it can't yet be told apart from twin" in text and "Rule of thumb" in text
    text = Page(client.get("/seasons/1/predictions")).text
    assert "late.1 guest" in text and "gave none" in text and "tied" in text
    assert "acierta el tamaño de la oscilación el 100 %" in Page(client.get("/predictions?lang=es")).text
    assert "/seasons/1/predictions/picture.png" in client.get("/predictions?lang=en").text
    assert client.get("/seasons/1/predictions/picture.png").content.startswith(b"\x89PNG")


def test_the_api_gives_the_commands_table(client, home_in_play):
    by_api, printed = (
        client.get("/api/seasons/1/predictions").json(),
        league_json("predictions", "--home", home_in_play[0].path),
    )
    assert {row["name"]: row.pop("guest") for row in printed["up"]["machines"]}[GUEST.name]
    assert by_api["up"] == printed["up"] == client.get("/api/careers").json()["predictions"]["up"]


def test_a_career_page_has_its_seasons_and_its_sentence(client):
    assert "Right about the size of the swing 100% of the time" in Page(client.get("/machines/seer")).text
    assert "Rank Season Value" in Page(client.get("/machines/seer")).text  # side by side, they read as "1 846,18"
    guest = Page(client.get("/machines/late.1"))
    assert "<b>m</b>" in guest.text and "Season 1" in guest.text and "guest" in guest.text
    assert client.get("/machines/nobody").status_code == 404


def test_a_hit_can_be_checked_from_its_hours_page(client):
    hour = START + 9 * HOUR
    text, happened = Page(client.get("/seasons/1/hours/10")).text, truth(MARKET, hour, BTC)
    target = MARKET.hourly[BTC][int((hour + HOUR).timestamp())]
    assert f"{target.high:,f}" in text and f"Up: {'yes' if happened['up'] else 'no'}" in text
    assert f"seer {'80' if happened['up'] else '20'}% ✓" in text and "✗" not in text
    assert "Up: pending" in Page(client.get("/seasons/1/hours/60")).text


def test_a_published_hour_is_written_again_once_it_is_scored(home, tmp_path):
    clock, page = HandClock(START - HOUR / 2), tmp_path / "site/seasons/1/hours/1.html"
    for hours, is_pending in ((0, True), (1, True), (2, False)):
        play(home, clock, hours)
        publish(home, tmp_path / "site", clock)
        assert ("pending" in page.read_text()) == is_pending
    assert (tmp_path / "site/machines/seer.html").is_file()


def test_each_verdict_is_announced_once_and_not_again_after_a_restart(home_in_play):
    with Store.open(home_in_play[0]) as store:
        readings, verdicts = list(store.entries_of(Reading, 1)), NewVerdicts(store, 1)
        told = [verdicts.at(reading, "en") for reading in readings]
        lines = [line for hour in told for line in hour]
        assert sum(line.startswith("seer is now shown to beat a coin toss on direction") for line in lines) == 1
        assert "twin is now shown to be better than quiet on the size of the swing." in lines
        assert NewVerdicts(store, 1).at(readings[-1], "en") == told[-1]
