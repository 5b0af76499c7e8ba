"""Crashes and faults. `pytest -m soak -s tests/mirror` prints the counts of the large run."""

import shutil
from collections import Counter
from contextlib import suppress
from decimal import Decimal
from itertools import count

import pytest

from app.installation.home import Home
from tests.support.mirror_faults import FaultRun, crash_at_writes
from tests.support.mirrors import Crash, Scenario


@pytest.mark.parametrize("side", ["buy", "sell", "kill"])
@pytest.mark.parametrize("when", ["before", pytest.param("during", marks=pytest.mark.full), "after"])
def test_a_crash_at_every_step_of_an_order_leaves_it_placed_once(tmp_path, venue, side, when):
    """Only the journal and the venue outlive a crash, so dying on both sides of each write covers every step."""
    for step in count():
        scenario, writes = Scenario(Home(tmp_path / str(step)), venue).rehearse().sign(), count()
        if side != "buy":
            scenario.copy("buy", 100)
        scenario.ask("kill") if side == "kill" else scenario.ledger.fill(side, 100 if side == "buy" else 1)
        crash_at_writes(scenario, lambda step=step, writes=writes: when if next(writes) == step else None)
        crashed = True
        with suppress(Crash):
            scenario.tick()
            crashed = False
        scenario.restart()
        scenario.tick(5, times=3)
        assert scenario.sent() == [("BUY", 200), ("SELL", Decimal("0.00395177"))][: 1 if side == "buy" else 2]
        assert scenario.state.mode == ("off" if side == "kill" else "live")
        scenario.assert_books_agree()
        if not crashed:
            break
    assert step >= 4  # the task, the intent, the receipt and the booking


def fault_runs(folder, venue, seeds):
    counts = Counter()
    for seed in seeds:
        try:
            counts += FaultRun(Home(folder / str(seed)), venue, seed).play()
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise
        shutil.rmtree(folder / str(seed))
        if counts["runs"] % 100 == 0:
            print("", *(f"{number:>7,} {what}" for what, number in sorted(counts.items())), sep="\n", flush=True)
    return counts


def test_fault_runs(tmp_path, venue):
    counts = fault_runs(tmp_path, venue, range(8))
    assert min(counts[what] for what in ("crashes", "faults at an order", "buys placed once", "sales made once")) > 3


@pytest.mark.soak
@pytest.mark.timeout(3600)
def test_a_thousand_fault_runs(tmp_path, venue):
    assert fault_runs(tmp_path, venue, range(1000))["runs"] == 1000
