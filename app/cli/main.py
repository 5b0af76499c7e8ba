"""The entry point: finds the command, and turns our errors into one message and an exit code."""

import atexit
import gc
import sys
from collections.abc import Callable, Sequence
from importlib import import_module

from app import __version__
from app.system.errors import BadInput, LeagueError

# Each command names a module beside this one, whose `app` it is. The help is here so that listing imports none.
GROUPS = {
    "For anyone": {
        "demo": "Play a whole season offline, then serve the site.",
        "standings": "Print a season's standings.",
        "predictions": "Who predicts best, in a season or over all live seasons.",
        "compare": "Each machine's model, result, cost and habits.",
        "evidence": "Skill or luck: a verdict on each machine.",
        "luck": "The chance of graduating by luck.",
    },
    "For spectators": {
        "verify": "Check a site or an archive: its signatures and every rule.",
        "watch": "Be a witness: raise the alarm if a league's past changes.",
    },
    "For experimenters and authors": {
        "experiment": "Which model is better? Play many windows, and write a report.",
        "field": "Try the language models, and show the prompt that they share.",
        "agent": "Make, check, pack and enter machines.",
        "data": "Check, import and fetch candle files.",
        "replay": "Play one season over stored candles.",
        "lab": "Studies that replay a machine many times.",
    },
    "For the operator": {
        "init": "Set up a new league, from a few questions.",
        "doctor": "Check everything that a live league needs.",
        "run": "Run the live league and its site.",
        "status": "What happened last hour, what is next, and the coverage.",
        "season": "List the seasons, schedule the next, or end one early.",
        "register": "Print what public witnesses need to know of the league.",
        "serve": "Serve the site and the API alone.",
        "publish": "Write the public site as plain files, for any file host.",
        "export": "Write a season's public files to a folder.",
        "backup": "Back up a league, even while it runs.",
        "restore": "Bring a league back from a backup, and catch it up.",
        "database": "Migrate the database, make its roles, or move it to Postgres.",
    },
    "For the owner": {
        "mirror": "Copy a champion: rehearse, sign, and switch off.",
    },
}
COMMANDS = [name for group in GROUPS.values() for name in group]


def _usage() -> str:
    width = max(map(len, COMMANDS))
    groups = (
        "\n".join([f"{title}:", *(f"  {name:<{width}}  {summary}" for name, summary in group.items())])
        for title, group in GROUPS.items()
    )
    return "\n\n".join(
        [
            "Usage: league COMMAND [OPTIONS]",
            "Trading machines on real prices, with a ledger that anyone can verify.",
            *groups,
            "`league COMMAND --help` gives its options, and `league --version` the release.",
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
