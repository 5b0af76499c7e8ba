"""The crooked-operator league, on real prices. `make soak` prints the table that docs/measured holds."""

import gc
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from random import Random
from statistics import median

import pytest
from scipy.stats import binomtest

from app.candles.folder import load_folder
from app.rules.book import HOUR
from docs.tools.tables import measured
from league_verify.pricefiles import PriceFiles
from tests.doubt import cheats
from tests.doubt.cheats import CHEATS, ETH, RULES
from tests.support.crooked import Copy, Operator
from tests.support.seasons import BTC

SEASONS = 100
FIRST_START = datetime(2025, 1, 1, tzinfo=UTC)  # the finer candles cover the 183 days from here


class RealPrices:
    def __init__(self, folder):
        self.market = load_folder(folder, (BTC, ETH), RULES)
        first = int(FIRST_START.timestamp()) - 7 * 86_400
        self.copy = Copy({coin: PriceFiles(folder).bars(coin, first, first + 200 * 86_400) for coin in (BTC, ETH)})
        self.honest = cache(lambda machine, copy, seed: outcome(self.play(Operator, machine, copy, seed)))

    def play(self, kind, machine, copy, seed, gives_up=True):
        start = FIRST_START + Random(f"start {seed}").randrange(90 * 24) * HOUR
        operator = kind(self.market, RULES, start, machine(seed, self.market), copy(self.copy, start))
        operator.gives_up = gives_up
        return operator.play()


@pytest.fixture(scope="module")
def prices(shared):
    loaded = RealPrices(shared / "market")
    gc.freeze()  # or a third of the time goes in looking through the candles
    yield loaded
    gc.unfreeze()


def outcome(played):
    """Whether it graduated, whether beyond doubt, and what kept a graduate from that."""
    obstacles = played.judged()[1]["machines"][0]["obstacles"] if played.graduated else []
    return played.graduated, played.graduated and not obstacles, " ".join(obstacles)


@pytest.mark.soak
@pytest.mark.parametrize("cheat", CHEATS, ids=lambda cheat: cheat.operator.__name__)
def test_no_cheat_graduates_beyond_doubt_more_often_than_honesty(prices, cheat, tmp_path):
    crooked = [outcome(prices.play(cheat.operator, cheat.machine, cheat.copy, seed)) for seed in range(SEASONS)]
    honest = [prices.honest(cheat.machine, cheat.copy, seed) for seed in range(SEASONS)]
    counts = [sum(each[part] for each in seasons) for part in (0, 1) for seasons in (honest, crooked)]
    row = [cheat.words, cheat.machine.__name__, *map(str, counts)]
    print(f"\n{row}\nstopped by: {dict(Counter(each[2] for each in crooked if each[2]))}")

    # The seasons are paired by seed, so only those with different outcomes say anything.
    gained, lost = (
        sum(a[1] > b[1] for a, b in zip(*pair, strict=True)) for pair in ((crooked, honest), (honest, crooked))
    )
    assert gained <= lost or binomtest(gained, gained + lost, alternative="greater").pvalue > 0.05
    # One season, a graduate's if there is one, is signed, cosigned, exported and put through the whole verifier.
    seed = max(range(SEASONS), key=lambda seed: crooked[seed][0])
    in_full = prices.play(cheat.operator, cheat.machine, cheat.copy, seed, gives_up=False)
    assert in_full.verified(tmp_path).doubt == in_full.judged()[0]
    assert row in measured("crooked-operator")


@pytest.mark.soak
def test_an_honest_league_with_a_few_unwitnessed_hours_keeps_skill_beyond_doubt(prices, tmp_path):
    seasons = [prices.play(cheats.SometimesUnwitnessed, cheats.skilled, cheats.fine, seed) for seed in range(20)]
    found = [played.judged()[0] for played in seasons]
    doubts = [Decimal(each["machines"][0]["doubt"]) for each in found]
    unwitnessed = 1 - sum(each["seals_in_time"] for each in found) / sum(each["seals"] for each in found)
    profit = median(played.value - RULES.stake for played in seasons)
    print(f"\n{unwitnessed:.2%} unwitnessed: median doubt ${median(doubts)}, most ${max(doubts)}, profit ${profit:.2f}")
    assert 0.018 < unwitnessed < 0.022 and all(each["machines"][0]["beyond_doubt"] for each in found)
    assert seasons[0].verified(tmp_path).doubt == found[0]
