"""Logs on standard error, one record a line, with secrets taken out."""

import json
import logging
import os
import re
import sys
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Literal, Self
from urllib.parse import unquote

from app.installation.legible_settings import legible_settings
from app.installation.settings import Section
from app.system.blanking import blanked
from app.system.clock import iso

HIDDEN = "[hidden]"

_SECRET_NAME = re.compile(r"_(KEY|KEY_NAME|SECRET|TOKEN|PASSWORD|PIN|ALERT_URLS|HEARTBEAT_URL)$")
_MIN_SECRET_LENGTH = 6  # hiding anything shorter would mangle ordinary words, and so give it away
_PASSWORD_IN_ADDRESS = re.compile(r"(?<=://)([^\s/:@]*:)([^\s/]+)(?=@)")
_PATTERNS = (
    (re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)", re.DOTALL), HIDDEN),
    (_PASSWORD_IN_ADDRESS, rf"\1{HIDDEN}"),
    (re.compile(r"\b(Bearer )[\w.~+/=-]{8,}"), rf"\1{HIDDEN}"),
    (re.compile(r"(?i)([?&][\w-]*(?:key|token|secret|password|pin)=)[^\s&\"']+"), rf"\1{HIDDEN}"),
)
# These log whole addresses and headers.
_TALKATIVE = ("alembic", "apscheduler", "ccxt", "httpcore", "httpx", "requests", "urllib3")
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029]")


class LogSettings(Section):
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["auto", "json", "text"] = "auto"  # auto: text on a terminal


class Scrubber:
    """Hides the values of secret settings, and whatever else has the shape of a secret."""

    def __init__(self, settings: Mapping[str, str]) -> None:
        secrets = set()
        for name, value in settings.items():
            if _SECRET_NAME.search(name):
                secrets |= {value, *re.split(r"[,;\s]+(?=\w+://)", value)}
            for _, password in _PASSWORD_IN_ADDRESS.findall(value):
                secrets |= {password, unquote(password)}
        self._secrets = sorted((each for each in secrets if len(each) >= _MIN_SECRET_LENGTH), key=len, reverse=True)

    @classmethod
    def from_settings(cls) -> Self:
        # A model's key may have any name.
        return cls({**os.environ, **legible_settings()})

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = blanked(text, secret, HIDDEN)
        for pattern, replacement in _PATTERNS:
            text = pattern.sub(replacement, text)
        return text


class _Formatter(logging.Formatter):
    def __init__(self, process_name: str, as_json: bool, scrub: Scrubber) -> None:
        super().__init__()
        self._process_name, self._as_json, self._scrub = process_name, as_json, scrub

    def format(self, record: logging.LogRecord) -> str:
        time, level = iso(datetime.fromtimestamp(record.created, UTC)), record.levelname.lower()
        message = self._scrub(record.getMessage())
        trace = self._scrub(self.formatException(record.exc_info)) if record.exc_info else None
        if not self._as_json:
            label = "" if level == "info" else f"{level}: "
            text = "\n".join(filter(None, (f"{time} {self._process_name}: {label}{message}", trace)))
            # Indented, so that a machine's text can't pass for a record of its own.
            return _CONTROLS.sub(" ", text).replace("\n", "\n    ")
        extras = {
            name: value if isinstance(value, int | None) else self._scrub(str(value))
            for name, value in vars(record).items()
            if name not in _STANDARD_FIELDS
        }
        fields = {"time": time, "level": level, "process": self._process_name, "logger": record.name}
        return json.dumps(fields | {"message": message} | extras | ({"exception": trace} if trace else {}))


def configure(process_name: str) -> None:
    """Call once, at the start of a long-running process. Fields passed as `extra=` become JSON fields."""
    settings = LogSettings.load()
    as_json = settings.log_format == "json" or (settings.log_format == "auto" and not sys.stderr.isatty())
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(process_name, as_json, Scrubber.from_settings()))
    logging.basicConfig(level=settings.log_level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in _TALKATIVE:
        logging.getLogger(name).setLevel(logging.WARNING)
