"""The verdict, as JSON and in plain words."""

import textwrap
from dataclasses import dataclass, field, fields
from typing import Any

from league_verify.doubt.sentences import (
    champion_sentence,
    doubt_grounds,
    ignored_cosignatures,
    largest_amounts,
    remedies,
)
from league_verify.encoding import Entry
from league_verify.faults import Fault, printable, shown
from league_verify.predictions.text import prediction_blocks

_OUTLIERS_SHOWN = 20
_MODES = {
    "live": "live",
    "trial": "a trial, which authorises no money",
    "replay": "a replay, which adds no points and authorises no money",
    "synthetic": "on generated prices, so it adds no points and authorises no money",
}


@dataclass
class Report:
    """A field is None, or empty, where the verifier did not get that far."""

    source: str
    fault: Fault | None = None
    season: int | None = None
    mode: str | None = None
    origin: str | None = None
    key: str | None = None
    """The verifier key under the league's id: what to pin."""
    key_pinned: bool = False
    venue: str | None = None
    size: int | None = None
    checkpoint: str | None = None
    """The latest note, which signs all that was checked."""
    changed_rules: dict[str, Entry] = field(default_factory=dict)
    proved: list[str] = field(default_factory=list)
    not_proved: list[str] = field(default_factory=list)
    standings: Entry | None = None
    """As the verifier worked them out. Their `attested` counts `stamp` entries; `stamps` has what was checked."""
    stamps: Entry | None = None
    witnesses: list[Entry] = field(default_factory=list)
    cosignatures: list[Entry] = field(default_factory=list)
    prices: Entry | None = None
    notice: str = ""
    doubt: Entry | None = None
    """None for a replay, whose prices were all known beforehand."""
    doubt_details: Entry | None = None
    predictions: Entry | None = None
    """By question. None for a season of format 1, which took none."""
    rerun: list[Entry] = field(default_factory=list)
    """Filled by `league verify --rerun`, which needs the league's sandbox. Each has a `summary` for people."""

    @property
    def ok(self) -> bool:
        return self.fault is None and self.standings is not None

    def to_json(self) -> dict[str, Any]:
        fault = self.fault and {"rule": self.fault.rule, "seq": self.fault.seq, "message": self.fault.message}
        return {"ok": self.ok} | {one.name: getattr(self, one.name) for one in fields(self)} | {"fault": fault}

    def to_text(self) -> str:
        blocks = [self._verdict(), self._rules(), self._outliers()]
        blocks.append(_listed("Played again", [one["summary"] for one in self.rerun]))
        blocks += [_listed("Proved", self.proved), _listed("Not proved", self.not_proved), self._table()]
        blocks += self._doubt()
        blocks += prediction_blocks(self.predictions) if self.ok and self.predictions else []
        blocks.append(textwrap.wrap(self.notice, 100))
        return "\n\n".join("\n".join(map(printable, lines)) for lines in blocks if lines)

    def _verdict(self) -> list[str]:
        what = f"season {self.season} ({_MODES[self.mode]})" if self.mode else self.source
        lines = [f"{'VERIFIED' if self.ok else 'FAILED'}: {what}"]
        if self.fault:
            where = "" if self.fault.seq is None else f" at entry {self.fault.seq}"
            lines.append(f"First fault{where} [{self.fault.rule}]: {self.fault.message}.")
        return lines + ([f"Key: {self.key}"] if self.key else [])

    def _rules(self) -> list[str]:
        changes = [
            f"{name} is {shown(rule['value'])}, not {shown(rule['standard'])}".replace('"', "")
            for name, rule in self.changed_rules.items()
        ]
        return _listed("These rules are NOT the standard ones", changes)

    def _outliers(self) -> list[str]:
        outliers = self.prices["outliers"] if self.prices else []
        lines = [
            f"entry {one['seq']}, {one['hour']}, {one['coin']} {one['what']}: "
            f"{one['ledger']} against {one['outside']} ({one['off_by']:+.2%})"
            for one in outliers[:_OUTLIERS_SHOWN]
        ]
        if len(outliers) > _OUTLIERS_SHOWN:
            lines.append(f"and {len(outliers) - _OUTLIERS_SHOWN:,} more, which --json lists")
        return _listed("Outliers", lines)

    def _table(self) -> list[str]:
        if not self.ok or not (standings := self.standings):
            return []
        state = "Final standings" if standings["closed"] else "Stopped early" if standings["stopped"] else "So far"
        width = max(len(machine["name"]) for machine in standings["machines"])
        doubts = {one["name"]: one for one in self.doubt["machines"]} if self.doubt else {}
        rows = [
            f"  {one['rank']:>2}  {one['name']:<{width}}  {'$' + one['value']:>10}"
            + _doubt_cell(doubts.get(one["name"]), one["graduated"])
            for one in standings["machines"]
        ]
        champion = f" Champion: {standings['champion'] or 'none'}." * standings["closed"]
        rows.append(f"  Benchmark: ${standings['benchmark']}.{champion}")
        if self.doubt and self.doubt_details and standings["champion"]:
            sentence = champion_sentence(self.doubt, self.doubt_details, standings["champion"])
            rows += textwrap.wrap(sentence, 100, initial_indent="  ", subsequent_indent="  ")
        return [f"{state}, worked out from the entries:", *rows]

    def _doubt(self) -> list[list[str]]:
        doubt, details = self.doubt, self.doubt_details
        if not (self.ok and self.standings and doubt and details):
            return []
        return [
            _listed("Doubt is what the operator could have added. Here it rests on", doubt_grounds(doubt, details)),
            _listed("The largest amounts in doubt", largest_amounts(details, self.standings["champion"])),
            _listed("These count for nothing", ignored_cosignatures(details)),
            _listed("What would settle the doubt", list(remedies(doubt, details, self.prices is not None))),
        ]


def _doubt_cell(doubt: Entry | None, graduated: bool) -> str:
    if doubt is None:
        return "  graduated" * graduated
    verdict = "  graduated beyond doubt" if doubt["beyond_doubt"] else "  graduated" * graduated
    return f"  doubt {'$' + doubt['doubt']:>9}{verdict}"


def _listed(heading: str, items: list[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(
        100, initial_indent="  - ", subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )
    return [f"{heading}:", *(line for item in items for line in wrapper.wrap(printable(item)))] if items else []
