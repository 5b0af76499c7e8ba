"""What the table of predictions has newly shown."""

from app.ledger.store import Store
from app.predictions import scorer, words
from app.predictions.scoreboard import Scoreboard
from app.predictions.table import PredictionTable, table_of
from app.rules.entries import Reading, SeasonOpen


class NewVerdicts:
    """Of one season. Each is told once, though it may come and go while its interval is near a coin."""

    def __init__(self, store: Store, season: int) -> None:
        self.season, self._store = season, store
        self._board = Scoreboard(next(store.entries_of(SeasonOpen, season, 0, 1)))
        self._size = 1
        self._told: set[words.Finding] | None = None

    def at(self, reading: Reading, language: str) -> list[str]:
        if self._told is None:  # what stood before a restart is old news
            self._told = set(words.findings(self._table(reading.seq)))
        table = self._table(reading.seq + 1)
        new = [finding for finding in words.findings(table) if finding not in self._told]
        self._told.update(new)
        return list(words.announcements(table, new, language))

    def _table(self, size: int) -> PredictionTable:
        for entry in self._store.entries_of(scorer.KINDS, self.season, self._size, size):
            self._board.add(entry)
        self._size = size
        return table_of(self._board.tallies())
