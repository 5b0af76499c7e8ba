"""Live seasons as an operator with the key could write them: by the real rules, from whatever it cares to supply."""

import json
from base64 import b64encode
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import localcontext
from functools import cache
from types import SimpleNamespace

from app.installation.home import Home
from app.ledger import codec, merkle, tables
from app.ledger.checkpoints import Signer
from app.ledger.cosignatures import Cosignature
from app.ledger.league import League
from app.ledger.league_log import LeagueLog
from app.ledger.store import insert_rows
from app.reports.standings import standings
from app.rules import decisions, fills, reading
from app.rules.book import HOUR
from app.rules.fold import begin
from app.rules.records import Answered, Quote
from league_verify import verify
from league_verify.amounts import EXACT
from league_verify.doubt.fair_prices import FairPrices
from league_verify.doubt.orders import Orders
from league_verify.doubt.policy import Group, Policy
from league_verify.doubt.reckoning import Reckoning
from league_verify.doubt.verdict import judge_doubt
from league_verify.doubt.witnessed import Cosigned, choose_trust
from league_verify.notes import parse_witness_key
from league_verify.opening import read_opening
from tests.support.exports import export
from tests.support.seasons import BookMarket, Game
from tests.support.witnesses import WitnessKey, write_policy

WITNESSES = [WitnessKey(name) for name in ("ana", "ben", "cy")]
KEYS = [parse_witness_key(one.vkey) for one in WITNESSES]
NAME = "favourite"
MINUTE = timedelta(minutes=1)


@dataclass
class Copy:
    """A reader's outside copy: by coin, then by length, then by time."""

    coins: dict
    name: str = "the copy"

    def bars(self, coin, first, last):
        lengths = self.coins.get(coin, {}).items()
        return {length: {time: bar for time, bar in bars.items() if first <= time <= last} for length, bars in lengths}


@cache
def book_of(market):
    """Seasons overlap, and so share their quotes."""
    book = BookMarket(market)
    book.quote = cache(book.quote)
    return book


class Operator:
    """An honest one. A cheat overrides what is recorded, and when the witnesses get to see it."""

    needed, listed = 2, 3  # the reader's quorum
    shown_to = (0, 1)  # which witnesses cosign
    gives_up = False  # to save time, once the drawdown has ruled graduation out

    def __init__(self, market, rules, start, machine, copy):
        self.market, self.rules, self.start, self.machine, self.copy = book_of(market), rules, start, machine, copy
        self.coins, self.end = tuple(market.hourly), start + rules.days * 24 * HOUR

    def candles(self, season):
        """None makes the hour a gap."""
        return self.market.candles(season.hour, self.coins, season.hour)

    def decide(self, season):
        return list(self.machine(season, NAME))

    def predict(self, season):
        return None

    def quotes(self, season, decided):
        return self.market.quotes(season.hour, self.coins, self.rules)

    def shows_seal(self, hour):
        return True

    def shows_fills(self, hour):
        return True

    def price(self, hour, coin):
        quote = self.market.quote(hour, coin, self.rules)
        return quote.bid if quote else self.market.hourly[coin][int(hour.timestamp()) - 3600].close

    def play(self):
        signer = Signer(WITNESSES[0]._private)
        league = SimpleNamespace(signer=signer, origin=lambda season: f"localhost/crooked/{season}")
        opening = Game(self.market, {NAME: None}, self.rules, self.start).plan("live").opening(1, league)
        played = Played(self, begin(opening), [opening])
        while played.season.phase != "over" and not (self.gives_up and played.has_fallen_too_far):
            hour, decided = played.season.hour, []
            if played.season.phase == "reading":
                candles = self.candles(played.season)
                played.take(
                    reading.read(played.season, candles, hour) if candles else reading.gap(played.season, "missed")
                )
            if played.season.phase == "decisions":
                decided = self.decide(played.season)
                answer = Answered(at=hour, decisions=tuple(decided), predictions=self.predict(played.season))
                played.take(decisions.seal(played.season, {NAME: answer}, hour))
                played.sign(hour + 10 * MINUTE - timedelta(seconds=1), self.shows_seal(hour))
            played.take(fills.fill(played.season, self.quotes(played.season, decided), hour + 10 * MINUTE))
            played.sign(hour + 11 * MINUTE, self.shows_fills(hour))
        return played


def quote_at(hour, bid, ask):
    return Quote(bid=bid, ask=ask, time=hour + 10 * MINUTE, source="book")


@dataclass
class Played:
    operator: Operator
    season: object
    entries: list
    checkpoints: dict = field(default_factory=dict)  # by size: when the witnesses cosigned it, if they did

    def take(self, step):
        self.season = step.season
        self.entries += step.entries

    def sign(self, at, shown):
        self.checkpoints[len(self.entries)] = int(at.timestamp()) if shown else None

    @property
    def value(self):
        return self.season.machines[NAME].value

    @property
    def has_fallen_too_far(self):
        fall = self.season.machines[NAME].drawdown
        return fall.trough < (1 - self.season.rules.gate_drawdown) * fall.peak

    @property
    def graduated(self):
        return self.season.ending is not None and self.season.ending.champion == NAME

    def judged(self):
        """The report's `doubt` and `doubt_details`, by the verifier's own code, but with nothing signed or checked."""
        operator, lines = self.operator, map(codec.encode, self.entries)
        opening = read_opening(json.loads(next(lines)))
        receipts = [(size, at) for size, at in self.checkpoints.items() if at]
        cosigned = Cosigned({KEYS[place]: receipts for place in operator.shown_to})
        policy = Policy((), (), Group(operator.needed, tuple(KEYS[: operator.listed])))
        trust, orders = choose_trust(policy, opening.key, cosigned, Cosigned(), {}), Orders(opening)
        with localcontext(EXACT):
            for line in lines:
                orders.note(json.loads(line))
            span = opening.start - 86_400, opening.end + 2 * 86_400
            prices = {coin: FairPrices(operator.copy.bars(coin, *span), opening) for coin in opening.coins}
            reckoning = Reckoning(orders, trust.witnessed, prices, from_ledger=None)
            table = json.loads(codec.encode(standings(self.season)))
            return judge_doubt(orders, reckoning, trust, table, self.season.ending.benchmark, verifies=True)

    def exported(self, folder):
        """Signed, logged and cosigned. Gives the export and the reader's policy."""
        home, operator = Home(folder / "home"), self.operator
        with League.open(home, "live") as league:
            opening = (
                Game(operator.market, {NAME: None}, operator.rules, operator.start).plan("live").opening(1, league)
            )
            lines, tree, rows = list(map(codec.encode, [opening, *self.entries[1:]])), merkle.Frontier(), []
            league.store.append(1, 0, lines)
            for size in self.checkpoints:
                tree.extend(lines[tree.size : size])
                rows.append((1, size, league.signer.sign(opening.origin, size, tree.root).note))
            with league.store.database.writing() as connection:
                insert_rows(connection, tables.checkpoints, rows)
            log, logged = LeagueLog(league.store), merkle.Frontier()
            log.catch_up(league.signer, league.high_water)
            cosigned = []
            for leaf, at in zip(log.leaves(), self.checkpoints.values(), strict=True):
                logged.extend([leaf.body.encode()])
                body = f"{league.id}\n{leaf.size}\n{b64encode(logged.root).decode()}\n".encode()
                signers = [WITNESSES[place] for place in operator.shown_to if at]
                cosigned += [Cosignature(leaf.size, one.vkey, one.line(body, at)) for one in signers]
            log.add_cosignatures(cosigned)
            key = league.signer.verifier_key(league.id)
        return export(home), write_policy(folder / "policy", WITNESSES[: operator.listed], operator.needed, key)

    def verified(self, folder):
        source, policy = self.exported(folder)
        report = verify(source, policy=policy, prices=self.operator.copy)
        assert report.ok, report.to_text()
        return report
