"""The two studies that read seasons already played."""

import math
import random
import tomllib
from decimal import Decimal

import pytest

from app.evidence.record import read_season
from app.installation.home import Home
from app.lab.seasons import Recorded, read_seasons
from app.lab.studies import backtest, score
from app.ledger.store import Store
from app.machines.enrolment.manifest import parse_manifest
from app.machines.enrolment.roster import Roster
from app.referee.replay import replay_in_memory
from app.reports.export import write_archive
from app.rules.book import DAY, HOUR, Rules
from app.rules.records import Backtest, Decision, Entrant, Model
from app.system.clock import HandClock
from app.system.errors import BadInput, CheckFailed
from tests.support.exports import export
from tests.support.lab import ORDER, by_name, market_of, read, runner_of, window_of
from tests.support.seasons import START, Game, Scripted, idle


def buying(fraction):
    order = Decision(robot="g1", action="buy", fraction=Decimal(fraction), reason="to hold")
    return lambda season, name: [order] * (season.hour == season.start)


def noisy(days):
    draws = random.Random(2)
    return market_of(lambda hour: draws.gauss(0, 0.001), days)


def recorded(market, days, entrants, mode="live", start=START):
    """`entrants` pairs each with its script."""
    game, clock = (
        Game(market, {entrant.name: script for entrant, script in entrants}, Rules(days=days), start),
        HandClock(start),
    )
    plan = game.plan(mode, roster=Roster(tuple(entrant for entrant, _ in entrants), ()))
    facts, performances = read_season(replay_in_memory(plan, market, Scripted(game.scripts, clock), clock)[1])
    return Recorded(facts, list(performances.values()))


def test_an_inflated_backtest_is_worse_live_and_an_honest_one_cannot_be_told_apart(home):
    market = noisy(30)
    holder = runner_of(home, {"holder": ORDER.format("'hold' if hour else 'buy'")})
    [made] = read(backtest.declare(holder, window_of(market, 30)))
    honest = parse_manifest(f'command = ["x"]\n{made["line"]}'.encode(), "agent.toml").backtest
    assert tomllib.loads(made["line"])["backtest"]["days"] == 30
    inflated = Backtest(hash="<script>x</script>", sharpe=honest.sharpe + 12, days=365)
    claims = {"honest": honest, "inflated": inflated, "silent": None}
    entrants = [(Entrant(name=name, backtest=claim), buying(1)) for name, claim in claims.items()]
    flat = Entrant(name="flat", backtest=honest), idle
    found = by_name(backtest.study([recorded(market, 30, [*entrants, flat])]))
    assert (found["inflated"]["verdict"], found["inflated"]["label"]) == ("worse_live", "live")
    assert found["honest"]["verdict"] == "cannot_tell"
    assert found["honest"]["gap"]["value"] == pytest.approx(0, abs=1e-4)
    assert found["silent"]["gap"]["reason"]["text"] == "no backtest declared"
    assert (found["flat"]["verdict"], found["flat"]["gap"]["reason"]["kind"]) == (None, "undefined")


def scored(scores, mode="live", model=lambda place: Model(provider="openai", name=f"<img src=x>{place}")):
    """In a rising market, each machine holds more than the one before, and so gains more."""
    entrants = [
        (
            Entrant(name=f"m{place:02}", outside_score=Decimal(each), model=model(place)),
            buying(f"{0.1 + place / 20:.2f}"),
        )
        for place, each in enumerate(scores)
    ]
    report = score.study([recorded(market_of(lambda hour: 0.003, 1), 1, entrants, mode)])
    return [row for row in read(report, "comparisons") if row["against"] == "outside_score"]


def test_a_score_that_orders_the_returns_is_found_and_one_that_does_not_is_not():
    [planted] = scored([2, 1, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12])
    assert planted["verdict"] == "higher"
    assert math.isclose(planted["correlation"]["rho"]["value"], 1 - 6 * 2 / (12 * 143))
    [unrelated] = scored([7, 2, 11, 4, 9, 1, 12, 5, 8, 3, 10, 6])
    assert unrelated["verdict"] == "cannot_tell"


def test_the_season_before_is_never_one_on_the_same_prices():
    market, entrants = noisy(4), [(Entrant(name="a"), buying(1))]
    seasons = [recorded(market, 2, entrants, "replay", START + day * DAY) for day in (0, 1, 2)]
    [row] = [row for row in read(score.study(seasons), "comparisons") if row["against"] == "previous_season"]
    first, _, last = (season.return_of(season.performances[0]) for season in seasons)
    assert row["points"] == [{"label": "a", "x": first, "y": last}]


def test_a_model_is_one_point_and_labels_are_never_pooled():
    [shared] = scored(range(12), model=lambda place: Model(provider="openai", name=str(place // 2)))
    assert shared["correlation"]["rho"]["reason"]["text"] == "too few to rank (have 6 points, need 10)"
    cutoffs = "2024-01-01", "2026-01-01"
    apart = scored(range(12), "replay", lambda place: Model(provider="x", name=str(place), cutoff=cutoffs[place % 2]))
    assert [(row["label"], len(row["points"]), row["verdict"]) for row in apart] == [
        ("replay after cutoff", 6, None),
        ("replay, may be remembered", 6, None),
    ]


def test_a_live_home_its_export_and_its_archive_give_the_same(tmp_path):
    home = Home(tmp_path / "live")
    Game(noisy(2), {"a": buying(1), "b": idle}, Rules(days=1)).live(home, START + DAY + HOUR / 2)
    folder = export(home)
    with Store.open(home) as store:
        archive = write_archive(store, 1, tmp_path)
    sources = [home.path], [folder], [archive], [home.path, archive]
    first, *others = (read(score.study(read_seasons(each, [1])), "comparisons") for each in sources)
    assert others == [first] * 3 and first[1]["label"] == "live" and len(first[1]["points"]) == 2

    with pytest.raises(BadInput, match="season 4"):
        read_seasons([archive], [4])
    with pytest.raises(BadInput, match="not a home, an export or an archive"):
        read_seasons([folder / "fills.csv"])
    ledger = folder / "ledger.jsonl"
    ledger.write_bytes(ledger.read_bytes().replace(b"to hold", b"to keep"))
    with pytest.raises(CheckFailed, match="does not verify"):
        read_seasons([folder])
