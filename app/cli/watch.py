import re
import signal
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer

from app.cli.common import JsonOption, command, print_json, tell
from app.installation.home import default_path
from app.system.clock import RealClock, Stopped, iso
from app.system.errors import BadInput
from app.witness.alarm import Alarm, NoUsableAnswer
from app.witness.compare import compare
from app.witness.cosigner import Cosigner
from app.witness.folder import own_folder
from app.witness.remote import Remote
from app.witness.watcher import AlarmStands, Watcher
from league_verify.command import key_in
from league_verify.notes import Key, NoteError, parse_key
from league_verify.remote import published_paths, site_path

app = command()


@app.command()
def watch(
    url: Annotated[str | None, typer.Argument(help="The league's site, such as https://league.example.")] = None,
    folder: Annotated[
        Path | None, typer.Option("--dir", help="Where the record is kept. Default: one for this site, in your data.")
    ] = None,
    key: Annotated[
        str | None,
        typer.Option(help="The league's verifier key, or a file that holds it. Default: pinned at first use."),
    ] = None,
    cosign: Annotated[str | None, typer.Option(metavar="NAME", help="Cosign each checkpoint under this name.")] = None,
    cosign_key: Annotated[Path | None, typer.Option(help="Your private key's file, made at first use.")] = None,
    every: Annotated[int, typer.Option(min=1, max=120, help="Seconds between visits.")] = 30,
    once: Annotated[bool, typer.Option("--once", help="Catch up, check, and exit.")] = False,
    others: Annotated[
        tuple[Path, Path] | None, typer.Option("--compare", metavar="DIR DIR", help="Compare two witnesses' records.")
    ] = None,
    as_json: JsonOption = False,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="Also serve as a standard witness (c2sp.org/tlog-witness), on this port."),
    ] = None,
    host: Annotated[str, typer.Option(help="The address on which --port listens.")] = "127.0.0.1",
) -> None:
    """Be a witness: keep a league's record, and exit with 1 on a rewrite, a fork, or a seal after the price."""
    if (url is None) == (others is None):
        raise BadInput("Give either a league's address, or --compare with two witnesses' folders.")
    if cosign_key and cosign is None:
        raise BadInput("--cosign-key needs --cosign NAME.")
    if port is not None and (cosign is None or once or others):
        raise BadInput("--port needs a league's address and --cosign NAME, and can't be used with --once.")
    try:
        if others:
            _compare(others[0].expanduser(), others[1].expanduser(), as_json)
        elif url is not None:
            (site, published_at), data = _site(url), default_path("practice").expanduser().parent
            folder = (folder or data / "witness" / re.sub(r"[^\w.-]", "_", site.partition("://")[2])).expanduser()
            key_file = (cosign_key or data / "witness.pem").expanduser()
            if cosign is not None and key_file.resolve().is_relative_to(folder.resolve()):
                raise BadInput(f"--cosign-key: keep {key_file} outside {folder}, which is meant to be published.")
            cosigner = None if cosign is None else Cosigner.load_or_make(cosign, key_file)
            address = None if port is None else (host, port)
            _watch(
                Remote(site, published_at),
                folder,
                _key(key_in(key)),
                cosigner,
                None if once else every,
                address,
                as_json,
            )
    except OSError as error:
        raise BadInput(f"{error.filename or folder} can't be used: {error.strerror}.") from None


def _site(url: str) -> tuple[str, list[str]]:
    """The site's address, and where it may lie as plain files. Any of its pages will do, as pasted from a browser."""
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in parts.netloc:
            host = f"{parts.scheme}://{parts.netloc.lower()}"
            return host + site_path(parts.path), [host + path for path in published_paths(parts.path)]
    raise BadInput("Give the league's address with http:// or https://, and no password: https://league.example.")


def _key(text: str | None) -> Key | None:
    try:
        return None if text is None else parse_key("".join(text.split()))
    except NoteError as error:
        raise BadInput(f"--key: {error}. Copy it from the league's announcement.") from None


def _watch(
    remote: Remote,
    path: Path,
    key: Key | None,
    cosigner: Cosigner | None,
    every: int | None,
    address: tuple[str, int] | None,
    as_json: bool,
) -> None:
    clock, stands = RealClock(), None
    with closing(remote), own_folder(path) as folder, ExitStack() as stack:
        watcher = Watcher(
            folder, remote, clock, lambda news: tell(f"{iso(clock.now())} {news}"), key=key, cosigner=cosigner
        )
        tell(f"Watching {remote.url}. The record is in {path}.")
        if cosigner and address:
            from app.web.server import address_of, listen
            from app.witness.server import WitnessServer

            listener = stack.enter_context(listen(*address))
            stack.enter_context(WitnessServer(watcher, folder, cosigner, clock).serving(listener))
            tell(
                "Ask the operator to add this line to the league's policy, with the address at which it can reach you:"
                f"\n  witness {cosigner.key.name} {cosigner.key} {address_of(listener)}"
            )
        elif cosigner:
            tell(f"To be shown on the site, ask its operator to add this key to LEAGUE_WITNESSES:\n  {cosigner.key}")
        try:
            if every:
                signal.signal(signal.SIGTERM, lambda *_: clock.stopping.set())
                with suppress(Stopped):
                    watcher.run(every)
            else:
                watcher.visit()
                while watcher.has_more:
                    watcher.visit()
        except NoUsableAnswer as no_answer:
            raise BadInput(f"The site {remote.url} {no_answer}. Check the address, or try again later.") from None
        except AlarmStands as alarm:
            stands = alarm
    if as_json:
        pinned, raised = folder.key and str(folder.key), stands and stands.raised
        print_json({"ok": not stands, "dir": str(path), "key": pinned, "alarm": raised, "seasons": watcher.summary()})
    if stands:
        raise stands
    for each in [] if as_json else watcher.summary():
        missing = f" Blobs missing: {each.missing_blobs}." if each.missing_blobs else ""
        print(
            f"Season {each.season}: {each.size} entries, one history. "
            f"Seals held before their price: {each.witnessed} of {each.seals}.{missing}"
        )


def _compare(first: Path, second: Path, as_json: bool) -> None:
    try:
        agreements = compare(first, second)
    except Alarm as alarm:
        notes = [note for note in alarm.evidence.values() if isinstance(note, str)]
        if as_json:
            print_json(
                {"ok": False, "alarm": {"kind": alarm.kind, "message": str(alarm), "notes": notes}, "seasons": []}
            )
        else:
            tell("\n".join([*notes, "Keep both folders: they are the evidence."]))
        raise
    if as_json:
        print_json({"ok": True, "alarm": None, "seasons": agreements})
        return
    for each in agreements:
        unsettled = f" Checkpoints beyond both, and so not compared: {each.unsettled}." if each.unsettled else ""
        verdict = f"one history, over {each.checkpoints} checkpoints" if all(each.sizes) else "only one has it"
        print(f"Season {each.season}: {verdict}. They hold {each.sizes[0]} and {each.sizes[1]} entries.{unsettled}")
