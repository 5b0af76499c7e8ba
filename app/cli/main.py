"""The entry point: finds the command, and turns our errors into one message and an exit code."""

import atexit
import gc
import sys
from collections.abc import Callable, Sequence
from importlib import import_module

from app import __version__
from app.system.errors import BadInput, LeagueError

# Each names a module beside this one, whose `app` is the command. The help is here so that listing imports none.
COMMANDS = {
    "demo": "Play a whole season offline on synthetic prices, then serve the site.",
    "init": "Set up a new league: a few questions, then `.env` and the doctor.",
    "run": "Run the live league and its site.",
    "experiment": "Which model is better? Play each over many windows, and write a report.",
    "replay": "Play a season over stored candles, and print the standings.",
    "standings": "Print a season's standings, from the ledger.",
    "predictions": "Who predicts best, in a season or over all live seasons.",
    "compare": "Compare the machines: each one's model, result, cost and habits.",
    "export": "Write a season's public files to a folder.",
    "serve": "Serve the site and the API alone.",
    "publish": "Write the public site as plain files, for any file host.",
    "season": "Show the seasons and the all-time points; schedule the next, or end one early.",
    "verify": "Check an export, an archive or a site: the hashes, the signatures and every rule.",
    "watch": "Be a witness: follow a league, and raise the alarm if its past changes.",
    "register": "Print the lines with which to register the league with public witnesses.",
    "agent": "Make, check, forge and enter machines.",
    "field": "Show the prompt and the program that the field's language models share.",
    "data": "Check, import and fetch candle files.",
    "luck": "The chance of graduating by luck.",
    "evidence": "Skill or luck: the scorecard and the evidence for each machine.",
    "lab": "Studies that replay a machine many times.",
    "mirror": "The owner's controls: rehearse, sign, and switch off.",
    "status": "What happened last hour, what is next, and the coverage.",
    "doctor": "Check everything that a live league needs.",
    "backup": "Back up a league, even while it runs.",
    "restore": "Bring a league back from a backup, and catch it up.",
    "database": "Migrate the database, make its roles, or move it to Postgres.",
}


def _usage() -> str:
    width = max(map(len, COMMANDS))
    return "\n".join(
        [
            "Usage: league COMMAND [OPTIONS]",
            "",
            "The AI Trading League: trading machines on real prices, with a ledger that anyone can verify.",
            "",
            "Commands:",
            *(f"  {name:<{width}}  {summary}" for name, summary in COMMANDS.items()),
            "",
            "`league COMMAND --help` gives a command's options, and `league --version` the release.",
        ]
    )


def _load(name: str) -> Callable[..., object]:
    # Imports make many objects and little garbage: looking for it would be a fifth of a start.
    gc.disable()
    try:
        command: Callable[..., object] = import_module(f"app.cli.{name}").app
    finally:
        gc.freeze()
        gc.set_threshold(50_000)
        gc.enable()
    atexit.register(gc.freeze)  # nor need it be looked for on the way out
    return command


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        dispatch(arguments)
    except OSError as error:
        if error.filename is None:
            raise
        # Even asking whether a path exists can be refused, so no command could name every case itself.
        print(f"error: {error.filename} can't be used: {error.strerror}.", file=sys.stderr)
        sys.exit(BadInput.exit_code)


def dispatch(arguments: Sequence[str] | None = None) -> None:
    name, *rest = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if name in ("--help", "-h", "--version"):
        print(f"league {__version__}" if name == "--version" else _usage())
        return
    if name not in COMMANDS:
        print(f"error: there is no command {name!r}.\n\n{_usage()}", file=sys.stderr)
        sys.exit(2)
    unreadable = _unreadable_settings()
    try:
        _load(name)(args=rest, prog_name=f"league {name}")
    except LeagueError as error:
        print(f"error: {error}", file=sys.stderr)
        unreadable = None if str(error) == unreadable else unreadable
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        if unreadable:  # a command that needs no settings is not stopped by them
            print(f"warning: {unreadable}", file=sys.stderr)


def _unreadable_settings() -> str | None:
    from app.installation import environment

    try:
        environment.from_file()
    except BadInput as error:
        return str(error)
    return None
