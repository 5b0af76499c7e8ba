from contextlib import closing
from typing import Annotated

import typer

from app.cli.common import HomeOption, command
from app.installation.home import DATABASE_SETTING, Home, live_home
from app.ledger.database import REVISIONS, Database
from app.ledger.high_water import HighWater
from app.ledger.lock import RefereeLock
from app.ledger.store import Store
from app.system.errors import BadInput

app = command()


@app.callback()
def database() -> None:
    """Migrate the database, make its roles, or move it to Postgres."""


@app.command()
def migrate(
    home: HomeOption = None,
    roles: Annotated[bool, typer.Option("--roles", help="Also make a Postgres role for each process.")] = False,
) -> None:
    """Make or upgrade the tables. On Postgres, connect as the database's owner."""
    from app.operations.roles import RolePasswords, grant_roles

    place = live_home(home)
    if roles and place.database_url is None:
        raise BadInput(f"SQLite has no roles. Set {DATABASE_SETTING} to a Postgres database, as its owner.")
    passwords = RolePasswords.load().by_process() if roles else None
    with closing(Database(place)) as database:
        if database.revision() != REVISIONS[-1]:
            with RefereeLock(database):  # never under a referee of an earlier release
                database.migrate()
        print(f"{database.name} is at schema {REVISIONS[-1]}.")
        if passwords:
            print(f"Roles: {', '.join(grant_roles(database, passwords))}.")


@app.command()
def move(home: HomeOption = None) -> None:
    """Copy the home's SQLite database to the Postgres one in LEAGUE_DATABASE_URL. Stop the league first."""
    from app.recovery.transfer import check_trees, copy_rows

    new = live_home(home)
    old = Home(new.path)
    if not old.has_database:
        raise BadInput(f"{old.path} holds no SQLite database to move. Check --home.")
    if not (new.database_url or "").startswith("postgres"):
        raise BadInput(f"Set {DATABASE_SETTING} to the Postgres database to move to, as its owner.")
    with Store.open(old, expect="live") as source, RefereeLock(source.database):
        HighWater(old.high_water_file).check(source)
        check_trees(source)
        with Store.open(new, expect="live") as target, RefereeLock(target.database):
            rows = copy_rows(source.database, target.database)
            check_trees(target)
            print(f"Copied {rows} rows to {target.database.name}. Each was read back, and each season gives its root.")
    print(f"Keep {DATABASE_SETTING} set, and start the league. {old.sqlite_file} is no longer used.")
