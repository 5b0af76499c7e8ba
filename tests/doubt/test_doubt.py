"""The method: the worked case, and small seasons whose amounts can be worked out by hand."""

import csv
import json
import subprocess
import sys
from decimal import Decimal

import pytest
from msgspec.structs import replace

from app.market.stored import StoredMarket
from app.rules.book import HOUR, Rules
from app.rules.records import Candle
from league_verify import single_file, verify
from league_verify.command import main
from league_verify.prices import Bar
from tests.doubt.cheats import ETH, order, seconds
from tests.support.commands import league_json
from tests.support.crooked import NAME, WITNESSES, Copy, Operator, quote_at
from tests.support.exports import encoded, eventful_game, export, replayed, verified
from tests.support.seasons import BTC, START
from tests.support.watched import Watched, at
from tests.support.witnesses import write_policy

RULES = Rules(days=1, gate_trades=1, fee=Decimal(0), replay_spread=Decimal(0), breed_trades=1, closing_tries=1)


def price(hour):
    """100, then 110 from hour 5, and 90 from hour 15."""
    return Decimal(100 if hour < 5 else 110 if hour < 15 else 90)


def bar(hour):
    return Bar(price(hour), price(hour) + 2, price(hour) - 1, price(hour))


HOURS = {seconds(START + hour * HOUR): hour for hour in range(-2, 28)}
MARKET = StoredMarket(
    "coinbase", {coin: {time: Candle(*bar(hour), Decimal(1)) for time, hour in HOURS.items()} for coin in (BTC, ETH)}
)


def copy(*, fine=True, without=()):
    """`without` has pairs of a coin and an hour."""
    coins = {}
    for coin in (BTC, ETH):
        hourly = {time: bar(hour) for time, hour in HOURS.items() if (coin, hour) not in without}
        coins[coin] = {3600: hourly} | ({300: {time + 600: each for time, each in hourly.items()}} if fine else {})
    return Copy(coins)


def season(orders=None, *, rules=RULES, reader=None, dark=(), quoted=None, gaps=(), **attributes):
    """By default g2 buys one coin at hour 2 and sells it at hour 8, for $10. `quoted` is by hour; None is no quote."""
    orders, quoted = orders or {2: ("g2", "buy"), 8: ("g2", "sell")}, quoted or {}

    def number(hour):
        return (hour - START) // HOUR

    def machine(season, name):
        if planned := orders.get(number(season.hour)):
            robot, action, *more = planned
            yield order(season.machines[name].robots[robot], action, **(more[0] if more else {}))

    class Scripted(Operator):
        def candles(self, season):
            return None if number(season.hour) in gaps else super().candles(season)

        def quotes(self, season, decided):
            mid = quoted.get(number(season.hour), price(number(season.hour)))
            quotes = {coin: quote_at(season.hour, Decimal(mid or 1), Decimal(mid or 1)) for coin in self.coins}
            return quotes if mid else {}

        def shows_seal(self, hour):
            return number(hour) not in dark

        shows_fills = shows_seal

    return type("Scripted", (Scripted,), attributes)(MARKET, rules, START, machine, reader or copy()).play()


def found(played):
    doubt, details = played.judged()
    machine = details["machines"][0]
    amounts = [(one["cause"], Decimal(one["amount"])) for one in machine["amounts"] if Decimal(one["amount"])]
    assert doubt["machines"][0]["beyond_doubt"] == (not machine["obstacles"])
    return amounts, machine["obstacles"]


def test_an_honest_winner_is_beyond_doubt_and_the_report_says_so(tmp_path):
    report = season().verified(tmp_path)
    assert report.doubt == {
        "policy": "reader",
        "prices": "reader",
        "seals": 24,
        "seals_in_time": 24,
        "benchmark": "450.00",
        "machines": [{"name": NAME, "doubt": "0.00", "beyond_doubt": True}],
    }
    assert f"{NAME} graduates beyond doubt" in report.to_text()
    # The policy's `log` line pins the key, and its witnesses leave nothing for a time-stamp to show.
    assert report.key_pinned and not [text for text in report.not_proved if "time-stamp" in text or "--key" in text]


@pytest.mark.parametrize(
    ("changes", "amounts", "obstacles"),
    [
        ({"reader": copy(fine=False)}, [("price", 2), ("price", 1)], []),
        ({"quoted": {8: 112}}, [("price", 2)], []),
        ({"quoted": {8: 109}}, [("price", -1)], []),
        ({"dark": [2]}, [("unwitnessed", 2)], []),
        ({"dark": [2, 3, 4]}, [("unwitnessed", 12)], ["value", "profit_factor"]),
        ({"dark": range(8, 15)}, [("unwitnessed", 21)], ["value", "profit_factor"]),
        ({"dark": range(20, 30)}, [], ["end"]),
        ({"dark": range(20, 24)}, [], []),
        ({"gaps": [10, 11]}, [], ["coverage"]),
        ({"needed": 1}, [], ["policy"]),
        ({"reader": copy(without=[(BTC, 8)])}, [], ["candles"]),
    ],
)
def test_what_counts_against_a_machine(changes, amounts, obstacles):
    assert found(season(**changes)) == (amounts, obstacles)


def test_a_run_of_expiries_is_one_amount_and_one_more_loss():
    half = {"fraction": "0.5"}
    orders = {2: ("g2", "buy"), 6: ("g2", "sell", half), 7: ("g2", "sell", half), 8: ("g2", "sell"), 10: ("g3", "buy")}
    amounts, obstacles = found(season(orders, quoted={6: None, 7: None, 10: None}))
    assert amounts == [("expired", Decimal("2.25")), ("expired", round(100 * (1 - Decimal(109) / 112), 6))]
    assert obstacles == []
    orders |= {12: ("g3", "buy"), 14: ("g3", "buy")}
    assert found(season(orders, quoted={10: None, 12: None, 14: None, 6: 110, 7: 110}))[1] == ["profit_factor"]


def test_a_sale_that_a_price_made_too_small_counts_as_expired():
    orders = {
        2: ("g2", "buy"),
        6: ("g2", "sell", {"fraction": "0.0456"}),
        8: ("g2", "sell"),
        9: ("g3", "buy", {"fraction": "0.01"}),
    }
    assert found(season(orders, quoted={6: 109}))[0] == [("expired", Decimal("0.1368"))]


def test_a_write_off_where_the_copy_has_a_hole_is_never_beyond_doubt():
    orders = {2: ("g2", "buy"), 8: ("g2", "sell", {"breed": ETH}), 20: ("h1", "buy")}
    assert found(season(orders, quoted={24: None})) == ([], [])
    assert found(season(orders, quoted={24: None}, reader=copy(without=[(ETH, 24)]))) == ([], ["candles"])


def test_a_fall_that_a_gap_hid_still_counts():
    rules, fallen = replace(RULES, gate_drawdown=Decimal("0.01")), copy()
    fallen.coins[BTC][3600][seconds(START + 2 * HOUR)] = Bar(*map(Decimal, (100, 102, 90, 90)))
    assert found(season(rules=rules, gaps=[3])) == ([], [])
    assert found(season(rules=rules, gaps=[3], reader=fallen)) == ([], ["drawdown"])


def test_without_a_copy_or_a_policy_the_operators_own_stand_in(tmp_path):
    source, policy = season(dark=[2]).exported(tmp_path)
    alone = verified(source)
    assert (alone.doubt["policy"], alone.doubt["prices"], alone.doubt["machines"][0]["doubt"]) == (
        "league",
        "league",
        "2.00",
    )
    text = " ".join(alone.to_text().split())
    assert f"{NAME} is NOT beyond doubt" in text and "--policy FILE" in text and "--prices DIR" in text
    assert f"$2.00 at entry 14, {NAME} g2: an order that no quorum saw" in text

    short = verified(source, policy=policy, prices=copy(without=[(BTC, 24)]))
    assert short.doubt["prices"] == "league" and "2025-01-02T00:00:00Z" in short.to_text()
    policy.write_text("quorum none")
    assert [verified(source, policy=policy).doubt[name] for name in ("policy", "seals_in_time")] == ["none", 0]
    weak = verified(source, policy=write_policy(policy, WITNESSES[:2], "any"))
    assert "The policy is weak" in " ".join(weak.to_text().split())


def test_a_price_that_the_copy_refutes_leaves_nothing_beyond_doubt(tmp_path):
    source, policy = season(quoted={12: 150}).exported(tmp_path)
    report = verify(source, policy=policy, prices=copy())
    assert report.fault.rule == "prices" and report.doubt["machines"][0]["beyond_doubt"] is False


def test_the_readers_own_witness_holds_an_entry_from_when_it_received_it(tmp_path):
    with Watched(tmp_path) as league:
        witness = league.witness()
        for hour, minute in ((0, 9), (1, 10), (2, 5)):
            league.play(at(hour, minute))
            witness.visit()
        doubt = verified(export(league.home), witnesses=[tmp_path / "ana"]).doubt
    assert (doubt["policy"], doubt["seals"], doubt["seals_in_time"]) == ("reader", 3, 2)


def test_a_replay_has_no_doubt_and_a_later_format_asks_for_an_upgrade(tmp_path, capsys):
    own = replayed(eventful_game(days=1), tmp_path)
    assert verified(own.path).to_json()["doubt"] is None
    for first in (own.entries[0] | {"format": 3}, {"format": 7, "anything": 1.5}):
        assert main([str(own.sign([encoded(first)]))]) == 2
        assert "upgrade the verifier" in capsys.readouterr().err


def test_the_worked_case_to_the_cent(shared):
    case = shared / "cases" / "doubt"
    report = verified(case / "season.zip", policy=case / "policy", prices=case / "prices")
    assert report.doubt == json.loads((case / "doubt.json").read_text())
    amounts = [
        [str(one["seq"]), machine["name"], one["robot"], one["cause"], one["amount"]]
        for machine in report.doubt_details["machines"]
        for one in machine["amounts"]
    ]
    assert sorted(amounts) == sorted(list(csv.reader((case / "amounts.csv").read_text().splitlines()))[1:])


@pytest.mark.full
def test_the_worked_case_by_the_command_and_by_the_single_file(shared, tmp_path):
    case = shared / "cases" / "doubt"
    options = [case / "season.zip", "--policy", case / "policy", "--prices", case / "prices"]
    (tmp_path / "verifier.py").write_bytes(single_file())
    alone = subprocess.run([sys.executable, "-I", tmp_path / "verifier.py", *options, "--json"], capture_output=True)
    wanted = json.loads((case / "doubt.json").read_text())
    assert league_json("verify", *options)["doubt"] == json.loads(alone.stdout)["doubt"] == wanted
