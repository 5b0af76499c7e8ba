"""The arithmetic of one order."""

from decimal import Decimal

from app.rules.book import Rules
from app.rules.money import divide_down, down, exact, up
from app.rules.records import Record, RefusalCause
from app.rules.season import Robot


class Deal(Record, frozen=True, kw_only=True):
    price: Decimal
    quantity: Decimal
    fee: Decimal
    amount: Decimal


@exact
def buying(budget: Decimal, ask: Decimal, rules: Rules) -> Deal:
    each = ask * (1 + rules.fee)
    quantity = divide_down(budget, each)
    return Deal(price=ask, quantity=quantity, fee=up(quantity * ask * rules.fee), amount=up(quantity * each))


@exact
def selling(quantity: Decimal, bid: Decimal, rules: Rules) -> Deal:
    gross = quantity * bid
    return Deal(price=bid, quantity=quantity, fee=up(gross * rules.fee), amount=down(gross * (1 - rules.fee)))


@exact
def buy(robot: Robot, fraction: Decimal, ask: Decimal, rules: Rules) -> Deal | RefusalCause:
    budget = fraction * robot.cash
    if robot.probation:
        budget = min(budget, rules.probation_cap - robot.quantity * ask)
    if budget < rules.minimum_order:
        return "under_minimum"
    deal = buying(budget, ask, rules)
    return deal if deal.quantity else "under_minimum"


@exact
def sell(robot: Robot, fraction: Decimal, bid: Decimal, rules: Rules) -> Deal | RefusalCause:
    if not robot.quantity:
        return "nothing_to_sell"
    quantity = down(fraction * robot.quantity)
    if quantity < robot.quantity and (not quantity or quantity * bid < rules.minimum_order):
        return "under_minimum"
    return selling(quantity, bid, rules)


@exact
def trade_result(robot: Robot, sale: Deal) -> Decimal:
    """Of the trade that a sale of the whole holding closes."""
    return robot.proceeds + sale.amount - robot.cost
