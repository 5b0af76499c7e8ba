"""The planted-answer league, and the jobs that it runs as."""

import json
import math
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import msgspec
import pytest

from app.evidence import published
from app.evidence.grade import THRESHOLDS
from app.evidence.planted import player, study
from app.evidence.planted.kinds import KINDS
from app.evidence.planted.rates import error_rates, rate
from app.evidence.planted.season import judge, plant, play_in_process, play_season
from app.evidence.statistics.stats import wilson
from app.installation.home import Home
from app.ledger.league import League
from app.machines.enrolment.roster import enrol, machine_folders
from app.referee.replay import replay
from app.rules.book import STANDARD
from app.rules.entries import SeasonOpen
from app.system import jobs
from app.system.errors import BadInput, CheckFailed
from tests.support.commands import environment, league_json
from tests.support.needs import need
from tests.support.postgres import free_port

ONE_OF_EACH = tuple(KINDS)


@pytest.fixture(scope="module")
def outcomes():
    return play_season(1, ONE_OF_EACH)


def test_each_kind_is_what_it_claims(outcomes):
    found = {outcome.kind: outcome for outcome in outcomes}
    # Four standard errors of the mean of 90 trades.
    for kind, net in (("no_edge", -0.012), ("break_even", 0), ("true_edge", 0.0078)):
        assert (found[kind].trades, found[kind].grounds.independent_trades) == (90, 90)
        assert found[kind].mean_net_return == pytest.approx(net, abs=0.0105)
    assert found["true_edge"].grounds.holm_p < 0.05
    assert found["one_bet"].trades == 62
    assert found["four_desks"].grounds.independent_trades == 15 < 55 < found["staggered"].grounds.independent_trades


def test_the_published_rates_are_for_this_grade_and_keep_luck_from_strong():
    measured = published.error_rates()
    assert measured.thresholds == THRESHOLDS
    assert [kind.kind for kind in measured.kinds] == list(KINDS)
    for kind in measured.kinds:
        strong = kind.rates["strong"]
        assert kind.machine_seasons >= 1000
        assert kind.kind == "true_edge" or strong.probability <= 0.01
    assert measured.of("break_even").mean_net_return == pytest.approx(0, abs=2e-4)
    assert measured.of("true_edge").mean_net_return == pytest.approx(0.0078, abs=2e-4)


def test_machines_that_rise_and_fall_together_count_as_fewer():
    apart, together = rate([[True, False]] * 50), rate([[True, True], [False, False]] * 25)
    assert (apart.low, apart.high) == wilson(50, 100)
    assert (together.low, together.high) == wilson(25, 50)


def test_a_kept_run_resumes_where_it_was_cut(tmp_path, monkeypatch, outcomes):
    played, file = [], tmp_path / "kept.jsonl"
    monkeypatch.setattr(study, "play_season", lambda seed: played.append(seed) or outcomes)
    study.play_seasons([1, 2], keep=file, workers=1)
    file.write_bytes(file.read_bytes()[:-40])
    assert study.play_seasons([1, 2, 3], keep=file, workers=1) == [outcomes] * 3
    file.write_bytes(file.read_bytes().rstrip())
    study.play_seasons([3, 4], keep=file, workers=1)
    study.play_seasons([1, 2, 3, 4], keep=file, workers=1)
    assert played == [1, 2, 2, 3, 4]


@pytest.mark.parametrize("text", ["my notes", "my notes\n", '{"design":0,"seed":1,"outcomes":[]}\n'])
def test_somebody_elses_file_is_left_alone(tmp_path, text):
    file = tmp_path / "kept"
    file.write_text(text)
    with pytest.raises(BadInput, match="--keep"):
        study.play_seasons([1], keep=file)
    assert file.read_text() == text


def play_as_processes(planting, folder):
    """As `league replay` would: snapshots, the sandbox and a signed store, all under the empty `folder`."""
    for name, orders in planting.orders.items():
        machine = folder / "agents" / name
        machine.mkdir(parents=True)
        shutil.copy(player.__file__, machine / "agent.py")
        (machine / "agent.toml").write_text('command = ["python", "agent.py"]\n')
        (machine / "plan.json").write_text(json.dumps(orders))
    plan = planting.plan(enrol(machine_folders(folder / "agents"), STANDARD))
    with League.open(Home(folder / "home"), "practice") as league:
        season = replay(league, plan, planting.market, deadline_seconds=120)
        return list(league.store.entries(season.opening.season))


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=pytest.mark.soak if seed else pytest.mark.full) for seed in range(20)]
)
def test_real_processes_give_the_same_season(seed, tmp_path):
    planting = plant(seed, ONE_OF_EACH)
    inside, outside = play_in_process(planting), play_as_processes(planting, tmp_path)
    assert isinstance(outside[0], SeasonOpen) and outside[0].key
    assert outside[1:] == inside[1:]
    assert judge(planting, outside) == judge(planting, inside)


@pytest.mark.soak
@pytest.mark.timeout(7200)
def test_the_published_rates_come_out_again():
    measured = published.error_rates()
    seeds = range(measured.first_seed, measured.first_seed + measured.seasons)
    for found, kind in zip(error_rates(study.play_seasons(seeds), seeds[0]).kinds, measured.kinds, strict=True):
        for what, chance in kind.rates.items():
            assert found.rates[what].probability == pytest.approx(chance.probability, abs=0.002)


def results(function, given, **where):
    return [result for _, result in sorted(jobs.run_jobs(function, given, **where))]


def test_jobs_on_cores_keep_their_order_and_raise_what_went_wrong():
    assert results(math.factorial, [9, 3, 5], workers=2) == [362_880, 6, 120]
    assert results(math.factorial, []) == []
    with pytest.raises(ValueError, match="negative"):
        results(math.factorial, [1, -1], workers=2)
    with pytest.raises(CheckFailed, match="worker process died"):
        results(os._exit, [1, 1], workers=2)


@pytest.fixture
def scheduler(tmp_path):
    """A scheduler and two workers on loopback, each a process."""
    dask = Path(sys.executable).with_name("dask")
    need(dask.exists(), "needs Dask: pip install '.[cluster]'")
    port = free_port()
    address, local = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", str(tmp_path)]
    with ExitStack() as stack:
        for arguments in (["scheduler", "--port", str(port)], worker, worker):
            command = [dask, *arguments, *local]
            process = stack.enter_context(subprocess.Popen(command, env=environment(), stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
        from distributed import Client

        with Client(address, timeout=300, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=300)
        yield address


@pytest.mark.full
def test_a_cluster_gives_what_the_local_cores_give(scheduler):
    on_cluster = league_json("luck", "--planted", "--seasons", 2, "--seed", 7, "--scheduler", scheduler)
    on_cores = error_rates(study.play_seasons([7, 8], workers=2), 7)
    assert on_cluster == msgspec.json.decode(msgspec.json.encode(on_cores))
    # Dask would take such a job for a task of its own.
    assert results(list, [(abs, -1)], scheduler=scheduler) == [[abs, -1]]
    with pytest.raises(ValueError, match="negative"):
        results(math.factorial, [-1], scheduler=scheduler)


@pytest.mark.full
@pytest.mark.parametrize("address", ["", "tcp://127.0.0.1:{}", "odd://127.0.0.1:{}"])
def test_a_scheduler_that_is_not_there(address, monkeypatch):
    monkeypatch.setattr(jobs, "CONNECT_SECONDS", 1)
    with pytest.raises(BadInput, match="--scheduler"):
        results(abs, [1], scheduler=address.format(free_port()))
