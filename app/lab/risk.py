"""Withholding a machine's risk report, or giving it another day's. Its robots' accounts always stay true."""

from datetime import datetime
from random import Random
from typing import Any

from app.lab.masks import decoded, encoded, moved
from app.rules.book import DAY

REPORTED = frozenset({"fill", "refusal", "expiry", "brake", "death", "write_off"})
"""The kinds of result that say how its decisions went. Births and the like are always passed on."""


class RiskReports:
    def __init__(self, start: datetime, *, shuffle_seed: str | None) -> None:
        """Without a seed there is no report at all."""
        self._start, self._seed = start, shuffle_seed
        self._true: dict[datetime, list[dict[str, Any]]] = {}

    def to_machine(self, name: str, line: bytes) -> bytes:
        message = decoded(line)
        if message["type"] != "hour":
            return line
        now, results = datetime.fromisoformat(message["time"]), message["results"]
        self._true[now] = [result for result in results if result["kind"] in REPORTED]
        message["results"] = [result for result in results if result["kind"] not in REPORTED] + self._instead(now)
        return encoded(message)

    def from_machine(self, name: str, line: bytes) -> bytes:
        return line

    def _instead(self, now: datetime) -> list[dict[str, Any]]:
        day = (now - self._start) // DAY
        if self._seed is None or not day:
            return []
        # Only an earlier day: a later one's fills would show the future.
        back = Random(f"{self._seed} {day}").randint(1, day) * DAY
        return [moved(result, back) for result in self._true.get(now - back, ())]
