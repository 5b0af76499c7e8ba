"""Coinbase's public endpoints on loopback, serving stored candles by an injected clock.

By hand, on the real clock and generated prices:  python -m tests.support.fake_coinbase --port 8100
"""

import argparse
import json
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from app.candles.folder import load_folder
from app.market import synthetic
from app.market.stored import StoredMarket
from app.rules.book import STANDARD
from app.rules.money import plain
from app.system.clock import RealClock, parse_hour, whole_hour

BASE = "/api/v3/brokerage"


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))


@dataclass
class Response:
    body: object = field(default_factory=dict)  # bytes go as they are; anything else as JSON
    status: int = 200
    delivery: str = "whole"  # or "cut" in mid-reply, "drop" with no reply, "hang" until the client gives up, "trickle"
    headers: dict = field(default_factory=dict)


@dataclass
class Trouble:
    matching: str
    change: Callable[[Response], Response]
    times: float
    when: Callable[[], bool]


class FakeCoinbase:
    """Subclass it and extend `answer` for more endpoints."""

    def __init__(self, market, clock, port=0):
        self.market, self.clock = market, clock
        self.product_changes = {}  # by coin: fields to override, or None to delist it
        self.requests = []
        self.troubles = []
        self.closing = threading.Event()
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
        self._server.venue = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def misbehave(self, matching, change, times=float("inf"), when=lambda: True):
        """For requests whose address holds `matching`, send `change`: a Response, or a function of the true one."""
        self.troubles.append(Trouble(matching, change if callable(change) else lambda _: change, times, when))

    def handle(self, request):
        with self._lock:
            self.requests.append(request.target)
            response = self.answer(request)
            for trouble in self.troubles:
                if trouble.times > 0 and trouble.matching in request.target and trouble.when():
                    trouble.times -= 1
                    return trouble.change(response)
            return response

    def answer(self, request):
        path, query, now = request.path.removeprefix(BASE), request.query, self.clock.now().timestamp()
        if path == "/v2/time":
            return Response({"data": {"epoch": int(now)}})
        if path == "/time":
            return Response({"epochSeconds": str(int(now)), "epochMillis": str(int(now * 1000))})
        if path == "/market/products":
            listed = [] if query.get("product_type") == "FUTURE" else map(self.product, self.market.hourly)
            return Response({"products": [product for product in listed if product]})
        if path == "/market/product_book" and query.get("product_id") in self.market.hourly:
            return Response({"pricebook": self.book(query["product_id"])})
        coin = path.removeprefix("/market/products/").removesuffix("/candles")
        if coin in self.market.hourly and path.endswith("/candles"):
            first, last = int(query["start"]), int(query["end"])
            if query.get("granularity") != "ONE_HOUR" or not 0 <= last - first < 350 * 3600:
                return Response({"error": "INVALID_ARGUMENT", "message": "bad start, end or granularity"}, 400)
            return Response({"candles": self.candles(coin, first, last)})
        return Response({"error": "NOT_FOUND", "message": "no such thing"}, 404)

    def product(self, coin):
        changes = self.product_changes.get(coin, {})
        return changes is not None and {
            "product_id": coin,
            "base_currency_id": coin.removesuffix("-USD"),
            "quote_currency_id": "USD",
            "product_type": "SPOT",
            "status": "online",
            "trading_disabled": False,
            "base_increment": "0.00000001",
            "base_min_size": "0.00000001",
            "base_max_size": "1000000000000",
            "quote_increment": "0.01",
            "price_increment": "0.000001",
            "quote_min_size": "1",
            "quote_max_size": "150000000",
            **changes,
        }

    def quote(self, coin):
        """The replay's quote for this hour, so that live and replay can be compared fill by fill."""
        return self.market.quote(whole_hour(self.clock.now()), coin, STANDARD)

    def book(self, coin):
        quote, now = self.quote(coin), self.clock.now()
        bids, asks = (
            ([{"price": plain(price), "size": "100"}] for price in (quote.bid, quote.ask)) if quote else ([], [])
        )
        return {"product_id": coin, "time": now.strftime("%Y-%m-%dT%H:%M:%S.%fZ"), "bids": bids, "asks": asks}

    def candles(self, coin, first, last):
        """Newest first. The forming candle is there, with no flag, and shows only as far as the hour has got."""
        now, rows = self.clock.now().timestamp(), []
        for start in range(min(last, int(now)) // 3600 * 3600, first - 1, -3600):
            if candle := self.market.hourly[coin].get(start):
                values = [candle.open, candle.high, candle.low, candle.close, candle.volume]
                if now < start + 3600:
                    share = Decimal(int(now - start)) / 3600
                    so_far = round(candle.open + (candle.close - candle.open) * share, 12)
                    values = [candle.open, max(candle.open, so_far), min(candle.open, so_far), so_far, Decimal(1)]
                names = ("open", "high", "low", "close", "volume")
                rows.append({"start": str(start), **dict(zip(names, map(plain, values), strict=True))})
        return rows


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        venue = self.server.venue
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        response = venue.handle(Request(self.command, self.path, dict(self.headers), sent))
        is_raw = isinstance(response.body, bytes)
        body = response.body if is_raw else json.dumps(response.body).encode()
        kind = "text/html" if is_raw else "application/json"
        headers = {"Content-Type": kind, "Content-Length": len(body)} | response.headers
        lines = f"HTTP/1.1 {response.status} X", *(f"{name}: {value}" for name, value in headers.items())
        head = "\r\n".join([*lines, "", ""]).encode()
        self.close_connection = response.delivery != "whole"
        with suppress(OSError):
            if response.delivery == "hang":
                self.connection.settimeout(60)
                self.connection.recv(1, socket.MSG_PEEK)
            elif response.delivery == "trickle":
                self.wfile.write(head)
                for byte in body:
                    if not venue.closing.wait(0.05):
                        self.wfile.write(bytes([byte]))
            elif response.delivery != "drop":
                self.wfile.write(head + (body if response.delivery == "whole" else body[: len(body) // 2]))

    do_POST = do_GET

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


def generated_around(now, days=30):
    """The eight default coins, with history before `now` and a future after it."""
    prices = {"BTC": 90_000, "ETH": 3000, "SOL": 150, "XRP": 2, "ADA": 0.5, "DOGE": 0.2, "LINK": 15, "LTC": 90}
    return synthetic.generate(whole_hour(now), days, 1, {f"{coin}-USD": price for coin, price in prices.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8100)
    parser.add_argument("--data", type=Path, help="a folder of candles, instead of generated ones")
    parser.add_argument("--start", default="2025-01-01", help="with --data: the stored hour that plays now")
    options, clock = parser.parse_args(), RealClock()
    market = generated_around(clock.now())
    if options.data:
        shift = int((whole_hour(clock.now()) - parse_hour(options.start, "--start")).total_seconds())
        hourly = load_folder(options.data, None, STANDARD).hourly
        market = StoredMarket("files", {c: {t + shift: candle for t, candle in s.items()} for c, s in hourly.items()})
    with FakeCoinbase(market, clock, options.port) as venue, suppress(KeyboardInterrupt):
        print(f"LEAGUE_VENUE_URL={venue.url}", flush=True)
        venue.closing.wait()


if __name__ == "__main__":
    main()
