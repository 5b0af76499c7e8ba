"""Step 5 of the hour: the quotes, and everything that is bought, sold or settled at them."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from app.rules import orders
from app.rules.births import has_earned, judge_births, scaled_baseline
from app.rules.closing import close_if_sold_out
from app.rules.entries import Baseline, Benchmark, Expiry, Fill, ProbationEnd, Quotes, Refusal, Transfer, WriteOff
from app.rules.money import exact
from app.rules.orders import Deal
from app.rules.quotes import fill_window, is_valid
from app.rules.records import Decision, Forced, Quote, Side
from app.rules.season import Robot, Season
from app.rules.step import OutOfTurn, Step

FORCED_REASONS: dict[Forced, str] = {
    "brake": "Forced sale: the guardian's brake tripped.",
    "death": "Forced sale: the hunter died.",
    "close": "Forced sale: the season ended.",
}


@exact
def fill(season: Season, quotes: Mapping[str, Quote], sought_at: datetime | None) -> Step:
    """`sought_at` is when the server began to seek quotes, or None if it missed the window."""
    step = Step(season, "fills")
    hour, rules = step.hour, season.rules
    opens, closes = fill_window(hour, rules)
    sought_in_time = sought_at is not None and opens <= sought_at < closes
    missed_the_window = sought_at is None and not quotes
    if not sought_in_time and not missed_the_window:
        raise OutOfTurn(f"quotes sought at {sought_at} are outside their window")
    valid = {
        coin: quotes[coin] for coin in season.opening.coins if coin in quotes and is_valid(quotes[coin], hour, rules)
    }
    step.record(Quotes(hour=hour, sought_at=sought_at, quotes=valid))

    closing = hour >= season.end
    _move_benchmark(step, valid.get(rules.guardian_coin))
    for name, machine in season.machines.items():
        standing = machine.decisions if machine.decided_at == hour else ()
        decisions = {decision.robot: decision for decision in standing} if standing else {}
        for robot in machine.robots.values():
            if robot.unsettled or closing:
                _force(step, name, robot.id, valid.get(robot.coin))
            elif standing and (decision := decisions.get(robot.id)) and decision.action in ("buy", "sell"):
                _order(step, name, decision, decision.action, valid.get(robot.coin))
        if standing:
            judge_births(step, name, decisions)
    if closing:
        close_if_sold_out(step)
    return step


def _out_of_tries(step: Step) -> bool:
    return step.season.closing_tries >= step.season.rules.closing_tries


def _move_benchmark(step: Step, quote: Quote | None) -> None:
    season = step.season
    rules, held = season.rules, season.benchmark.quantity
    side: Literal["buy", "sell", "write_off"]
    if step.hour < season.end:
        if season.benchmark_bought or quote is None:
            return
        side, deal = "buy", orders.buying(season.benchmark.cash, quote.ask, rules)
    elif held and quote is not None:
        side, deal = "sell", orders.selling(held, quote.bid, rules)
    elif held and _out_of_tries(step):
        side, deal = "write_off", orders.selling(held, season.closes[rules.guardian_coin], rules)
    else:
        return
    step.record(
        Benchmark(hour=step.hour, side=side, price=deal.price, quantity=deal.quantity, fee=deal.fee, amount=deal.amount)
    )


def _order(step: Step, name: str, decision: Decision, side: Side, quote: Quote | None) -> None:
    robot, rules = step.robot(name, decision.robot), step.season.rules
    if quote is None:
        step.record(Expiry(hour=step.hour, machine=name, robot=robot.id, side=side))
        return
    if side == "buy":
        deal = orders.buy(robot, decision.fraction, quote.ask, rules)
    else:
        deal = orders.sell(robot, decision.fraction, quote.bid, rules)
    if isinstance(deal, Deal):
        _record_fill(step, name, robot, side, deal, quote.time, decision.reason, None)
    else:
        step.record(Refusal(hour=step.hour, machine=name, robot=robot.id, of="order", cause=deal))


def _force(step: Step, name: str, robot_id: str, quote: Quote | None) -> None:
    """Sell the robot's holding by force if that can be done, then finish its brake or its death."""
    robot, season = step.robot(name, robot_id), step.season
    if robot.quantity and quote is not None:
        forced: Forced = "close" if not robot.unsettled else "brake" if robot.is_guardian else "death"
        deal = orders.selling(robot.quantity, quote.bid, season.rules)
        _record_fill(step, name, robot, "sell", deal, quote.time, FORCED_REASONS[forced], forced)
    elif robot.quantity and _out_of_tries(step):
        _write_off(step, name, robot)

    robot = step.robot(name, robot_id)
    if robot.quantity or not robot.unsettled:
        return
    if robot.is_guardian:
        step.record(Baseline(hour=step.hour, machine=name, robot=robot.id, baseline=robot.cash))
        return
    guardian = step.robot(name, f"g{robot.desk}")
    step.record(
        Transfer(
            hour=step.hour,
            machine=name,
            robot=robot.id,
            guardian=guardian.id,
            amount=robot.cash,
            guardian_baseline=scaled_baseline(season, guardian, robot.cash),
        )
    )


def _write_off(step: Step, name: str, robot: Robot) -> None:
    deal = orders.selling(robot.quantity, step.season.closes[robot.coin], step.season.rules)
    step.record(
        WriteOff(
            hour=step.hour,
            machine=name,
            robot=robot.id,
            coin=robot.coin,
            price=deal.price,
            quantity=deal.quantity,
            fee=deal.fee,
            amount=deal.amount,
            result=orders.trade_result(robot, deal),
        )
    )


def _record_fill(
    step: Step, name: str, robot: Robot, side: Side, deal: Deal, time: datetime, reason: str, forced: Forced | None
) -> None:
    closes_trade = side == "sell" and deal.quantity == robot.quantity
    step.record(
        Fill(
            hour=step.hour,
            machine=name,
            robot=robot.id,
            coin=robot.coin,
            time=time,
            side=side,
            price=deal.price,
            quantity=deal.quantity,
            fee=deal.fee,
            amount=deal.amount,
            reason=reason,
            forced=forced,
            result=orders.trade_result(robot, deal) if closes_trade else None,
        )
    )
    robot = step.robot(name, robot.id)
    if closes_trade and robot.probation and robot.status == "active" and has_earned(robot, step.season.rules):
        step.record(ProbationEnd(hour=step.hour, machine=name, robot=robot.id))
