"""Whatever the owner, the champions and the faults do, the page states the real money that the account has."""

import re
from collections import Counter
from contextlib import suppress
from decimal import Decimal
from unittest.mock import patch

import msgspec
import pytest
from fastapi.testclient import TestClient

from app.installation.home import Home
from app.mirror.words import Refused
from app.web.application import create_app
from tests.support.mirror_faults import ROBOTS, FaultRun
from tests.support.mirrors import hash_of

ACTS = ["trade", "trade", "keep", "sell", "rehearse", "sign", "sign", "sign", "champion"]


class OwnersRun(FaultRun):
    def play(self):
        scenario, random = self.scenario, self.random
        self.own_cash, self.terms = Decimal(9000), ("ace", 1000)

        def ask(path, request, kind, patience):
            return msgspec.convert(msgspec.to_builtins(scenario.owner.handle(request)), kind)

        site = TestClient(create_app(scenario.home), "http://127.0.0.1", client=("127.0.0.1", 1))
        site.cookies["owner"] = scenario.token
        with patch("app.mirror.owner.wire.ask", ask), site:
            for act in random.choices(ACTS, k=12):
                self.trade()
                with suppress(Refused):
                    getattr(self, act)()
                    self.counts[act] += 1
                self._calm_down()
                self.judge(site.get("/owner").text)
        return self.counts

    def trade(self):
        random, scenario = self.random, self.scenario
        self.rough, scenario.venue.open_seconds = True, random.choice([0, 0, 20])
        machine = scenario.state.pick.machine if scenario.state.pick else "ace"
        for robot in random.sample(sorted(ROBOTS), 2):
            side, size = random.choice([("buy", random.randint(10, 35))] * 2 + [("sell", "0.5")])
            scenario.ledger.fill(side, size, robot=robot, coin=ROBOTS[robot], machine=machine)
        for _ in range(2):
            self._tick(random.choice([1, 30]))
        self.rough = False

    def keep(self):
        self.scenario.ask("kill", keep=True)

    def sell(self):
        self.scenario.ask("kill")
        self.trade()

    def rehearse(self):
        self.scenario.ask("rehearse")

    def sign(self):
        scenario = self.scenario
        if scenario.state.title is None:
            raise Refused("no_champion_yet")
        terms = machine, capital = scenario.state.title.pick.machine, self.random.choice([1000, 1000, 700])
        if "not_rehearsed" in scenario.ask("review").obstacles:
            scenario.ask("rehearse")
            scenario.rehearse()
        scenario.ask("approve", machine=machine, hash=hash_of(machine), capital=str(capital), key_is_restricted=True)
        if terms != self.terms:  # or else it goes on with what was left, and takes no more of the owner's
            self.own_cash, self.terms = scenario.venue.balances[self.cash] - capital, terms

    def champion(self):
        champion = self.random.choice(["ace", "ace", "bob", None])
        self.scenario.crown(champion, traded=self.random.choice([0, 30_000]) if champion else 0)
        self.trade()

    def judge(self, page):
        balances = self.scenario.venue.balances
        account = re.search(r'id="book-live".*?</section>', page, re.DOTALL)[0]
        cash = Decimal(re.search(r"Cash</dt>\s*<dd>\$([\d,.]+)", account)[1].replace(",", ""))
        assert abs(cash - (balances[self.cash] - self.own_cash)) <= Decimal("0.005")
        left = re.search(r'id="left".*?</section>', page, re.DOTALL) or re.search(
            r'id="state".*?</section>', page, re.DOTALL
        )
        stated = re.findall(r">([\d.]+) (BTC|ETH)</dt>", account)
        stated += re.findall(r"<li>([\d.]+) (BTC|ETH) is (?:now yours|too little)", left[0])
        for coin, own in (("BTC", self.own), ("ETH", 0)):
            total = sum(Decimal(quantity) for quantity, name in stated if name == coin)
            # Held, kept and left over are each printed to eight places, and the venue fills to sixteen.
            assert abs(total - (balances[coin] - own)) < Decimal("3e-8"), (coin, stated)
        self.counts["pages with kept coins"] += "now yours" in left[0]


def play(folder, venue, seeds):
    counts = Counter()
    for seed in seeds:
        try:
            counts += OwnersRun(Home(folder / str(seed)), venue, seed).play()
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise
    print(dict(counts))
    return counts


def test_the_page_states_what_the_account_has(tmp_path, venue):
    counts = play(tmp_path, venue, range(2))
    assert all(counts[what] for what in (*ACTS, "crashes", "faults at an order", "pages with kept coins"))


@pytest.mark.soak
@pytest.mark.timeout(3600)
def test_the_page_states_what_the_account_has_in_a_hundred_runs(tmp_path, venue):
    assert play(tmp_path, venue, range(100))["runs"] == 100
