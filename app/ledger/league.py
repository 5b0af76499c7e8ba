"""A store together with the key that signs for it: what a referee needs in order to write."""

import re
from dataclasses import dataclass
from hashlib import sha256
from typing import Self
from urllib.parse import urlsplit

from app.installation.home import Home, Kind
from app.ledger.checkpoints import Signer
from app.ledger.high_water import HighWater, WouldFork
from app.ledger.log import SignedLog
from app.ledger.store import Store
from app.rules.entries import SeasonOpen


@dataclass(frozen=True)
class League:
    home: Home
    store: Store
    signer: Signer
    id: str
    high_water: HighWater | None

    @classmethod
    def open(cls, home: Home, kind: Kind, public_url: str | None = None) -> Self:
        """The key is made on first use. A live league that could sign a second history is refused."""
        home.require_writable()
        store = Store.open(home, expect=kind)
        try:
            home.create()
            identity, key_file = store.identity(), home.key_file(kind)
            high_water = HighWater(home.high_water_file) if kind == "live" else None
            if high_water and not key_file.exists():
                if identity:
                    raise WouldFork(
                        f"The league {identity.id} has seasons, but its key {key_file} is missing. Restore it."
                    )
                high_water.begin()
            signer = Signer.load_or_make(key_file)
            if high_water:
                high_water.check(store)
                _check_key(store, signer, home)
        except BaseException:
            store.close()
            raise
        return cls(home, store, signer, identity.id if identity else _new_id(signer, public_url), high_water)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    def origin(self, season: int) -> str:
        return f"{self.id}/{season}"

    def log(self, season: int) -> SignedLog:
        return SignedLog(self.store, self.signer, season, self.origin(season), self.high_water)


def _new_id(signer: Signer, public_url: str | None) -> str:
    host = re.sub(r"[^a-z0-9.-]", "-", urlsplit(public_url or "").hostname or "localhost")
    return f"{host}/{sha256(signer.public_key).hexdigest()[:12]}"


def _check_key(store: Store, signer: Signer, home: Home) -> None:
    for season in store.seasons()[-1:]:
        opening = next(store.entries(season, 0, 1))
        assert isinstance(opening, SeasonOpen)
        if opening.key != signer.verifier_key(opening.origin):
            raise WouldFork(
                f"{home.key_file('live')} is not the key that signed season {season}. Restore the right one."
            )
