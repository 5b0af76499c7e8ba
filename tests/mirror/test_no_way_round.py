"""No sequence of events leads to a real buy without a signature that stands, or to a sale of coins never bought.

What is allowed is worked out here from what the owner and the league did, never from the mirror's own state.
"""

import tempfile
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from app.installation.home import Home
from app.mirror.owner.switch import Switch
from app.mirror.words import Refused
from tests.support.mirrors import BTC, Scenario, hash_of

FLAWS = [{"pin": "000000"}, {"token": "stolen"}, {"key_is_restricted": False}, {"hash": "f" * 64}]


class Anything(RuleBasedStateMachine):
    def __init__(self, venue, seen):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.scenario, self.venue, self.seen = Scenario(Home(Path(self.folder.name)), venue), venue, seen
        self.champion, self.authorises, self.hours, self.signed_for, self.orders = "ace", True, 0, None, 0
        venue.balances["BTC"] += 1

    def teardown(self):
        self.folder.cleanup()

    @initialize(head_start=st.sampled_from([2, 2, 1, 0]))
    def begin(self, head_start):
        self.scenario.tick()
        if head_start:
            self.hours_pass(24)
        if head_start == 2:
            self.sign("ace", {}, 1000)

    @rule(hours=st.sampled_from([24, 12]))
    def hours_pass(self, hours):
        self.scenario.rehearse(hours)
        self.hours += hours

    @rule(
        machine=st.sampled_from(["ace", "bob"]), flaw=st.sampled_from([{}] * 4 + FLAWS), capital=st.integers(999, 1000)
    )
    def sign(self, machine, flaw, capital):
        fields = {"machine": machine, "hash": hash_of(machine), "capital": str(capital), "key_is_restricted": True}
        with suppress(Refused):
            self.scenario.ask("approve", **fields | flaw)
            assert not flaw and machine == self.champion and self.authorises and self.hours >= 24
            assert not self.venue.permissions["can_transfer"]
            self.signed_for = machine
        self.fills()

    @rule(machine=st.sampled_from(["", "bob"]))
    def rehearse(self, machine):
        with suppress(Refused):
            self.scenario.ask("rehearse", machine=machine)
        self.fills()

    @rule(keep=st.booleans())
    def switch_off(self, keep):
        self.scenario.ledger.fill("buy", 5)
        Switch(self.scenario.world.files).pull(keep=keep)
        self.signed_for = None
        self.fills()

    @rule(can_transfer=st.sampled_from([False, False, True]))
    def restart(self, can_transfer):
        self.venue.permissions["can_transfer"] = can_transfer
        self.signed_for = None if can_transfer else self.signed_for
        self.scenario.restart()
        self.fills()

    @rule()
    def the_machine_collapses(self):
        ledger = self.scenario.ledger
        ledger.reading(100)
        ledger.reading(500)
        self.signed_for = None
        self.fills()

    @rule(champion=st.sampled_from(["ace", "bob", None]), fault=st.sampled_from([None, None, "coverage", "verifier"]))
    def the_season_ends(self, champion, fault):
        ledger = self.scenario.ledger
        ledger.close(champion, covered_hours=2000 if fault == "coverage" else 2160)
        ledger.verified = fault != "verifier"
        self.scenario.tick(3600)
        ledger.open()
        if champion != self.champion or fault:
            self.signed_for = None
        self.hours *= champion == self.champion
        self.champion, self.authorises = champion, not fault
        self.fills()

    @rule(side=st.sampled_from(["buy", "sell"]))
    def fills(self, side="buy"):
        """Each machine trades a coin of its own, so the venue can tell which was copied."""
        for machine, coin in (("ace", BTC), ("bob", "ETH-USD")):
            self.scenario.ledger.fill(side, 5 if side == "buy" else 1, machine=machine, coin=coin)
        self.scenario.tick(3)
        self.judge()

    @invariant()
    def judge(self):
        for order in self.venue.posted[self.orders :]:
            self.seen.append(order["side"])
            if order["side"] == "BUY":
                assert self.signed_for == ("ace" if order["product_id"] == BTC else "bob")
        self.orders = len(self.venue.posted)
        assert self.venue.balances["BTC"] >= Decimal(1) and self.venue.violations == []


@pytest.mark.parametrize("examples", [12, pytest.param(80, marks=pytest.mark.full)])
def test_no_path_leads_to_a_live_order_without_a_valid_signature(venue, examples):
    seen = []
    run_state_machine_as_test(
        lambda: Anything(venue, seen), settings=settings(max_examples=examples, stateful_step_count=15)
    )
    assert {"BUY", "SELL"} <= set(seen)
