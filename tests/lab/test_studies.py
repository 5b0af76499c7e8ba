"""Each study that replays finds an effect where one is planted, and none where none is."""

import itertools
import random
import re
from dataclasses import replace
from datetime import date

import pytest

from app.evidence import repeats
from app.lab.studies import feedback, mask, repeat, windows, wording
from app.rules.book import DAY
from tests.support.fake_models import FakeModels
from tests.support.lab import ASKER, ORDER, by_name, market_of, read, runner_of, window_of, zigzag
from tests.support.machines import TRADER
from tests.support.seasons import START

RIDER = ORDER.format("{0: 'buy', 11: 'sell'}.get(hour % 24, 'hold')")


def days_of(market, count):
    return [window_of(market, 1, START + day * DAY) for day in range(count)]


def test_windows_find_a_machine_that_always_beats_bitcoin(home):
    report = windows.study(runner_of(home, {"rider": RIDER}), days_of(market_of(zigzag, 6), 6))
    [found] = read(report)
    assert found["label"] == "cutoff unknown" and ">these prices may have been seen<" in report.html()
    assert (found["verdict"], found["share_won"]["value"]) == ("ahead", 1)
    # Eleven hours of 0.3% on two fifths of its money, less the fees, against Bitcoin's fees alone.
    assert found["median_excess"]["value"] == pytest.approx(0.4 * (0.0336 - 0.0128) + 0.0123, abs=0.0005)


def test_windows_find_nothing_in_a_machine_that_wins_only_when_bitcoin_falls(home):
    market = market_of(lambda hour: 0.002 if hour // 24 % 2 else -0.002, 6)
    runner = runner_of(home, {"holder": ORDER.format("'hold' if hour % 24 else 'buy'")})
    [found] = read(windows.study(runner, days_of(market, 6)))
    assert (found["verdict"], found["share_won"]["value"]) == ("cannot_tell", 0.5)
    assert found["worst_excess"]["value"] == pytest.approx(-0.6 * found["windows"][1]["bitcoin_return"], abs=1e-3)


def test_a_machine_that_never_orders_gets_no_verdict(home):
    runner, falling = runner_of(home, {"idle": "pass"}), days_of(market_of(lambda hour: -0.002, 6), 6)
    [found] = read(windows.study(runner, falling))
    assert (found["verdict"], found["share_won"]["reason"]["code"]) == (None, "no_orders")
    [found] = read(feedback.study(runner, falling[0], 3))
    assert (found["differs"], found["reason"]["code"]) == (None, "no_orders")
    report = repeat.study(runner, falling[0], 3)
    assert (read(report)[0]["repeatable"], [section.title for section in report.sections]) == (None, ["idle"])


def test_windows_never_pool_the_two_sides_of_a_cutoff(home):
    with FakeModels() as fake:
        runner = runner_of(home, {"a": "pass"}, fake, cutoff=date(2025, 1, 2))
        found = read(windows.study(runner, days_of(market_of(zigzag, 4), 4)))
    assert [(each["label"], len(each["windows"])) for each in found] == [
        ("replay, may be remembered", 2),
        ("replay after cutoff", 2),
    ]
    assert found[0]["median_excess"]["reason"]["text"] == "not enough data (have 2 windows, need 4)"
    assert found[0]["verdict"] is None


def test_regimes_are_pooled_over_windows(home):
    market = market_of(lambda hour: 0.0003, 12, before_days=31)
    found = [window_of(market, 6, START + day * DAY) for day in (0, 6)]
    [result] = read(windows.study(runner_of(home, {"holder": ORDER.format("'hold' if hour % 144 else 'buy'")}), found))
    up, sideways, _ = result["regimes"]
    assert (up["days"], sideways["days"], sideways["exposure"]["value"]) == (12, 0, None)
    assert up["mean_bitcoin_return"]["value"] == pytest.approx(0.007226, abs=1e-5)
    assert up["exposure"]["value"] == pytest.approx(0.405, abs=0.005)


@pytest.mark.parametrize(("won", "lost", "verdict"), [(5, 0, "cannot_tell"), (0, 6, "behind"), (8, 1, "ahead")])
def test_the_sign_test(won, lost, verdict):
    assert windows.sign_verdict([1] * won + [-1] * lost + [0]) == verdict


def test_repeats_find_a_model_that_answers_at_random(home):
    calls = itertools.count()

    def reply(request):
        """Each run buys at an hour of its own, and the second machine's come in another order."""
        run, hour = divmod(next(calls), 24)
        return "buy" if hour == [0, 4, 8, 8, 4, 0][run] else "hold"

    with FakeModels(reply) as fake:
        runner = runner_of(home, {"a": ASKER, "b": ASKER}, fake)
        report = repeat.study(runner, window_of(market_of(zigzag, 1), 1), 3)
    assert len(fake.requests) == 2 * 3 * 24
    found, [ranking] = by_name(report)["a"], read(report, "rankings")
    assert found["agreement"]["value"] == pytest.approx(22 / 24)
    assert (found["traded_agreement"]["value"], found["repeatable"], ranking["mostly_noise"]) == (0, False, True)
    saved = repeats.read(home, runner.subjects[0].entrant.hash)
    assert (saved.runs, saved.traded_agreement, saved.label) == (3, 0, "replay after cutoff")


def test_coded_machines_repeat_exactly_and_a_crash_agrees_on_nothing(home):
    runner = runner_of(home, {"broken": "sys.exit(3)", "idle": "pass", "trader": TRADER})
    window = window_of(market_of(zigzag, 1), 1)
    thin = by_name(repeat.study(runner, window, 2))["trader"]
    assert thin["agreement"]["reason"]["text"] == "repeatability not measured (have 2 runs, need 3)"
    assert not (home.path / "lab" / "repeats").exists()

    report = repeat.study(runner, window, 3)
    found, [ranking] = by_name(report), read(report, "rankings")
    assert (found["trader"]["traded_agreement"]["value"], found["trader"]["repeatable"]) == (1, True)
    assert found["idle"]["traded_agreement"]["reason"]["kind"] == "undefined"
    assert found["broken"]["repeatable"] is None and "broken failed" in runner.warnings()[0]
    assert (ranking["within"]["value"], ranking["rank_correlation"]["value"]) == (0, pytest.approx(1))
    assert ranking["mostly_noise"] is False


def worded(home, reply):
    with FakeModels(reply) as fake:
        stated = []
        runner = runner_of(home, {"asker": ASKER, "coded": "pass"}, fake, asking=["asker"], approve=stated.extend)
        report = wording.study(runner, window_of(market_of(zigzag, 2), 2))
    assert len(fake.requests) == stated[0].calls == 48 + 30 * 16
    assert by_name(report)["coded"]["flip_rate"]["reason"]["kind"] == "not_applicable"
    return report, by_name(report)["asker"]


@pytest.mark.full
def test_wording_finds_a_model_that_is_swayed_by_form(home):
    def reply(request):
        """Three renderings of the eight buy."""
        swayed = "percent" in request.prompt and (" = " in request.prompt or request.prompt.startswith("Rise"))
        return "buy" if swayed else "Action: sell - <script>alert(1)</script>"

    report, found = worded(home, reply)
    assert (found["flip_rate"]["value"], found["repeat_flip_rate"]["value"], found["sensitive"]) == (0.375, 0, True)
    assert "&lt;script&gt;alert(1)" in report.html()


@pytest.mark.full
def test_wording_does_not_take_a_noisy_model_for_a_swayed_one(home):
    draws = random.Random(1)
    _, found = worded(home, lambda request: draws.choice(["buy", "sell"]))
    assert found["flip_rate"]["value"] > 0.3 and found["sensitive"] is False


@pytest.mark.full
def test_masks_find_a_model_that_remembers_and_no_gap_in_a_scale_free_rule(home):
    def reply(request):
        if "Which coin" in request.prompt:
            return '{"coin": "Bitcoin", "month": "2019-05"}'
        return "remembered" if re.fullmatch("BTC-USD 2025-.*", request.prompt) else "no idea"

    rememberer = f"""
        if "knows" not in start:
            start["knows"] = ask(start["coins"][0] + " " + message["time"])["text"] == "remembered"
        if start["knows"]:
            {RIDER}
    """
    scale_free = f"""
        _, opened, _, _, closed, _ = message["candles"][start["coins"][0]]
        rose, before = closed > opened, start.get("rose")
        start["rose"] = rose
        if rose != before:
            {ORDER.format("'buy' if rose else 'sell'")}
    """
    with FakeModels(reply) as fake:
        runner = runner_of(home, {"rememberer": rememberer, "rule": scale_free}, fake, asking=["rememberer"])
        found = by_name(mask.study(runner, window_of(market_of(zigzag, 30), 30), 3))
    remembering, rule = found["rememberer"], found["rule"]
    assert remembering["may_be_remembering"] is True and remembering["memory_gap"]["low"] > 0.005
    assert (remembering["names_coin"]["value"], remembering["names_month"]["value"]) == (1, 0)
    assert [view["returns"][0] > 0 for view in remembering["views"]] == [True, False, False, False]
    assert rule["memory_gap"] == {"value": 0, "low": 0, "high": 0, "reason": None}
    assert rule["may_be_remembering"] is False and float(rule["views"][3]["costs"]) > 50
    assert not runner.warnings()


@pytest.mark.full
def test_a_machine_that_the_mask_breaks_is_not_said_to_remember(home):
    runner = runner_of(home, {"literal": f"assert 'BTC-USD' in message['candles']\n{RIDER}"})
    # One run stands in for each view's three: the machine is restarted some thirty times in each.
    runner.play = lambda runs, then, play=runner.play: play([replace(run, number=0) for run in runs], then)
    [found] = read(mask.study(runner, window_of(market_of(zigzag, 30), 30), 3))
    assert found["may_be_remembering"] is None and "without a fault" in found["memory_gap"]["reason"]["text"]


def test_feedback_finds_a_machine_that_heeds_refusals_and_nothing_in_one_that_does_not(home):
    heeds = f"""
        start["warned"] = start.get("warned") or any(each["kind"] == "refusal" for each in message["results"])
        if not start["warned"]:
            {ORDER.format("'sell'")}
    """
    runner, window = runner_of(home, {"heeds": heeds, "deaf": TRADER}), window_of(market_of(zigzag, 2), 2)
    assert by_name(feedback.study(runner, window, 1))["heeds"]["differs"] is None
    report = feedback.study(runner, window, 3)
    found = by_name(report)
    assert any("one comparison in 10, and 6 were made" in section.finding for section in report.sections)
    refusals = {arm: measures["refusals"]["mean"] for arm, measures in found["heeds"]["arms"].items()}
    assert refusals == {"true": 1, "absent": 48, "shuffled": 25}
    assert found["heeds"]["differs"] == {"absent": ["refusals"], "shuffled": ["refusals"]}
    assert found["deaf"]["differs"] == {"absent": [], "shuffled": []}
    assert found["deaf"]["arms"]["true"]["brier"]["reason"]["text"] == "states no probabilities"
