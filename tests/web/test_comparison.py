"""The machines side by side: the table, in all its forms, and one hour."""

import csv
import io
import json
import re
from dataclasses import replace
from decimal import Decimal
from statistics import mean

import pytest
from fastapi.testclient import TestClient
from msgspec import structs

from app.machines.enrolment.roster import Roster
from app.market.stored import StoredMarket
from app.reports.comparison import hour as hours
from app.reports.readability import unreadable_share
from app.rules.book import HOUR, Rules
from app.rules.entries import Answer, Fill, Quotes
from app.rules.fold import apply, begin
from app.rules.records import Candle, Decision, Model, ModelCall
from app.web.application import create_app
from tests.support.commands import assert_refused, league
from tests.support.seasons import BTC, START, Game, Scripted, idle
from tests.support.site import HOSTILE, LONG_NAME, Page

API = "/api/seasons/1"
ODD_MODEL = '=a|b *c* <i> [d](http://e) "f"\ng'


def by_the_hour(orders):
    def script(season, name):
        action, reason = orders.get((season.hour - START) // HOUR, ("hold", "It waits."))
        yield Decision(robot="g2", action=action, reason=reason)

    return script


class WithModel(Game):
    def plan(self, mode, **changes):
        plan, model = super().plan(mode, **changes), Model(provider="fake", name=ODD_MODEL)
        entrants = (structs.replace(each, model=model if each.name == "b" else None) for each in plan.roster.entrants)
        return replace(plan, roster=Roster(tuple(entrants), ()))


@pytest.fixture
def worked(home, monkeypatch):
    """One day at a price of $100. `a` holds in hours 0 to 5 and 10 to 11; `b` from hour 4, and calls in the first 8."""
    ask, call = Scripted.ask, ModelCall(conversation="0" * 64, cost=Decimal("0.25"))

    def with_calls(self, question):
        replies = ask(self, question)
        if question.season.hour < START + 8 * HOUR:
            replies.by_machine["b"] = structs.replace(replies.by_machine["b"], calls=(call, call))
        if START < question.season.hour <= START + 2 * HOUR:
            replies.by_machine["b"] = structs.replace(replies.by_machine["b"], model_failure="unreadable")
        return replies

    monkeypatch.setattr(Scripted, "ask", with_calls)
    flat = {int(START.timestamp()) + 3600 * hour: Candle(*[Decimal(100)] * 5) for hour in range(-2, 26)}
    buy, sell, unreadable = (
        ("buy", "Up."),
        ("sell", "Down."),
        ("skip", "The model's reply can't be read: it has two sizes."),
    )
    scripts = {
        "a": by_the_hour({0: buy, 6: sell, 10: buy, 12: sell}),
        "b": by_the_hour({1: unreadable, 2: unreadable, 3: ("skip", "Unsure."), 4: buy}),
        "c": idle,
    }
    WithModel(StoredMarket("synthetic", {BTC: flat}), scripts, Rules(days=1)).replay(home)
    with TestClient(create_app(home)) as client:
        yield client


def test_a_table_worked_by_hand(worked, home):
    c, b, a = worked.get(f"{API}/comparison").json()["machines"]
    kept = 0.9998 * 0.994 / (1.0002 * 1.006)  # of each dollar, after a round trip
    assert (a["closed_trades"], a["median_hours_held"], b["median_hours_held"]) == (2, 4, 20)
    assert (a["mean_trade_size"], b["mean_trade_size"], b["profit"]) == ("99.38", "100.00", "-1.23")
    assert a["turnover"] == pytest.approx(100 * (1 + kept) ** 2 / 500, abs=1e-4)
    # Of 96 desk-hours, a and b differ in hours 0 to 3, 6 to 9 and 12 to 23.
    assert a["agreement_with"] == pytest.approx({"b": 1 - 20 / 96, "c": 1 - 8 / 96}, abs=1e-4)
    assert a["agreement"] == pytest.approx(1 - 14 / 96, abs=1e-4)
    assert (b["unreadable_share"], Decimal(b["model_cost"]), b["model_calls"]) == (0.25, 4, 16)
    assert [c[key] for key in ("median_hours_held", "mean_trade_size", "unreadable_share", "turnover")] == [
        None
    ] * 3 + [0]
    answers = [each for each in worked.app.state.site.store.entries_of(Answer, 1) if each.machine == "b"]
    assert unreadable_share(answers, 1) == 0.25
    assert "Unreadable replies 25.0%" in Page(worked.get("/seasons/1/machines/b")).text
    page = Page(worked.get("/seasons/1/comparison")).text
    assert "$4.00 0.0% 25.0%" in page and "a 4 $99 0.8× 85%" in page


def test_the_files_keep_text_as_text_and_numbers_as_numbers(worked):
    rows = list(csv.DictReader(io.StringIO(worked.get(f"{API}/comparison.csv").text, newline="")))
    assert [rows[1][key] for key in ("model", "profit", "unreadable_share")] == [f"'{ODD_MODEL}", "-1.23", "0.25"]
    assert (rows[0]["median_hours_held"], rows[0]["mode"]) == ("", "replay")
    text = worked.get(f"{API}/comparison.md").text
    table = [line for line in text.splitlines() if line.startswith("|")]
    assert [len(re.split(r"(?<!\\)\|", line)) for line in table] == [15] * 5
    assert r"| =a\|b \*c\* \<i\> \[d\](http\://e) " in table[3] and "| $4.00 | 0.0% | 25.0% |" in table[3]
    assert "Replay on stored candles" in text and "not financial advice" in text


def test_the_command_gives_what_the_site_does(worked, home):
    def compare(*options):
        return league("compare", "--home", home.path, *options)

    assert json.loads(compare("--json").stdout)["machines"][2] == worked.get(f"{API}/comparison").json()["machines"][2]
    assert compare("--markdown").stdout == worked.get(f"{API}/comparison.md").text
    assert re.search(r"a +2 +4 h +\$99.38 +0.8x +85%", compare().stdout)
    assert_refused(compare("--csv", "--json"), "only one")


@pytest.mark.parametrize("moment", ["playing", "closed"])
def test_agreement_is_what_the_referees_own_accounts_give(clients, moments, moment):
    opening, *entries = moments[moment].entries()
    season, states = begin(opening), {}
    for entry in entries:
        season = apply(season, entry)
        if isinstance(entry, Quotes | Fill) and entry.hour < season.end:
            states[entry.hour] = {
                name: [machine.robots[f"g{desk}"].quantity > 0 for desk in range(1, 5)]
                for name, machine in season.machines.items()
            }
    for row in clients[moment].get(f"{API}/comparison").json()["machines"]:
        assert len(row["agreement_with"]) == 4
        for other, share in row["agreement_with"].items():
            pairs = (pair for state in states.values() for pair in zip(state[row["name"]], state[other], strict=True))
            assert share == pytest.approx(mean(mine == theirs for mine, theirs in pairs), abs=1e-4)


def test_an_hour_shows_each_decision_and_leads_to_the_fills_around_it(worked):
    page = Page(worked.get("/seasons/1/hours/5"))
    assert "Hold Guardian g2 BTC It waits." in page.text and "Buy Guardian g2 BTC Up. Bought $100.00" in page.text
    assert {f"/seasons/1/hours/{hour}" for hour in (1, 4, 6, 7)} == {link for link in page.links if "/hours/" in link}
    assert "Hour 24" in worked.get("/seasons/1/hours").text.partition("</title>")[0]
    assert "Forced sale" in Page(worked.get("/seasons/1/hours/25")).text
    assert [worked.get(f"{API}/hours/{hour}").status_code for hour in (0, 25, 26)] == [422, 200, 404]


def test_thinking_is_shown_as_text_beside_its_own_hour_and_cut_when_long(playing, monkeypatch):
    played = playing.get(f"{API}/hours/13").json()
    thinking = {machine["name"]: machine["thinking"] for machine in played["machines"] if machine["thinking"]}
    assert thinking == {LONG_NAME: f"Thinking at 2025-01-01T12:00:00Z: {HOSTILE}"}
    page = Page(playing.get("/seasons/1/hours/13"))
    conversation = Page(playing.get(next(link for link in page.links if "/conversations/" in link)))
    assert thinking[LONG_NAME] in page.text and thinking[LONG_NAME] in conversation.text
    monkeypatch.setattr(hours, "THINKING_CHARACTERS", 8)
    assert playing.get(f"{API}/hours/13?again").json()["machines"][0]["thinking"] == "Thinking…"


def test_every_hour_has_a_page_and_none_goes_past_the_checkpoint(playing, moments):
    published, shown, gaps = moments["playing"].entries(), [], 0
    for number in range(1, 110):
        played = playing.get(f"{API}/hours/{number}").json()
        shown += [entry["seq"] for machine in played["machines"] for entry in machine["entries"]]
        if played["gap"]:
            gaps += "A gap" in Page(playing.get(f"/seasons/1/hours/{number}")).text
    assert sorted(shown) == [entry.seq for entry in published if hasattr(entry, "machine")]
    assert gaps and playing.get("/seasons/1/hours/110").status_code == 404
