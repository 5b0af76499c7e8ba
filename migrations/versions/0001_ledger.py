"""The ledger's tables, and the guards that keep them append-only.

On SQLite, a migration that rebuilds a table silently drops its triggers, and must make them again.
"""

import sqlalchemy as sql
from alembic import op

revision = "0001"
down_revision = None


def _column(name: str, kind: type[sql.types.TypeEngine], *extras: sql.ForeignKey) -> sql.Column:  # type: ignore[type-arg]
    return sql.Column(name, kind, *extras, nullable=False, autoincrement=False)


def _season() -> sql.Column:  # type: ignore[type-arg]
    return _column("season", sql.Integer, sql.ForeignKey("seasons.season"))


def _table(name: str, key: tuple[str, ...], *parts: sql.schema.SchemaItem) -> None:
    # Without a rowid there is no second key to replace a row by, and no writing into a blob in place.
    op.create_table(name, *parts, sql.PrimaryKeyConstraint(*key), sqlite_with_rowid=False)
    (_guard_sqlite if op.get_bind().dialect.name == "sqlite" else _guard_postgres)(name, key)


def _matching(name: str, key: tuple[str, ...], *, previous: bool = False) -> str:
    terms = (f"{part} = NEW.{part}" + (" - 1" if previous and part == "seq" else "") for part in key)
    return f"EXISTS (SELECT 1 FROM {name} WHERE {' AND '.join(terms)})"


def _leaves_hole(name: str, key: tuple[str, ...]) -> str:
    return f"(NEW.seq <> 0 AND NOT {_matching(name, key, previous=True)})"


def _guard_sqlite(name: str, key: tuple[str, ...]) -> None:
    refuse = f"BEGIN SELECT RAISE(ABORT, '{name} is append-only'); END"
    for action in ("UPDATE", "DELETE"):
        op.execute(f"CREATE TRIGGER {name}_no_{action.lower()} BEFORE {action} ON {name} {refuse}")
    # INSERT OR REPLACE fires no delete trigger on a connection that has not asked for it.
    wrong = _matching(name, key) + (f" OR {_leaves_hole(name, key)}" if "seq" in key else "")
    if name == "league":
        wrong = "EXISTS (SELECT 1 FROM league)"
    op.execute(f"CREATE TRIGGER {name}_only_next BEFORE INSERT ON {name} WHEN {wrong} {refuse}")


def _guard_postgres(name: str, key: tuple[str, ...]) -> None:
    op.execute(
        f"CREATE TRIGGER {name}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {name} "
        "FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()"
    )
    # ALWAYS keeps a trigger on under session_replication_role = replica.
    op.execute(f"ALTER TABLE {name} ENABLE ALWAYS TRIGGER {name}_append_only")
    if "seq" in key:
        # The planner may believe the table empty, and would then scan all of it for each row of a large batch.
        op.execute(
            f"CREATE FUNCTION {name}_only_next() RETURNS trigger LANGUAGE plpgsql "
            f"SET search_path FROM CURRENT SET enable_seqscan = off AS $$ BEGIN IF {_leaves_hole(name, key)} THEN "
            f"RAISE integrity_constraint_violation USING MESSAGE = '{name} is append-only'; END IF; RETURN NEW; END $$"
        )
        op.execute(f"CREATE TRIGGER only_next BEFORE INSERT ON {name} FOR EACH ROW EXECUTE FUNCTION {name}_only_next()")


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.execute(
            "CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
            "RAISE integrity_constraint_violation USING MESSAGE = TG_TABLE_NAME || ' is append-only'; END $$"
        )
    _table(
        "league",
        ("one",),
        _column("one", sql.Integer),
        _column("id", sql.Text),
        _column("kind", sql.Text),
        sql.CheckConstraint("one = 1 AND kind IN ('live', 'practice')", name="one_league"),
        sql.UniqueConstraint("kind"),
    )
    # The foreign key and the check together keep a replay out of a live league, whoever writes.
    _table(
        "seasons",
        ("season",),
        _column("season", sql.Integer),
        _column("mode", sql.Text),
        _column("kind", sql.Text, sql.ForeignKey("league.kind")),
        sql.CheckConstraint("(mode IN ('live', 'trial')) = (kind = 'live')", name="mode_fits_store"),
    )
    _table("entries", ("season", "seq"), _season(), _column("seq", sql.BigInteger), _column("body", sql.LargeBinary))
    _table(
        "nodes",
        ("season", "level", "idx"),
        _column("season", sql.Integer),
        _column("level", sql.Integer),
        _column("idx", sql.BigInteger),
        _column("hash", sql.LargeBinary),
    )
    _table(
        "checkpoints", ("season", "size"), _season(), _column("size", sql.BigInteger), _column("note", sql.LargeBinary)
    )
    _table("blobs", ("hash",), _column("hash", sql.Text), _column("kind", sql.Text), _column("data", sql.LargeBinary))
    _table(
        "cosignatures",
        ("season", "size", "witness"),
        _season(),
        _column("size", sql.BigInteger),
        _column("witness", sql.Text),
        _column("line", sql.Text),
    )
    for name in ("notices", "mirror_events"):
        _table(name, ("seq",), _column("seq", sql.BigInteger), _column("body", sql.LargeBinary))
