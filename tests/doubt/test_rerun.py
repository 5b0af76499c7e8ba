"""`league verify --rerun`: who decided."""

import json
import shutil
from datetime import timedelta
from decimal import Decimal
from itertools import cycle

import pytest
from msgspec.structs import replace

from app.candles.folder import load_folder
from app.candles.outside import CandleFolder
from app.machines.enrolment.roster import enrol, machine_folders
from app.machines.field.entries import read_entrants
from app.machines.field.folders import seated
from app.machines.start import start_machines
from app.market import synthetic
from app.replay.rerun import check_decisions, folders_in
from app.rules.book import HOUR, Rules
from app.rules.records import Answered, Decision, Failed
from app.system.clock import HandClock
from app.system.errors import BadInput
from app.system.files import bundled
from league_verify import Limits
from tests.machines.test_field import trade
from tests.support.commands import assert_refused, league
from tests.support.exports import export, verified
from tests.support.fake_models import FakeModels, assigned_models
from tests.support.operations import write_machines
from tests.support.seasons import BTC, START, Game, write_candles

AVERAGES = """
from league_sdk import Machine

class Averages(Machine):
    def decide(self, robot, history):
        self.state["hours"] = self.state.get("hours", 0) + 1
        if self.model_name and robot.id == "g4":
            return robot.sell("told") if "sell" in self.ask(f"At {history.close}?") else robot.buy("told", fraction=0.5)
        if robot.holding:
            return robot.sell("enough") if self.state["hours"] % 3 == 0 else None
        return robot.buy("mean", fraction=round(0.300001 + history.sma(900) % 1 / 2, 4))  # off any tie

Averages().run()
"""


class Tampered:
    def __init__(self, machines, change):
        self.machines, self.change, self.close = machines, change, machines.close

    def ask(self, question):
        replies = self.machines.ask(question)
        self.change((question.season.hour - START) // HOUR, replies.by_machine)
        return replies


def live_season(home, market, folders, hours, change=lambda hour, replies: None, down=(), models=None):
    """The league is down, and then starts again, over each pair of hours in `down`."""
    game = Game(market, {}, Rules(days=max(hours // 24, 1)))
    plan, clock = game.plan("live", roster=enrol(folders, game.rules, models=models)), HandClock(START - HOUR / 2)

    def machines(league, season, clock):
        return Tampered(start_machines(league, season, clock), change)

    for stop, back in (*down, (hours, hours)):
        game.live(home, START + stop * HOUR + timedelta(minutes=30), clock, plan=lambda start: plan, machines=machines)
        clock.advance_to(START + back * HOUR)
    return export(home)


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    generated = synthetic.generate(START, 2, 0, {BTC: 60_000})
    return generated, write_candles(generated, tmp_path_factory.mktemp("prices"))


def rerun(source, folder, prices):
    report = verified(source)
    check_decisions(report, folders_in([folder]), CandleFolder(prices), Limits(), lambda said: None)
    return report


def test_every_order_comes_again_through_a_gap_and_a_restart(home, market, tmp_path):
    agents = write_machines(tmp_path / "agents", mine=AVERAGES)
    source = live_season(home, market[0], [agents / "mine"], 12, down=[(3, 6)])
    report = rerun(source, shutil.copytree(agents / "mine", tmp_path / "renamed"), market[1])
    (found,) = report.rerun
    assert report.ok and (found["hours"], found["hours_matched"], found["first_difference"]) == (11, 11, None)
    assert found["orders"] > 10 and "That the machines made these decisions" not in report.to_text()

    (agents / "mine/notes.txt").write_text("one more file")
    report = rerun(source, agents, market[1])
    assert (report.fault.rule, report.rerun[0]["hash_matches"]) == ("rerun", False)
    with pytest.raises(BadInput, match="It has mine"):
        rerun(source, write_machines(tmp_path / "other") / "idle", market[1])


def test_one_changed_decision_and_one_invented_fault_are_found(home, market, tmp_path):
    def change(hour, replies):
        if hour == 0:
            first, *rest = replies["mine"].decisions
            replies["mine"] = replace(replies["mine"], decisions=(replace(first, fraction=Decimal(1)), *rest))
        elif hour == 5:
            replies["mine"] = Failed(cause="late", detail="no answer by the deadline")

    agents = write_machines(tmp_path / "agents", mine=AVERAGES)
    report = rerun(live_season(home, market[0], [agents / "mine"], 7, change), agents, market[1])
    (found,) = report.rerun
    assert (found["hours"], found["hours_matched"], len(found["silenced"])) == (7, 6, 1)
    assert (report.fault.rule, report.fault.seq) == ("rerun", 2) and "g1 buy 1," in found["first_difference"]["ledger"]
    assert report.to_text().startswith("FAILED") and "first that differs is 2025-01-01T00:00:00Z" in " ".join(
        report.to_text().split()
    )


@pytest.mark.full
def test_a_machine_with_a_model_is_given_the_recorded_answers(home, market, tmp_path, monkeypatch):
    agents, replies = write_machines(tmp_path / "agents", mine=AVERAGES), cycle(["buy", "buy", "sell"])
    with FakeModels(lambda request: next(replies)) as server:
        (tmp_path / "models.toml").write_text(server.entry("mine"))
        monkeypatch.setenv("LEAGUE_MODELS_FILE", str(tmp_path / "models.toml"))
        source = live_season(home, market[0], [agents / "mine"], 6, models=assigned_models())
    report = rerun(source, agents, market[1])
    assert report.ok and report.rerun[0]["hours_matched"] == 7 and "recorded answers" in report.to_text()
    assert len(list((source / "blobs").iterdir())) == 7 and b'"told"' in (source / "ledger.jsonl").read_bytes()


@pytest.mark.full
def test_one_folder_stands_for_the_whole_field(home, market, tmp_path, monkeypatch):
    with FakeModels(trade) as server:
        server.listed = [{"id": "alpha"}, {"id": "beta"}]
        with monkeypatch.context() as operators:
            operators.setenv("LEAGUE_FIELD", "alpha,beta")
            operators.setenv("LEAGUE_FIELD_URL", server.url)
            source = live_season(home, market[0], seated([], read_entrants()), 4, models=assigned_models())
    assert league("field", "folder", tmp_path / "field").returncode == 0
    report = rerun(source, tmp_path / "field", market[1])
    assert report.ok and [(one["name"], one["hours_matched"]) for one in report.rerun] == [("alpha", 5), ("beta", 5)]
    assert all(one["orders"] >= 16 for one in report.rerun)


@pytest.mark.parametrize("days", [pytest.param(4, marks=pytest.mark.full), pytest.param(90, marks=pytest.mark.soak)])
def test_the_houses_live_season_but_for_one_changed_decision(home, shared, days):
    def change(hour, replies):
        if hour == 50:
            replies["trend"] = Answered(
                at=START + hour * HOUR,
                decisions=(Decision(robot="g1", action="buy", fraction=Decimal("0.123"), reason="x"),),
            )

    real = load_folder(shared / "market", None, Rules())
    source = live_season(home, real, machine_folders(None), 24 * days, change)
    done = league("verify", source, "--prices", shared / "market", "--rerun", bundled("agents"), "--json", timeout=3000)
    found = {one["name"]: one for one in json.loads(done.stdout)["rerun"]}
    print(*(one["summary"] for one in found.values()), sep="\n")
    assert done.returncode == 1 and len(found) == 5 and sum(one["orders"] for one in found.values()) > 2 * days
    assert {name: 24 * days - one["hours_matched"] for name, one in found.items() if one["first_difference"]} == {
        "trend": 1
    }
    assert found["trend"]["first_difference"]["hour"] == "2025-01-03T02:00:00Z"
    assert_refused(league("verify", source, "--rerun", bundled("agents")), "--prices or --venue")
    assert_refused(league("verify", source, "--rerun", source, "--venue"), "agent.toml")
