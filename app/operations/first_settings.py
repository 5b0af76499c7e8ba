"""Writing a new league's `.env` from a few answers."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

from app.installation import environment
from app.installation.home import live_home
from app.operations.processes.launch import Launch
from app.system.errors import BadInput
from app.system.files import write_durably
from app.venues.configured import COINBASE


@dataclass(frozen=True)
class Question:
    setting: str
    text: str
    default: str = ""
    secret: bool = False
    applies: Callable[[Mapping[str, str]], object] = lambda answers: True
    is_path: bool = False


QUESTIONS = (
    Question("LEAGUE_NAME", "The league's name", "AI Trading League"),
    Question("LEAGUE_LANGUAGE", "Its language, en or es", "en"),
    Question("LEAGUE_PUBLIC_URL", "Its public address, such as https://league.example.org"),
    Question(
        "LEAGUE_VENUE", "The exchange whose prices it plays, such as coinbase, kraken, binance or bitso", "coinbase"
    ),
    Question(
        "LEAGUE_STABLECOIN",
        "A stablecoin to take for dollars if it has no USD markets, such as USDT at binance",
        applies=lambda answers: answers["LEAGUE_VENUE"].lower() != COINBASE,
    ),
    Question("LEAGUE_FIELD_URL", "A server of language models, such as http://127.0.0.1:11434/v1 for Ollama"),
    Question("LEAGUE_FIELD", "The models that compete, separated by commas", applies=itemgetter("LEAGUE_FIELD_URL")),
    Question("LEAGUE_FIELD_KEY", "That server's key, if it needs one", secret=True, applies=itemgetter("LEAGUE_FIELD")),
    Question("LEAGUE_ALERT_URLS", "Where your alerts go, as Apprise writes it, such as ntfys://TOPIC", secret=True),
    Question("LEAGUE_WITNESS_POLICY", "A policy file that lists its witnesses", is_path=True),
    Question("LEAGUE_BACKUP_FOLDER", "A folder for daily backups, best on another disk", is_path=True),
)


def tidied(question: Question, answer: str) -> str:
    answer = answer.strip()
    if not answer.isprintable():
        raise BadInput(f"{question.setting} must be one line of plain text.")
    return str(Path(answer).expanduser().absolute()) if question.is_path and answer else answer


def check(answers: Mapping[str, str]) -> None:
    """As `league run` would check them. It calls no server."""
    with _as_settings(answers):
        Launch(home=live_home(None)).check_settings()


def write(path: Path, answers: Mapping[str, str], *, overwrite: bool) -> Path | None:
    """Only its owner can read it. Returns where a file that was there has been kept."""
    lines = ["# The league's settings. `.env.example` lists the others, and `league doctor` checks them all."]
    lines += [f"{name}={_quoted(value)}" for name, value in answers.items() if value]
    kept = None
    if overwrite and path.exists():
        kept = next(each for count in range(1, 10**6) if not (each := Path(f"{path}.before-{count}")).exists())
        write_durably(kept, path.read_bytes(), mode=0o600, overwrite=False)
    write_durably(path, "\n".join([*lines, ""]).encode(), mode=0o600, overwrite=overwrite)
    return kept


def _quoted(value: str) -> str:
    """Single quotes, inside which neither the league nor Compose takes `$` for a variable."""
    if re.fullmatch(r"[\w@%+=:,./-]+", value, re.ASCII):
        return value
    return "'{}'".format(value.replace("\\", "\\\\").replace("'", "\\'"))


@contextmanager
def _as_settings(answers: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    # A file that isn't there, so that one which is about to be replaced has no say.
    os.environ.update(answers, LEAGUE_ENV_FILE=f"{environment.env_file()}.new")
    try:
        yield
    except BadInput as error:
        raise BadInput(str(error).partition(" Correct it in ")[0]) from None
    finally:
        os.environ.clear()
        os.environ.update(before)
