import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.common import HomeOption, JsonOption, command, print_json, tell
from app.installation.home import Home, home_to_read, live_home
from app.mirror.files import Files
from app.mirror.owner.switch import Switch
from app.mirror.owner.wire import Request
from app.mirror.words import Refused, say
from app.system.errors import BadInput, CheckFailed, LeagueError

if TYPE_CHECKING:
    from app.mirror.owner.console import Console
    from app.mirror.owner.status import Status

app = command()

WaitOption = Annotated[float, typer.Option("--wait", min=0, help="Seconds to wait for the sales.")]


@app.callback()
def mirror() -> None:
    """The owner's controls: rehearse, sign, and switch off."""


def _place(home: Path | None) -> Home:
    """A home of replays never borrows the live league's database."""
    return home_to_read(home) if home else live_home(None)


def _console(home: Path | None) -> "Console":
    from app.mirror.owner.console import Console

    return Console(_place(home))


def _answer(prompt: str, *, secret: bool = False) -> str:
    """A PIN is never an option, where the shell's history and the list of processes would show it."""
    if secret and sys.stdin.isatty():
        from getpass import getpass

        return getpass(prompt)
    print(prompt, end="" if sys.stdin.isatty() else "\n", file=sys.stderr, flush=True)
    return sys.stdin.buffer.readline(1000).decode("utf-8-sig", errors="replace").strip()


def _agrees(question: str) -> bool:
    return _answer(f"{question} Type yes: ").lower() in ("yes", "y", "sí", "si")


def _show(status: "Status", as_json: bool) -> None:
    from app.mirror.owner.text import status_text

    print_json(status) if as_json else print(status_text(status))


@app.command()
def status(home: HomeOption = None, as_json: JsonOption = False) -> None:
    """The state, what is copied, and what is held."""
    console = _console(home)
    if not console.files.has_run:
        tell(f"warning: no mirror has ever run in {console.files.private.parent}. If you have one, check --home.")
    _show(console.status(), as_json)


@app.command()
def rehearse(
    machine: Annotated[str, typer.Option(help="Default: the champion. Another counts toward nothing.")] = "",
    capital: Annotated[str, typer.Option(help="Pretend dollars.")] = "500",
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Copy a machine with no money, on real quotes."""
    from app.mirror.owner.status import Status

    console = _console(home)
    console.ask(Request(action="rehearse", machine=machine, capital=capital), Status)
    _show(console.status(), as_json)


@app.command()
def approve(
    capital: Annotated[str, typer.Option(help="The real dollars to copy with.")] = "",
    key_is_restricted: Annotated[
        bool, typer.Option("--key-is-restricted", help="You confirm that the key works only from this server.")
    ] = False,
    accept_loss: Annotated[
        bool, typer.Option("--accept-loss", help="You know that the champion makes no profit at your fee.")
    ] = False,
    accept_no_evidence: Annotated[
        bool, typer.Option("--accept-no-evidence", help="You know that it shows no evidence of skill.")
    ] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Review the champion, then sign with the PIN to copy it with real money."""
    from app.mirror.owner import text
    from app.mirror.owner.capital import parse_capital
    from app.mirror.owner.status import Review, Status

    console = _console(home)
    tell("Checking the champion's season. The first time, fetching the venue's candles takes a few minutes.")
    review: Review = console.ask(Request(action="review"), Review)
    tell(text.review_text(review, console.status()))
    evidence = text.evidence_of(_place(home), review)
    tell(text.evidence_text(evidence))
    if review.obstacles or not console.access.has_pin:
        raise Refused((*review.obstacles, "no_pin")[0])
    champion, dollars = review.champion, parse_capital(capital or _answer("Capital, in dollars: "))
    weighed: Review = console.ask(Request(action="review", capital=str(dollars)), Review)
    assert weighed.terms
    if obstacle := next(iter(weighed.obstacles), weighed.terms.obstacle):
        raise BadInput(text.obstacle_text(obstacle, weighed.terms))
    for line in text.terms_text(weighed.terms):
        tell(line)
    if not key_is_restricted and not _agrees("Is the key restricted to this server's address?"):
        raise Refused("not_restricted")
    accepted = {"accept_loss": accept_loss, "accept_no_evidence": accept_no_evidence}
    for caution in weighed.cautions(evidence.grade):
        tell(f"Warning. {text.caution_text(caution, weighed)}")
        if not accepted[caution] and not _agrees("Do you accept that?"):
            raise Refused("not_accepted")
    pin = _answer(f"PIN, to copy {champion.machine} with ${dollars} of real money: ", secret=True)
    signature = Request(
        action="approve",
        machine=champion.machine,
        hash=champion.hash,
        capital=str(dollars),
        key_is_restricted=True,
        pin=pin,
    )
    console.ask(signature, Status)
    _show(console.status(), as_json)


@app.command()
def kill(
    keep: Annotated[bool, typer.Option("--keep", help="Sell nothing: the coins become your own.")] = False,
    wait: WaitOption = 30,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Switch off at once, and sell what the mirror bought. Needs no PIN and no running process."""
    if not _pull_switch(home, keep):
        return status(home, as_json)
    tell("Switched off: nothing more will be bought.")
    try:
        settled = _console(home).settle(wait)
    except (LeagueError, OSError) as error:
        raise CheckFailed(f"The mirror is off, but this command could not see to its sales. {error}") from None
    _show(settled, as_json)
    if settled.may_hold_coins:
        holds = "still holds" if settled.holds_coins else "may still hold"
        raise CheckFailed(f"The mirror is off, but {holds} coins. It goes on trying whenever it runs.")


def _pull_switch(home: Path | None, keep: bool) -> bool:
    """Whether there is a mirror to obey it. With --home, not even the settings are read first."""
    try:
        files = Files.of(Home(home.expanduser().absolute()) if home else live_home(None))
        files.require_here()
        # Run from another folder, with no `.env`, this must not pass for the real mirror being off.
        if home is None and not files.has_run:
            raise BadInput(f"No mirror has ever run in {files.private.parent}.")
        files.create()
        Switch(files).pull(keep=keep)
    except BadInput as error:
        hint = "" if home else " Give its folder with --home."
        raise BadInput(f"The mirror was NOT switched off. {error}{hint}") from None
    except OSError as error:
        raise CheckFailed(
            f"The mirror was NOT switched off: {error.filename or 'its folder'} can't be written ({error.strerror}). "
            "Run this as the league's user, stop the mirror's process, or revoke the key at the venue."
        ) from None
    return files.has_run


@app.command()
def check(
    round_trip: Annotated[
        bool,
        typer.Option("--round-trip", help="Also buy and sell the minimum of Bitcoin, with real money and the PIN."),
    ] = False,
    wait: WaitOption = 60,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Read the key's permissions, the fee, and which dollars the account holds and may trade."""
    import msgspec

    from app.mirror.owner.status import AccountCheck, Status
    from app.mirror.owner.text import account_text, book_text

    console = _console(home)
    try:
        account: AccountCheck = console.ask(Request(action="check"), AccountCheck)
    except Refused as refusal:
        raise (refusal if refusal.code == "no_key" else CheckFailed(str(refusal))) from None
    found: dict[str, Any] = msgspec.to_builtins(account)
    (tell if as_json else print)(account_text(account))
    complete, barred = True, any(wallet.in_use and wallet.can_trade is False for wallet in account.wallets)
    if round_trip and not barred:
        if account.round_trip_dollars is None or not console.access.has_pin:
            raise Refused("no_pin" if account.round_trip_dollars else "no_quote")
        pin = _answer(f"PIN, to buy and sell about ${account.round_trip_dollars} of real Bitcoin: ", secret=True)
        console.ask(Request(action="round_trip", pin=pin), Status)
        settled = console.settle(wait)
        found["round_trip"] = trip = settled.books["check"]
        (tell if as_json else print)(book_text("check", trip))
        complete = trip.report.fills >= 2 and not settled.holds_coins
    if as_json:
        print_json(found)
    if barred:
        raise CheckFailed(say("unavailable"))
    if not complete:
        raise CheckFailed("The round trip is not complete. `league mirror status` shows what is left of it.")


@app.command()
def report(
    csv: Annotated[Path | None, typer.Option("--csv", help="Also write the real fills to this file.")] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Mirror against paper: delay, slippage, fees and orders dropped."""
    from app.installation.published_folders import refuse_if_published
    from app.mirror.owner.text import book_text
    from app.mirror.report import fills_sheet
    from app.system.files import write_durably

    console = _console(home)
    if csv:
        refuse_if_published(csv, "--csv")
        sheet = fills_sheet(console.journal().history)
        try:
            if csv.exists() and csv.stat().st_size and not csv.read_bytes().startswith(sheet.partition(b"\r")[0]):
                raise BadInput(f"--csv: {csv} holds something else. Choose another name.")
            write_durably(csv, sheet, mode=0o600)
        except OSError as error:
            raise BadInput(f"--csv: {csv} can't be written: {error.strerror}.") from None
    books = console.status().books
    if as_json:
        print_json({name: book.report for name, book in books.items()})
    else:
        print("\n\n".join(book_text(name, book) for name, book in books.items()) or say("never_started"))


@app.command("set-pin")
def set_pin(home: HomeOption = None) -> None:
    """Set the PIN, or replace a forgotten one. Ends a lockout."""
    pin = _answer("New PIN, 6 digits or more: ", secret=True)
    if sys.stdin.isatty() and _answer("Again: ", secret=True) != pin:
        raise BadInput("The two differ. The PIN was not changed.")
    _console(home).access.set_pin(pin)
    print("The PIN is set.")


@app.command()
def pair(
    name: Annotated[str, typer.Option(help="What to call the device, for `revoke`.")] = "phone",
    url: Annotated[str | None, typer.Option(help="The site's address. Default: LEAGUE_PUBLIC_URL.")] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a QR code that gives one phone the owner's page."""
    import re

    import segno

    from app.installation.settings import Settings
    from app.installation.site_address import site_address

    settings = Settings.load()
    site = (url or settings.public_url or site_address(_place(home)) or f"http://127.0.0.1:{settings.port}").rstrip("/")
    is_local = re.fullmatch(r"http://(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", site)
    if not is_local and not re.fullmatch(r"https://\S{1,200}", site):
        raise BadInput(f"The owner's page needs HTTPS, and {site} is not. Set LEAGUE_PUBLIC_URL, or give --url.")
    code = _console(home).access.invite(name)
    link = f"{site}/owner/pair?code={code}"
    if as_json:
        return print_json({"link": link, "code": code})
    segno.make(link, error="l").terminal(compact=True, border=2)
    print(f"{link}\nScan it, or open it, within 10 minutes. It works once.")
    if is_local:
        tell("This address works only on the server itself. For a phone, set LEAGUE_PUBLIC_URL to an https:// one.")


@app.command()
def revoke(
    name: Annotated[str | None, typer.Option(help="Default: every device.")] = None, home: HomeOption = None
) -> None:
    """Take the owner's page away from a lost phone."""
    access = _console(home).access
    names = sorted({device.name for device in access.devices()})
    if name is not None and name not in names:
        raise BadInput(f"--name: no device is called {name!r}. Paired: {', '.join(names) or 'none'}.")
    print(f"Devices revoked: {access.revoke(name)}.")


@app.command()
def serve(
    home: HomeOption = None, supervised: Annotated[bool, typer.Option("--supervised", hidden=True)] = False
) -> None:
    """Run the mirror. `league run` starts this by itself."""
    from app.installation import logs
    from app.mirror.service import serve_until_stopped
    from app.mirror.unwatched import telling_of_failure

    with telling_of_failure(home):
        logs.configure("mirror")
        serve_until_stopped(_place(home), supervised=supervised)
