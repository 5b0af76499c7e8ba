"""Who may ask: a device's token, and the PIN. Only hashes are stored, apart from the command line's own token."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from hashlib import sha256
from math import ceil

import msgspec
from argon2 import PasswordHasher, Type
from argon2.exceptions import InvalidHashError, VerificationError

from app.mirror.files import Files
from app.mirror.words import Refused
from app.system.clock import Clock
from app.system.errors import BadInput
from app.system.files import write_durably

FORMAT = 1
CONSOLE = "console"
CODE_LASTS = timedelta(minutes=10)
FREE_TRIES = 3
_FIRST_WAIT, _LONGEST_WAIT = timedelta(seconds=30), timedelta(hours=1)
# OWASP's setting for argon2id. A heavier one would slow the off switch, and no setting makes six digits hard to search.
_HASHER = PasswordHasher(time_cost=2, memory_cost=19_456, parallelism=1, type=Type.ID)


class Device(msgspec.Struct, kw_only=True):
    name: str
    paired_at: datetime


class _Stored(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    pin: str | None = None
    wrong_tries: int = 0
    last_try: datetime | None = None
    devices: dict[str, Device] = msgspec.field(default_factory=dict)  # by the token's hash
    codes: dict[str, Device] = msgspec.field(default_factory=dict)  # by the code's hash: invitations not yet used


class Access:
    def __init__(self, files: Files, clock: Clock) -> None:
        self._files, self._clock = files, clock
        self._path, self._console = files.private / "access.json", files.private / "console-token"
        self._unsaved: _Stored | None = None

    @property
    def has_pin(self) -> bool:
        return self._read().pin is not None

    def devices(self) -> list[Device]:
        return list(self._read().devices.values())

    def console_token(self) -> str:
        """Whoever can read the mirror's folder could set the PIN anyway. This is how the socket knows them."""
        self._files.create()
        if not self._console.exists():
            with suppress(FileExistsError):
                write_durably(self._console, secrets.token_urlsafe(32).encode(), mode=0o600, overwrite=False)
        return self._console.read_text()

    def set_pin(self, pin: str) -> None:
        """It ends a lockout too."""
        hashed = _HASHER.hash(_digits(pin))
        with self._changing() as stored:
            stored.pin, stored.wrong_tries = hashed, 0

    def invite(self, name: str) -> str:
        """A code that `pair` takes once, so that a link which is left in a history or a log is worth nothing."""
        if not re.fullmatch(r"\w[\w .'-]{0,39}", name) or name == CONSOLE:
            raise BadInput("A device's name is up to 40 letters, digits, spaces and hyphens, and is not 'console'.")
        code = secrets.token_urlsafe(24)
        with self._changing() as stored:
            stored.codes = {_digest(code): Device(name=name, paired_at=self._clock.now())}
        return code

    def pair(self, code: str) -> str:
        token = secrets.token_urlsafe(32)
        if _digest(code) not in self._read().codes:  # without the lock, so that a stranger holds up no one
            raise Refused("bad_code")
        with self._changing() as stored:
            device = stored.codes.pop(_digest(code), None)
            if device is None or abs(self._clock.now() - device.paired_at) > CODE_LASTS:
                raise Refused("bad_code")
            stored.devices[_digest(token)] = device
        return token

    def revoke(self, name: str | None) -> int:
        """Every device of that name, or all. Returns how many."""
        with self._changing() as stored:
            before = len(stored.devices)
            stored.devices = {digest: d for digest, d in stored.devices.items() if name not in (None, d.name)}
            stored.codes = {}
            return before - len(stored.devices)

    def device_of(self, token: str) -> str:
        if self._console.exists() and secrets.compare_digest(_digest(token), _digest(self.console_token())):
            return CONSOLE
        if (device := self._read().devices.get(_digest(token))) is None:
            raise Refused("not_paired")
        return device.name

    def check_pin(self, pin: str) -> None:
        with self._files.locked("access", 30):
            stored, now = self._read(), self._clock.now()
            if stored.pin is None:
                raise Refused("no_pin")
            if self._unsaved and self._unsaved.pin == stored.pin:
                stored.wrong_tries, stored.last_try = self._unsaved.wrong_tries, self._unsaved.last_try
            if wait := _seconds_to_wait(stored, now):
                raise Refused("locked", wait)
            digits = _digits(pin)
            # Counted before it is checked, so that a crash gives no free try.
            stored.wrong_tries, stored.last_try = stored.wrong_tries + 1, now
            self._count(stored)
            try:
                _HASHER.verify(stored.pin, digits)
            except (VerificationError, InvalidHashError):
                raise Refused("wrong_pin", _seconds_to_wait(stored, now) or None) from None
            stored.wrong_tries = 0
            self._count(stored)

    def _count(self, stored: _Stored) -> None:
        """On a full disk the tries are counted in memory, since the off switch must still work."""
        self._unsaved = stored
        with suppress(OSError):
            self._write(stored)
            self._unsaved = None

    @contextmanager
    def _changing(self) -> Iterator[_Stored]:
        with self._files.locked("access", 30):
            stored = self._read()
            yield stored
            self._write(stored)

    def _read(self) -> _Stored:
        try:
            stored = msgspec.json.decode(self._path.read_bytes(), type=_Stored)
        except FileNotFoundError:
            return _Stored()
        except msgspec.DecodeError:
            raise BadInput(f"{self._path} is damaged. Delete it, then set the PIN and pair again.") from None
        if stored.format > FORMAT:
            raise BadInput(f"{self._path} is from a newer release. Upgrade the league.")
        return stored

    def _write(self, stored: _Stored) -> None:
        write_durably(self._path, msgspec.json.encode(stored), mode=0o600)


def _digits(pin: str) -> str:
    if not re.fullmatch(r"[0-9]{6,64}", pin.strip()):
        raise Refused("bad_pin")
    return pin.strip()


def _digest(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()


def _seconds_to_wait(stored: _Stored, now: datetime) -> int:
    if stored.wrong_tries < FREE_TRIES or stored.last_try is None:
        return 0
    wait = min(_FIRST_WAIT * (1 << min(stored.wrong_tries - FREE_TRIES, 10)), _LONGEST_WAIT)
    return max(ceil((wait - abs(now - stored.last_try)).total_seconds()), 0)
