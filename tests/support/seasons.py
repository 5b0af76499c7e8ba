"""Whole seasons for tests: generated markets, scripted machines, and the real referee in memory or in a store."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from decimal import Decimal
from random import Random

from app.ledger.league import League
from app.ledger.log import DailyLog
from app.machines.base import Replies
from app.machines.enrolment.roster import Roster
from app.machines.replies import parse_predictions
from app.market import synthetic
from app.market.stored import StoredMarket
from app.referee.live import LiveLeague, LiveSetup
from app.referee.plan import Plan
from app.referee.replay import play, replay_in_memory
from app.rules.book import HOUR, Rules
from app.rules.fold import begin
from app.rules.records import Answered, Candle, Decision, Entrant, Failed, Malformed
from app.system.clock import HandClock, whole_second

START = datetime(2025, 1, 1, tzinfo=UTC)
BTC = "BTC-USD"
WILD_COINS = {BTC: 60_000, "ETH-USD": 3000, "SHIB-USD": 0.000008}


class Scripted:
    """Machines as functions `(season, name) -> decisions`, or a `Failed`, in the referee's own process.

    A function's `predict`, if it has one, takes the same and gives predictions as a machine would send them.
    """

    def __init__(self, scripts, clock):
        self.scripts, self.clock = scripts, clock
        self.asked = []

    def ask(self, question):
        replies = Replies()
        for name in question.names:
            self.asked.append((question.season.hour, name))
            script = self.scripts[name]
            said = script(question.season, name)
            at = whole_second(self.clock.now())
            if not isinstance(said, Failed):
                sent = script.predict(question.season, name) if hasattr(script, "predict") else {}
                predictions, refused = parse_predictions(sent, question.candles)
                said = Answered(at=at, decisions=tuple(said), predictions=predictions, refused_predictions=refused)
            replies.by_machine[name] = said
        return replies

    def close(self):
        pass


def idle(season, name):
    return ()


def erratic(seed):
    """Does anything at all, faults and bad decisions included, by the seed, its name and the hour alone."""

    def script(season, name):
        random = Random(f"{seed} {name} {season.hour}")
        if random.random() < 0.03:
            return Failed(cause=random.choice(["crash", "nonsense"]), detail="as scripted")
        decisions = [Malformed(robot=None, detail="as scripted")] if random.random() < 0.02 else []
        for robot in [*season.machines[name].robots, "g1", "h9"] if name in season.machines else ():
            if random.random() < 0.4:
                decisions.append(
                    Decision(
                        robot=robot,
                        action=random.choice(["buy", "buy", "sell", "sell", "hold", "skip"]),
                        fraction=Decimal(random.choice(["1", "1", "0.5", "0.03", "0.333333333333333333"])),
                        reason=random.choice(["=1+1", 'é "\u2028\n<b>', "a hunch"]),
                        forecast=random.choice([None, Decimal("0.6")]),
                        breed=random.choice([None, None, *season.opening.coins, "NONE-USD"]),
                    )
                )
        return decisions

    def predict(season, name):
        random = Random(f"{seed} {name} {season.hour} predicts")
        figures = ["0", "0.2", "0.5", "0.50000001", "0.9", "1", None] * 20 + ["1.5"]
        coins = [coin for coin in sorted(season.with_candle) if random.random() < 0.8]
        return {coin: {"up": random.choice(figures), "wider": random.choice(figures)} for coin in coins}

    script.predict = predict
    return script


def seer(market, turns_after_hours=None):
    """Knows the next quote and breeds when it can. After `turns_after_hours` it trades every fall instead."""

    def script(season, name):
        turned = turns_after_hours is not None and season.hour >= season.start + turns_after_hours * HOUR
        robots = season.machines[name].robots.values()
        for robot in robots:
            now, then = (market.quote(hour, robot.coin, season.rules) for hour in (season.hour, season.hour + HOUR))
            if now is None or then is None or not season.can_act(robot):
                continue
            wanted = then.bid < now.ask if turned else then.bid > now.ask * Decimal("1.014")
            taken = {other.coin for other in robots if other.desk == robot.desk}
            free = [coin for coin in season.opening.coins if coin not in taken]
            if robot.quantity:
                yield Decision(robot=robot.id, action="sell", reason="as foreseen", breed=free[0] if free else None)
            elif wanted:
                yield Decision(robot=robot.id, action="buy", reason="as foreseen")

    return script


def wild_market(seed, days, *, start=START, holes=0.0, volatility=0.04, coins=WILD_COINS):
    """Moves large enough that births, deaths and brakes all happen within days. `holes` is the chance of each."""
    random, first = Random(seed), int(start.timestamp())
    times = range(first - 30 * 3600, first + (days * 24 + 30) * 3600, 3600)
    gaps = {time for time in times if random.random() < holes}
    hourly = {}
    for coin, last in coins.items():
        hourly[coin] = {}
        for time in times:
            opened, last = last, last * random.lognormvariate(0, volatility)
            missing = random.random() < holes or time in gaps
            if not missing or (coin == BTC and time == first - 3600):
                prices = (opened, max(opened, last), min(opened, last), last, 1)
                hourly[coin][time] = Candle(*map(synthetic.price, prices))
    return StoredMarket("synthetic", hourly)


@dataclass
class Game:
    """A market and the machines that play it."""

    market: StoredMarket
    scripts: dict[str, Callable]
    rules: Rules = field(default_factory=lambda: Rules(days=2))
    start: datetime = START

    def plan(self, mode, **changes):
        roster = Roster(tuple(Entrant(name=name, hash=name.encode().hex().zfill(64)[:64]) for name in self.scripts), ())
        plan = Plan(mode=mode, start=self.start, coins=tuple(self.market.hourly), roster=roster, venue=self.market.name)
        return replace(plan, **{"rules": self.rules} | changes)

    def in_memory(self):
        """The closed season and its entries."""
        clock = HandClock(self.start)
        return replay_in_memory(self.plan("replay"), self.market, Scripted(self.scripts, clock), clock)

    def replay(self, home, mode="replay"):
        """Into a practice store, signed."""
        clock = HandClock(self.start)
        with League.open(home, "practice") as league:
            opening = self.plan(mode).opening(len(league.store.seasons()) + 1, league)
            log = league.log(opening.season)
            log.append([opening])
            log.publish()
            return play(begin(opening), DailyLog(log), clock, self.market, Scripted(self.scripts, clock), None)

    def world(self, clock, **changes):
        """For a `LiveLeague` on a hand-moved clock. Pass `market=CoinbaseMarket(...)` to go through ccxt."""
        parts = {
            "clock": clock,
            "market": BookMarket(self.market),
            "plan": lambda start: self.plan("live"),
            "machines": lambda league, season, clock: Scripted(self.scripts, clock),
        }
        return LiveSetup(**parts | changes)

    def live(self, home, until, clock=None, **changes):
        """Run a live league from just before `start`, or from `clock`, through every step that is due by `until`."""
        clock = clock or HandClock(self.start - HOUR / 2)
        with League.open(home, "live") as league, closing(LiveLeague(league, self.world(clock, **changes))) as live:
            run_until(live, clock, until)
            return live.season


class BookMarket(StoredMarket):
    """Stored candles whose quotes are labelled as a live venue's."""

    def __init__(self, market):
        super().__init__(market.name, market.hourly, market.finer)

    def quote(self, hour, coin, rules):
        quote = super().quote(hour, coin, rules)
        return quote and type(quote)(bid=quote.bid, ask=quote.ask, time=quote.time, source="book")


def run_until(live, clock, until):
    while (due := live.tick()) <= until:
        clock.advance_to(due)


def generated_game(seed, days=5, seasons=1):
    """Holes, faults, refusals, births, deaths, brakes, ties and a coin that costs a fraction of a cent."""
    market = wild_market(seed, (days + 1) * seasons, holes=[0, 0.03, 0.15][seed % 3])
    scripts = {
        "erratic": erratic(seed),
        "idle": idle,
        "idle-too": idle,
        "seer": seer(market),
        "turncoat": seer(market, turns_after_hours=days * 15),
    }
    return Game(market, scripts, Rules(days=days))


def write_candles(market, folder):
    """As a `--data` folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for coin, series in market.hourly.items():
        rows = (
            f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%SZ},"
            f"{c.open:f},{c.high:f},{c.low:f},{c.close:f},{c.volume:f}"
            for time, c in series.items()
        )
        (folder / f"{coin}-1h.csv").write_text("\n".join(["time,open,high,low,close,volume", *rows, ""]))
    return folder
