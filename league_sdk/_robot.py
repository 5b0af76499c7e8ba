"""A robot's account as the league reports it, and the decisions that it can make."""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, NamedTuple, SupportsFloat

Action = Literal["buy", "sell", "hold", "skip"]


class Decision(NamedTuple):
    """Made by a robot's `buy`, `sell`, `target`, `hold` or `skip`."""

    robot: str
    action: Action
    reason: str
    fraction: float = 1.0
    forecast: float | None = None  # the probability that the coin is higher 24 hours after this hour's fill


class Robot:
    """Amounts are floats, in dollars. They are for deciding: only the league's own decimal account counts."""

    def __init__(self, account: Mapping[str, Any], time: datetime, minimum_order: float = 5) -> None:
        """`account` is a ROBOT of the protocol."""
        self.id: str = account["id"]
        self.desk: int = account["desk"]
        self.coin: str = account["coin"]
        self.parent: str | None = account["parent"]
        self.status: str = account["status"]
        self.cash = float(account["cash"])
        self.quantity = float(account["quantity"])
        self.holding = self.quantity > 0
        self.value = float(account["value"])
        self.baseline = float(account["baseline"])
        self.cost = float(account["cost"] or 0)
        self.proceeds = float(account.get("proceeds") or 0)  # what the open trade's partial sales have brought back
        self.closed_trades: int = account["closed_trades"]
        self.profit_factor: float | None = account["profit_factor"]
        self.probation: bool = account["probation"]
        self.may_breed: bool = account["may_breed"]
        self._opened_at: str | None = account["opened_at"]
        self._time, self._minimum_order = time, minimum_order

    def __repr__(self) -> str:
        return f"<Robot {self.id}: ${self.cash:.2f} and {self.quantity:g} {self.coin}>"

    @property
    def weight(self) -> float:
        """The share of its value that is in the coin."""
        return (self.value - self.cash) / self.value if self.value else 0.0

    @property
    def gain(self) -> float:
        """The open trade's return if the rest were sold now: 0.02 is 2%. Fees and partial sales are counted."""
        return (self.value - self.cash + self.proceeds) / self.cost - 1 if self.cost else 0.0

    @property
    def hours_held(self) -> float:
        if self._opened_at is None:
            return 0.0
        return (self._time - datetime.fromisoformat(self._opened_at)).total_seconds() / 3600

    def buy(
        self, reason: str, *, fraction: float = 1, dollars: SupportsFloat | None = None, forecast: float | None = None
    ) -> Decision:
        """Spend `fraction` of the cash, or `dollars` as far as the cash goes. The fee is included."""
        return self._order("buy", reason, fraction if dollars is None else _share(dollars, self.cash), forecast)

    def sell(
        self, reason: str, *, fraction: float = 1, dollars: SupportsFloat | None = None, forecast: float | None = None
    ) -> Decision:
        """Sell `fraction` of the holding, or enough to bring about `dollars`."""
        worth = self.value - self.cash
        return self._order("sell", reason, fraction if dollars is None else _share(dollars, worth), forecast)

    def target(self, weight: float, reason: str, *, tolerance: float = 0.05, forecast: float | None = None) -> Decision:
        """Trade towards having `weight` of the value in the coin. It holds if within `tolerance`, as trades cost."""
        if not 0 <= weight <= 1:
            raise ValueError(f"a target weight is from 0 to 1, not {weight}")
        if weight == 0 and self.holding:
            return self.sell(reason, forecast=forecast)
        dollars = (float(weight) - self.weight) * self.value
        if abs(dollars) < max(float(tolerance) * self.value, self._minimum_order):
            return self.hold(reason, forecast=forecast)
        return (self.buy if dollars > 0 else self.sell)(reason, dollars=abs(dollars), forecast=forecast)

    def hold(self, reason: str, *, forecast: float | None = None) -> Decision:
        return Decision(self.id, "hold", reason, 1.0, forecast)

    def skip(self, reason: str, *, forecast: float | None = None) -> Decision:
        """Decline to judge."""
        return Decision(self.id, "skip", reason, 1.0, forecast)

    def _order(self, side: Action, reason: str, fraction: float, forecast: float | None) -> Decision:
        if not 0 <= fraction <= 1:
            raise ValueError(f"a fraction is from 0 to 1 and dollars are 0 or more, but this {side} has {fraction}")
        # Up, so that an order of exactly the minimum is not refused.
        fraction = math.ceil(round(float(fraction) * 1e8, 4)) / 1e8
        return Decision(self.id, side, reason, fraction, forecast) if fraction else self.hold(reason, forecast=forecast)


def _share(dollars: SupportsFloat, available: float) -> float:
    return min(float(dollars) / available, 1) if available > 0 else 1
