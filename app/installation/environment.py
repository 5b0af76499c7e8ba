"""Where settings come from: the process's environment, over a `.env` file in the current folder."""

import io
import os
import re
import stat
from pathlib import Path
from typing import TYPE_CHECKING

from app.system.errors import BadInput
from app.system.files import decode_text

if TYPE_CHECKING:
    from dotenv.parser import Binding

PREFIX = "LEAGUE_"
PROXIES_SETTING = "FORWARDED_ALLOW_IPS"  # uvicorn's own name
MAX_ENV_FILE_BYTES = 1 << 20
_NAME = re.compile(r"[\w.-]+", re.ASCII)


def env_file() -> Path:
    return Path(os.environ.get("LEAGUE_ENV_FILE") or ".env")


def from_file() -> dict[str, str]:
    path = env_file()
    try:
        found = path.stat()  # from Python 3.14, `is_file` would take a refusal for absence
        if not stat.S_ISREG(found.st_mode):
            return {}
        if found.st_size > MAX_ENV_FILE_BYTES:
            raise BadInput(f"{path} is over 1 MB, so it is not a settings file. Start again from .env.example.")
        text = decode_text(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise BadInput(f"{path.absolute()}, where the settings would be, can't be read: {error.strerror}.") from None

    from dotenv.parser import parse_stream

    values = {}
    for line in parse_stream(io.StringIO(text)):
        if problem := _problem(line):
            raw = line.original.string
            number = line.original.line + raw[: len(raw) - len(raw.lstrip())].count("\n")
            raise BadInput(f"{path}, line {number}: {problem}.")  # the line itself may hold a secret
        if line.key and line.value and line.value.strip():
            values[line.key.upper()] = line.value.strip()
    return values


def _problem(line: "Binding") -> str | None:
    name, value = line.key or "", (line.value or "").strip()
    if line.error or (name and (line.value is None or not _NAME.fullmatch(name))):
        return "write each setting as NAME=value, and close any quote"
    has_escapes = any(character < " " and character not in line.original.string.strip() for character in value)
    if has_escapes and name.upper().startswith(PREFIX) and "-----BEGIN" not in value:  # a PEM key has lines
        return "between double quotes, a backslash before a letter such as t or n is an escape. Use single quotes"
    return None


def from_process() -> dict[str, str]:
    return {name: value.strip() for name, value in os.environ.items() if name.startswith(PREFIX) and value.strip()}


def everything() -> dict[str, str]:
    """An empty value counts as not set."""
    return from_file() | from_process()


def trusted_proxies() -> str | None:
    return os.environ.get(PROXIES_SETTING, "").strip() or from_file().get(PROXIES_SETTING)
