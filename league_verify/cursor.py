"""The next entry, held against the one that the rules call for."""

from collections.abc import Callable, Mapping
from typing import Any

from league_verify.encoding import Entry, Shape, differences, misfit, time_text
from league_verify.faults import Fault, shown
from league_verify.log import Log

_RULE_OF_KIND = {
    "reading": "reading",
    "gap": "reading",
    "brake": "brake",
    "resume": "brake",
    "baseline": "brake",
    "death": "death",
    "transfer": "death",
    "answer": "decision",
    "fault": "decision",
    "sit_out": "sit_out",
    "refusal": "refusal",
    "guest_join": "guest",
    "guest_leave": "guest",
    "guest_answer": "guest",
    "seal": "seal",
    "stamp": "stamp",
    "quotes": "quote",
    "benchmark": "benchmark",
    "fill": "fill",
    "expiry": "fill",
    "write_off": "write_off",
    "probation_end": "probation",
    "birth": "birth",
    "day_close": "diary",
    "season_close": "results",
}
_RULE_OF_FIELD = {
    ("fill", "price"): "fill_price",
    ("fill", "time"): "timing",
    ("fill", "quantity"): "size",
    ("fill", "fee"): "fee",
    ("fill", "amount"): "cash",
    ("fill", "result"): "trade",
    ("fault", "in_a_row"): "sit_out",
    ("fault", "sit_out_hours"): "sit_out",
    ("season_close", "champion"): "champion",
    ("season_close", "benchmark"): "benchmark",
    ("season_close", "covered_hours"): "coverage",
    ("season_close", "counted_hours"): "coverage",
    ("season_close", "written_off"): "write_off",
}
_NOTHING_GIVEN: dict[str, Shape] = {}


class Cursor:
    def __init__(self, log: Log, on_accepted: Callable[[Entry], None] | None = None) -> None:
        self._log, self._on_accepted = log, on_accepted
        self.size = 1
        """How many entries have been accepted, which is the next one's seq."""
        self.hour = ""
        self._step_start = 1
        self._next: Entry | None = None

    def set_hour(self, hour: int) -> None:
        self.hour = time_text(hour)

    def begin_step(self) -> None:
        self._step_start = self.size

    def peek(self) -> Entry:
        """Empty at the ledger's end."""
        if self._next is None:
            self._next = self._log.next_entry() or {}
        return self._next

    def next_is(self, kind: str) -> bool:
        return self.peek().get("kind") == kind

    def take(self, kind: str, given: Mapping[str, Shape] = _NOTHING_GIVEN, /, **due: Any) -> Entry:
        """`given` are the fields that only the operator can know. `due` are the others, as the rules make them."""
        entry, seq = self.peek(), self.size
        if (
            entry.get("kind") != kind
            or ("machine" in due and entry.get("machine") != due["machine"])
            or ("robot" in due and entry.get("robot") != due["robot"])
        ):
            raise self._out_of_place(kind, due)
        if entry.get("hour") != self.hour:
            raise Fault("sequence", seq, f"the hour is {shown(entry.get('hour'))}, but should be {self.hour}")
        if seq != self._step_start and seq in self._log.checkpoints:
            raise Fault("checkpoint", seq, "a checkpoint was signed just before this entry, in the middle of a step")
        if name := misfit(entry, given):
            wrong = shown(entry[name]) if name in entry else "left out"
            raise Fault(_RULE_OF_KIND.get(kind, "sequence"), seq, f"in {_named(entry)}, {name} cannot be {wrong}")
        if not (entry.keys() >= due.keys() and len(entry) == 3 + len(given) + len(due)):
            name = min(entry.keys() ^ {"kind", "seq", "hour", *given, *due})
            raise Fault("encoding", seq, f"{_named(entry)} {'has' if name in entry else 'lacks'} a field {shown(name)}")
        for name, value in due.items():
            if entry[name] != value or (type(value) is not str and value is not None):
                self.require_same(entry, name, value)
        self._next, self.size = None, seq + 1
        if self._on_accepted:
            self._on_accepted(entry)
        return entry

    @staticmethod
    def require_same(entry: Entry, name: str, due: Any) -> None:
        for difference in differences(entry[name], due, name):
            rule = _RULE_OF_FIELD.get((entry["kind"], name)) or _RULE_OF_KIND[entry["kind"]]
            raise Fault(rule, entry["seq"], f"in {_named(entry)}, {difference}")

    def forbid(self, machine: str, kinds: tuple[str, ...]) -> None:
        """After all that was due for a machine, so that one entry too many is blamed for itself."""
        entry = self.peek()
        if entry.get("machine") == machine and entry["kind"] in kinds:
            raise Fault(_RULE_OF_KIND[entry["kind"]], self.size, f"the rules do not call for {_named(entry)}")

    def require_checkpoint(self, after: str) -> None:
        if self.size not in self._log.checkpoints:
            raise Fault("checkpoint", self.size - 1, f"no checkpoint was signed after {after}")

    def _out_of_place(self, kind: str, due: Entry) -> Fault:
        entry, wanted = self.peek(), _named({"kind": kind, **due})
        if not entry:
            return Fault(_RULE_OF_KIND[kind], self.size, f"the ledger ends within a step, before {wanted}")
        rule = _RULE_OF_KIND[kind]
        if kind == "refusal" and entry["kind"] == "birth":
            rule = "birth"
        elif kind in ("reading", "quotes"):  # a step's first entry: whatever stands in its place is one too many
            rule = _RULE_OF_KIND.get(entry["kind"], "sequence")
        return Fault(rule, self.size, f"the rules call for {wanted} at {self.hour}, but this is {_named(entry)}")


def _named(entry: Entry) -> str:
    owner = " ".join(shown(entry[name], 45).strip('"') for name in ("machine", "guest", "robot") if entry.get(name))
    cause = f" ({shown(entry['cause'], 45)[1:-1]})" if type(entry.get("cause")) is str else ""
    return f"the {shown(entry['kind'], 45)[1:-1]}{cause}{owner and ' of ' + owner}"
