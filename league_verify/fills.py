"""An hour's last step, once its quotes are in: the benchmark, each robot's turn, and births."""

from decimal import Decimal

from league_verify.accounts import Machine, Robot, Season, Trade
from league_verify.amounts import ZERO, down, money, share_down, share_up, up
from league_verify.cursor import Cursor
from league_verify.encoding import Entry, is_decimal
from league_verify.quotes import Quote, Quotes
from league_verify.sheets import Sheets

_FORCED_REASONS = {
    "brake": "Forced sale: the guardian's brake tripped.",
    "death": "Forced sale: the hunter died.",
    "close": "Forced sale: the season ended.",
}
_KINDS_IN_FILLS = ("fill", "expiry", "refusal", "probation_end", "baseline", "transfer", "write_off", "birth")


class Fills:
    def __init__(self, cursor: Cursor, season: Season, quotes: Quotes, sheets: Sheets) -> None:
        self.cursor, self.season, self.rules, self.sheets = cursor, season, season.rules, sheets
        self.quotes = quotes.by_coin
        self.last_try = quotes.sought and season.closing_tries >= season.rules.closing_tries

    def play(self) -> None:
        self._benchmark()
        for machine in self.season.machines:
            robots = list(machine.robots.values())
            for robot in robots:
                if robot.unsettled or self.season.ended:
                    self._forced_turn(machine, robot)
                elif robot.id in machine.decisions:
                    self._order(machine, robot, machine.decisions[robot.id])
            for robot in robots:
                if robot.id in machine.decisions and (coin := machine.decisions[robot.id]["breed"]) is not None:
                    self._birth(machine, robot, coin)
            self.cursor.forbid(machine.name, _KINDS_IN_FILLS)
            machine.decisions = {}

    def _benchmark(self) -> None:
        season, robot = self.season, self.season.benchmark
        quote = self.quotes.get(robot.coin)
        if not season.ended and quote and not season.benchmark_bought:
            season.benchmark_bought = True
            side, price, quantity = "buy", quote.ask, self._quantity_for(robot.cash, quote)
        elif season.ended and robot.quantity and quote:
            side, price, quantity = "sell", quote.bid, robot.quantity
        elif season.ended and robot.quantity and self.last_try:
            season.written_off = True
            side, price, quantity = "write_off", season.closes[robot.coin], robot.quantity
        else:
            return
        fee, amount = self._exchange(robot, side, price, quantity)
        self._take("benchmark", price, side=side, quantity=money(quantity), fee=money(fee), amount=money(amount))

    def _forced_turn(self, machine: Machine, robot: Robot) -> None:
        if robot.quantity and (quote := self.quotes.get(robot.coin)):
            why = "close" if not robot.unsettled else "death" if robot.hunter else "brake"
            self._fill(machine, robot, "sell", quote, robot.quantity, _FORCED_REASONS[why], why)
        elif robot.quantity and self.last_try:
            self.season.written_off = True
            self._trade(machine, robot, "write_off", self.season.closes[robot.coin], robot.quantity, {})
        if not robot.unsettled or robot.quantity:
            return
        robot.unsettled = False
        if robot.hunter:
            guardian, amount, robot.cash = machine.robots[f"g{robot.desk}"], robot.cash, ZERO
            self._move_cash(guardian, amount)
            due = {"guardian": guardian.id, "amount": money(amount), "guardian_baseline": money(guardian.baseline)}
            self.cursor.take("transfer", machine=machine.name, robot=robot.id, **due)
        else:
            robot.baseline = robot.cash
            self.cursor.take("baseline", machine=machine.name, robot=robot.id, baseline=money(robot.baseline))

    def _order(self, machine: Machine, robot: Robot, decision: Entry) -> None:
        side, quote, rules = decision["action"], self.quotes.get(robot.coin), self.rules
        if side not in ("buy", "sell"):
            return
        if quote is None:
            self.cursor.take("expiry", machine=machine.name, robot=robot.id, side=side)
            self.season.mishaps["expiries"] += 1
            return
        fraction = Decimal(decision["fraction"])
        if side == "buy":
            budget = fraction * robot.cash
            if robot.probation:
                budget = min(budget, rules.probation_cap - robot.quantity * quote.ask)
            quantity = self._quantity_for(budget, quote) if budget >= rules.minimum_order else ZERO
        else:
            quantity = down(fraction * robot.quantity)
            if quantity < robot.quantity and quantity * quote.bid < rules.minimum_order:
                quantity = ZERO
        if quantity:
            self._fill(machine, robot, side, quote, quantity, decision["reason"], None)
        else:
            empty = side == "sell" and not robot.quantity
            self._refuse(machine, robot, "order", "nothing_to_sell" if empty else "under_minimum")

    def _fill(
        self, machine: Machine, robot: Robot, side: str, quote: Quote, quantity: Decimal, reason: str, why: str | None
    ) -> None:
        due = {"side": side, "time": quote.time, "reason": reason, "forced": why}
        self._trade(machine, robot, side, quote.ask if side == "buy" else quote.bid, quantity, due)
        if robot.probation and not robot.quantity and robot.status != "dead" and self._has_earned(robot):
            self.cursor.take("probation_end", machine=machine.name, robot=robot.id)
            robot.probation = False

    def _trade(self, machine: Machine, robot: Robot, side: str, price: Decimal, quantity: Decimal, due: Entry) -> None:
        """A fill or a write-off, and what it does to the robot's trade."""
        time, reason = due.get("time", self.cursor.hour), due.get("reason", "")
        fee, amount = self._exchange(robot, side, price, quantity)
        trade = robot.trade = robot.trade or Trade(time, self.cursor.size, reason)
        trade.fees += fee
        machine.fees += fee
        if side == "buy":
            trade.spent += amount
        else:
            trade.returned += amount
        result = None if robot.quantity else trade.returned - trade.spent
        entry = self._take(
            "write_off" if side == "write_off" else "fill",
            price,
            machine=machine.name,
            robot=robot.id,
            coin=robot.coin,
            **due,
            quantity=money(quantity),
            fee=money(fee),
            amount=money(amount),
            result=None if result is None else money(result),
        )
        self.sheets.fill(entry, side, time, reason)
        if result is not None:
            robot.trade = None
            robot.record.add(result)
            machine.record.add(result)
            self.season.today.trades += 1
            self.sheets.trade(entry, trade, time)

    def _take(self, kind: str, price: Decimal, **due: object) -> Entry:
        """A price may be spelled with or without trailing zeros."""
        spelled = self.cursor.peek().get("price", "")
        same = is_decimal(spelled) and Decimal(spelled) == price
        return self.cursor.take(kind, price=spelled if same else f"{price:f}", **due)

    def _exchange(self, robot: Robot, side: str, price: Decimal, quantity: Decimal) -> tuple[Decimal, Decimal]:
        """Swaps cash and coin. Gives the fee, and the cash that moved."""
        worth, fee = quantity * price, self.rules.fee
        if side == "buy":
            amount = up(worth * (1 + fee))
            robot.cash, robot.quantity = robot.cash - amount, robot.quantity + quantity
        else:
            amount = down(worth * (1 - fee))
            robot.cash, robot.quantity = robot.cash + amount, robot.quantity - quantity
        return up(worth * fee), amount

    def _quantity_for(self, budget: Decimal, quote: Quote) -> Decimal:
        return share_down(budget, quote.ask * (1 + self.rules.fee))

    def _birth(self, machine: Machine, parent: Robot, coin: str) -> None:
        season, rules = self.season, self.rules
        stake = down(min(rules.probation_cap, rules.child_share * parent.cash))
        for cause, applies in (
            ("not_earned", not self._has_earned(parent)),
            ("already_bred", parent.births_by_day[season.day] >= rules.births_per_day),
            ("not_a_hunter_coin", coin == rules.guardian_coin or coin not in season.opening.coins),
            ("place_taken", any((one.desk, one.coin) == (parent.desk, coin) for one in machine.robots.values())),
            ("child_coin_no_candle", coin not in season.candles),
            ("stake_too_small", stake < rules.minimum_child_stake),
        ):
            if applies:
                self._refuse(machine, parent, "birth", cause)
                return
        child = Robot(f"h{machine.counts['births'] + 1}", parent.desk, coin, stake, stake, hunter=True, probation=True)
        self._move_cash(parent, -stake)
        due = {"desk": child.desk, "coin": coin, "stake": money(stake), "parent_baseline": money(parent.baseline)}
        self.cursor.take("birth", machine=machine.name, robot=child.id, parent=parent.id, **due)
        machine.robots[child.id] = child
        parent.births_by_day[season.day] += 1
        season.note_event("births", machine, child)

    def _has_earned(self, robot: Robot) -> bool:
        rules = self.rules
        return robot.record.trades >= rules.breed_trades and robot.record.has_profit_factor(rules.breed_profit_factor)

    def _move_cash(self, robot: Robot, amount: Decimal) -> None:
        before = self.season.value_of(robot)
        robot.cash += amount
        after = self.season.value_of(robot)
        robot.baseline = share_up(robot.baseline * after, before) if before else after

    def _refuse(self, machine: Machine, robot: Robot, of: str, cause: str) -> None:
        self.cursor.take(
            "refusal", machine=machine.name, robot=robot.id, of=of, cause=cause, decision=None, detail=None
        )
