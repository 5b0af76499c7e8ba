"""One season's log, as the referee writes it: in the store, batched by the day, or in memory."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from app.ledger import codec
from app.ledger.blobs import Blob
from app.ledger.checkpoints import Checkpoint, Signer
from app.ledger.high_water import HighWater, WouldFork
from app.ledger.league_log import LeagueLog, Paused
from app.ledger.store import Store
from app.rules.entries import DayClose, Entry, SeasonClose, SeasonStop

_ENDS_A_DAY = frozenset((DayClose, SeasonStop))


class Log(Protocol):
    def append(self, entries: Sequence[Entry], blobs: Sequence[Blob] = ()) -> None:
        """All of them or none."""

    def publish(self) -> Checkpoint | None:
        """Make what was appended public, under a signed checkpoint. Safe to repeat."""


@dataclass(frozen=True)
class SignedLog:
    store: Store
    signer: Signer
    season: int
    origin: str
    high_water: HighWater | None = None
    before_signing: Callable[[int], None] | None = None  # given the season; copies its new entries off the host
    after_signing: Callable[[], None] | None = None

    def append(self, entries: Sequence[Entry], blobs: Sequence[Blob] = ()) -> None:
        self.store.append(self.season, entries[0].seq, [codec.encode(entry) for entry in entries], blobs)

    def publish(self) -> Checkpoint:
        checkpoint = self._sign()
        if self.high_water:
            with suppress(Paused):  # which costs no hour, and is reported with the witnesses
                LeagueLog(self.store).catch_up(self.signer, self.high_water)
        if self.after_signing:
            self.after_signing()
        return checkpoint

    def _sign(self) -> Checkpoint:
        store, season = self.store, self.season
        if self.high_water:
            self.high_water.check(store)
        size, last = store.size(season), store.checkpoint(season)
        if last and (last.size > size or store.root(season, last.size) != last.root):
            raise WouldFork(f"The tree of season {season} no longer gives the root that was signed at {last.size}.")
        if last and last.size == size:
            return last
        if self.high_water:
            self.high_water.permit(season, size)
        if self.before_signing:
            self.before_signing(season)
        checkpoint = self.signer.sign(self.origin, size, store.root(season, size))
        # The record first: the site serves a checkpoint from the moment that it is in the database.
        if self.high_water:
            self.high_water.raise_to(checkpoint)
        store.add_checkpoint(season, checkpoint)
        return checkpoint


class DailyLog:
    """A replay need not make each hour durable, only each day. A day and its checkpoint are one transaction."""

    def __init__(self, log: SignedLog) -> None:
        """`log` holds the season's first entry."""
        assert log.high_water is None  # a live season signs only what is already durable
        self._store, self._sign = log.store, partial(log.signer.sign, log.origin)
        self._writer = ThreadPoolExecutor(1, "ledger")
        self._written = self._writer.submit(log.publish)
        self._entries: list[Entry] = []
        self._blobs: list[Blob] = []
        self._due = False

    def append(self, entries: Sequence[Entry], blobs: Sequence[Blob] = ()) -> None:
        self._entries += entries
        self._blobs += blobs
        self._due = self._due or not _ENDS_A_DAY.isdisjoint(map(type, entries))

    def publish(self) -> None:
        """The day is written while the next is played. The last is waited for."""
        if self._due:
            entries, last = self._entries, self._written.result()
            self._written = self._writer.submit(self._write, last, entries, self._blobs)
            self._entries, self._blobs, self._due = [], [], False
            if isinstance(entries[-1], SeasonClose | SeasonStop):
                self.close()

    def close(self) -> None:
        """Wait for the day that is being written, and raise if it could not be."""
        self._writer.shutdown()
        self._written.result()

    def _write(self, last: Checkpoint, entries: Sequence[Entry], blobs: Sequence[Blob]) -> Checkpoint:
        return self._store.append_signed(last, list(map(codec.encode, entries)), blobs, self._sign)


class MemoryLog:
    """For seasons that are played only to be measured."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.blobs: dict[str, Blob] = {}

    def append(self, entries: Sequence[Entry], blobs: Sequence[Blob] = ()) -> None:
        assert entries[0].seq == len(self.entries)
        self.entries += entries
        for blob in blobs:
            self.blobs[blob.hash] = blob

    def publish(self) -> None:
        return None
