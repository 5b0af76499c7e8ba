"""Writing a new league's `.env` from a few answers."""

import io
import os
import re
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

from dotenv.parser import parse_stream

from app.installation import environment
from app.installation.home import live_home
from app.installation.published_folders import refuse_if_published
from app.installation.typed_path import typed_path
from app.operations.processes.launch import Launch
from app.system.errors import BadInput
from app.system.files import decode_text, write_durably
from app.venues.configured import COINBASE


@dataclass(frozen=True)
class Question:
    setting: str
    text: str
    default: str = ""
    secret: bool = False
    applies: Callable[[Mapping[str, str]], object] = lambda answers: True
    is_path: bool = False
    belongs_to: str | None = None  # a setting whose change makes the old answer wrong, as a key is for another server


QUESTIONS = (
    Question("LEAGUE_NAME", "The league's name", "AI Trading League"),
    Question("LEAGUE_LANGUAGE", "Its language, en or es", "en"),
    Question("LEAGUE_PUBLIC_URL", "Its public address, such as https://league.example.org"),
    Question("LEAGUE_CONTACT", "How spectators can reach you, such as an email address"),
    Question(
        "LEAGUE_VENUE", "The exchange whose prices it plays, such as coinbase, kraken, binance or bitso", "coinbase"
    ),
    Question(
        "LEAGUE_STABLECOIN",
        "A stablecoin to take for dollars if it has no USD markets, such as USDT at binance",
        applies=lambda answers: answers["LEAGUE_VENUE"].lower() != COINBASE,
        belongs_to="LEAGUE_VENUE",
    ),
    Question("LEAGUE_FIELD_URL", "A server of language models, such as http://127.0.0.1:11434/v1 for Ollama"),
    Question(
        "LEAGUE_FIELD",
        "The models that compete, separated by commas",
        applies=itemgetter("LEAGUE_FIELD_URL"),
        belongs_to="LEAGUE_FIELD_URL",
    ),
    Question(
        "LEAGUE_FIELD_KEY",
        "That server's key, if it needs one",
        secret=True,
        applies=itemgetter("LEAGUE_FIELD"),
        belongs_to="LEAGUE_FIELD_URL",
    ),
    Question("LEAGUE_ALERT_URLS", "Where your alerts go, as Apprise writes it, such as ntfys://TOPIC", secret=True),
    Question("LEAGUE_WITNESS_POLICY", "A policy file that lists its witnesses", is_path=True),
    Question("LEAGUE_BACKUP_FOLDER", "A folder for daily backups, best on another disk", is_path=True),
)


_NO = {"no", "n", "none", "nope", "nothing", "off", "false", "skip", "-", "ninguno", "ninguna", "nada"}
_YES = {"yes", "y", "ok", "on", "true", "sí", "si", "s"}
_PLACES = ("LEAGUE_HOME", "LEAGUE_PUBLISH_FOLDER")
_HEADING = "# The league's settings. `.env.example` lists the others, and `league doctor` checks them all.\n"


def tidied(question: Question, answer: str) -> str:
    """What was meant: `no` leaves a setting out, and a path is read as a shell would read it."""
    answer = answer.strip()
    if not answer.isprintable():
        raise BadInput(f"{question.setting} must be one line of plain text.")
    word = answer.lower().rstrip(".!")
    if not question.default and word in _NO:
        return ""
    if not question.default and word in _YES:
        raise BadInput(f"{question.setting} takes the thing itself, not a yes. To leave it out, answer no.")
    if not (question.is_path and answer):
        return answer
    path = re.sub(r"""^(["'])(.+)\1$""", r"\2", answer)
    if os.path.expanduser(os.path.expandvars(path)).startswith(("$", "~")):
        raise BadInput(f"{question.setting}: {path.partition('/')[0]} stands for nothing here. Give the whole path.")
    return str(typed_path(path))


def former_answer(question: Question, answers: Mapping[str, str], former: Mapping[str, str]) -> str:
    """What the file that is being replaced says, if that still holds."""
    other = next((each for each in QUESTIONS if each.setting == question.belongs_to), None)
    if other and (answers[other.setting] or other.default) != former.get(other.setting, other.default):
        return ""
    return former.get(question.setting, "")


def check(answers: Mapping[str, str], former: Mapping[str, str]) -> None:
    """As `league run` would check them. It calls no server. The doctor checks the settings that are only kept."""
    with _as_settings({name: former[name] for name in _PLACES if name in former} | dict(answers)):
        Launch(home=live_home(None)).check_settings()


def write(path: Path, answers: Mapping[str, str], *, overwrite: bool) -> Path | None:
    """Only its owner can read it. Of a file that was there, the other lines stay. Returns where a copy of it is."""
    refuse_if_published(path, "The settings file")
    kept, others = None, ""
    if overwrite and path.exists():
        kept = next(each for count in range(1, 10**6) if not (each := Path(f"{path}.before-{count}")).exists())
        write_durably(kept, path.read_bytes(), mode=0o600, overwrite=False)
        others = "".join(_lines_apart_from(answers, decode_text(path.read_bytes()))).replace(_HEADING, "")
    lines = "".join(f"{name}={_quoted(value)}\n" for name, value in answers.items() if value)
    write_durably(path, f"{_HEADING}{lines}{others}".encode(), mode=0o600, overwrite=overwrite)
    return kept


def _lines_apart_from(names: Container[str], text: str) -> Iterator[str]:
    """As they were written, comments too. A mistyped setting stays for the doctor to name; other bad lines go."""
    for line in parse_stream(io.StringIO(text, newline=None)):
        written, is_bad = line.original.string, line.error or (line.key is not None and line.value is None)
        mistyped = re.search(rf"{environment.PREFIX}\w+", written, re.IGNORECASE) if is_bad else None
        name = mistyped[0] if mistyped else line.key or ""
        if (mistyped or not is_bad) and name.upper() not in names:
            yield written.rstrip("\n") + "\n"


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
