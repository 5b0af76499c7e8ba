r"""Witnesses' cosignatures, as c2sp.org/tlog-cosignature defines them: checked, then kept beside the checkpoints.

    — name base64(key id || time || Ed25519 signature of "cosignature/v1\ntime <time>\n" || body)

Storing one is the web process's only write.
"""

import re
from base64 import b64decode, b64encode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Annotated

import sqlalchemy as sql
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from pydantic import AfterValidator
from sqlalchemy.exc import IntegrityError, ProgrammingError

from app.installation.settings import Listed, Section
from app.ledger import tables
from app.ledger.database import Unavailable
from app.ledger.store import Store

MAX_WITNESSES = 15
"""Every reader of notes takes 16 signatures, and one is the log's."""
MAX_SECONDS_AHEAD = 3600

_KEY = re.compile(r"([!-*,-~]{1,200})\+([0-9a-f]{8})\+([A-Za-z0-9+/]{44})")
_COSIGNATURE_V1 = b"\x04"


class NotAccepted(Exception):
    """Says why, to the witness."""


@dataclass(frozen=True)
class Cosignature:
    size: int
    witness: str  # its verifier key
    line: str  # with no line break

    @property
    def time(self) -> datetime:
        """By the witness's own clock."""
        return datetime.fromtimestamp(int.from_bytes(b64decode(self.line.rpartition(" ")[2])[4:12]), UTC)


@dataclass(frozen=True)
class WitnessKey:
    text: str
    name: str
    id: bytes
    public: bytes

    @classmethod
    def parse(cls, text: str) -> "WitnessKey":
        if match := _KEY.fullmatch(text):
            name, key_id, key = match[1], bytes.fromhex(match[2]), b64decode(match[3])
            if key[:1] == _COSIGNATURE_V1 and sha256(name.encode() + b"\n" + key).digest()[:4] == key_id:
                return cls(text, name, key_id, key[1:])
        raise ValueError("it is not a witness's key as `league watch --cosign NAME` prints it")

    def cosignature(self, body: bytes, lines: Sequence[bytes], now: datetime) -> str | None:
        """This witness's line among `lines`, if it has one. A bad one is `NotAccepted`."""
        prefix = f"— {self.name} "
        for line in lines:
            try:
                signed = b64decode(line.removeprefix(prefix.encode()), validate=True)
            except ValueError:
                continue
            if not line.startswith(prefix.encode()) or signed[:4] != self.id:
                continue
            time = int.from_bytes(signed[4:12])
            try:
                message = b"cosignature/v1\ntime %d\n" % time + body
                Ed25519PublicKey.from_public_bytes(self.public).verify(signed[12:], message)
            except InvalidSignature:
                raise NotAccepted(f"The cosignature of {self.name} does not verify.") from None
            if not 0 < time <= now.timestamp() + MAX_SECONDS_AHEAD:
                raise NotAccepted(f"The cosignature of {self.name} has no time, or a future one. Check its clock.")
            return prefix + b64encode(signed).decode()
        return None


def _witness_keys(texts: tuple[str, ...]) -> tuple[str, ...]:
    for number, text in enumerate(texts, 1):
        try:
            WitnessKey.parse(text)
        except ValueError as error:
            raise ValueError(f"key {number} can't be used, since {error}") from None
    if len(set(texts)) > MAX_WITNESSES:
        raise ValueError(f"it lists more than {MAX_WITNESSES} witnesses")
    return tuple(dict.fromkeys(texts))


class WitnessSettings(Section):
    witnesses: Annotated[tuple[str, ...], Listed, AfterValidator(_witness_keys)] = ()
    witness_policy: Path | None = None  # the witnesses to which the referee sends the league's log


def listed_witnesses() -> tuple[WitnessKey, ...]:
    return tuple(map(WitnessKey.parse, WitnessSettings.load().witnesses))


def add(store: Store, season: int, cosignature: Cosignature) -> None:
    """A witness's first cosignature of a checkpoint is the one kept, so sending one again writes nothing."""
    if cosignature.witness in {each.witness for each in of_checkpoint(store, season, cosignature.size)}:
        return
    row = {"season": season, "size": cosignature.size, "witness": cosignature.witness, "line": cosignature.line}
    try:
        # One statement, outside the writers' lock, so that the referee never waits for the site.
        # An IntegrityError means that another worker stored it first.
        with suppress(IntegrityError), store.database.reading() as connection:
            connection.execute(tables.cosignatures.insert().values(row))
            connection.commit()
    except ProgrammingError:
        raise Unavailable("The site's database role may not insert into the table cosignatures.") from None


def of_checkpoint(store: Store, season: int, size: int) -> list[Cosignature]:
    return _select(store, season, tables.cosignatures.c.size == size)


def after(store: Store, season: int, size: int, checkpoints: int) -> list[Cosignature]:
    """Those of the next `checkpoints` cosigned checkpoints that are larger than `size`."""
    column = tables.cosignatures.alias("later").c
    sizes = sql.select(column.size).distinct().where(column.season == season, column.size > size)
    return _select(store, season, tables.cosignatures.c.size.in_(sizes.order_by(column.size).limit(checkpoints)))


@dataclass(frozen=True)
class Cosigner:
    name: str
    key: str
    checkpoints: int  # how many it cosigned
    size: int  # of the largest
    last: datetime  # when it cosigned that one, by its own clock


def cosigners(store: Store, season: int) -> tuple[Cosigner, ...]:
    """Which witnesses cosigned this season, and when last, by name."""
    return cosigners_in(store, tables.cosignatures, tables.cosignatures.c.season == season)


def cosigners_in(store: Store, table: sql.TableClause, within: sql.ColumnElement[bool]) -> tuple[Cosigner, ...]:
    column = table.c
    each = (
        sql.select(column.witness, sql.func.count().label("signed"), sql.func.max(column.size).label("size"))
        .where(within)
        .group_by(column.witness)
        .subquery()
    )
    query = sql.select(each.c.witness, each.c.signed, each.c.size, column.line).where(
        within, column.size == each.c.size, column.witness == each.c.witness
    )
    with store.database.reading() as connection:
        rows = sorted(connection.execute(query))
    return tuple(
        Cosigner(witness.partition("+")[0], witness, signed, size, Cosignature(size, witness, line).time)
        for witness, signed, size, line in rows
    )


def _select(store: Store, season: int, condition: sql.ColumnElement[bool]) -> list[Cosignature]:
    column = tables.cosignatures.c
    query = sql.select(column.size, column.witness, column.line).where(column.season == season, condition)
    with store.database.reading() as connection:
        return [Cosignature(*row) for row in sorted(connection.execute(query))]
