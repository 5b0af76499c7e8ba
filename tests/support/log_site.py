"""A league's site on loopback, which a test can point at another history or make lie."""

from base64 import b64encode
from hashlib import sha256

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from app.rules.book import Rules
from app.rules.records import Decision
from app.web.application import create_app
from tests.support.browser import served
from tests.support.seasons import BTC, Game, idle, wild_market


def steady_game(reason="by habit", days=1, seasons=1):
    """One decision every hour: a buy, then a sale. Another `reason` gives another history of the same size."""

    def script(season, name):
        yield Decision(robot="g1", action="sell" if season.hour.hour % 2 else "buy", reason=reason)

    market = wild_market(0, (days + 1) * seasons, volatility=0.002, coins={BTC: 60_000})
    return Game(market, {"busy": script, "idle": idle}, Rules(days=days))


class Cosigner:
    """Written from the standard, apart from the witness's own code."""

    def __init__(self, name="example.com/witness", seed=bytes(range(32))):
        self.name, self._private = name, Ed25519PrivateKey.from_private_bytes(seed)
        public = b"\x04" + self._private.public_key().public_bytes_raw()
        self._id = sha256(name.encode() + b"\n" + public).digest()[:4]
        self.key = f"{name}+{self._id.hex()}+{b64encode(public).decode()}"

    def line(self, note, at=1767225960):
        signature = self._private.sign(b"cosignature/v1\ntime %d\n" % at + note.partition(b"\n\n")[0] + b"\n")
        return f"— {self.name} {b64encode(self._id + at.to_bytes(8) + signature).decode()}\n".encode()


class LogSite:
    """`show(home)` chooses the league, and `headers` are added to each reply.

    `alter(path, query, status, body)` may return another `(status, body)`.
    """

    def __init__(self, home=None):
        self.alter, self.headers, self._apps = None, [], []
        if home:
            self.show(home)

    def show(self, home):
        self._apps.append(create_app(home))

    async def __call__(self, scope, receive, send):
        alter = self.alter or (lambda *_: None)
        if not (self.alter or self.headers):
            return await self._apps[-1](scope, receive, send)
        sent = []

        async def keep(message):
            sent.append(message)

        plain = [header for header in scope["headers"] if header[0] not in (b"accept-encoding", b"if-none-match")]
        await self._apps[-1](scope | {"headers": plain, "extensions": {}}, receive, keep)
        status, body = sent[0]["status"], b"".join(message.get("body", b"") for message in sent)
        status, body = alter(scope["path"], scope["query_string"].decode(), status, body) or (status, body)
        headers = [header for header in sent[0]["headers"] if header[0] not in (b"content-length", b"etag")]
        await send({"type": "http.response.start", "status": status, "headers": headers + self.headers})
        await send({"type": "http.response.body", "body": body})

    def __enter__(self):
        self._serving = served(self, lifespan="off", log_config=None, interface="asgi3", timeout_graceful_shutdown=1)
        self.url = self._serving.__enter__()
        return self

    def __exit__(self, *_):
        self._serving.__exit__(None, None, None)
        for app in self._apps:
            app.state.site.store.close()
