"""The field's machine, driven by hand: what it asks, when, and what it makes of the reply."""

import json
import re

import msgspec
import pytest

from app.machines.field.folders import prompt_in
from app.machines.field.program.agent import FieldMachine
from app.rules.book import STANDARD
from tests.support import sdk
from tests.support.house import Model

COINS = ("BTC-USD", "ETH-USD")
PREDICTED = {coin: {"up": 0.6, "wider": 0.3} for coin in COINS}
CUT_OFF = {"error": "the reply was cut off", "cut_off": True}


def said(**fields):
    return {"text": json.dumps(fields)}


def field_machine(*replies, every_hours=1, template=None, days=90, **start):
    answers, rules = iter(replies), json.loads(msgspec.json.encode(STANDARD)) | {"days": days}
    model, machine = Model(lambda asked: next(answers)), FieldMachine(template or prompt_in(None), every_hours)
    sdk.started(machine, sdk.start(coins=COINS, rules=rules) | start, model)

    def play(number, robots=None):
        hour = sdk.hour(number, coins=COINS)
        return machine.answer_hour(hour if robots is None else hour | {"robots": robots})

    return play, model.asked


def prompt_of(asked):
    return asked["messages"][0]["content"]


def test_it_remembers_its_note_and_breeds_where_the_model_says():
    first = said(g1={"action": "hold", "breed": "ETH-USD", "reason": "Flat."}, note="Watch {market}.")
    second = said(g1={"action": "buy", "fraction": 0.25, "reason": "Up."}, predictions=PREDICTED)
    play, asked = field_machine(first, second, template="{robots}\n{market}\nNote: {note}")
    assert play(0, [sdk.account(may_breed=True)])["decisions"][0]["breed"] == "ETH-USD"
    answer = play(1)
    assert answer["decisions"] == [{"robot": "g1", "action": "buy", "reason": "Up.", "fraction": 0.25}]
    assert (answer["predictions"], "model_failure" in answer, len(asked)) == (PREDICTED, False, 2)
    assert asked[0]["schema"]["properties"]["g1"]["properties"]["breed"]["enum"] == ["none", "ETH-USD"]
    assert "Note: (none)" in prompt_of(asked[0]) and "Note: Watch {market}." in prompt_of(asked[1])
    assert '"fraction"' in prompt_of(asked[1]) and "forecast" not in json.dumps(asked)


def test_it_asks_by_the_clock_even_when_every_robot_is_cooling():
    play, asked = field_machine(*[said(g1={"action": "hold"}, predictions=PREDICTED)] * 3, every_hours=4)
    cooling = [sdk.account(status="cooling")]
    answers = {number: play(number, cooling if 3 <= number <= 6 else None) for number in range(1, 13)}
    assert [number for number, answer in answers.items() if "predictions" in answer] == [4, 8, 12]
    assert [next(iter(each["schema"]["properties"])) for each in asked] == ["predictions", "g1", "g1"]


def test_a_guest_is_asked_only_to_predict_and_once_more_if_it_does_not():
    play, asked = field_machine(said(note="Hm."), said(predictions=PREDICTED), guest=True)
    assert play(0, [])["predictions"] == PREDICTED
    assert [*asked[0]["schema"]["properties"]] == ["predictions", "note"]
    assert not re.search(r'"action"|fund|fee|champion', prompt_of(asked[0]))


def test_an_unreadable_reply_is_asked_again_once_and_only_for_what_was_lost():
    half = said(g1={"action": "buy", "fraction": 0.5}, g2={"action": "buy"}, predictions=PREDICTED)
    late = {"error": "too little of the hour is left"}
    play, asked = field_machine(half, said(g2={"action": "buy", "fraction": 0.2}), half, half, half, late)
    robots = [sdk.account("g1"), sdk.account("g2")]
    answer = play(0, robots)
    assert ([each["fraction"] for each in answer["decisions"]], answer["predictions"]) == ([0.5, 0.2], PREDICTED)
    assert [*asked[1]["schema"]["properties"]] == ["g2"]
    assert "g2: its fraction is not" in asked[1]["messages"][2]["content"]
    for hour in (1, 2):  # unreadable again; then no time to ask again
        answer = play(hour, robots)
        assert ([each["action"] for each in answer["decisions"]], answer["model_failure"]) == (
            ["buy", "skip"],
            "unreadable",
        )
    assert len(asked) == 6


@pytest.mark.parametrize(
    ("replies", "failure"),
    [([{"error": "down"}], "call_failed"), ([CUT_OFF] * 2, "cut_off"), ([CUT_OFF, said(action="hold")], None)],
)
def test_the_cause_of_a_lost_hour_is_a_field(replies, failure):
    play, _ = field_machine(*replies, said(action="hold"))
    assert [play(hour).get("model_failure") for hour in (0, 1)] == [failure, None]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("hours", "shown"), [(3, "1h"), (48, "1h 4h 1d"), (720, "1h 4h 1d 7d 30d")])
def test_the_prompt_leaves_out_what_the_history_is_too_short_for(hours, shown):
    play, asked = field_machine(said(action="hold"), history=sdk.start(candles=hours, coins=COINS)["history"])
    play(0)
    market = prompt_of(asked[0]).partition("MARKET")[2].partition("YOUR")[0]
    assert re.findall(r"(\w+) \+", re.search(r"Change: .*", market)[0]) == shown.split()
    assert set(re.findall(r"\b\d+d\b", market)) - {"3d"} == {span for span in shown.split() if "d" in span}
    assert "nan" not in market


def test_the_prompt_gives_ranges_and_the_weekday_but_no_date_and_no_change_across_a_gap():
    rows = [[sdk.FIRST - 3600 * age, 100, 101, 100, 100, 1] for age in range(30, 0, -1) if age != 24]
    play, asked = field_machine(said(action="hold"), history=dict.fromkeys(COINS, rows))
    play(0)
    prompt = prompt_of(asked[0])
    assert "It is Wednesday, 00:00 UTC." in prompt and f"ETH-USD {'100 ' * 23}0\n" in prompt
    assert "Change: 1h +0.0%, 4h +0.0%." in prompt and "2025" not in prompt


@pytest.mark.parametrize(("days", "is_asked"), [(1, False), (30, False), (90, True)])
def test_only_a_full_season_is_asked_for_sixty_trades(days, is_asked):
    play, asked = field_machine(said(action="hold"), days=days)
    play(0)
    assert ("60 trades" in prompt_of(asked[0])) == is_asked
