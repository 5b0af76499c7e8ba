import inspect
import json
import math
import tomllib
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import rankdata

import league_lab
from app.lab.search import overfitting
from app.lab.search.variants import Trial, grid_from_settings, variants_of
from app.lab.studies import sweep
from app.workbench import runs
from app.workbench.fingerprint import fingerprint
from league_lab import BadInput
from league_lab._search import _windows
from league_sdk import Machine, parameter
from tests.support.authoring import machine
from tests.support.commands import assert_refused, league, league_json
from tests.support.workbench import GRID, PERIOD, Clockwork, prices

PLANTED = prices(1, 60, swing=0.004, noise=0.003)
SMALL = {"enter": [0, 30], "hold": [30]}
CODE = (
    f"from league_sdk import Machine, parameter\nPERIOD = {PERIOD}\n{inspect.getsource(Clockwork)}Clockwork().run()\n"
)


@pytest.fixture
def options(tmp_path):
    return {"start": "2025-01-01", "days": 10, "workers": 1, "home": tmp_path / "home", "progress": False}


def by_arithmetic(variants, windows):
    """Clockwork's trials with none of the referee's code, and a hundred times sooner."""
    enter, hold = (np.array([each[name] for each in variants]) for name in ("enter", "hold"))
    found = []
    for window in windows:
        candles, first, hours = window.market.hourly["BTC-USD"], int(window.start.timestamp()), 24 * window.rules.days
        cash, coins, values = np.full(len(variants), 500.0), np.zeros(len(variants)), []
        for hour in range(hours + 1):
            time = first + 3600 * hour
            mid = float(candles[time].open * 5 + candles[time].close) / 6
            if hour % 24 == 0 and hour < hours:
                values.append(cash + coins * float(candles[time - 3600].close) * 0.994)
            since = (time // 3600 - enter) % PERIOD
            sold, spent = coins * ((since == hold) | (hour == hours)), cash * 0.1 * ((since == 0) & (hour < hours))
            cash, coins = cash - spent + sold * mid * 0.9998 * 0.994, coins - sold + spent / (mid * 1.0002 * 1.006)
        values = np.array([*values, cash])
        found.append([Trial(list(returns), 0) for returns in (values[1:] / values[:-1] - 1).T])
    return list(zip(*found, strict=True))


def searched_by_arithmetic(candles):
    windows, _ = _windows([league_lab.with_parameters(Clockwork)], candles, None, "2025-01-01", None, 10)
    return sweep.search(variants_of(GRID, {"enter": 0, "hold": 5}, "a"), windows, by_arithmetic, lambda: 200), windows


def test_a_planted_pattern_is_found_and_the_holdout_confirms_it(options):
    found, windows = searched_by_arithmetic(PLANTED)
    assert (found.verdict, found.best["hold"], found.best["enter"]) == ("confirmed", 30, 0)
    assert found.overfitting_probability.value < 0.05

    real = league_lab.sweep(Clockwork, SMALL, PLANTED, **options)
    assert (real.best, list(real.tests.holdout)) == (found.best, [False, False, True, True, True])
    assert real.holdout_return == pytest.approx(found.holdout_return, abs=1e-6)
    (wrong,) = by_arithmetic([{"enter": 30, "hold": 30}], windows[:3])
    assert real.variants.total_return[30, 30] == pytest.approx(
        math.prod(1 + r for t in wrong for r in t.returns) - 1, abs=1e-6
    )
    assert 'class="chosen"' in real.to_html()


@pytest.mark.full
def test_on_noise_the_best_of_200_is_called_overfitted():
    found = [searched_by_arithmetic(prices(seed, 60))[0] for seed in range(100)]
    flattering = sum(max(each.sharpe for each in search.variants) > 2 for search in found)
    overfitted = sum(search.verdict == "overfitted" for search in found)
    print(f"{overfitted} overfitted; the best Sharpe ratio was over 2 in {flattering}")
    assert flattering > 50 and overfitted >= 95


@pytest.mark.soak
def test_the_same_through_the_referee(options):
    options["workers"] = None
    planted = league_lab.sweep(Clockwork, GRID, PLANTED, **options)
    print("planted", planted, flush=True)
    assert (planted.verdict, planted.best) == ("confirmed", {"enter": 0, "hold": 30})
    verdicts = []
    for seed in range(100):
        verdicts.append(league_lab.sweep(Clockwork, GRID, prices(seed, 60), **options).verdict)
        print(seed, verdicts[-1], flush=True)
    assert verdicts.count("overfitted") >= 95


def test_the_holdout_has_no_say_in_the_choice():
    spoilt = PLANTED.copy()
    spoilt.iloc[24 * 31 + 1 :] = prices(2, 60).iloc[24 * 31 + 1 :]
    (found, _), (other, _) = searched_by_arithmetic(PLANTED), searched_by_arithmetic(spoilt)
    assert (other.variants, other.deflated_sharpe) == (found.variants, found.deflated_sharpe)
    assert other.verdict == "unconfirmed"


def test_the_probability_of_overfitting_is_that_of_the_papers_steps():
    returns, logits = np.random.default_rng(0).normal(size=(9, 40)), []
    blocks = np.arange(40).reshape(8, 5)
    for half in combinations(range(8), 4):
        inside, outside = returns[:, blocks[list(half)].ravel()], returns[:, np.delete(blocks, half, 0).ravel()]
        rank = rankdata(outside.mean(1) / outside.std(1))[np.argmax(inside.mean(1) / inside.std(1))] / 10
        logits.append(math.log(rank / (1 - rank)))
    assert overfitting.overfitting_probability(returns).value == pytest.approx(np.mean(np.array(logits) <= 0))
    assert overfitting.overfitting_probability(returns[:1]).value is None


def test_more_trials_deflate_more():
    returns = np.random.default_rng(0).normal(0.3, 1, size=(1, 90))
    assert overfitting.luck_bar(returns, 5) == pytest.approx(1.1926 / math.sqrt(89), rel=1e-3)
    few, many = (overfitting.chance_above(returns[0], overfitting.luck_bar(returns, n)).value for n in (1, 500))
    assert few > 0.99 > 0.9 > many


def test_the_deflating_bar_is_the_papers_with_a_floor():
    days = np.tile([1.0, -1.0], 625)
    spread = days + np.array([[-1], [1]]) * math.sqrt(0.25 / 250) * days.std(ddof=1)  # a variance of 0.5 / 250
    assert overfitting.deflating_bar(spread, 100) == pytest.approx(0.1132, abs=5e-5)
    assert overfitting.deflating_bar(np.array([days, days]), 100) == overfitting.luck_bar(spread, 100)


@pytest.mark.parametrize(
    ("grid", "more", "words"),
    [
        ({"entre": [1]}, {}, "no parameter 'entre'. It has enter, hold"),
        ({}, {}, "grid is empty"),
        ([SMALL], {}, "is a list"),
        ({"hold": []}, {}, "grid is empty"),
        ({"hold": [1.5]}, {}, "`hold` takes a whole number"),
        ({"hold": range(10**9)}, {}, "from 1 to 10,000 values"),
        ({"hold": range(999), "enter": range(999)}, {}, "998,001 variants.*`sample`"),
        (SMALL, {"where": lambda values: False}, "rules out every variant"),
        (SMALL, {"workers": -1}, "`workers` must be a whole number from 1"),
        (SMALL, {"sample": 1.5}, "`sample` must be a whole number"),
        (SMALL, {"days": 30}, "needs 3 windows of 30 days.* has 2"),
    ],
)
def test_bad_input_is_named_before_anything_runs(options, grid, more, words):
    with pytest.raises(BadInput, match=words):
        league_lab.sweep(Clockwork, grid, PLANTED, **options | more)
    assert not options["home"].exists()


def test_ranges_and_samples():
    declared = {"a": 1, "b": 0.5, "c": True}
    grid = grid_from_settings(["a=1:3,7", "b=0.1:0.3:0.1", "c=true,False"], declared)
    assert grid == {"a": [1, 2, 3, 7], "b": [0.1, 0.2, 0.3], "c": [True, False]}
    drawn = variants_of(grid, declared, "m", sample=5, keep=lambda values: values["c"])
    assert drawn == variants_of(grid, declared, "m", sample=5, keep=lambda values: values["c"])
    assert (len({str(each) for each in drawn}), {each["c"] for each in drawn}) == (5, {True})
    assert len(variants_of(grid, declared, "m", sample=99)) == 24


def test_a_folder_resumes_and_counts_each_trial_once(tmp_path, options, monkeypatch):
    folder, played, trial = machine(tmp_path / "clock", CODE), [], runs._trial
    manifest = folder / "agent.toml"
    manifest.write_text(f"# mine\n{manifest.read_text()}trials = 10\n")
    monkeypatch.setattr(runs, "_trial", lambda job, each: played.append(each.values) or trial(job, each))

    first = league_lab.sweep(folder, SMALL, PLANTED, **options)
    first.save(folder)
    with next(options["home"].glob("lab/sweeps/*")).open("a") as file:
        file.write('["cut sho')
    played.clear()
    second = league_lab.sweep(folder, SMALL | {"enter": [0, 30, 45]}, PLANTED, **options)
    assert played == [{"enter": 45, "hold": 30}] * 3
    assert (first.trials, second.trials, manifest.read_text()[:6]) == (12, 13, "# mine")
    assert tomllib.loads(manifest.read_text()) == {
        "command": ["python", "agent.py"],
        "trials": 13,
        "parameters": first.best,
    }


def test_a_search_leaves_a_notebooks_class_as_it_was_and_saves_its_trials(tmp_path, options):
    scope = {"__name__": "__main__"}
    exec(CODE.replace("Clockwork().run()", ""), scope)
    decide, folder = scope["Clockwork"].decide, machine(tmp_path / "clock", CODE)
    found = league_lab.sweep(scope["Clockwork"], {"hold": 30}, PLANTED, **options, earlier_trials=7)
    found.save(folder)
    assert scope["Clockwork"].decide is decide
    assert found.trials == tomllib.loads((folder / "agent.toml").read_text())["trials"] == 8


def test_a_class_is_known_by_all_that_it_reaches():
    def made(limit="1", helper="x", body="LIMIT"):
        scope = {"__name__": "__main__", "Machine": Machine, "parameter": parameter, "np": np}
        code = f"LIMIT = np.array([{limit}])\ndef helper(x): return {helper}\nclass A(Machine):\n a = parameter(1)\n"
        exec(code + f" def decide(self, robot, history): return [helper({body}) for _ in {{'p', 'q'}}]", scope)
        return fingerprint(scope["A"])

    assert made() == made()
    assert len({made(), made(limit="2"), made(helper="-x"), made(body="LIMIT + 1")}) == 4


@pytest.mark.parametrize("path", ["'data/a.csv'", "FILE", "FOLDER / 'a.csv'", "SETTINGS.file"])
def test_a_class_is_known_by_the_files_that_it_names(tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    (file := Path("data/a.csv")).parent.mkdir()
    file.write_text("1")
    scope = {"__name__": "__main__", "FILE": file, "FOLDER": file.parent, "SETTINGS": SimpleNamespace(file=str(file))}
    exec(f"class A:\n def decide(self): return open({path}), '\\0', 'x' * 4000", scope)
    before = fingerprint(scope["A"])
    (file.parent / "other.csv").write_text("1")
    assert fingerprint(scope["A"]) == before
    file.write_text("22")
    assert fingerprint(scope["A"]) != before


def test_reused_runs_are_told_of_and_a_file_that_a_parameter_names_is_watched(tmp_path, options, capsys):
    class Reads(Clockwork):
        file = parameter("")

    def told():
        found = league_lab.sweep(Reads, {"file": [str(file)]}, PLANTED, **options | {"progress": True})
        return ["fresh=True" in text for text in (" ".join(found.warnings), capsys.readouterr().err)]

    (file := tmp_path / "signals.csv").write_text("1")
    assert (told(), told()) == ([False, False], [True, True])
    file.write_text("22")
    assert told() == [False, False]


def test_compare_gives_the_paired_difference(options):
    right, wrong = (league_lab.with_parameters(Clockwork, enter=enter, hold=30) for enter in (0, 30))
    found = league_lab.compare(wrong, right, PLANTED, end="2025-01-31", **options)
    assert (found.verdict, len(found.windows)) == ("second_better", 3)
    assert 0 < found.interval[0] < found.difference < found.interval[1]
    assert found.difference == pytest.approx((found.windows.second - found.windows["first"]).sum() / 30, rel=0.05)
    same = league_lab.compare(right, right, PLANTED, end="2025-01-31", **options)
    assert (same.verdict, same.interval) == ("cannot_tell", (0, 0))


@pytest.mark.full
def test_workers_a_cluster_and_the_sandbox_agree(tmp_path, options):
    from distributed import LocalCluster

    folder, alone = machine(tmp_path / "clock", CODE), league_lab.sweep(Clockwork, SMALL, PLANTED, **options)
    with LocalCluster(n_workers=1, threads_per_worker=2, dashboard_address=None, host="127.0.0.1") as cluster:
        for given, where in ((Clockwork, {"workers": 2}), (folder, {"scheduler": cluster.scheduler_address})):
            assert league_lab.sweep(given, SMALL, PLANTED, **options | where, fresh=True).variants.equals(
                alone.variants
            )

    (tmp_path / "data").mkdir()
    PLANTED.to_parquet(tmp_path / "data" / "BTC_USDT-1h.parquet")
    common = "--data", tmp_path / "data", "--start", "2025-01-01", "--days", 10, "--home", options["home"]
    assert_refused(league("lab", "sweep", folder, *common, "--param", "x=1"), "no parameter 'x'")
    done = league("lab", "sweep", folder, *common, "--param", "enter=0:30:30", "--param", "hold=30", "--save", "--json")
    assert done.returncode == 0 and f"agent.toml: enter={alone.best['enter']}" in done.stderr
    found = json.loads(done.stdout)
    assert [each["total_return"] for each in found["variants"]] == list(alone.variants.total_return)
    assert (found["trials"], tomllib.loads((folder / "agent.toml").read_text())["parameters"]) == (2, alone.best)
    assert league_json("lab", "compare", folder, *common, "--param", "enter=30")["verdict"] == "first_better"
