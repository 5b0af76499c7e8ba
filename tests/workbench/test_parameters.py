import pytest

from app.machines.enrolment.roster import enrol
from app.machines.enrolment.variants import declared_by, with_settings
from app.rules.book import STANDARD
from app.system.errors import BadInput
from league_sdk import Candle, History, Machine, parameter
from league_sdk._history import hours_given
from league_sdk.testing import make_history, make_robot, start_machine
from tests.support.authoring import machine
from tests.support.workbench import prices

CODE = "from league_sdk import *\nclass A(Machine):\n hours: int = parameter(48)\n dip = parameter(-0.5)\n"


def roster(folder, code=CODE, more=""):
    with (machine(folder, code) / "agent.toml").open("a") as manifest:
        manifest.write(more)
    return enrol([folder], STANDARD)


def test_the_manifest_wins_over_the_default_and_the_option_over_both(tmp_path):
    plain = roster(tmp_path / "a", more="[parameters]\nhours = 12\ndip = 1\n")
    assert declared_by(plain) == {"a": {"hours": 12, "dip": 1.0}}
    one, same, other = (with_settings(plain, [each]) for each in ("hours=6", "a.hours = 6.0", "hours=7"))
    assert declared_by(one) == {"a": {"hours": 6, "dip": 1.0}}
    assert one == same and len({each.entrants[0].hash for each in (plain, one, other)}) == 3


@pytest.mark.parametrize("setting", ["hours", "hours=soon", "hours=1.5", "dip=nan", "b.hours=1", "days=1"])
def test_a_bad_setting_is_named(tmp_path, setting):
    with pytest.raises(BadInput, match=f"--param.*{setting.partition('=')[0]}"):
        with_settings(roster(tmp_path / "a"), [setting])


@pytest.mark.parametrize(
    ("code", "more", "words"),
    [
        (CODE, "[parameters]\nhuors = 1", "no parameter 'huors'. It has hours, dip"),
        (CODE, "[parameters]\nhours = '1'", "takes a whole number"),
        (CODE, "[parameters]\nhours = [1, 2]", "takes a whole number"),
        (CODE.replace("48", "DAY"), "", "write the default of `hours` out"),
        (CODE, "history_hours = 9000", "history_hours"),
    ],
)
def test_a_bad_manifest_is_refused_at_enrolment(tmp_path, code, more, words):
    with pytest.raises(BadInput, match=words):
        roster(tmp_path / "a", code, more)


def test_a_table_that_a_machine_already_had_for_itself_is_left_alone(tmp_path):
    assert declared_by(roster(tmp_path / "a", "", "[parameters]\nb = 1\nc = [1]\n[parameters.d]")) == {"a": {"b": 1}}


class Dips(Machine):
    hours = parameter(48)
    warm_up = hours

    def decide(self, robot, history):
        if robot.holding:
            return robot.sell("Stop.") if robot.gain < -0.05 and robot.hours_held > 2 else None
        return robot.buy("A dip.") if history.change(self.hours) < -self.round_trip else None


def test_a_machine_is_tested_in_three_lines():
    history = make_history([100] * 48 + [90, 90])
    started = start_machine(Dips, history, hours=1)
    assert (started.decide(make_robot(), history), started.warm_up, Dips.warm_up, started.state) == (None, 1, 48, {})
    assert Dips().decide(make_robot(desk=2), history)[:2] == ("g2", "buy")
    assert Dips().decide(make_robot(held=50, gain=-0.06, hours_held=3), history).action == "sell"
    with pytest.raises(AttributeError, match="start_machine"):
        Dips().state  # noqa: B018


def test_the_helpers_rules_are_the_standard_ones():
    assert all(str(value) == str(getattr(STANDARD, name)) for name, value in start_machine(Dips).rules.items())


@pytest.mark.parametrize("hours", [4, 24])
def test_bars_are_closed_and_are_what_pandas_makes(hours):
    candles = [Candle(3600 * at, at, at + 5, at - 1, at + 1, 2.0) for at in range(3, 200) if at not in (47, 50, 72)]
    history = History("a", candles[:30])
    bars = history.bars(hours)
    for candle in candles[30:]:
        history.append(candle)
        how = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}
        made = (
            history.frame().resample(f"{hours}h").agg(how)[1:]
            if candle.time % 36_000 == 0 or candle == candles[-1]
            else None
        )
        if made is not None:
            closed = made if (candle.time // 3600 + 1) % hours == 0 else made[:-1]
            assert (bars.frame().to_numpy().tolist(), list(bars.frame().index)) == (
                closed.to_numpy().tolist(),
                list(closed.index),
            )
    assert bars.sma(2) == (bars.candles[-1].close + bars.candles[-2].close) / 2


def test_looking_back_too_far_says_so(monkeypatch):
    history = History("a", make_history(range(1, 2000)).candles)
    for ask in (lambda: history.sma(1200), lambda: history.frame(1200), lambda: history.bars(24).sma(49)):
        with pytest.raises(ValueError, match="history_hours = 1200"):
            ask()
    with pytest.warns(UserWarning, match="history_hours = 1200"):
        history.change(1200)
    longer = History("a", make_history(range(1, 2000)).candles[-1201:], hours=1200)
    assert (longer.sma(1200), len(longer.bars(24)) >= 49) == (1399.5, True)
    with pytest.warns(UserWarning, match="has 3 candles so far, and an indicator spans 5"):
        assert make_history([1, 2, 3]).sma(5) == 2
    with pytest.warns(UserWarning, match="no robot will ever act"):
        start_machine(Dips, hours=1200)
    monkeypatch.setenv("LEAGUE_HISTORY_HOURS", "1000")
    with pytest.warns(UserWarning, match=r"Add history_hours = 1200 to its agent\.toml"):
        assert hours_given(1200) == 1000


@pytest.mark.parametrize(
    "line",
    [
        "stake = 1.0 if bold else 0.1",
        "stake = 1.0 if bold is True else 0.1",
        "stake = bold == False",
        "stake = {True: 1}.get(bold)",
        "title = f'{bold}'",
        "both = [bold, 1]",
        "also = bold; stake = not also",
        "def size(self, bold=bold): pass",
        "twice = 2 * parameter(3)",
        "one, two = parameter(1), parameter(2); same = one == two",
    ],
)
def test_a_parameter_that_is_used_in_the_class_body_says_what_to_write(line):
    with pytest.raises(TypeError, match=r"no value in the class's body.*`self\.\w+`, in `__init__`"):
        exec(f"class A(Machine):\n bold = parameter(False)\n {line}", {"Machine": Machine, "parameter": parameter})


@pytest.mark.filterwarnings("error")
def test_learning_warns_of_a_short_history_only_if_it_stays_short():
    class Learner(Machine):
        def learn(self, history):
            self.state["mean"] = history.sma(100), len(history) > 8 and history.bars(4).sma(20)

    assert start_machine(Learner, make_history([7] * 100)).state["mean"] == (7, 7)
    with pytest.warns(UserWarning, match="has 99 candles so far"):
        start_machine(Learner, make_history([7] * 99))
    with pytest.warns(UserWarning, match="has 2 bars of 24 hours so far"):
        make_history([7] * 48).bars(24).sma(3)


def test_the_helpers_name_what_they_take():
    with pytest.raises(TypeError, match="no brackets"):
        start_machine(Dips())
    with pytest.raises(TypeError, match="one column"):
        make_history(prices(0, 1))
