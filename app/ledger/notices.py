"""What the referee announces outside any season's log. Notices are not signed, and prove nothing."""

from datetime import datetime

import msgspec
import sqlalchemy as sql

from app.ledger import codec, tables
from app.ledger.checkpoints import PublicKey
from app.ledger.store import Store
from app.rules.book import Rules
from app.rules.entries import SeasonOpen
from app.rules.records import Entrant, Mode, Previous, Record


class Upcoming(Record, frozen=True, kw_only=True, tag_field="kind", tag="upcoming"):
    """A season that will open at `start`, or at the first hour after it that has a Bitcoin candle."""

    format: int = 1
    season: int
    mode: Mode
    start: datetime
    days: int
    coins: tuple[str, ...]
    machines: tuple[Entrant, ...]
    key: str
    previous: Previous | None = None
    left_out: tuple[str, ...] = ()  # machines that were entered, and whose folders could not be used
    rules: Rules | None = None  # notices of release 1.1.0 have none


def announce(store: Store, notice: Upcoming) -> None:
    if notice != latest(store):
        with store.database.writing() as connection:
            seq = connection.scalar(sql.select(sql.func.coalesce(sql.func.max(tables.notices.c.seq) + 1, 0)))
            connection.execute(tables.notices.insert().values(seq=seq, body=codec.encode(notice)))


def latest(store: Store) -> Upcoming | None:
    with store.database.reading() as connection:
        body = connection.scalar(sql.select(tables.notices.c.body).order_by(tables.notices.c.seq.desc()).limit(1))
    return None if body is None else msgspec.json.decode(body, type=Upcoming)


def league_key(store: Store) -> PublicKey | None:
    """The verifier key under the league's id. None until a first season is announced."""
    seasons = store.seasons()
    first = next(store.entries(seasons[0], 0, 1)) if seasons else latest(store)
    if not isinstance(first, SeasonOpen | Upcoming):
        return None
    key = PublicKey.parse(first.key)
    return key.named(key.name.rpartition("/")[0])


def left_out_of(store: Store, season: int) -> tuple[str, ...]:
    """As that season's last notice has it."""
    query = sql.select(tables.notices.c.body).order_by(tables.notices.c.seq.desc())
    with store.database.reading() as connection:
        bodies = connection.scalars(query).all()
    found = (msgspec.json.decode(body, type=Upcoming) for body in bodies)
    return next((notice.left_out for notice in found if notice.season == season), ())


def upcoming(store: Store) -> Upcoming | None:
    """The latest notice, unless its season has opened."""
    notice = latest(store)
    return notice if notice and notice.season not in store.seasons() else None
