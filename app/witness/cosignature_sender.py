"""Cosigning a season once its checks have passed. A failure is told, and tried again at the next visit."""

from contextlib import suppress
from datetime import datetime

import msgspec

from app.system.files import append_lines
from app.witness.alarm import NoUsableAnswer, SayOnce
from app.witness.cosigner import Cosigner
from app.witness.lines import read_lines
from app.witness.record import SeasonRecord
from app.witness.remote import Remote


class _Cosigned(msgspec.Struct):
    line: str
    size: int
    witness: str


class CosignatureSender:
    """Cosigns what is on disk, keeps the cosignature, and only then sends it."""

    def __init__(self, cosigner: Cosigner, remote: Remote, say_once: SayOnce) -> None:
        self._cosigner, self._remote, self._say_once = cosigner, remote, say_once
        self._last: dict[int, _Cosigned | None] = {}  # by season
        self._answered: dict[int, int] = {}  # the size that the site has taken, or refused for good

    def cosign(self, record: SeasonRecord, now: datetime) -> None:
        latest, season, key = record.latest, record.season, str(self._cosigner.key)
        if latest is None or self._answered.get(season) == latest.size:
            return
        kept = record.path / "cosignatures.jsonl"
        if season not in self._last:
            self._last[season] = None
            for line in list(read_lines(kept))[-1:]:
                with suppress(msgspec.DecodeError):
                    self._last[season] = msgspec.json.decode(line, type=_Cosigned)
        last = self._last[season]
        if last is None or (last.size, last.witness) != (latest.size, key):
            last = self._last[season] = _Cosigned(self._cosigner.line(latest.body, now), latest.size, key)
            append_lines(kept, [msgspec.json.encode(last)])
        if not self._remote.takes_cosignatures:
            self._say_once("cosign", "The site is plain files, which take no cosignature, so each is kept only here.")
            return
        try:
            status = self._remote.send_cosigned(season, f"{latest.note}{last.line}\n")
        except NoUsableAnswer:
            return
        if status < 500 and status not in (408, 429):
            self._answered[season] = latest.size
        message = f"The site refused a cosignature (HTTP status {status}), so it is kept only here."
        if status == 403:
            message += f" Check this computer's clock, and ask the operator to list {key}."
        self._say_once("cosign", "The site accepts this witness's cosignatures." if status == 200 else message)
