"""Crashes at every write of each kind of hour, and seeded runs of consecutive seasons under random faults."""

import shutil
from collections import Counter
from copy import copy
from dataclasses import replace
from datetime import timedelta
from itertools import count
from random import Random

import pytest

from app.installation.home import Home
from app.ledger.blobs import Blob
from app.ledger.store import Store
from app.referee.referee import Attestation
from app.rules.book import HOUR
from app.rules.entries import Gap, Stamp
from tests.support.seasons import START, generated_game
from tests.support.simulation import MINUTE, Simulation

KINDS = {"opening": 0, "ordinary": 3, "gap": 5, "day's end": 24, "closing": 48}


class AnyStamp:
    """Only so that the stamp's own write is among those crashed."""

    def stamp(self, note, before):
        return Attestation("http://127.0.0.1:9", before - 5 * MINUTE, Blob("stamp", note))


def crash_at_every_write(tmp_path, kind, how):
    game, hour = generated_game(0, days=2, seasons=2), START + KINDS[kind] * HOUR
    game.scripts = {name: game.scripts[name] for name in ("erratic", "seer")}
    for series in game.market.hourly.values():
        del series[int((START + (KINDS["gap"] - 1) * HOUR).timestamp())]
    base = Simulation(game, Home(tmp_path / "base"), stamper=lambda _: AnyStamp())
    base.live(hour - HOUR / 2)
    base.clock.advance_to(hour - MINUTE)

    crashes = Counter()
    for point in count(1):
        run = Simulation(game, Home(tmp_path / str(point)), stamper=lambda _: AnyStamp())
        shutil.copytree(base.home.path, run.home.path)
        run.clock, run.seen[:] = copy(base.clock), base.seen
        if not run.live(hour + HOUR / 2, point, how):
            assert point > 12
            return crashes
        run.clock.sleep([5, 200, 700, 4000][point % 4])
        run.live(hour + 2 * HOUR, fail_at=1 + point % 3, how=how)  # and again, while it recovers
        run.live(hour + 4 * HOUR + 30 * MINUTE)
        run.check()
        with Store.open(run.home) as store:
            last = list(store.entries(store.seasons()[-1]))
        assert any(isinstance(entry, Stamp) and entry.hour == hour + 4 * HOUR for entry in last), "it did not resume"
        crashes += run.crashes
        shutil.rmtree(run.home.path)


@pytest.mark.full
@pytest.mark.parametrize("kind", KINDS)
def test_a_crash_at_every_write(tmp_path, kind):
    crashes = crash_at_every_write(tmp_path, kind, "crash")
    assert {where.partition(" ")[2] for _, where in crashes} == {"insert", "commit", "fsync", "signing"}


def test_one_failed_write_anywhere_in_an_hour_loses_nothing(tmp_path):
    game, until = generated_game(0, days=1), START + 30 * MINUTE
    game.scripts = {"erratic": game.scripts["erratic"]}
    for point in count(1):
        run = Simulation(game, Home(tmp_path / str(point)))
        if not run.live(until, point, "error"):
            break
        run.check()
        with Store.open(run.home) as store:
            assert (store.fold(1).start, store.fold(1).coverage) == (START, 1), point
            assert not any(isinstance(entry, Gap) for entry in store.entries(1))
    assert point > 25


def rough_seasons(home, seed, ways=("crash", "crash", "error", "outage"), seasons=2):
    random, game = Random(seed), generated_game(seed, days=1, seasons=seasons + 3)
    game = replace(game, scripts={name: game.scripts[name] for name in ("erratic", "seer")})
    run, until = Simulation(game, home, seed), START + 26 * seasons * HOUR
    while run.clock.now() < until - HOUR:
        way = random.choice(ways)
        run.live(min(run.clock.now() + 3 * HOUR, until), random.randint(1, 70), way)
        run.clock.sleep(random.choice([0, 3, 3, 30, 100, 250, 650, 1000, 9000]))
    run.live(until + 24 * HOUR)  # once the faults stop, it must go on
    logs = run.check()
    assert len(logs) > seasons, f"seed {seed}"
    return run, logs


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in (1, 2, 3))])
def test_consecutive_seasons_under_random_faults(any_home, seed):
    run, _ = rough_seasons(any_home, seed)
    assert run.crashes.total() > 10


@pytest.mark.full
def test_real_kills(any_home):
    run, _ = rough_seasons(any_home, 4, ways=["kill"])
    assert run.crashes.total() > 10


@pytest.mark.full
def test_a_seed_gives_the_same_bytes(tmp_path):
    first, second = Home(tmp_path / "first"), Home(tmp_path / "second")
    Simulation(generated_game(5), first).live(START - timedelta(days=1))
    shutil.copytree(first.path, second.path)  # for the key
    assert rough_seasons(first, 5, seasons=1)[1] == rough_seasons(second, 5, seasons=1)[1]


@pytest.mark.soak
def test_soak(tmp_path, cluster):
    totals = Counter()
    for kind in KINDS:
        totals["sqlite", "kill"] += crash_at_every_write(tmp_path / kind, kind, "kill").total()
    for seed in range(100, 164):
        database = ("sqlite", "postgres")[seed % 2]
        home = Home(tmp_path / str(seed), cluster.new_database() if database == "postgres" else None)
        run, _ = rough_seasons(home, seed, ("crash", "kill", "kill", "error", "outage"))
        for (how, _), times in run.crashes.items():
            totals[database, how] += times
    print("\nfaults survived:", dict(totals))
    assert sum(times for (_, how), times in totals.items() if how in ("crash", "kill")) >= 1000
    assert min(totals["sqlite", "kill"], totals["postgres", "kill"]) > 100
