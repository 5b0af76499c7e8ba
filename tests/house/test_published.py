"""A change to a house machine must not leave its published results behind."""

import re
from datetime import UTC, datetime

import pytest

from app.candles.folder import load_folder
from app.rules.book import STANDARD
from docs.tools.tables import measured
from tests.support.house import HOUSE, house, play

HEADINGS, *TABLE = measured("house")
ROWS = [(row[0], dict(zip(HEADINGS, row, strict=True))) for row in TABLE]


@pytest.mark.parametrize(
    ("day", "row"),
    [pytest.param(*ROWS[0], marks=pytest.mark.full), *(pytest.param(*row, marks=pytest.mark.soak) for row in ROWS[1:])],
    ids=[day for day, _ in ROWS],
)
def test_the_published_results_are_what_the_machines_do(shared, day, row):
    market, start = load_folder(shared / "market", None, STANDARD), datetime.fromisoformat(day).replace(tzinfo=UTC)
    machines = play({name: house(name) for name in HOUSE}, market, 90, start=start)[0].machines
    assert all(machine.trades.closed >= STANDARD.gate_trades for machine in machines.values())
    published = [re.findall(r"[\d.]+", row[name]) for name in HOUSE]
    assert [(float(value), int(trades)) for value, trades in published] == [
        (pytest.approx(float(machines[name].value), abs=0.01), machines[name].trades.closed) for name in HOUSE
    ]
