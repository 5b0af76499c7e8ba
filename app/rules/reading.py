"""Steps 1 and 2 of the hour: the reading and the brakes, or a gap in their place."""

from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal

from app.rules.book import HOUR
from app.rules.days import close_finished_day
from app.rules.entries import Brake, Death, Gap, Reading, Resume
from app.rules.money import down, exact
from app.rules.records import Candle, GapCause
from app.rules.season import Robot, Season, value
from app.rules.step import OutOfTurn, Step


@exact
def read(season: Season, candles: Mapping[str, Candle], at: datetime) -> Step:
    step = Step(season, "reading")
    rules = season.rules
    if not season.hour <= at <= season.after_close(rules.reading_by_seconds):
        raise OutOfTurn(f"a reading at {at} is outside its window")
    in_hand = {coin: candles[coin] for coin in season.opening.coins if coin in candles}
    if season.hour == season.start and rules.guardian_coin not in in_hand:
        raise OutOfTurn("a season starts on an hour that has a Bitcoin candle")
    if not in_hand:
        return gap(season, "no_candles")

    closes = season.closes | {coin: candle.close for coin, candle in in_hand.items()}
    worth = {coin: close * (1 - rules.fee) for coin, close in closes.items()}  # of one coin, as `value` counts it
    values = {
        name: {
            id: down(robot.cash + robot.quantity * worth[robot.coin]) if robot.quantity else robot.cash
            for id, robot in machine.robots.items()
            if robot.status == "active" or not robot.is_gone
        }
        for name, machine in season.machines.items()
    }
    benchmark = value(season.benchmark, closes[rules.guardian_coin], rules)
    step.record(Reading(hour=step.hour, at=at, candles=in_hand, values=values, benchmark=benchmark))
    close_finished_day(step)
    if step.hour < season.end:
        _judge_brakes(step, values)
    return step


@exact
def gap(season: Season, cause: GapCause) -> Step:
    step = Step(season, "decisions" if cause == "unsealed" else "reading")
    if season.read_at is None:
        raise OutOfTurn("a season starts with a reading")
    step.record(Gap(hour=step.hour, cause=cause))
    close_finished_day(step)
    return step


def _judge_brakes(step: Step, values: Mapping[str, Mapping[str, Decimal]]) -> None:
    rules = step.season.rules
    dies_at, cools_at = 1 - rules.death_loss, 1 - rules.cooling_loss
    for name, machine in step.season.machines.items():
        robots = machine.robots
        for robot_id, worth in values[name].items():
            robot = robots[robot_id]
            if robot.status != "active":
                if _has_cooled(robot, step):
                    step.record(Resume(hour=step.hour, machine=name, robot=robot_id))
            elif worth <= (dies_at if robot.parent else cools_at) * robot.baseline:
                kind = Brake if robot.is_guardian else Death
                step.record(kind(hour=step.hour, machine=name, robot=robot_id, value=worth, baseline=robot.baseline))


def _has_cooled(robot: Robot, step: Step) -> bool:
    if robot.cooled_at is None or robot.quantity:
        return False
    return step.hour >= robot.cooled_at + step.season.rules.cooling_hours * HOUR
