"""The league's lifelong log. Witnesses know a log by one origin, and a season's origin changes with each season.

Its origin is the league's id, and its leaves are the bodies of the live seasons' checkpoints, in the order signed.
Each leaf is stored with the log's own checkpoint over it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import sqlalchemy as sql

from app.ledger import merkle, tables
from app.ledger.checkpoints import Checkpoint, Signer
from app.ledger.cosignatures import Cosignature, Cosigner, cosigners, cosigners_in
from app.ledger.high_water import HighWater
from app.ledger.store import Store, insert_rows, read_nodes
from app.rules.entries import SeasonOpen
from app.system.errors import LeagueError

TREE = 0
"""Its nodes are kept as those of a season 0, so the store gives its roots and proofs."""

_LEAVES, _COSIGNED = tables.league_log.c, tables.league_cosignatures.c


class Paused(LeagueError):
    """Adding to the log could give it a second history. The seasons go on without it."""


@dataclass(frozen=True)
class Leaf:
    """As a row of `league-log.jsonl`."""

    body: str
    size: int  # of the log, once it is added

    @property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint.parse(self.body.encode())


class LeagueLog:
    def __init__(self, store: Store) -> None:
        self._store = store

    def checkpoint(self, size: int | None = None) -> Checkpoint | None:
        """The one at `size`, or the latest."""
        query = sql.select(_LEAVES.note).order_by(_LEAVES.seq.desc()).limit(1)
        with self._store.database.reading() as connection:
            note = connection.scalar(query if size is None else query.where(_LEAVES.seq == size - 1))
        return None if note is None else Checkpoint.parse(note)

    def size(self) -> int:
        with self._store.database.reading() as connection:
            return int(connection.scalar(sql.select(sql.func.coalesce(sql.func.max(_LEAVES.seq) + 1, 0))) or 0)

    def leaves(self, after: int = 0, limit: int | None = None) -> list[Leaf]:
        query = sql.select(_LEAVES.leaf, _LEAVES.seq).where(_LEAVES.seq >= after).order_by(_LEAVES.seq).limit(limit)
        with self._store.database.reading() as connection:
            return [Leaf(leaf.decode(), seq + 1) for leaf, seq in connection.execute(query)]

    def sizes_of(self, season: int) -> range:
        """The log's size at each of that season's leaves."""
        query = sql.select(sql.func.min(_LEAVES.seq), sql.func.max(_LEAVES.seq)).where(_LEAVES.of_season == season)
        with self._store.database.reading() as connection:
            first, last = connection.execute(query).one()
        return range(0) if first is None else range(first + 1, last + 2)

    def root(self, size: int) -> bytes:
        return self._store.root(TREE, size)

    def consistency_proof(self, old: int, new: int) -> list[bytes]:
        return self._store.consistency_proof(TREE, old, new)

    def inclusion_proof(self, index: int, size: int) -> list[bytes]:
        return self._store.inclusion_proof(TREE, index, size)

    def cosignatures(self, after: int, until: int) -> list[Cosignature]:
        """Of the sizes above `after`, up to `until`."""
        query = sql.select(tables.league_cosignatures).where(_COSIGNED.size > after, _COSIGNED.size <= until)
        with self._store.database.reading() as connection:
            return [Cosignature(*row) for row in sorted(connection.execute(query))]

    def cosignatures_after(self, size: int, sizes: int) -> list[Cosignature]:
        """Those of the next `sizes` cosigned sizes above `size`."""
        return self.cosignatures(size, max(self.cosigned_sizes(size, sizes), default=size))

    def cosigned_sizes(self, after: int, limit: int | None = None) -> list[int]:
        query = sql.select(_COSIGNED.size).distinct().where(_COSIGNED.size > after).order_by(_COSIGNED.size)
        with self._store.database.reading() as connection:
            return list(connection.scalars(query.limit(limit)))

    def cosigners_of(self, season: int) -> tuple[Cosigner, ...]:
        """Those of this log while it held that season, and then any others of the season's own checkpoints."""
        sizes = self.sizes_of(season)
        within = _COSIGNED.size.between(sizes.start, sizes.stop - 1)
        of_log = cosigners_in(self._store, tables.league_cosignatures, within)
        keys = {each.key for each in of_log}
        return (*of_log, *(each for each in cosigners(self._store, season) if each.key not in keys))

    def add_cosignatures(self, checked: Iterable[Cosignature]) -> None:
        """A witness's first cosignature of a checkpoint is the one kept."""
        with self._store.database.writing() as connection:
            for each in checked:
                same = sql.select(_COSIGNED.size).where(_COSIGNED.size == each.size, _COSIGNED.witness == each.witness)
                if connection.scalar(same) is None:
                    insert_rows(connection, tables.league_cosignatures, [(each.size, each.witness, each.line)])

    def append(self, after: int, leaves: Sequence[bytes], signer: Signer, record: HighWater | None = None) -> None:
        """Add to a log of exactly `after` leaves, and sign. The record is raised before anything is public."""
        with self._store.database.writing() as connection:
            tree, nodes = merkle.Frontier.load(after, partial(read_nodes, connection, TREE)), []
            rows: list[tuple[object, ...]] = []
            for seq, leaf in enumerate(leaves, after):
                nodes += tree.extend([leaf])
                logged = Checkpoint.parse(leaf)
                signed = signer.sign_log(logged.league, tree.size, tree.root)
                rows.append((seq, logged.season, leaf, signed.note))
            insert_rows(connection, tables.league_log, rows)
            insert_rows(connection, tables.nodes, [(TREE, *node) for node in nodes])
            if record and rows:
                record.raise_log_to(signed)

    def catch_up(self, signer: Signer, record: HighWater) -> None:
        """Add each stored checkpoint that is not a leaf yet. Safe to repeat. Raises `Paused`."""
        size, waiting = self.waiting(record)
        if waiting:
            self.append(size, waiting, signer, record)

    def waiting(self, record: HighWater) -> tuple[int, list[bytes]]:
        """Its size, and the leaves that it lacks. Raises `Paused` unless they continue all that was ever signed."""
        store, signed, size = self._store, record.last_of_log(), self.size()
        last = self.leaves(size - 1)[0].checkpoint if size else None
        new = [
            checkpoint
            for season in store.seasons()
            if last is None or season >= last.season
            for checkpoint in store.checkpoints(season, last.size if last and season == last.season else 0)
        ]
        leaves = [checkpoint.body for checkpoint in new]
        if record.witness_ahead():
            raise Paused("A witness holds more of the league's log than this database does.")
        if signed:
            is_whole = self._root_with(leaves, size, signed.size) == signed.root
        else:  # nothing says how far the log had got, and an abandoned season's last leaves are lost
            later = {checkpoint.season for checkpoint in new if last and checkpoint.season > last.season}
            is_whole = not size or not (record.abandoned() or any(map(self._follows_a_loss, later)))
        if not is_whole:
            raise Paused(
                "The league's log may have lost leaves that were published, so nothing more is added to it, and "
                "witnesses cosign nothing. Bring the leaves back with `league restore --from`."
            )
        return size, leaves

    def _root_with(self, leaves: Sequence[bytes], size: int, wanted: int) -> bytes:
        with self._store.database.reading() as connection:
            tree = merkle.Frontier.load(min(size, wanted), partial(read_nodes, connection, TREE))
        tree.extend(leaves[: wanted - tree.size])
        return tree.root

    def _follows_a_loss(self, season: int) -> bool:
        opening = next(self._store.entries(season, 0, 1))
        return isinstance(opening, SeasonOpen) and bool(opening.previous and opening.previous.ending == "abandoned")
