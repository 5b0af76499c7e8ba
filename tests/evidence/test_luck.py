import math

import numpy as np
import pytest

from app.evidence import published
from app.evidence.luck import RealPrices, Setup, luck_on_prices, luck_table
from app.system.errors import BadInput
from tests.support.commands import assert_refused, league, league_json
from tests.support.evidence import market_of, walk
from tests.support.seasons import write_candles

FOUNDING = {
    20: (0.0047, 0.3226, 0.8304),
    40: (0.0001, 0.2591, 0.9114),
    60: (0, 0.2032, 0.9500),
    90: (0, 0.1570, 0.9768),
    120: (0, 0.1222, 0.9899),
}


def hourly(prices):
    return {3600 * hour: float(price) for hour, price in enumerate(prices)}


def test_the_founding_table():
    cells = league_json("luck")["cells"]
    expected = [
        (trades, edge, p) for trades, row in FOUNDING.items() for edge, p in zip((0, 0.012, 0.02), row, strict=True)
    ]
    for cell, (trades, edge, p) in zip(cells, expected, strict=True):
        assert (cell["trades"], cell["edge"]) == (trades, edge)
        # Three standard errors of the difference between two samples of 20,000.
        assert cell["probability"] == pytest.approx(p, abs=max(3 * math.sqrt(2 * p * (1 - p) / 20_000), 1e-4))
        assert cell["low"] <= cell["probability"] <= cell["high"]
    shipped = [cell.probability for cell in published.luck_table().cells]
    assert [cell["probability"] for cell in cells] == pytest.approx(shipped, abs=1e-4)


def test_what_the_gates_filter():
    cells = luck_table(Setup(trades=(20, 60), trials=200_000)).cells
    assert [cell.probability for cell in cells] == pytest.approx([0.005, 0.321, 0.832, 0, 0.206, 0.950], abs=0.005)
    assert cells[3].probability < 0.0001
    assert cells[4].at_least_one.probability == pytest.approx(0.68, abs=0.01)


@pytest.mark.parametrize(
    ("change", "way"),
    [
        ({"noise": 0.04}, -1),
        ({"cost": 0.008}, 1),
        ({"stake": 1}, -1),
        ({"profit_factor": 2}, -1),
        ({"drawdown": 0.02}, -1),
    ],
)
def test_each_parameter_counts(change, way):
    def chance(**changes):
        return luck_table(Setup(trades=(60,), edges=(0.02,), trials=4000, **changes)).cells[0].probability

    assert way * (chance(**change) - chance()) > 0.03


def test_a_cell_depends_on_its_seed_alone():
    alone = luck_table(Setup(trades=(40,), edges=(0.012,), trials=999, seed=3)).cells[0]
    assert alone in luck_table(Setup(trials=999, seed=3)).cells
    assert alone not in luck_table(Setup(trials=999, seed=4)).cells


def test_a_random_walk_gives_the_founding_figure():
    steps = np.random.default_rng(1).normal(0, 0.025 / 24**0.5, 400_000)
    prices = hourly(np.exp(np.cumsum(steps - steps.mean() - steps.var() / 2)))
    few, enough = luck_on_prices(Setup(trades=(40, 60), edges=(0.012,), trials=5000), RealPrices(), prices).cells
    assert enough.three_gates.probability == pytest.approx(0.206, abs=0.04)
    assert 0 == few.probability < enough.probability < enough.three_gates.probability
    assert enough.at_least_one.probability < 1 - (1 - enough.probability) ** 5


def test_real_prices_bring_in_the_benchmark_and_falls_inside_a_trade():
    setup, real = Setup(trades=(10,), edges=(0.02,), stake=1, trials=50), RealPrices(days=10, min_trades=10)

    def chances(prices):
        (cell,) = luck_on_prices(setup, real, hourly(prices)).cells
        return cell.three_gates.probability, cell.probability

    assert chances([100] * 241) == (1, 1)
    assert chances([80 if hour == 100 else 100 for hour in range(241)]) == (0, 0)
    setup = Setup(trades=(10,), edges=(0.02,), trials=50)
    assert chances([100 * 1.001**hour for hour in range(241)]) == (1, 0)


def test_prices_with_too_many_holes_are_not_enough():
    prices = {time: price for time, price in hourly([100] * 3000).items() if time % 36_000}
    with pytest.raises(BadInput, match="not enough data"):
        luck_on_prices(Setup(), RealPrices(), prices | {10**11: 100.0})


def test_the_command_on_a_folder(tmp_path):
    write_candles(market_of(walk(31), 31), tmp_path)
    done = league("luck", "--data", tmp_path, "--days", 30, "--trials", 200, "--trades", "60", "--edges", "0, 2 %")
    assert done.returncode == 0 and "Edge 2%" in done.stdout and "at least one of 5" in done.stdout
    assert_refused(league("luck", "--data", tmp_path), "not enough data", "90 days")


def test_real_bitcoin(shared):
    table = league_json("luck", "--data", shared / "market", "--trades", "60", "--trials", 5000)
    none, even, edge = (cell["probability"] for cell in table["cells"])
    assert table["separate_seasons"] == 8
    assert none < 0.01 < even < 0.3 < edge


@pytest.mark.parametrize(
    "change",
    [{"trials": 0}, {"trades": ()}, {"edges": (math.nan,)}, {"stake": 20}, {"trials": 10**7, "trades": (2000,)}],
)
def test_values_out_of_range(change):
    with pytest.raises(BadInput, match=f"--{next(iter(change))}"):
        luck_table(Setup(**change))


@pytest.mark.parametrize(
    "arguments", [("--edges", "much"), ("--trades", "1.5"), ("--workers", "2"), ("--planted", "--stake", "1")]
)
def test_bad_options(arguments):
    assert_refused(league("luck", *arguments), arguments[-2])
