"""The real account at Coinbase, through ccxt. No other module holds a key or names the order endpoint.

The raw calls are used: the unified ones drop a client id that is spelled their own way, round a buy to the wrong step,
and return an empty order for a reply that they can't read. No error of ccxt's gets out: its text may quote a reply.

A `-USDC` product shares the order book of its `-USD` one, so outside this module a coin is always spelled `BTC-USD`.
"""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, TypeVar

from app.rules.money import exact, plain, trimmed
from app.rules.records import Side
from app.system.clock import iso
from app.venues.account import UNAVAILABLE, Balance, Key, KeyRefused, Order, OrdersWithheld, Placed, Rejected, Wallet
from app.venues.base import VenueError
from app.venues.coinbase.client import amount, ccxt_client, venue_name, within
from app.venues.coinbase.refusals import is_about_the_key, reason_of, refusal_of, rejected, status_of
from app.venues.replies import SENSELESS

TIMEOUT_SECONDS = 10.0
_FINAL = ("FILLED", "CANCELLED", "EXPIRED", "FAILED")
_PERMISSIONS = "the key's permissions"
_RIGHTS = ("can_view", "can_trade", "can_transfer")
_SIDES: dict[str, Side] = {"BUY": "buy", "SELL": "sell"}
_DOLLARS = ("USD", "USDC")
_NOT_FOR_SPOT = ("VAULT", "FUTURES")
_PREVIEW = {"market_market_ioc": {"quote_size": "10"}}
_CLOCK_MARGIN = timedelta(minutes=10)
_MAX_PAGES = 200
_MAX_FEE = Decimal("0.1")

T = TypeVar("T")


class CoinbaseAccount:
    def __init__(self, url: str | None, key: Key, timeout: float = TIMEOUT_SECONDS, *, currency: str = "USD") -> None:
        self._name, self._timeout, self._currency = venue_name(url), timeout, currency
        # No throttle: it would sleep between the last look at the off switch and the order. Calls go one at a time.
        self._client = ccxt_client(url, rate_limit=False, timeout=timeout, apiKey=key.name, secret=key.secret)
        # Left to guess from the spelling of the key, ccxt can choose a scheme that Coinbase no longer takes.
        self._client.is_eddsa_api_key = lambda: not key.secret.startswith("-----")

    def identity(self) -> str:
        may = self._get(_PERMISSIONS, self._client.v3PrivateGetBrokerageKeyPermissions, {}, _permissions)
        if may.get("can_transfer") is True:
            raise KeyRefused("key_can_transfer")
        if not all(isinstance(may.get(right), bool) for right in _RIGHTS):
            raise KeyRefused("key_unknown")
        if not (may["can_view"] and may["can_trade"]):
            raise KeyRefused("key_cannot_trade")
        return f"{self._name} {may.get('portfolio_uuid', '')}"

    def fee(self) -> Decimal:
        def parse(reply: Any) -> Decimal:
            fee = amount(reply["fee_tier"]["taker_fee_rate"])
            if fee > _MAX_FEE:
                raise ValueError
            return fee

        return self._get("the fee", self._client.v3PrivateGetBrokerageTransactionSummary, {}, parse)

    def balances(self) -> dict[str, Balance]:
        found = self._balances()
        return found and found | {"USD": found.get(self._currency, Balance())}

    def wallets(self, coin: str) -> list[Wallet]:
        balances, wallets = self._balances(), []
        for name in _DOLLARS:
            can_trade, reason = self._preview(_product(coin, name))
            available, in_use = balances.get(name, Balance()).available, name == self._currency
            wallets.append(
                Wallet(currency=name, available=available, in_use=in_use, can_trade=can_trade, reason=reason)
            )
        return wallets

    def _preview(self, product: str) -> tuple[bool | None, str]:
        """By the endpoint that only previews. ccxt's `preview` option can fall through to a real order."""
        body = {"product_id": product, "side": "BUY", "order_configuration": _PREVIEW}
        try:
            reply = within(self._timeout, self._client.v3PrivatePostBrokerageOrdersPreview, body)
            can_trade, refusal = True, rejected(reply["errs"])  # a lack of funds is no bar to the product
        except Exception as error:
            can_trade, refusal = None, refusal_of(error)
        return (False, refusal.reason) if refusal and refusal.why == UNAVAILABLE else (can_trade, "")

    @exact
    def _balances(self) -> dict[str, Balance]:
        def parse(row: Any) -> tuple[str, Decimal, Decimal] | None:
            # Types come with and without `ACCOUNT_TYPE_`. One that went uncounted would have its coins written off.
            if str(row.get("type")).upper().endswith(_NOT_FOR_SPOT):
                return None
            free = row["available_balance"]
            return free["currency"], amount(str(free["value"]).partition("-")[0] or 0), amount(row["hold"]["value"])

        found: dict[str, Balance] = {}
        for name, free, held in self._pages("accounts", self._client.v3PrivateGetBrokerageAccounts, {}, parse):
            before = found.get(name, Balance())
            found[name] = Balance(before.available + free, before.total + free + held)
        return found

    def place(self, order: Order) -> str | Rejected | None:
        body = {
            "client_order_id": order.id,
            "product_id": _product(order.coin, self._currency),
            "side": order.side.upper(),
            "order_configuration": _configuration(order),
        }
        try:
            reply = within(self._timeout, self._client.v3PrivatePostBrokerageOrders, body)
        except Exception as error:
            if refusal := refusal_of(error):
                return None if "DUPLICATE" in refusal.why else refusal
            raise self._failure("an answer to an order", error) from None
        try:
            taken = reply["success_response"]
            if reply["success"] is True and (_coin(taken["product_id"]), taken["side"]) == (order.coin, body["side"]):
                return _id(taken["order_id"])
        except SENSELESS:
            pass
        raise VenueError(f"{self._name} gave an answer to an order that makes no sense")

    def find(self, order: Order) -> Placed | None:
        found = None
        if order.venue_id:
            call = self._client.v3PrivateGetBrokerageOrdersHistoricalOrderId
            try:
                found = self._get("an order", call, {"order_id": order.venue_id}, lambda reply: _placed(reply["order"]))
            except VenueError:
                found = None  # a new order may be missing from one endpoint and present in the other
        found = found or next(iter(self.orders_since(order.first_sent, order.id)), None)
        if found and (found.id, found.coin, found.side) != (order.id, order.coin, order.side):
            raise VenueError(f"{self._name} gave another order than the one asked for")
        return found

    def orders_since(self, time: datetime, prefix: str) -> list[Placed]:
        def parse(row: Any) -> Placed | None:
            return _placed(row) if str(row.get("client_order_id")).startswith(prefix) else None

        call = self._client.v3PrivateGetBrokerageOrdersHistoricalBatch
        listed = list(self._pages("orders", call, {"start_date": iso(time - _CLOCK_MARGIN)}, parse))
        return sorted(listed, key=lambda placed: (placed.time, placed.side == "sell"))

    def _pages(
        self, what: str, call: Callable[[Any], Any], query: dict[str, Any], parse: Callable[[Any], T | None]
    ) -> Iterator[T]:
        def page(reply: Any) -> tuple[list[T], str | None]:
            if reply.get("proof_token_required"):  # the list is then empty, whatever the account holds
                raise OrdersWithheld(f"{self._name} lists no {what} until the owner confirms their identity")
            rows = [row for row in map(parse, reply[what]) if row is not None]
            if reply["has_next"] and not reply["cursor"]:
                raise ValueError
            return rows, reply["cursor"] if reply["has_next"] else None

        cursor = None
        for _ in range(_MAX_PAGES):
            asked = query | {"limit": 250} | ({"cursor": cursor} if cursor else {})
            rows, cursor = self._get(f"the {what}", call, asked, page)
            yield from rows
            if cursor is None:
                return
        raise VenueError(f"{self._name} lists {what} without end")

    def _get(self, what: str, call: Callable[[Any], Any], query: dict[str, Any], parse: Callable[[Any], T]) -> T:
        try:
            reply = within(self._timeout, call, query)
        except Exception as error:
            raise self._failure(what, error) from None
        try:
            return parse(reply)
        except SENSELESS:
            raise VenueError(f"{self._name} gave {what} in a form that makes no sense") from None

    def _failure(self, what: str, error: Exception) -> Exception:
        if is_about_the_key(error) or (what == _PERMISSIONS and status_of(error) == 403 and refusal_of(error)):
            return KeyRefused("key_rejected")
        return VenueError(f"{self._name} did not give {what} ({reason_of(error) or type(error).__name__})")


def _product(coin: str, currency: str) -> str:
    return f"{coin.removesuffix('-USD')}-{currency}"


def _coin(product: str) -> str:
    return re.sub("-USDC$", "-USD", product)


def _configuration(order: Order) -> dict[str, dict[str, str]]:
    if order.limit:  # sized in coins, as ccxt and Coinbase's own SDK send it
        quantity, price = plain(order.limit.quantity), plain(trimmed(order.limit.price))
        return {"sor_limit_ioc": {"base_size": quantity, "limit_price": price}}
    return {"market_market_ioc": {"quote_size" if order.side == "buy" else "base_size": plain(order.size)}}


@exact
def _size(row: Any) -> Decimal:
    configuration = row.get("order_configuration") or {}
    ordered = configuration.get("sor_limit_ioc") or configuration.get("market_market_ioc") or {}
    coins, dollars, price = (amount(ordered.get(field) or 0) for field in ("base_size", "quote_size", "limit_price"))
    return (dollars or coins * price) if row["side"] == "BUY" else coins


def _permissions(reply: Any) -> dict[str, Any]:
    if not isinstance(reply, dict) or not any(right in reply for right in _RIGHTS):
        raise TypeError
    return reply


def _id(text: Any) -> str:
    if not re.fullmatch(r"[\w-]{1,100}", text, re.ASCII):
        raise ValueError
    return str(text)


def _placed(row: Any) -> Placed:
    final = row["status"] in _FINAL
    quantity, value, fee = (
        amount(row[field] or 0) if final else Decimal(0) for field in ("filled_size", "filled_value", "total_fees")
    )
    # Figures that have not caught up with the status are not booked.
    if bool(quantity) != bool(value) or (row["status"] == "FILLED" and not quantity):
        final = False
    return Placed(
        id=row["client_order_id"],
        venue_id=_id(row["order_id"]),
        coin=_coin(row["product_id"]),
        side=_SIDES[row["side"]],
        final=final,
        size=_size(row),
        time=datetime.fromisoformat(row["created_time"]).astimezone(UTC),
        quantity=quantity,
        value=value,
        fee=fee,
    )
