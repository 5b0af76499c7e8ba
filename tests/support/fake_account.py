"""A Coinbase account on loopback. It checks every request's signature and body, and keeps real balances."""

import base64
import json
import time
from collections import defaultdict
from datetime import datetime
from decimal import ROUND_DOWN, Decimal
from uuid import UUID

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils

from app.rules.money import plain
from app.rules.records import Quote
from tests.support.fake_coinbase import BASE, FakeCoinbase, Response

KEY_NAME = "organizations/0a1b2c3d/apiKeys/4e5f6a7b"
PLACING = "POST /orders"
_FINE = Decimal("1e-16")


def pem(key, form=serialization.PrivateFormat.TraditionalOpenSSL):
    return key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()


def refusal(error):
    """As Coinbase refuses: with status 200."""
    return Response({"success": False, "error_response": {"error": error, "message": "no"}})


def _decoded(part):
    return base64.urlsafe_b64decode(part + "==")


class FakeAccount(FakeCoinbase):
    def __init__(self, market, clock, port=0):
        super().__init__(market, clock, port)
        self._first_key = ec.generate_private_key(ec.SECP256R1())
        self.reset()

    def reset(self, key=None):
        self.key = key or self._first_key
        self.permissions = {"can_view": True, "can_trade": True, "can_transfer": False, "portfolio_uuid": "main"}
        self.balances, self.holds = defaultdict(Decimal, USD=Decimal(10_000)), defaultdict(Decimal)
        self.fee, self.fee_on_top = Decimal("0.012"), False
        self.prices = {}  # by coin: a mid price in place of the market's, or None for an empty book
        self.orders = []
        self.posted = []  # every order that was asked for, placed or not
        self.signed = []  # every private request
        self.violations = []  # what no sound client would have sent
        self.fill_shares = []  # for the coming orders, one each
        self.lag_seconds = 0  # before a new order shows in any look-up
        self.open_seconds = 0  # before it is final
        self.refuses_duplicates = False  # or else answers with the earlier order
        self.funds_first = False  # whether the balance is judged before the id
        self.intercept = None  # given a name such as PLACING, and the real work; returns the Response
        self.troubles, self.product_changes, self.requests = [], {}, []

    @property
    def settings(self):
        return {
            "LEAGUE_VENUE_URL": self.url,
            "LEAGUE_MIRROR_KEY_NAME": KEY_NAME,
            "LEAGUE_MIRROR_KEY_SECRET": pem(self.key),
        }

    def quote(self, coin):
        if coin not in self.prices:
            return super().quote(coin)
        mid, half = self.prices[coin], Decimal("0.0002")
        return mid and Quote(bid=mid * (1 - half), ask=mid * (1 + half), time=self.clock.now(), source="book")

    def answer(self, request):
        name = f"{request.method} {request.path.removeprefix(BASE)}"
        return (
            self.intercept(name, lambda: self._answer(name, request)) if self.intercept else self._answer(name, request)
        )

    def _answer(self, name, request):
        if not name.split()[1].startswith(("/orders", "/accounts", "/key_permissions", "/transaction_summary")):
            return super().answer(request)
        self.signed.append(name)
        if not self._is_signed(request):
            return Response(b"Unauthorized", 401)
        if name == "GET /key_permissions":
            return Response(self.permissions)
        if name == "GET /transaction_summary":
            return Response({"fee_tier": {"taker_fee_rate": plain(self.fee), "maker_fee_rate": "0.006"}})
        if name == "GET /accounts":
            return self._page("accounts", [self._account(currency) for currency in sorted(self.balances)], request, 2)
        if name == PLACING:
            return self._place(json.loads(request.body))
        shown = [self._shown(order) for order in reversed(self.orders) if self._age(order) >= self.lag_seconds]
        if name == "GET /orders/historical/batch":
            since = datetime.fromisoformat(request.query["start_date"])
            return self._page(
                "orders", [o for o in shown if datetime.fromisoformat(o["created_time"]) >= since], request, 5
            )
        if not name.startswith("GET /orders/historical/"):
            self.violations.append(name)
        found = [order for order in shown if name.endswith(f"/{order['order_id']}")]
        return Response({"order": found[0]}) if found else Response({"error": "NOT_FOUND"}, 404)

    def _is_signed(self, request):
        try:
            head, claims, signature = request.headers["Authorization"].removeprefix("Bearer ").split(".")
            signed, signature, public = f"{head}.{claims}".encode(), _decoded(signature), self.key.public_key()
            head, claims = json.loads(_decoded(head)), json.loads(_decoded(claims))
            if isinstance(self.key, ec.EllipticCurvePrivateKey):
                pair = (int.from_bytes(half) for half in (signature[:32], signature[32:]))
                public.verify(utils.encode_dss_signature(*pair), signed, ec.ECDSA(hashes.SHA256()))
            else:
                public.verify(signature, signed)
        except (KeyError, ValueError, InvalidSignature):
            return False
        uri = claims.get("uri") or claims["uris"][0]
        is_ours = head["kid"] == claims["sub"] == KEY_NAME and uri == f"{request.method} {self.url}{request.path}"
        return is_ours and claims["nbf"] - 1 <= time.time() <= claims["exp"]

    def _page(self, what, rows, request, size):
        start = int(request.query.get("cursor", 0))
        more = start + size < len(rows)
        return Response({what: rows[start : start + size], "has_next": more, "cursor": str(start + size) * more})

    def _account(self, currency):
        return {
            "type": "ACCOUNT_TYPE_FIAT" if currency == "USD" else "ACCOUNT_TYPE_CRYPTO",
            "available_balance": {"value": plain(self.balances[currency] - self.holds[currency]), "currency": currency},
            "hold": {"value": plain(self.holds[currency]), "currency": currency},
        }

    def _age(self, order):
        return (self.clock.now() - datetime.fromisoformat(order["created_time"])).total_seconds()

    def _shown(self, order):
        pending = {"status": "OPEN", "filled_size": "0", "filled_value": "0", "total_fees": "0"}
        return order | pending if self._age(order) < self.open_seconds else order

    def _malformed(self, body):
        if set(body) != {"client_order_id", "product_id", "side", "order_configuration"}:
            return "unknown or missing keys"
        unit = {"BUY": "quote", "SELL": "base"}[body["side"]]
        sizes, product = body["order_configuration"]["market_market_ioc"], self.product(body["product_id"])
        if list(sizes) != [f"{unit}_size"] or str(UUID(body["client_order_id"])) != body["client_order_id"]:
            return "the wrong kind of size or id"
        size = Decimal(sizes[f"{unit}_size"])
        limits = (Decimal(product[f"{unit}_{name}"]) for name in ("increment", "min_size", "max_size"))
        step, least, most = limits
        if "E" in sizes[f"{unit}_size"].upper() or size % step or not least <= size <= most:
            return f"a size of {size}"
        return None

    def _place(self, body):
        self.posted.append(body)
        if problem := self._malformed(body):
            self.violations.append(problem)
            return Response({"error": "INVALID_ARGUMENT", "message": problem}, 400)
        coin, buying = body["product_id"], body["side"] == "BUY"
        (size,) = map(Decimal, body["order_configuration"]["market_market_ioc"].values())
        currency = "USD" if buying else coin.removesuffix("-USD")
        needed = size * (1 + self.fee) if buying and self.fee_on_top else size
        lacking = needed > self.balances[currency] - self.holds[currency]
        earlier = next((order for order in self.orders if order["client_order_id"] == body["client_order_id"]), None)
        if earlier and not (lacking and self.funds_first):
            return refusal("DUPLICATE_CLIENT_ORDER_ID") if self.refuses_duplicates else self._receipt(earlier)
        product, quote = self.product(coin), self.quote(coin)
        if lacking:
            return refusal("INSUFFICIENT_FUND")
        if product.get("limit_only") or product["status"] != "online" or not quote:
            return refusal("ORDER_ENTRY_DISABLED")
        return self._receipt(self._fill(body, size, quote.ask if buying else quote.bid))

    def _fill(self, body, size, price):
        share, buying = Decimal(self.fill_shares.pop(0) if self.fill_shares else 1), body["side"] == "BUY"
        whole = size / price / (1 if self.fee_on_top else 1 + self.fee) if buying else size
        quantity = (whole * share).quantize(_FINE, ROUND_DOWN)
        value = (quantity * price).quantize(_FINE, ROUND_DOWN)
        fee, sign = (value * self.fee).quantize(_FINE, ROUND_DOWN), 1 if buying else -1
        self.balances["USD"] -= sign * value + fee
        self.balances[body["product_id"].removesuffix("-USD")] += sign * quantity
        order = body | {
            "order_id": str(UUID(int=len(self.orders) + 1)),
            "status": "FILLED" if share == 1 else "CANCELLED",
            "created_time": self.clock.now().isoformat().replace("+00:00", "Z"),
            "filled_size": plain(quantity),
            "filled_value": plain(value),
            "total_fees": plain(fee),
        }
        self.orders.append(order)
        return order

    def _receipt(self, order):
        fields = ("order_id", "product_id", "side", "client_order_id")
        return Response({"success": True, "success_response": {field: order[field] for field in fields}})
