"""Postgres roles. Each process may read the league, and add to its own tables; none can change or alter anything."""

from collections.abc import Mapping
from typing import Annotated, Any

from psycopg import Error as PostgresError
from psycopg.sql import SQL, Identifier, Literal
from pydantic import Field

from app.installation.settings import Section
from app.ledger.database import Database
from app.system.errors import BadInput

MAY_ADD_TO = {
    "referee": (
        "league",
        "seasons",
        "entries",
        "nodes",
        "checkpoints",
        "blobs",
        "notices",
        "league_log",
        "league_cosignatures",
    ),
    "web": ("cosignatures",),
    "mirror": ("mirror_events",),
    "backup": (),
}

Password = Annotated[str, Field(min_length=12)]


class RolePasswords(Section):
    db_referee_password: Password
    db_web_password: Password
    db_mirror_password: Password
    db_backup_password: Password

    def by_process(self) -> dict[str, str]:
        passwords = {process: getattr(self, f"db_{process}_password") for process in MAY_ADD_TO}
        if len(set(passwords.values())) < len(passwords):
            raise BadInput("The LEAGUE_DB_*_PASSWORD settings must all differ, or one process could pass for another.")
        return passwords


def grant_roles(database: Database, passwords: Mapping[str, str]) -> list[str]:
    """As the owner. Safe to repeat: it takes away whatever else they had. Gives the roles' names."""
    if database.is_sqlite:
        raise BadInput("SQLite has no roles. Set LEAGUE_DATABASE_URL to a Postgres database, as its owner.")
    with database.writing() as connection:
        driver: Any = connection.connection.driver_connection
        try:
            name, schema = driver.execute("SELECT current_database(), current_schema()").fetchone()
            places = {"database": Identifier(name), "schema": Identifier(schema)}
            driver.execute(SQL("REVOKE ALL ON DATABASE {database} FROM PUBLIC").format(**places))
            driver.execute(SQL("REVOKE CREATE ON SCHEMA {schema} FROM PUBLIC").format(**places))
            # Roles belong to the whole server, which may hold several leagues.
            roles = {process: f"{name[:50]}_{process}" for process in MAY_ADD_TO}
            for process, role in roles.items():
                _grant(driver, role, passwords[process], MAY_ADD_TO[process], places)
        except PostgresError as error:
            cause = str(error).partition("\n")[0]
            raise BadInput(
                f"The roles can't be made: {cause}. Connect as the database's owner, with CREATEROLE."
            ) from None
    return list(roles.values())


def _grant(driver: Any, role: str, password: str, tables: tuple[str, ...], places: Mapping[str, Identifier]) -> None:
    exists = driver.execute("SELECT 1 FROM pg_roles WHERE rolname = %s", [role]).fetchone()
    # Hashed here, so that the server's log never sees it.
    verifier = driver.pgconn.encrypt_password(password.encode(), role.encode(), b"scram-sha-256").decode()
    statements = [
        ("ALTER" if exists else "CREATE") + " ROLE {role} LOGIN PASSWORD {verifier}",
        "REVOKE ALL ON DATABASE {database} FROM {role}",
        "REVOKE ALL ON SCHEMA {schema} FROM {role}",
        "REVOKE ALL ON ALL TABLES IN SCHEMA {schema} FROM {role}",
        "GRANT CONNECT ON DATABASE {database} TO {role}",
        "GRANT USAGE ON SCHEMA {schema} TO {role}",
        "GRANT SELECT ON ALL TABLES IN SCHEMA {schema} TO {role}",
        *(["GRANT INSERT ON {tables} TO {role}"] if tables else []),
    ]
    parts = {"role": Identifier(role), "verifier": Literal(verifier), "tables": SQL(", ").join(map(Identifier, tables))}
    for statement in statements:
        driver.execute(SQL(statement).format(**places, **parts))
