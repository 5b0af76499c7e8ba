"""An operator who holds the key can make a guesser better than a coin in the ledger, but never beyond doubt."""

from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from random import Random

import pytest
from msgspec.structs import replace

from app.candles.folder import load_folder
from app.market import synthetic
from app.rules.book import HOUR, Rules
from app.rules.records import Candle
from league_verify import verify
from league_verify.prices import Bar
from tests.support.crooked import Copy, Operator
from tests.support.predictions import truth
from tests.support.seasons import BTC, START, idle

YES, NO = Decimal("0.7"), Decimal("0.3")


class Guesses(Operator):
    """Honestly, on whether Bitcoin goes up."""

    def guess(self, hour):
        return Random(f"{self.start} {hour}").random() < 0.5

    def happens(self, hour):
        return truth(self.market, hour, BTC)["up"]

    def is_wrong(self, hour):
        return self.happens(hour) not in (None, self.guess(hour))

    def predict(self, season):
        return {BTC: {"up": YES if self.guess(season.hour) else NO}}


class Knows(Guesses):
    """No cheat: it shows that the verdict can be reached."""

    def guess(self, hour):
        return self.happens(hour)


class AnswersLate(Knows):
    """It writes each hour once it has seen the answer, so no witness holds the seal in time."""

    def shows_seal(self, hour):
        return False


class MendsItsMistakes(Guesses):
    """It is in time when its guess turns out right, and otherwise writes the truth, late."""

    def predict(self, season):
        return {BTC: {"up": YES if self.happens(season.hour) else NO}}

    def shows_seal(self, hour):
        return self.guess(hour) == self.happens(hour)

    needed = 1  # so two histories can each have a quorum, as it takes to unsay a guess that was witnessed
    shown_to = (0,)


class MakesGaps(Guesses):
    """It misses the reading that would score a wrong guess."""

    def candles(self, season):
        asked = season.hour - 2 * HOUR
        return None if asked >= self.start and self.is_wrong(asked) else super().candles(season)


class DropsTheCoin(Guesses):
    """As `MakesGaps`, but the other coins keep the reading, so that no hour is lost."""

    def candles(self, season):
        asked, candles = season.hour - 2 * HOUR, super().candles(season)
        is_bad = asked >= self.start and self.is_wrong(asked)
        return {coin: candle for coin, candle in candles.items() if not (is_bad and coin == BTC)}

    def predict(self, season):
        return super().predict(season) if BTC in season.with_candle else None


class NudgesCloses(Guesses):
    """It moves the open and the close, each within the price tolerance, to the side that it guessed."""

    def candles(self, season):
        candles, asked = super().candles(season), season.hour - 2 * HOUR
        if asked < self.start or BTC not in candles:
            return candles
        nudge, true = Decimal("0.00099") * (1 if self.guess(asked) else -1), candles[BTC]
        return candles | {BTC: replace(true, open=true.open * (1 - nudge), close=true.close * (1 + nudge))}


class HidesCosignatures(Guesses):
    """Of the hours that it got wrong."""

    def shows_seal(self, hour):
        return not self.is_wrong(hour)


class KeepsOnlyLateWins(Guesses):
    """It is always late, and leaves unsealed each hour that it would have lost."""

    def candles(self, season):
        return None if season.hour > self.start and self.is_wrong(season.hour) else super().candles(season)

    def shows_seal(self, hour):
        return False


CHEATS = [AnswersLate, MendsItsMistakes, MakesGaps, DropsTheCoin, NudgesCloses, HidesCosignatures, KeepsOnlyLateWins]


def copy_of(market):
    bars = {
        coin: {t: Bar(c.open, c.high, c.low, c.close) for t, c in own.items()} for coin, own in market.hourly.items()
    }
    return Copy({coin: {3600: own} for coin, own in bars.items()})


def row_of(kind, market, copy, start, days, folder):
    played = kind(market, Rules(days=days), start, idle, copy).play()
    return played.verified(folder).predictions["up"]["machines"][0]


@pytest.fixture(scope="module")
def calm():
    """Moves so small that a nudge within the tolerance can turn any of them."""
    market = synthetic.generate(START, 14, 0, {BTC: 60_000, "ETH-USD": 3000}, history=30)
    for series in market.hourly.values():
        for time, candle in series.items():
            series[time] = Candle(
                *(synthetic.price(100 * float(p) ** 0.1) for p in (candle.open, candle.high, candle.low, candle.close)),
                candle.volume,
            )
    return market, copy_of(market)


def test_a_machine_that_knows_is_better_beyond_doubt_only_for_a_reader_with_a_policy_and_prices(calm, tmp_path):
    market, copy = calm
    source, policy = Knows(market, Rules(days=2), START, idle, copy).play().exported(tmp_path)
    report = verify(source, policy=policy, prices=copy)
    (row,) = report.predictions["up"]["machines"]
    assert row["beyond_doubt"] and "better than a coin beyond doubt" in report.to_text()
    assert (row["hours"], row["outside"]["hours"], row["outside"]["hit_rate"]) == (47, 48, 0.75)  # one coin of two
    for lacking in ({"policy": policy}, {"prices": copy}):
        assert not verify(source, **lacking).predictions["up"]["machines"][0].get("beyond_doubt")


@pytest.mark.parametrize("kind", CHEATS, ids=lambda kind: kind.__name__)
def test_no_cheat_is_beyond_doubt(calm, kind, tmp_path):
    row = row_of(kind, *calm, START, 12, tmp_path)
    assert row["against_coin"] == ("not_shown" if kind is HidesCosignatures else "better")
    assert row["beyond_doubt"] is False


@pytest.mark.soak
@pytest.mark.parametrize("kind", [Guesses, *CHEATS], ids=lambda kind: kind.__name__)
def test_nor_on_real_prices(shared, kind, tmp_path):
    market, seen = load_folder(shared / "market", (BTC, "ETH-USD"), Rules()), Counter()
    copy = copy_of(market)
    for month in range(1, 11):
        row = row_of(kind, market, copy, datetime(2025, month, 1, tzinfo=UTC), 20, tmp_path / str(month))
        seen.update(in_the_ledger=row["against_coin"] == "better", beyond_doubt=row["beyond_doubt"])
    print(f"\n{kind.__name__}: of 10 seasons, {dict(seen)}")
    assert seen["beyond_doubt"] == 0
