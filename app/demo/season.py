"""The demo as a replay like any other."""

from datetime import UTC, datetime

from app.demo.prices import planted
from app.demo.stand_in import MODEL, StandIn
from app.installation.home import Home
from app.machines.enrolment.roster import enrol, machine_folders
from app.replay.recipe import Replay
from app.replay.remarks import Tell
from app.rules.book import Rules

START = datetime(2025, 1, 1, tzinfo=UTC)


def demo_replay(home: Home, days: int, seed: int, tell: Tell) -> Replay:
    """The house machines, with the stand-in in the committee's chair. The operator's models are never called."""
    rules = Rules(days=days)
    roster = enrol(machine_folders(None), rules, models={"committee": MODEL}, private=[home.path], notify=tell)
    market = planted(START, days, seed)
    return Replay(roster=roster, market=market, start=START, rules=rules, seed=seed, broker=StandIn())
