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

_LOCAL_ORIGINS = ("localhost/", "127.")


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
    lines = {"vkey": str(key), "origin": key.name, "qpd": REQUESTS_A_DAY, "contact": contact}
    if key.name.startswith(_LOCAL_ORIGINS):
        tell(
            f"warning: the origin, {key.name}, names no public host, so a witness's keeper may refuse it. It was "
            "fixed at the first start: for another, set LEAGUE_PUBLIC_URL and start a league in a new home."
        )
    if as_json:
        print_json(lines)
        return
    print("\n".join(f"{name} {value}" for name, value in lines.items()))
    tell(
        "\nSend those lines to participate@lists.witness-network.org, which is a public list, or to a witness's own "
        "keeper. That network's lists are for testing and staging only, so its witnesses may come and go.\n"
        f"Readers need this line in their policy:\nlog {key}"
    )
