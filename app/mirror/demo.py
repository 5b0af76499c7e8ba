"""The demo's mirror: the real engine and the real checks, around a pretend champion, prices and account.

It reads no setting, and nothing that it is given has a key, an address or a client. Its journal is thrown away.
"""

import math
import secrets
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

from msgspec import json, structs

from app.installation.home import Home
from app.ledger.store import Store
from app.mirror.broker import Offer
from app.mirror.checked_ledger import CheckedLedger
from app.mirror.engine import Mirror, MirrorSetup
from app.mirror.files import Files
from app.mirror.owner.verification import StoreVerifier
from app.mirror.service import Service
from app.mirror.state import Change, Copying
from app.mirror.trading.paper import PaperAccount
from app.mirror.view import CheckedSeason, Deal, Point, Turn
from app.rules.book import DAY, HOUR, STANDARD
from app.rules.entries import Fill, SeasonClose
from app.rules.money import ZERO, divide_down
from app.rules.quotes import around
from app.system.clock import HandClock, RealClock, whole_hour
from app.system.errors import BadInput
from app.system.files import write_durably
from app.venues.base import Product

VENUE = "demo"
FEE = Decimal("0.012")
_SECONDS_A_TURN = 90  # so an hour passes in 20 s
_FILLS_AFTER = timedelta(seconds=STANDARD.fills_from_seconds)
_CHANGES_SHOWN = 100
_COIN, _BUDGET = STANDARD.guardian_coin, Decimal(50)
_PRODUCT = Product(
    base_step=Decimal("1e-8"),
    base_min=Decimal("1e-8"),
    base_max=Decimal(1000),
    quote_step=Decimal("0.01"),
    quote_min=Decimal(1),
    quote_max=Decimal(10**8),
)


class _Prices:
    name = VENUE

    def __init__(self, clock: HandClock) -> None:
        self._clock = clock

    def offer(self, coin: str) -> Offer:
        now = self._clock.now()
        mid = Decimal(round(60_000 * (1 + 0.03 * math.sin(now.timestamp() / 9000))))
        return Offer(around(mid, now, "book", STANDARD), _PRODUCT)


class _Ledger:
    """Pretends that the demo season's leader is a live champion, and that each machine buys and sells by turns."""

    def __init__(self, demo: CheckedSeason, clock: HandClock, prices: _Prices, files: Files) -> None:
        assert isinstance(demo.ending, SeasonClose)
        self._clock, self._prices, self._files = clock, prices, files
        opening = structs.replace(demo.opening, mode="live", rules=STANDARD, venue=VENUE)
        self._judged = replace(
            demo, opening=opening, ending=structs.replace(demo.ending, champion=demo.ending.results[0].machine)
        )
        self._hour, self._held = whole_hour(clock.now()), ZERO
        opening = structs.replace(opening, season=demo.number + 1, start=self._hour)
        self._playing = CheckedSeason(opening, end=self._hour + 36_500 * DAY, size=1)

    def read(self, key: str | None, copying: Copying | None) -> Turn:
        while self._hour + _FILLS_AFTER <= self._clock.now():
            self._play_hour()
            self._hour += HOUR
        return Turn(self._playing, self._judged)

    def published(self) -> int:
        return 0

    def publish(self, changes: Sequence[Change]) -> None:
        shown = [structs.replace(change, pretend=True) for change in reversed(changes[-_CHANGES_SHOWN:])]
        write_durably(self._files.demo_changes, json.encode(shown))

    def _play_hour(self) -> None:
        season, quote, held = self._playing, self._prices.offer(_COIN).quote, self._held
        price, time = quote.bid if held else quote.ask, self._hour + _FILLS_AFTER
        quantity = held or divide_down(_BUDGET, price)
        names = [machine.name for machine in season.opening.machines]
        fill = Fill(
            seq=season.size + 2,
            hour=self._hour,
            machine=names[0],
            robot="g1",
            coin=_COIN,
            time=time,
            side="sell" if held else "buy",
            price=price,
            quantity=quantity,
            fee=ZERO,
            amount=_BUDGET,
            reason="",
            forced=None,
            result=None,
        )
        season.points.append(Point(season.size, self._hour, dict.fromkeys(names, STANDARD.stake)))
        season.quoted.append((season.size + 1, time))
        for seq, name in enumerate(names, fill.seq):
            season.deals.append(Deal(structs.replace(fill, seq=seq, machine=name), held))
        season.size, self._held = fill.seq + len(names), ZERO if held else quantity


@contextmanager
def demo_mirror(home: Home) -> Iterator[str]:
    """Answers the owner's page of a practice home, whose latest season has closed. Yields the PIN."""
    # A live league on Postgres may share the folder, and its owner's off switch must never lead to the demo.
    if home.key_file("live").exists() or home.high_water_file.exists():
        raise BadInput(f"{home.path} also holds a live league. Choose another --home.")
    with (
        Files.of(home).locked("mirror", 0),
        Store.open(home, expect="practice") as store,
        tempfile.TemporaryDirectory() as folder,
    ):
        demo = CheckedLedger(lambda: store).read(None, None).judged
        if demo is None or not isinstance(demo.ending, SeasonClose):
            raise BadInput(f"Another season is being played in {home.path}.")
        clock, pin = HandClock(whole_hour(datetime.now(UTC)) - 26 * HOUR), f"{secrets.randbelow(10**6):06}"
        prices, files = _Prices(clock), Files(Path(folder), Files.of(home).shared)
        world = MirrorSetup(
            files=files,
            clock=clock,
            wall_clock=RealClock(),
            ledger=_Ledger(demo, clock, prices, files),
            prices=prices,
            verifier=StoreVerifier(lambda: store),
            account=PaperAccount(prices, lambda: FEE, lambda: ["BTC"]),
            demo_pin=pin,
        )
        service = Service(Mirror(world))
        service.owner.access.set_pin(pin)
        for _ in range(26 * 6):  # yesterday's rehearsal, so that a newcomer can sign at once
            service.mirror.tick()
            clock.sleep(600)
        thread = threading.Thread(target=service.run, args=(lambda: clock.sleep(_SECONDS_A_TURN),), daemon=True)
        with service.listening(files.socket):
            thread.start()
            try:
                yield pin
            finally:
                service.stop()
                thread.join()
                files.heartbeat.unlink(missing_ok=True)
                files.demo_changes.unlink(missing_ok=True)
