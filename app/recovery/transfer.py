"""Copying a league's rows from one database to another, of either kind, and checking them."""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from itertools import islice

import sqlalchemy as sql

from app.ledger import merkle, tables
from app.ledger.database import Database
from app.ledger.league_log import TREE
from app.ledger.store import Store
from app.recovery.league_log import check_log
from app.system.errors import CheckFailed

Row = tuple[object, ...]


def copy_rows(source: Database, target: Database) -> int:
    """Add to `target` the rows that it lacks: all or none, as of one moment, each read back. Gives how many."""
    added = 0
    with _one_moment(source) as reading, target.writing() as writing:
        for table in tables.ALL:
            key = sql.inspect(writing).get_pk_constraint(table.name)["constrained_columns"]
            for part in _parts(reading, table):
                added += _copy_part(reading, writing, table, key, part, target.name)
    return added


def check_trees(store: Store) -> None:
    """Every season, and the league's log, must still hash to its latest checkpoint's root and to its stored tree."""
    for season in store.seasons():
        latest, tree = store.checkpoint(season), merkle.Frontier()
        is_sound = True
        for size in (latest.size if latest else 0, store.size(season)):
            for line in store.lines(season, tree.size, size):
                tree.extend([line])
            is_sound &= tree.size == size and _stored_root(store, season, size) == tree.root
            is_sound &= latest is None or latest.size != size or latest.root == tree.root
        if not is_sound:
            raise CheckFailed(f"{store.database.name} is damaged: season {season} no longer gives its signed root.")
    check_log(store)


def _stored_root(store: Store, season: int, size: int) -> bytes | None:
    try:
        return store.root(season, size)
    except KeyError:
        return None


@contextmanager
def _one_moment(database: Database) -> Iterator[sql.Connection]:
    with database.reading() as connection:
        if database.is_sqlite:
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        yield connection


def _parts(connection: sql.Connection, table: sql.TableClause) -> list[sql.ColumnElement[bool]]:
    """A season at a time, so that memory doesn't grow with the league's age."""
    if "season" not in table.c:
        return [sql.true()]
    return [table.c.season == season for season in (TREE, *connection.scalars(sql.select(tables.seasons.c.season)))]


def _copy_part(
    reading: sql.Connection,
    writing: sql.Connection,
    table: sql.TableClause,
    key: list[str],
    part: sql.ColumnElement[bool],
    target_name: str,
) -> int:
    names = table.c.keys()
    places = [names.index(name) for name in key]
    batch_size = 4 if table is tables.blobs else 2000
    query = sql.select(table).where(part).order_by(*(table.c[name] for name in key))

    def rows(connection: sql.Connection) -> Iterator[tuple[Row, Row]]:
        with connection.execute(query.execution_options(yield_per=batch_size)) as result:
            for row in result:
                yield tuple(row[place] for place in places), tuple(row)

    held = {name: _digest(row) for name, row in rows(writing)}
    wanted: dict[Row, bytes] = {}

    def missing() -> Iterator[dict[str, object]]:
        for name, row in rows(reading):
            wanted[name] = _digest(row)
            if name not in held:
                yield dict(zip(names, row, strict=True))
            elif held[name] != wanted[name]:
                raise CheckFailed(
                    f"{target_name} holds another history: its {table.name} differ. Use an empty database."
                )

    added, waiting = 0, missing()
    while batch := list(islice(waiting, batch_size)):
        writing.execute(table.insert(), batch)
        added += len(batch)
    if added and {name: _digest(row) for name, row in rows(writing)} != held | wanted:
        raise CheckFailed(f"{target_name} did not keep the {table.name} as they were written. Nothing was changed.")
    return added


def _digest(row: Row) -> bytes:
    fields = (value if isinstance(value, bytes) else repr(value).encode() for value in row)
    return sha256(b"".join(b"%d:%s" % (len(field), field) for field in fields)).digest()
