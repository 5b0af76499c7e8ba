"""Following the ledger. The database is not trusted: entries count once a checkpoint of the pinned key covers them."""

import time
from base64 import b64decode
from collections.abc import Callable, Sequence
from copy import deepcopy
from hashlib import sha256

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from app.ledger import codec
from app.ledger.checkpoints import Checkpoint
from app.ledger.database import Unavailable
from app.ledger.merkle import Frontier
from app.ledger.store import Store
from app.mirror import public
from app.mirror.state import Change, Copying
from app.mirror.view import CheckedSeason, Deal, Forged, Point, Turn
from app.rules import fold
from app.rules.entries import Fill, Quotes, Reading
from app.rules.season import Season
from app.system.errors import BadInput

_READ_AGAIN_SECONDS = 60  # after a forgery both seasons are read afresh, which is slow


def parse_key(key: str) -> tuple[str, bytes]:
    """The league's id and public key, from a verifier key under the id or under any season's origin."""
    try:
        name, _, encoded = key.strip().split("+", 2)
        raw = b64decode(encoded, validate=True)
        if len(raw) != 33 or raw[0] != 1:
            raise ValueError
    except ValueError:
        raise BadInput("LEAGUE_MIRROR_LEAGUE_KEY must be the league's verifier key, as /api/log gives it.") from None
    return "/".join(name.split("/")[:2]), raw[1:]


def check_signature(checkpoint: Checkpoint, season: int, key: str) -> None:
    league, public_key = parse_key(key)
    body, _, signatures = checkpoint.note.partition(b"\n\n")
    origin = f"{league}/{season}"
    try:
        dash, name, encoded = signatures.decode().split("\n")[0].split(" ")
        signature, key_id = b64decode(encoded, validate=True), sha256(f"{origin}\n\x01".encode() + public_key).digest()
        if (dash, name, checkpoint.origin, signature[:4]) != ("—", origin, origin, key_id[:4]):
            raise InvalidSignature
        Ed25519PublicKey.from_public_bytes(public_key).verify(signature[4:], body + b"\n")
    except (InvalidSignature, ValueError):
        raise Forged(f"season {season}'s checkpoint is not signed by the league's key") from None


class _Followed:
    def __init__(self) -> None:
        self.tree = Frontier()
        self.season: Season | None = None
        self.view: CheckedSeason | None = None

    def extend(self, lines: list[bytes], checkpoint: Checkpoint, seen: Copying | None) -> None:
        tree = deepcopy(self.tree)
        split = seen.size - tree.size if seen and seen.root and tree.size < seen.size <= checkpoint.size else 0
        tree.extend(lines[:split])
        if split and seen and tree.root.hex() != seen.root:
            raise Forged(f"season {checkpoint.season} no longer holds the entries that were copied")
        tree.extend(lines[split:])
        if (tree.size, tree.root) != (checkpoint.size, checkpoint.root):
            raise Forged(f"season {checkpoint.season}'s entries are not those that its checkpoint signs")
        for line in lines:
            self._take(line)
        assert self.view and self.season
        self.tree, self.view.ending = tree, self.season.ending
        self.view.coverage = float(self.season.coverage)
        self.view.expiries = sum(machine.expiries for machine in self.season.machines.values())
        self.view.size, self.view.root, self.view.note = tree.size, tree.root.hex(), checkpoint.note.decode()

    def _take(self, line: bytes) -> None:
        entry, before = codec.decode(line), self.season
        self.season = season = fold.apply(before, entry) if before else fold.begin(entry)
        self.view = view = self.view or CheckedSeason(season.opening, season.end)
        if isinstance(entry, Reading):
            view.points.append(Point(entry.seq, entry.hour, {name: m.value for name, m in season.machines.items()}))
        elif isinstance(entry, Quotes) and entry.sought_at:
            view.quoted.append((entry.seq, entry.sought_at))
        elif isinstance(entry, Fill) and before:
            view.deals.append(Deal(entry, before.machines[entry.machine].robots[entry.robot].quantity))


class CheckedLedger:
    def __init__(self, connect: Callable[[], Store]) -> None:
        """It connects when first asked: the off switch and the brakes work without a database."""
        self._connect = connect
        self._store: Store | None = None
        self._seasons: dict[int, _Followed] = {}
        self._forged: tuple[float, str] | None = None

    @property
    def store(self) -> Store:
        self._store = self._store or self._connect()
        return self._store

    def close(self) -> None:
        if self._store:
            self._store.close()

    def read(self, key: str | None, copying: Copying | None) -> Turn:
        if self._forged and time.monotonic() - self._forged[0] < _READ_AGAIN_SECONDS:
            raise Forged(self._forged[1])
        try:
            return self._read(key, copying)
        except Forged as error:
            self._forged = time.monotonic(), str(error)
            raise

    def _read(self, key: str | None, copying: Copying | None) -> Turn:
        # A season that has opened has no checkpoint until its first seal, so three may be needed to find two.
        signed: list[tuple[int, Checkpoint]] = []
        for number in reversed(self.store.seasons()[-3:]):
            if len(signed) < 2 and (checkpoint := self._checkpoint(number)):
                signed.insert(0, (number, checkpoint))
        if copying and (not signed or (signed[-1][0], signed[-1][1].size) < (copying.season, copying.size)):
            raise Unavailable("The database is behind what the mirror has already copied.")
        followed, self._seasons = self._seasons, {}  # so that a failure leaves nothing half read
        self._seasons = {
            number: self._caught_up(followed.get(number) or _Followed(), number, checkpoint, key, copying)
            for number, checkpoint in signed
        }
        return Turn.of([season.view for season in self._seasons.values() if season.view])

    def published(self) -> int:
        last = public.latest(self.store)
        return last.number if last else 0

    def publish(self, changes: Sequence[Change]) -> None:
        public.publish(self.store, changes)

    def _checkpoint(self, number: int) -> Checkpoint | None:
        try:
            return self.store.checkpoint(number)
        except ValueError:
            raise Forged(f"season {number}'s checkpoint can't be read") from None

    def _caught_up(
        self, followed: _Followed, number: int, checkpoint: Checkpoint, key: str | None, copying: Copying | None
    ) -> _Followed:
        if followed.view and followed.view.note.encode() == checkpoint.note:
            return followed
        if checkpoint.size < followed.tree.size:
            followed = _Followed()
        if key:
            check_signature(checkpoint, number, key)
        lines = list(self.store.lines(number, followed.tree.size, checkpoint.size))
        followed.extend(lines, checkpoint, copying if copying and copying.season == number else None)
        assert followed.view
        check_signature(checkpoint, number, followed.view.opening.key)
        return followed
