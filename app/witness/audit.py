"""What a witness reads in the entries: that a seal fixes each machine's one answer, and that only those are filled.

The rest of the rule book is for `league verify`.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated, TypeVar

import msgspec

from app.system.clock import iso
from app.system.errors import BadInput
from app.witness.alarm import Alarm, AlarmKind
from app.witness.record import SeasonRecord, Time
from league_verify.notes import NoteError, open_checkpoint

FORMAT = 2
_ENDINGS = {"season_close": "closed", "season_stop": "stopped"}

Hash = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]
T = TypeVar("T")


class _Versioned(msgspec.Struct):
    format: int


class _Named(msgspec.Struct):
    name: str


class _Rules(msgspec.Struct):
    fills_from_seconds: Annotated[int, msgspec.Meta(ge=0, le=3600)]


class _Link(msgspec.Struct):
    season: int
    checkpoint: str
    ending: str


class Opening(msgspec.Struct):
    season: int
    key: str
    mode: str
    rules: _Rules
    machines: list[_Named]
    previous: _Link | None


class _Decision(msgspec.Struct):
    robot: str
    action: str


class _Call(msgspec.Struct):
    conversation: Hash


class _Quote(msgspec.Struct):
    time: Time


class _Entry(msgspec.Struct):
    kind: str
    hour: Time
    machine: str = ""
    robot: str | None = None
    side: str = ""
    forced: str | None = None
    decisions: tuple[_Decision, ...] = ()
    calls: tuple[_Call, ...] = ()
    token: Hash | None = None
    certificate: Hash | None = None
    quotes: dict[str, _Quote] = {}


@dataclass
class Seal:
    hour: datetime
    seq: int
    due: datetime  # when its fills may start
    priced_at: datetime | None = None  # its hour's first quote, once there is one


class Audit:
    def __init__(self, record: SeasonRecord) -> None:
        self.record = record
        self.opening: Opening | None = None
        self.ending: str | None = None
        self.hour: datetime | None = None
        self.seals: list[Seal] = []
        self.blobs: dict[str, int] = {}  # those not yet held, in order, each with an entry that names it
        self._seq = 0
        self._shut = False  # this hour takes no more answers
        self._answered: set[str] = set()
        self._decided: dict[tuple[str, str | None], str] = {}

    @property
    def is_live(self) -> bool:
        return self.opening is not None and self.opening.mode in ("live", "trial")

    def read(self, line: bytes) -> None:
        if self.opening is None:
            self._open(line)
        else:
            self._follow(self._decode(line, _Entry), self.opening)
        self._seq += 1

    def _open(self, line: bytes) -> None:
        if (version := self._decode(line, _Versioned).format) > FORMAT:
            raise BadInput(
                f"Season {self.record.season} is in ledger format {version}. Upgrade the league to watch it."
            )
        self.opening = self._decode(line, Opening)
        if (self.opening.season, self.opening.key) != (self.record.season, str(self.record.key)):
            raise self._alarm("bad_entry", "names another season, or another key")

    def _follow(self, entry: _Entry, opening: Opening) -> None:
        self._enter_hour(entry.hour)
        named = (entry.token, entry.certificate, *(call.conversation for call in entry.calls))
        self.blobs |= dict.fromkeys(filter(None, named), self._seq)
        if entry.kind in ("answer", "fault", "sit_out"):
            self._answer(entry)
        elif entry.kind in ("guest_join", "guest_leave", "guest_answer") and self._shut:
            raise self._alarm("bad_seal", f"is about a guest at {iso(entry.hour)}, after that hour's seal or prices")
        elif entry.kind == "seal":
            self._seal(entry, opening)
        elif entry.kind == "quotes":
            self._quotes(entry)
        elif entry.kind == "fill" and not entry.forced:
            self._fill(entry)
        self.ending = _ENDINGS.get(entry.kind)

    def _enter_hour(self, hour: datetime) -> None:
        if self.ending or (self.hour and hour < self.hour) or not 1970 < hour.year < 9999:
            raise self._alarm("bad_entry", "follows the season's end, or is out of its hour")
        if hour != self.hour:
            self.hour, self._shut, self._answered, self._decided = hour, False, set(), {}

    @property
    def _hours_seal(self) -> Seal | None:
        return self.seals[-1] if self.seals and self.seals[-1].hour == self.hour else None

    def _seal(self, entry: _Entry, opening: Opening) -> None:
        if self._shut or self._answered != {machine.name for machine in opening.machines}:
            raise self._alarm("bad_seal", "is not its hour's one seal, over one answer or miss from each machine")
        self._shut = True
        due = entry.hour + timedelta(seconds=opening.rules.fills_from_seconds)
        self.seals.append(Seal(entry.hour, self._seq, due))

    def _quotes(self, entry: _Entry) -> None:
        self._shut = True
        if (seal := self._hours_seal) and not seal.priced_at:
            seal.priced_at = min((quote.time for quote in entry.quotes.values()), default=None)

    def _fill(self, entry: _Entry) -> None:
        seal, asked = self._hours_seal, self._decided.pop((entry.machine, entry.robot), None)
        if not (seal and seal.priced_at) or asked != entry.side:
            raise self._alarm("bad_seal", "is a fill that no sealed decision asked for")

    def _answer(self, entry: _Entry) -> None:
        if self._shut:
            raise self._alarm("bad_seal", f"answers for {iso(entry.hour)} after that hour's seal or prices")
        if entry.machine in self._answered or len({each.robot for each in entry.decisions}) < len(entry.decisions):
            raise self._alarm("bad_seal", f"is a second answer for {iso(entry.hour)}, or decides twice for one robot")
        self._answered.add(entry.machine)
        self._decided |= {(entry.machine, each.robot): each.action for each in entry.decisions}

    def _decode(self, line: bytes, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(line, type=kind)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise self._alarm("bad_entry", "is signed, but is not a ledger entry") from None

    def _alarm(self, kind: AlarmKind, what: str) -> Alarm:
        evidence = {"shown.checkpoint": self.record.latest.note} if self.record.latest else {}
        return Alarm(kind, f"Entry {self._seq} of season {self.record.season} {what}.", evidence)


def audited(record: SeasonRecord) -> Audit:
    audit = Audit(record)
    for line in record.lines():
        audit.read(line)
    return audit


def check_link(earlier: Audit, later: Audit) -> None:
    """A live season must carry the last checkpoint ever signed for the one before it, and say how that one ended."""
    record, number = earlier.record, later.record.season
    if later.opening is None or later.record.latest is None:
        return
    link, evidence = later.opening.previous, {"shown.checkpoint": later.record.latest.note}

    def broken(what: str) -> Alarm:
        return Alarm("broken_link", f"The first entry of season {number} {what}.", evidence)

    if link is None or link.season != record.season:
        if later.is_live or earlier.is_live:
            raise broken(f"does not follow on from season {record.season}")
        return
    try:
        final = open_checkpoint(link.checkpoint, record.key)
    except NoteError:
        raise broken(f"carries a checkpoint that the league did not sign for season {record.season}") from None
    record.admit([final])
    if (largest := max(record.signed)) > final.size:
        evidence["held.checkpoint"] = record.signed[largest].note
        raise broken(f"ends season {record.season} at {final.size} entries, but the league signed {largest}")
    if record.tree.size == final.size and link.ending not in (earlier.ending, "abandoned"):
        raise broken(f"gives season {record.season} an ending that its entries do not have")
