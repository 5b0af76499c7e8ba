"""The SQL store: every season's entries, tree and checkpoints, and the blobs that they name."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Self, TypeVar

import sqlalchemy as sql

from app.installation.home import Home, Kind
from app.ledger import codec, merkle, tables
from app.ledger.blobs import PUBLIC_KINDS, Blob
from app.ledger.checkpoints import Checkpoint
from app.ledger.database import Database
from app.rules.entries import Entry, SeasonClose, SeasonOpen, SeasonStop, WithCalls
from app.rules.fold import fold
from app.rules.records import LIVE_MODES, Mode
from app.rules.season import Season
from app.system.errors import BadInput

_PAGE = 2000
_ROWS_A_STATEMENT = (64, 8, 1)  # a few fixed sizes, so that each statement is prepared once
_LINES = (  # built once, since that takes longer than reading a few rows
    sql.select(tables.entries.c.body)
    .where(tables.entries.c.season == sql.bindparam("season"))
    .where(tables.entries.c.seq >= sql.bindparam("first"), tables.entries.c.seq < sql.bindparam("stop"))
    .order_by(tables.entries.c.seq)
)

E = TypeVar("E", bound=Entry)


class Stale(Exception):
    """The log is not the size that the writer believes: someone else appended, or a lost commit took effect."""


@dataclass(frozen=True)
class Identity:
    """Fixed by a store's first season."""

    id: str
    kind: Kind


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database

    @classmethod
    def open(cls, home: Home, *, expect: Kind | None = None) -> Self:
        """Connect and migrate. With `expect`, a store of the other kind is refused."""
        store = cls(Database(home))
        try:
            # The kind first: a replay must not so much as migrate a live league.
            if expect is not None and store.database.revision() is not None:
                store._require(store.identity(), expect)
            store.database.migrate()
        except BaseException:
            store.close()
            raise
        return store

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def identity(self) -> Identity | None:
        with self.database.reading() as connection:
            return _identity(connection)

    def seasons(self) -> list[int]:
        with self.database.reading() as connection:
            return list(connection.scalars(sql.select(tables.seasons.c.season).order_by(tables.seasons.c.season)))

    def choose_season(self, number: int | None) -> int:
        """The season that a person asked for, or the latest."""
        known = self.seasons()
        if not known:
            raise BadInput(f"{self.database.name} holds no season yet. Play one with `league demo`, or check --home.")
        if number is not None and number not in known:
            raise BadInput(f"--season: there is no season {number}. The latest is {known[-1]}.")
        return known[-1] if number is None else number

    def opening_in_play(self) -> SeasonOpen | None:
        """The first entry of the latest season, unless that has been closed or stopped."""
        for number in self.seasons()[-1:]:
            if not isinstance(next(self.entries(number, self.size(number) - 1)), SeasonClose | SeasonStop):
                return next(self.entries_of(SeasonOpen, number, 0, 1))
        return None

    def size(self, season: int) -> int:
        with self.database.reading() as connection:
            return _size(connection, season)

    def lines(self, season: int, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
        """The bytes of entries `start` up to `stop`, a page at a time, with no connection held in between."""
        stop = self.size(season) if stop is None else stop
        for first in range(start, stop, _PAGE):
            within = {"season": season, "first": first, "stop": min(first + _PAGE, stop)}
            with self.database.reading() as connection:
                page = connection.scalars(_LINES, within).all()
            if not page:
                return
            yield from page

    def entries(self, season: int, start: int = 0, stop: int | None = None) -> Iterator[Entry]:
        return map(codec.decode, self.lines(season, start, stop))

    def entries_of(
        self, kind: type[E] | tuple[type[E], ...], season: int, start: int = 0, stop: int | None = None
    ) -> Iterator[E]:
        """Only lines that name the kind are decoded, which makes a search many times quicker."""
        tags = (each.__struct_config__.tag for each in (kind if isinstance(kind, tuple) else (kind,)))
        names_it = re.compile(f'"kind":"(?:{"|".join(map(str, tags))})"'.encode()).search
        found = map(codec.decode, filter(names_it, self.lines(season, start, stop)))
        return (entry for entry in found if isinstance(entry, kind))

    def entries_with_calls(self, season: int) -> Iterator[WithCalls]:
        """Those that record a call to a language model."""
        found = (codec.decode(line) for line in self.lines(season) if b'"calls":[{' in line)
        return (entry for entry in found if isinstance(entry, WithCalls))

    def entries_at(self, season: int, seqs: Sequence[int]) -> list[Entry]:
        column = tables.entries.c
        query = sql.select(column.body).where(column.season == season).order_by(column.seq)
        found: list[Entry] = []
        with self.database.reading() as connection:
            for first in range(0, len(seqs), 500):
                page = query.where(column.seq.in_(list(seqs[first : first + 500])))
                found += map(codec.decode, connection.scalars(page))
        return found

    def fold(self, season: int, stop: int | None = None) -> Season:
        return fold(self.entries(season, 0, stop))

    def checkpoint(self, season: int, size: int | None = None) -> Checkpoint | None:
        """The one at `size`, or the latest. What lies beyond the latest is not public yet."""
        column = tables.checkpoints.c
        query = sql.select(column.note).where(column.season == season).order_by(column.size.desc()).limit(1)
        with self.database.reading() as connection:
            note = connection.scalar(query if size is None else query.where(column.size == size))
        return None if note is None else Checkpoint.parse(note)

    def checkpoints(self, season: int, after: int = 0, limit: int | None = None) -> list[Checkpoint]:
        """Those larger than `after`, oldest first."""
        column = tables.checkpoints.c
        query = sql.select(column.note).where(column.season == season, column.size > after).order_by(column.size)
        with self.database.reading() as connection:
            return [Checkpoint.parse(note) for note in connection.scalars(query.limit(limit))]

    def published_size(self, season: int) -> int:
        latest = self.checkpoint(season)
        return latest.size if latest else 0

    def published_sizes(self) -> list[tuple[int, Mode, int]]:
        """Each season, oldest first, with its mode and the size of its latest checkpoint, or 0."""
        seasons, signed = tables.seasons.c, tables.checkpoints.c
        latest = sql.select(sql.func.max(signed.size)).where(signed.season == seasons.season).scalar_subquery()
        with self.database.reading() as connection:
            rows = connection.execute(sql.select(seasons.season, seasons.mode, latest).order_by(seasons.season))
            return [(number, mode, size or 0) for number, mode, size in rows]

    def published_head(self) -> tuple[int | None, int]:
        """The season and size of the very latest checkpoint."""
        column = tables.checkpoints.c
        query = sql.select(column.season, column.size).order_by(column.season.desc(), column.size.desc()).limit(1)
        with self.database.reading() as connection:
            season, size = connection.execute(query).first() or (None, 0)
        return season, size

    def root(self, season: int, size: int) -> bytes:
        with self.database.reading() as connection:
            return merkle.Frontier.load(size, partial(read_nodes, connection, season)).root

    def inclusion_proof(self, season: int, index: int, size: int) -> list[bytes]:
        with self.database.reading() as connection:
            return merkle.inclusion_proof(index, size, partial(read_nodes, connection, season))

    def consistency_proof(self, season: int, old: int, new: int) -> list[bytes]:
        with self.database.reading() as connection:
            return merkle.consistency_proof(old, new, partial(read_nodes, connection, season))

    def blob(self, digest: str, *, private_too: bool = False) -> Blob | None:
        column = tables.blobs.c
        query = sql.select(column.kind, column.data).where(column.hash == digest)
        with self.database.reading() as connection:
            row = connection.execute(query if private_too else query.where(column.kind.in_(PUBLIC_KINDS))).first()
        return None if row is None else Blob(row.kind, row.data)

    def append(self, season: int, after: int, lines: Sequence[bytes], blobs: Iterable[Blob] = ()) -> None:
        """Add entries to a log that holds exactly `after`, with their nodes and blobs: all of it or none."""
        with self.database.writing() as connection:
            _grow(connection, season, self._tree_at(connection, season, after, lines[0]), lines, blobs)

    def append_signed(
        self, last: Checkpoint, lines: Sequence[bytes], blobs: Iterable[Blob], sign: Callable[[int, bytes], Checkpoint]
    ) -> Checkpoint:
        """Add entries after the checkpoint `last`, and their own checkpoint, in one transaction."""
        season = last.season
        with self.database.writing() as connection:
            tree = self._tree_at(connection, season, last.size, lines[0])
            if tree.root != last.root:
                raise Stale(f"the tree of season {season} no longer gives the root that was signed at {last.size}")
            _grow(connection, season, tree, lines, blobs)
            checkpoint = sign(tree.size, tree.root)
            insert_rows(connection, tables.checkpoints, [(season, checkpoint.size, checkpoint.note)])
        return checkpoint

    def add_blobs(self, blobs: Iterable[Blob]) -> None:
        with self.database.writing() as connection:
            _add_blobs(connection, blobs)

    def add_checkpoint(self, season: int, checkpoint: Checkpoint) -> None:
        with self.database.writing() as connection:
            insert_rows(connection, tables.checkpoints, [(season, checkpoint.size, checkpoint.note)])

    def _tree_at(self, connection: sql.Connection, season: int, after: int, first_line: bytes) -> merkle.Frontier:
        """Loaded inside the transaction, because a copy in memory would be wrong after a rollback."""
        size = _size(connection, season)
        if size != after:
            raise Stale(f"season {season} holds {size} entries, not {after}")
        if after == 0:
            self._register(connection, season, codec.decode(first_line))
        return merkle.Frontier.load(after, partial(read_nodes, connection, season))

    def _register(self, connection: sql.Connection, season: int, opening: Entry) -> None:
        assert isinstance(opening, SeasonOpen) and opening.season == season
        kind: Kind = "live" if opening.mode in LIVE_MODES else "practice"
        identity = _identity(connection)
        self._require(identity, kind)
        if identity is None:
            insert_rows(connection, tables.league, [(1, opening.origin.rpartition("/")[0], kind)])
        insert_rows(connection, tables.seasons, [(season, opening.mode, kind)])

    def _require(self, identity: Identity | None, kind: Kind) -> None:
        if identity is not None and identity.kind != kind:
            refused = "a replay or a demo" if kind == "practice" else "a live season"
            raise BadInput(
                f"{self.database.name} is a {identity.kind} store, so {refused} can't be played in it. "
                "Choose another --home, or another LEAGUE_DATABASE_URL."
            )


def _grow(
    connection: sql.Connection, season: int, tree: merkle.Frontier, lines: Sequence[bytes], blobs: Iterable[Blob]
) -> None:
    insert_rows(connection, tables.entries, [(season, seq, line) for seq, line in enumerate(lines, tree.size)])
    insert_rows(connection, tables.nodes, [(season, *node) for node in tree.extend(lines)])
    _add_blobs(connection, blobs)


def _identity(connection: sql.Connection) -> Identity | None:
    row = connection.execute(sql.select(tables.league.c.id, tables.league.c.kind)).first()
    return None if row is None else Identity(row.id, row.kind)


def _size(connection: sql.Connection, season: int) -> int:
    last = connection.exec_driver_sql(f"SELECT max(seq) FROM entries WHERE season = {season:d}").scalar()
    return 0 if last is None else int(last) + 1


def read_nodes(connection: sql.Connection, season: int, keys: Sequence[merkle.Key]) -> dict[merkle.Key, bytes]:
    # Integers only, written out: each arm is then one look-up by primary key on both databases.
    arms = [
        f"SELECT level, idx, hash FROM nodes WHERE season = {season:d} AND level = {level:d} AND idx = {index:d}"
        for level, index in keys
    ]
    rows = connection.exec_driver_sql(" UNION ALL ".join(arms)) if arms else ()
    return {(level, index): digest for level, index, digest in rows}


def insert_rows(connection: sql.Connection, table: sql.TableClause, rows: list[tuple[object, ...]]) -> None:
    """Many rows to a statement, straight to the driver: under the guards, SQLite journals a page for each statement."""
    mark, names = "?" if connection.dialect.name == "sqlite" else "%s", table.c.keys()
    row, done = f"({', '.join([mark] * len(names))})", 0
    for size in _ROWS_A_STATEMENT:
        starts = range(done, len(rows) - size + 1, size)
        if batches := [tuple(chain.from_iterable(rows[start : start + size])) for start in starts]:
            statement = f"INSERT INTO {table.name} ({', '.join(names)}) VALUES {', '.join([row] * size)}"
            connection.exec_driver_sql(statement, batches)
        done += size * len(batches)


def _add_blobs(connection: sql.Connection, blobs: Iterable[Blob]) -> None:
    for blob in blobs:
        if connection.scalar(sql.select(tables.blobs.c.hash).where(tables.blobs.c.hash == blob.hash)) is None:
            insert_rows(connection, tables.blobs, [(blob.hash, blob.kind, blob.data)])
