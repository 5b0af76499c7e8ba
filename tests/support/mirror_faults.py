"""Seeded runs of a live mirror through crashes and venue faults, judged on the venue's own books."""

from collections import Counter
from contextlib import suppress
from datetime import datetime
from decimal import ROUND_DOWN, Decimal
from random import Random

from app.mirror import events
from app.mirror.trading.trader import NEVER_ARRIVED
from tests.support.fake_account import LIMIT_ONLY, NOT_AVAILABLE, PLACING, WITHHELD, denial, refusal
from tests.support.fake_coinbase import Response
from tests.support.mirrors import BTC, ETH, Crash, Scenario, account_at

ROBOTS = {"g1": BTC, "g2": BTC, "h1": ETH}
STEP = Decimal("1e-8")
REPLIES = [
    Response(delivery="drop"),
    Response({"padding": "x" * 99}, delivery="cut"),
    Response(b"Bad gateway", 502),
    Response({"error": "INTERNAL"}, 500),
    Response(b"", 429),
    Response(b"<html>"),
    Response({"success": False}),
]
REFUSALS = [refusal("ORDER_ENTRY_DISABLED"), LIMIT_ONLY, NOT_AVAILABLE]
READS = [*REPLIES, denial("PERMISSION_DENIED", "User does not have access to portfolio", 403)]


def crash_at_writes(scenario, choose):
    """`choose()` is asked at each write to the journal: None, or whether to die `before`, `during` or `after` it."""
    journal = scenario.mirror.journal
    write = journal._write

    def dying(data):
        when = choose()
        if when != "before":
            write(data[: len(data) // 2] if when == "during" else data)
        if when:
            raise Crash

    journal._write = dying


class FaultRun:
    def __init__(self, home, venue, seed):
        self.random, self.counts, self.rough = Random(seed), Counter(runs=1), True
        self.scenario = scenario = Scenario(home, venue)
        self.cash = self.random.choice(["USD", "USDC"])
        venue.balances[self.cash], venue.currencies = Decimal(10_000), {self.cash}
        venue.type_prefix = self.random.choice(["ACCOUNT_TYPE_", ""])
        scenario.restart(account=account_at(venue, self.cash))
        scenario.rehearse().sign()
        self.fills = []
        venue.refuses_duplicates, venue.funds_first = (self.random.random() < 0.5 for _ in range(2))
        venue.lag_seconds, venue.open_seconds = (self.random.choice([0, 0, 20, 100, 280]) for _ in range(2))
        venue.balances["BTC"] = self.own = Decimal(self.random.choice([0, 2]))
        venue.intercept = self._trouble
        crash_at_writes(scenario, self._crash)

    def _crash(self):
        if self.rough and self.random.random() < 0.1:
            self.counts["crashes"] += 1
            return self.random.choice(["before", "during", "after"])

    def _trouble(self, name, work):
        random, placing = self.random, name == PLACING
        if self.rough and name.endswith("/batch") and random.random() < 0.15:
            self.counts["lists withheld"] += 1
            return WITHHELD
        if not self.rough or random.random() > (0.55 if placing else 0.06):
            return work()
        self.counts["faults at an order" if placing else "faults at a read"] += 1
        kind = random.choice(["lost reply", "lost reply", "lost request", "partial", "refusal"]) if placing else None
        if kind == "partial":
            self.scenario.venue.fill_shares = [random.choice(["0", "0.3", "0.9"])]
            try:
                return work()
            finally:
                self.scenario.venue.fill_shares = []
        if kind == "lost reply":
            work()
        if kind == "refusal":
            self.counts["orders refused"] += 1
            return random.choice(REFUSALS)
        return random.choice(REPLIES if placing or "permissions" in name else READS)

    def _tick(self, seconds):
        scenario = self.scenario
        with suppress(Crash):
            scenario.tick(seconds)
            return self._check_no_more_than_the_venue()
        scenario.restart()
        crash_at_writes(scenario, self._crash)
        self._check_no_more_than_the_venue()

    def _check_no_more_than_the_venue(self):
        """At every moment: each order at the venue has its intent, and each booking is the venue's own."""
        placed = {order["client_order_id"]: order for order in self.scenario.venue.orders}
        assert set(placed) <= {intent.id for intent in self.scenario.events(events.Intent)}
        assert not set(placed) & {voided.id for voided in self.scenario.events(events.Voided)}
        assert all(
            Decimal(placed[fill.id]["filled_size"]) == fill.quantity for fill in self.scenario.events(events.Booked)
        )

    def play(self):
        random, scenario = self.random, self.scenario
        for hour in range(4):
            for robot in random.sample(sorted(ROBOTS), random.randint(1, 3)):
                side = random.choice(["buy", "sell"]) if hour else "buy"
                size = Decimal(random.randint(10, 35) if side == "buy" else random.choice(["1", "1", "0.5"]))
                source = scenario.ledger.fill(side, size, robot=robot, coin=ROBOTS[robot])
                self.fills.append((source, robot, side, size, scenario.clock.now()))
            for _ in range(random.randint(1, 4)):
                self._tick(random.choice([1, 5, 30, 120]))
            if hour < 3:
                scenario.clock.sleep(random.choice([0, 600, 3600]))
        delays, calm_from = (scenario.venue.lag_seconds, scenario.venue.open_seconds), scenario.clock.now()
        self._calm_down()
        self._judge(calm_from)
        if random.random() < 0.25:
            self.rough, (scenario.venue.lag_seconds, scenario.venue.open_seconds) = True, delays
            self._switch_off_amid_faults()
        return self.counts

    def _switch_off_amid_faults(self):
        random, scenario, venue = self.random, self.scenario, self.scenario.venue
        for robot, coin in ROBOTS.items():
            scenario.ledger.fill(*random.choice([("buy", 20), ("sell", 1)]), robot=robot, coin=coin)
        self._tick(5)
        scenario.ask("kill")
        sent = len(venue.posted)
        for _ in range(4):
            self._tick(random.choice([5, 120, 310]))
        self._calm_down()
        scenario.assert_books_agree()
        assert scenario.state.mode == "off" and scenario.book.is_flat
        assert all(order["side"] == "SELL" for order in venue.posted[sent:])
        assert 0 <= (venue.balances["BTC"] - self.own) * 49_990 < 1.001 and 0 <= venue.balances["ETH"] * 1999 < 1.001
        self.counts["switched off amid faults, and sold out"] += 1

    def _calm_down(self):
        self.rough, scenario = False, self.scenario
        scenario.venue.lag_seconds = scenario.venue.open_seconds = 0
        for _ in range(60):
            self._tick(65)
            if not scenario.book.tasks and not scenario.book.orders:
                break

    def _judge(self, calm_from):
        scenario, venue, counts = self.scenario, self.scenario.venue, self.counts
        scenario.assert_books_agree()
        assert scenario.state.mode == "live" and not scenario.book.tasks and not scenario.book.orders
        assert scenario.book.cash - 1000 == venue.balances[self.cash] - 10_000
        held = scenario.book.holdings()
        assert (held.get(BTC, 0), held.get(ETH, 0)) == (venue.balances["BTC"] - self.own, venue.balances["ETH"])

        source_of = {intent.id: intent.task.source for intent in scenario.events(events.Intent)}
        dropped = {note.source: note.what for note in scenario.events(events.Note) if note.dropped}
        lots = Counter()
        for source, robot, side, size, time in self.fills:
            orders = [
                o for o in venue.orders if source_of[o["client_order_id"]] == source and Decimal(o["filled_size"])
            ]
            filled = sum(Decimal(order["filled_size"]) for order in orders)
            if side == "buy":
                self._judge_buy(orders, size, time, dropped.get(source), calm_from)
                lots[robot] += filled
                continue
            owed = lots[robot] * size
            left = (owed.quantize(STEP, ROUND_DOWN) - filled) * venue.quote(ROBOTS[robot]).bid
            assert filled <= owed and left < Decimal("1.001"), "a sale is made once, to within the venue's minimum"
            counts["sales made once" if orders else "sales with nothing to sell"] += 1
            lots[robot] -= filled
        counts.update({"orders placed": len(venue.orders), "orders sent": len(venue.posted)})

    def _judge_buy(self, orders, size, time, dropped, calm_from):
        assert len(orders) == (0 if dropped else 1), "a buy is placed once, or has a note"
        for order in orders:
            assert self.scenario.venue.size_of(order) == 2 * size and "sor_limit_ioc" in order["order_configuration"]
            self.counts["limit orders filled in part"] += order["status"] == "CANCELLED"
            assert (datetime.fromisoformat(order["created_time"]) - time).total_seconds() <= 1800
        # An order that was lost just before may take five minutes to be ruled out, and the calm turns are 65 s apart.
        left = 1800 - (calm_from - time).total_seconds()
        assert not dropped or (dropped == "late" and left < NEVER_ARRIVED.seconds + 2 * 65), "one in time is placed"
        when = "had time left when the faults stopped" if left > 0 else "late before the faults stopped"
        self.counts[f"buys dropped, {when}" if dropped else "buys placed once"] += 1
