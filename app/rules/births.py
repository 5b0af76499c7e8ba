"""Step 6 of the hour: births, and the baselines of robots between which cash moves."""

from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal

from app.rules.book import Rules
from app.rules.entries import Birth, Refusal
from app.rules.money import divide_up, down, exact
from app.rules.records import Decision, RefusalCause
from app.rules.season import Machine, Robot, Season
from app.rules.step import Step


def has_earned(robot: Robot, rules: Rules) -> bool:
    """The test that allows breeding and ends probation."""
    return robot.trades.closed >= rules.breed_trades and robot.trades.meets(rules.breed_profit_factor)


def may_breed(season: Season, machine: Machine, robot: Robot) -> bool:
    """A forecast: whether some request would be granted if this hour's fills changed nothing."""
    return (
        has_earned(robot, season.rules)
        and season.can_act(robot)
        and any(_refusal_for(season, machine, robot, coin, season.hour) is None for coin in season.opening.coins)
    )


@exact
def scaled_baseline(season: Season, robot: Robot, cash_moved: Decimal) -> Decimal:
    before = season.value_of(robot)
    after = before + cash_moved
    return divide_up(robot.baseline * after, before) if before else after


def judge_births(step: Step, name: str, decisions: Mapping[str, Decision]) -> None:
    for parent_id in step.season.machines[name].robots:
        decision = decisions.get(parent_id)
        if decision is None or decision.breed is None:
            continue
        season = step.season
        machine = season.machines[name]
        parent = machine.robots[parent_id]
        if cause := _refusal_for(season, machine, parent, decision.breed, step.hour):
            step.record(Refusal(hour=step.hour, machine=name, robot=parent_id, of="birth", cause=cause))
            continue
        stake = _stake(parent, season.rules)
        step.record(
            Birth(
                hour=step.hour,
                machine=name,
                robot=f"h{machine.births + 1}",
                parent=parent_id,
                desk=parent.desk,
                coin=decision.breed,
                stake=stake,
                parent_baseline=scaled_baseline(season, parent, -stake),
            )
        )


@exact
def _stake(parent: Robot, rules: Rules) -> Decimal:
    return down(min(rules.probation_cap, parent.cash * rules.child_share))


def _refusal_for(season: Season, machine: Machine, parent: Robot, coin: str, hour: datetime) -> RefusalCause | None:
    rules = season.rules
    if not has_earned(parent, rules):
        return "not_earned"
    if parent.bred_on.count(season.day_of(hour)) >= rules.births_per_day:
        return "already_bred"
    if coin == rules.guardian_coin or coin not in season.opening.coins:
        return "not_a_hunter_coin"
    if any(robot.desk == parent.desk and robot.coin == coin for robot in machine.robots.values()):
        return "place_taken"
    if coin not in season.with_candle:
        return "child_coin_no_candle"
    if _stake(parent, rules) < rules.minimum_child_stake:
        return "stake_too_small"
    return None
