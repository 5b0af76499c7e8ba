"""What a machine is shown under a mask, with another day's risk report, or in another rendering."""

import json
import re
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from app.lab import recall, renderings
from app.lab.masks import Mask
from app.lab.periods import cut
from app.lab.risk import REPORTED, RiskReports
from app.lab.studies.wording import action_in
from app.machines import messages
from app.machines.base import HISTORY_CANDLES
from app.machines.replies import parse_decisions, parse_line
from app.referee.replay import replay_in_memory
from app.rules.book import DAY, Rules
from app.system.clock import HandClock
from tests.support.exports import eventful_game
from tests.support.lab import market_of, window_of, zigzag
from tests.support.seasons import BTC, START, Scripted, wild_market

GAME = eventful_game(days=3, seed=3)
COINS = tuple(GAME.market.hourly)


@pytest.fixture(scope="module")
def told():
    """Every line that the league would send to each machine of an eventful season."""
    lines = {name: [] for name in GAME.scripts}

    class Listening(Scripted):
        def ask(self, question):
            season = question.season
            for name in question.names:
                if not lines[name]:
                    lines[name].append(
                        messages.start(season, name, messages.history_part(question.history(HISTORY_CANDLES)))
                    )
                lines[name].append(messages.hour(season, name, messages.candles_part(season, question.candles)))
            return super().ask(question)

    clock = HandClock(START)
    replay_in_memory(GAME.plan("replay"), GAME.market, Listening(GAME.scripts, clock), clock)
    kinds = {result["kind"] for own in lines.values() for line in own[1:] for result in json.loads(line)["results"]}
    assert kinds >= {"fill", "refusal", "birth", "brake"}
    return lines


def through(translator, lines):
    return [json.loads(translator.to_machine("a", line)) for line in lines]


def test_no_name_date_or_price_level_gets_through(told):
    for lines in told.values():
        start, *hours = shown = through(Mask(COINS, START, names=True, dates=True), lines)
        text = json.dumps(shown)
        assert not re.search(r"BTC|ETH|SHIB|202\d-|\b17\d{8}\b(?<![.\d]\d{10})", text.replace(str(start["seed"]), ""))
        assert start["coins"][0] == start["rules"]["guardian_coin"] == hours[0]["robots"][0]["coin"] == "C01-USD"
        assert {(rows[0][1], rows[0][5]) for rows in start["history"].values()} == {(100, 100)}
        assert hours[0]["time"] == "1970-04-11T00:00:00Z" and hours[0]["candles"]["C01-USD"][0] == 2399 * 3600
        for hour, line in zip(hours, lines[1:], strict=True):
            true = json.loads(line)
            for robot, real in zip(hour["robots"], true["robots"], strict=True):
                worth = float(robot["quantity"]) * hour["candles"][robot["coin"]][4] * 0.994
                assert float(robot["cash"]) + worth == pytest.approx(float(real["value"]), abs=1e-6)
            for fill in (result for result in hour["results"] if "price" in result):
                assert 10 < float(fill["price"]) < 1000
                assert float(fill["price"]) * float(fill["quantity"]) == pytest.approx(float(fill["amount"]), rel=0.007)


def test_each_mask_hides_only_its_own_part(told):
    true = json.loads(told["seer"][1])
    names, dates = (through(Mask(COINS, START, names=it, dates=not it), told["seer"][:2])[1] for it in (True, False))
    assert names["time"] == true["time"] and BTC not in names["candles"]
    assert dates["time"] != true["time"] and dates["candles"][BTC][1:] == true["candles"][BTC][1:]


def test_an_answer_is_translated_back_and_a_true_name_or_time_is_of_no_use(told):
    mask = Mask(COINS, START, names=True, dates=True)
    shown = through(mask, told["idle"][:2])[1]["time"]

    def answer(time, breed):
        decision = {"robot": "g1", "action": "buy", "fraction": 0.12345678, "reason": "é\ud800", "breed": breed}
        line = json.dumps({"type": "decisions", "time": time, "decisions": [decision, 5]}).encode()
        return parse_line(mask.from_machine("a", line))

    decision, _ = parse_decisions(answer(shown, "C02-USD"), "2025-01-01T00:00:00Z", Rules())
    assert (decision.breed, decision.fraction) == ("ETH-USD", Decimal("0.12345678"))
    assert answer(shown, "ETH-USD")["decisions"][0]["breed"] not in COINS
    assert answer("2025-01-01T00:00:00Z", None)["time"] is None


def test_a_shuffled_report_is_an_earlier_days_and_an_absent_one_keeps_births(told):
    lines = told["seer"]
    true = [json.loads(line) for line in lines[1:]]
    absent = through(RiskReports(START, shuffle_seed=None), lines)[1:]
    kinds = {result["kind"] for hour in absent for result in hour["results"]}
    assert "birth" in kinds and not kinds & REPORTED
    assert [hour["robots"] for hour in absent] == [hour["robots"] for hour in true]

    def reported(hour):
        return [result["seq"] for result in hour["results"] if result["kind"] in REPORTED]

    shuffled = through(RiskReports(START, shuffle_seed="1"), lines)[1:]
    assert any(map(reported, shuffled))
    for place, hour in enumerate(shuffled):
        assert reported(hour) in ([reported(each) for each in true[place % 24 : place : 24]] or [[]])


def test_the_eight_renderings_differ_and_keep_the_content():
    prompt = 'On 2025-01-01, decide.\nPrice: 1,204.5, up 1.5%.\nRSI: 30\n1. First: read\nAnswer as {"a": 1, "b": 2}'
    every = [renderings.render(prompt, style) for style in range(8)]
    assert every[0] == prompt and len(set(every)) == 8
    assert every[7] == (
        "On 2025-01-01; decide.\nRSI = 30\nPrice = 1,204.50; up 1.50 percent.\n"
        '1. First = read\nAnswer as {"a": 1, "b": 2}'
    )
    records = "Coin: A\nRise: 1\nCoin: B\nRise: 2"
    assert renderings.render(records, 2) == records
    state = {"closes": [1.5, 2.25], "held": {"coin": "A", "gain": -0.1}}
    as_json = {renderings.render(json.dumps(state), style) for style in range(8)}
    assert len(as_json) == 8 and all(json.loads(each) == state for each in as_json)


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("Buy.", "buy"),
        ("skip", "no order"),
        ('{"g2": {"action": "sell", "fraction": 1, "reason": "h4 fell"}, "g1": {"action": "hold"}}', "g2 sell"),
        ('{"action": "buy", "fraction": 1, "reason": "g1 has cash and g2 has none"}', "buy"),
        ("It could go either way.", "unreadable"),
    ],
)
def test_actions_are_read_from_replies(reply, action):
    assert action_in(reply) == action


def test_a_recall_question_holds_no_answer_and_a_list_of_guesses_scores_nothing():
    for probe in recall.probes(window_of(market_of(zigzag, 3), 3)):
        assert not re.search(r"BTC|202\d|\d{4}\.", probe.request.messages[0].content)
    january = datetime(2025, 1, 9, tzinfo=UTC)
    assert recall.names_coin("It is bitcoin.", BTC) and not recall.names_coin("BTC or ETH", BTC)
    assert recall.names_month("Jan 2025", january) and recall.names_month('"2025-01"', january)
    assert not recall.names_month("2025-01 or 2025-02", january) and not recall.names_month("January 2024", january)


def test_a_window_has_the_coins_that_were_listed_at_its_start():
    market = wild_market(1, 4)
    listed = int((START + DAY).timestamp())
    market.hourly["ETH-USD"] = {time: candle for time, candle in market.hourly["ETH-USD"].items() if time >= listed}
    assert cut(market, START, Rules(days=2)).coins == (BTC, "SHIB-USD")
    assert cut(market, START + 2 * DAY, Rules(days=2)).coins == (BTC, "ETH-USD", "SHIB-USD")
