import os
import subprocess
import sys
from html import unescape

import pandas as pd
import pytest

import league_lab
from app.market import synthetic
from league_lab import BadInput, LeagueWarning
from league_sdk import Machine
from tests.support.authoring import machine
from tests.support.commands import assert_refused, league, league_json
from tests.support.house import HOUSE
from tests.support.seasons import START, wild_market, write_candles
from tests.support.workbench import Clockwork, prices

CANDLES = prices(0, 3)
BUSY = """
import os, random
from league_sdk import Machine, parameter
from helper import WORD

class Busy(Machine):
    size = parameter(0.3)
    history_hours = 1100

    def __init__(self):
        self.most = self.size

    def decide(self, robot, history):
        dice = random.Random(f"{self.seed} {self.time} {robot.id}")
        open(os.environ["LEAGUE_SCRATCH"] + "/a", "w").close()
        said = f"{WORD} {open('word').read()} {len(history)} {history.bars(4).close} {vars(robot)} {self.results}"
        if dice.random() < 0.3:
            return (robot.sell if robot.holding else robot.buy)(said, fraction=self.most + dice.random() / 2)
        return robot.hold(said, forecast=dice.random())

Busy().run()
"""


def busy(folder, word="one"):
    machine(folder, BUSY)
    (folder / "helper.py").write_text(f"WORD = {word!r}")
    (folder / "word").write_text(word)
    (folder / "agent.toml").write_text('command = ["python", "agent.py"]\nhistory_hours = 1100\n')
    return folder


def play(machines=Clockwork, data=CANDLES, days=3, **options):
    return league_lab.replay(machines, data, "2025-01-01", days, **options)


def test_the_result_is_tables_that_add_up(tmp_path):
    class Plotter(Clockwork):
        def decide(self, robot, history):
            self.plot("mean <b>", history.sma(5))
            self.plot("rsi", history.rsi())
            return super().decide(robot, history)

    result = play({"clock": Plotter, "idle": Clockwork}, parameters={"clock": {"enter": 30}, "idle": {"hold": 9}})
    table, trades = result.standings, result.trades.query("machine == 'clock'")
    assert table.loc["clock", "exact_value"] == pytest.approx(500 + trades.result.sum()) == result.values.clock.iloc[-1]
    assert table.loc["clock", "closed_trades"] == len(trades) == (result.fills.machine == "clock").sum() / 2 > 0
    assert set(zip(trades.entry_reason, trades.exit_reason, strict=True)) == {("It is time.", "Its time is up.")}
    assert (len(result.values), len(result.plots), result.decisions.fraction[0]) == (73, 2 * 72, 0.1)
    assert result.evidence.grade["clock"] == "none"
    page = result.to_html(tmp_path / "a.html")
    assert page == (tmp_path / "a.html").read_text("utf-8") and page in unescape(result._repr_html_())
    assert all(words in page for words in ("Unsandboxed", "Unsigned", "mean &lt;b&gt;", "<figcaption>rsi<", "mark buy"))


def test_a_machine_that_never_trades_has_empty_tables_of_the_same_types():
    class Idle(Machine):
        def decide(self, robot, history):
            self.plot("nothing", None)

    result = play([Idle], days=1)
    assert (list(result.fills.time.dt.hour), result.trades.result.dtype, len(result.plots)) == ([], float, 0)
    assert "Idle ends with $500.00" in result.to_html()


def test_predictions_are_tables_that_agree_with_the_candles():
    class Hopeful(Clockwork):
        def predict_candle(self, history):
            return {"up": 0.75}

    result = play([Hopeful, Clockwork])
    given, row = result.probabilities, result.predictions.loc["up", "Hopeful"]
    rose = (CANDLES.close > CANDLES.open)[given.time + pd.Timedelta(hours=1)]
    assert (set(given.machine), set(given.question), list(given.outcome)) == ({"Hopeful"}, {"up"}, list(rose))
    assert (row.hours, row.hit_rate) == (len(given), pytest.approx(rose.mean(), abs=1e-6)) and len(given) > 60
    assert row.brier == pytest.approx(((given.probability - given.outcome) ** 2).mean(), abs=1e-6)
    assert row.rule_hit_rate == pytest.approx((given.rule == given.outcome).mean(), abs=1e-6)
    assert (len(result.predictions), play(days=1).probabilities.outcome.dtype) == (4, bool)


def test_a_breakpoint_and_a_traceback_are_the_authors_own(monkeypatch):
    class Broken(Machine):
        def decide(self, robot, history):
            breakpoint()
            return 1 / 0

    stopped = []
    monkeypatch.setattr(sys, "breakpointhook", lambda: stopped.append(sys._getframe(1).f_locals["robot"].id))
    with pytest.raises(ZeroDivisionError, match="'Broken', at 2025-01-01T00:00:00Z"):
        play(Broken)
    assert stopped == ["g1"]


def test_a_run_leaves_nothing_for_the_next():
    class Counter(Machine):
        state = {"hours": 0}  # noqa: RUF012

        def decide_all(self, robots):
            self.state["hours"] += 1
            return [robots[0].hold(self.ask(str(self.state["hours"])))]

    for _ in range(2):
        result = play(Counter, days=1, models={"Counter": lambda messages: messages[0]["content"] + "!"})
        assert result.decisions.reason.iloc[-1] == "24!"


@pytest.mark.filterwarnings("ignore::league_lab.LeagueWarning")
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in (1, 2, 3))])
def test_in_process_and_in_the_sandbox_they_decide_and_fill_alike(tmp_path, seed):
    days, before = 12 if seed else 2, (os.getcwd(), dict(os.environ), list(sys.path), sys.modules["__main__"])
    market = wild_market(seed, days, holes=0.02) if seed else synthetic.generate(START, days, 0, history=1200)
    data = write_candles(market, tmp_path / "data")
    machines = {"a": busy(tmp_path / "a"), "b": league_lab.with_parameters(busy(tmp_path / "x", "two"), size=0.5)}
    here, apart = (play(machines, data, days, house=bool(seed), seed=seed, sandbox=each) for each in (False, True))
    assert here.fills.equals(apart.fills) and here.decisions.equals(apart.decisions) and len(here.fills) > 30
    assert ("Unsandboxed" in here.labels, "Sandboxed" in apart.labels) == (True, True)
    assert seed or here.decisions.query("machine == 'b'").reason.iloc[0].startswith("two two 1101 ")
    assert (os.getcwd(), dict(os.environ), list(sys.path), sys.modules["__main__"]) == before


@pytest.mark.full
@pytest.mark.filterwarnings("ignore::league_lab.LeagueWarning")
def test_the_house_fills_alike_on_the_worked_seasons_prices(shared, tmp_path):
    options = "--data", shared / "market", "--start", "2025-01-01", "--home", tmp_path / "home"
    league_json("replay", *options)
    league("export", "--home", tmp_path / "home", "--out", tmp_path / "out")
    signed, here = (
        pd.read_csv(tmp_path / "out" / "fills.csv", dtype=dict.fromkeys(("price", "quantity", "fee"), str)),
        play({}, shared / "market", 90, house=True),
    )
    columns = ["machine", "robot", "coin", "side", "price", "quantity", "fee"]
    signed[columns[4:]] = signed[columns[4:]].map(float)
    assert here.fills[columns].equals(signed[columns]) and set(signed.machine) == set(HOUSE)


def test_a_machine_without_the_sdk_plays_beside_a_class(tmp_path):
    with pytest.warns(LeagueWarning, match=r"(?s)raw failed.*hours': 3"):
        folder = machine(
            tmp_path / "raw", "import json, os, sys; sys.exit(str(json.loads(os.environ['LEAGUE_PARAMETERS'])))"
        )
        (folder / "agent.toml").write_text('command = ["python", "agent.py"]\n[parameters]\nhours = 2\n')
        result = play({"raw": folder, "clock": Clockwork}, days=1, parameters={"raw": {"hours": 3}})
    assert (result.standings.faults["raw"] > 0, result.standings.faults["clock"]) == (True, 0)


FRAMES = {
    "times in a column": CANDLES.reset_index(),
    "epochs as the index": CANDLES.set_axis(CANDLES.index.as_unit("ms").astype("int64")),
    "rows counted from far on": CANDLES.reset_index().set_axis(range(40_000, 40_000 + len(CANDLES))),
    "another zone": CANDLES.tz_convert("America/Bogota").rename(columns=str.title),
    "newest first": CANDLES[::-1],
    "by coin": {"btc": CANDLES, "ETH/USD": CANDLES / 2},
    "side by side": pd.concat({"ETH-USD": CANDLES / 2, "BTC-USD": CANDLES}, axis=1),
    "long": pd.concat({"ETH": CANDLES / 2, "BTC": CANDLES}, names=["coin"]),
}


@pytest.mark.parametrize("form", FRAMES)
def test_frames_as_people_have_them(form):
    files = league_lab.load(FRAMES[form]).files
    assert files["BTC-USD"][0].series() == league_lab.load(CANDLES).files["BTC-USD"][0].series()
    assert len(files) == 1 + (form in ("by coin", "side by side", "long"))


DOUBTFUL = {
    "no times": (CANDLES.reset_index(drop=True), "no row holds a time"),
    "local times": (CANDLES.tz_convert("Europe/Madrid").tz_localize(None), "state no zone"),
    "repeats": (pd.concat([CANDLES, CANDLES[:2]]), "2 of its rows repeat"),
    "repeats that differ": (pd.concat([CANDLES, CANDLES[:1] * 1.01]), "give different candles"),
    "a row with no prices": (CANDLES.drop(CANDLES.index[5]).reindex(CANDLES.index), "count as holes"),
    "one price missing": (CANDLES.assign(low=CANDLES.low.drop(CANDLES.index[5])), "line 7: the low"),
}


@pytest.mark.parametrize("case", DOUBTFUL)
def test_a_frame_gets_the_reading_or_the_question_of_its_file(tmp_path, case):
    def said(data):
        try:
            return " ".join(league_lab.load(data).files["BTC-USD"][0].notes)
        except BadInput as error:
            return str(error).replace(str(tmp_path / "data"), "data")

    frame, words = DOUBTFUL[case]
    frame.to_csv(tmp_path / "data")
    assert words in said(frame) == said(tmp_path / "data")


LONG = prices(3, 6)
MIDDLE = LONG.index[120]


def with_cell(column, value):
    frame = LONG.copy()
    frame.loc[MIDDLE, column] = value
    return frame


PLAIN = {
    "as it is": LONG,
    "no zone": LONG.tz_localize(None).rename_axis(None),
    "another zone, in capitals": LONG.tz_convert("Asia/Kolkata").rename(columns=str.upper),
    "times as text": LONG.reset_index().astype({"time": str}).assign(volume=7),
    "closing instants": LONG.shift(3_599_999, freq="ms"),
    "a hole": LONG.drop(MIDDLE),
    "a row out of step": LONG.rename(index={MIDDLE: MIDDLE + pd.Timedelta(minutes=7)}),
    "a leap": pd.concat([LONG[:120], LONG[120:] * 9]),
}
NOT_PLAIN = {
    **{
        f"a {column} of {value}": with_cell(column, value) for column in ("low", "volume") for value in (-1, None, 1e12)
    },
    "a tiny volume": with_cell("volume", 1e-7),
    "open and close swapped": LONG.rename(columns={"open": "close", "close": "open"}),
    "a symbol": LONG.assign(symbol="BTC-USD"),
    "closing times": LONG.rename_axis("close_time"),
    "local times": LONG.tz_localize(None).rename_axis("local_time"),
    "single precision": LONG.astype("float32"),
}


@pytest.mark.parametrize("case", [*PLAIN, *NOT_PLAIN])
def test_a_frame_that_is_not_written_out_reads_as_its_file_does(tmp_path, monkeypatch, case):
    def said(data):
        try:
            (file,) = league_lab.load(data).files["BTC-USD"]
            return file.series(), file.interval, file.notes
        except BadInput as error:
            return str(error).replace(str(tmp_path / "data"), "data")

    frame = (PLAIN | NOT_PLAIN)[case]
    frame.to_csv(tmp_path / "data", index=case != "times as text")
    if case in PLAIN:
        monkeypatch.delattr(pd.core.generic.NDFrame, "to_csv")
    assert said(frame) == said(tmp_path / "data")


@pytest.mark.parametrize("data", [{"BTC/USDT": CANDLES}, pd.concat({"BTC/USDT": CANDLES, "ETH/USDT": CANDLES / 2})])
def test_a_stablecoin_that_is_taken_for_dollars_is_named(data):
    (note,) = league_lab.load(data).files["BTC-USD"][0].notes
    assert "in USDT" in note


@pytest.mark.parametrize(("reason", "dollars", "words"), [("", 50, "`reason` is required"), ("A", 1, "under_minimum")])
def test_orders_that_come_to_nothing_are_warned_of(reason, dollars, words):
    class Refused(Machine):
        def decide(self, robot, history):
            return robot.buy(reason, dollars=dollars)

    with pytest.warns(LeagueWarning, match=f"refused Refused's .*{words}"):
        assert len(play(Refused, days=1).warnings) == 1


def test_local_times_are_warned_of_and_can_be_named():
    local = DOUBTFUL["local times"][0]
    with pytest.warns(LeagueWarning, match=r"league_lab\.load\(…, timezone="):
        play(data=local, days=1)
    assert play(data=league_lab.load(local, timezone="Europe/Madrid")).fills.equals(play().fills)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"machines": Clockwork()}, "no brackets"),
        ({"machines": {"a b": Clockwork}}, "can't be a machine's name"),
        ({"machines": {}}, "from 1 to 50 machines"),
        ({"machines": "nowhere"}, "has no agent.toml"),
        ({"parameters": {"Clockwork": {"hodl": 1}}}, "no parameter 'hodl'"),
        ({"parameters": {"hold": 1}}, "by machine"),
        ({"data": CANDLES.close}, "is a Series"),
        ({"data": {"eth": CANDLES}}, "must include BTC-USD"),
        ({"days": 9}, "fewer `days`"),
        ({"machines": [Clockwork, Clockwork]}, "one name"),
        ({"seed": "a"}, "`seed` must be"),
        ({"days": 0}, "`days` must be"),
        ({"sandbox": True}, "the sandbox runs folders"),
    ],
)
def test_bad_input_is_named(options, words):
    with pytest.raises(BadInput, match=words):
        play(**options)


def test_a_parameter_is_part_of_the_hash_and_reaches_the_machine(tmp_path):
    data = write_candles(synthetic.generate(START, 1, 0, history=1101), tmp_path / "data")
    folder = busy(tmp_path / "agents" / "a")
    command = "replay", "--data", data, "--start", "2025-01-01", "--days", 1, "--agents", folder.parent
    assert_refused(league(*command, "--param", "sise=1"), "'sise'", "a.size")
    told = league_json(*command, "--param", "a.size=0.1", "--home", tmp_path / "home")["machines"][0]
    here = play(folder, data, 1, parameters={"a": {"size": 0.1}}).standings.exact_value["a"]
    assert float(told["exact_value"]) == here != play(folder, data, 1).standings.exact_value["a"]
    assert league("export", "--home", tmp_path / "home", "--out", tmp_path / "out").returncode == 0
    assert league("verify", tmp_path / "out").returncode == 0


def test_pandas_stays_out_of_the_league_itself():
    code = "import sys, app.cli.replay, app.cli.run, app.cli.lab, app.cli.data; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
