from typing import Annotated

import typer

from app.cli.common import HomeOption, JsonOption, command, print_json, tell
from app.installation.home import live_home
from app.installation.settings import Settings, without_credentials
from app.ledger import notices
from app.ledger.store import Store
from app.system.errors import BadInput
from app.witness.sender import REQUESTS_A_DAY

app = command()


@app.command()
def register(
    contact: Annotated[
        str | None, typer.Option(help="How a witness's keeper can reach you. Default: the site's public address.")
    ] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print the lines with which to register the league's log with public witnesses. It sends nothing."""
    live, key = live_home(home), None
    if live.has_database:
        with Store.open(live, expect="live") as store:
            key = notices.league_key(store)
    if key is None:
        raise BadInput(
            f"{live.path} holds no live league yet. `league run --start DATE` makes its key and announces its first "
            "season, which leaves you until that date to register."
        )
    contact = (contact or without_credentials(Settings.load().public_url or "")).strip()
    if not contact or not contact.isprintable():
        raise BadInput("--contact: give one line, such as an e-mail address, or set LEAGUE_PUBLIC_URL.")
    lines = {"vkey": str(key), "qpd": REQUESTS_A_DAY, "contact": contact}
    if as_json:
        print_json(lines)
        return
    print("\n".join(f"{name} {value}" for name, value in lines.items()))
    tell(f"\nSend those lines as witness-network.org describes. Readers need this line in their policy:\nlog {key}")
