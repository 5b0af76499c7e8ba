"""Telling the owner. Nothing here can fail its caller, and no alert holds a balance."""

import logging
from collections.abc import Callable

from app.mirror import events
from app.mirror.journal import Journal
from app.mirror.words import say, state_word

_TOLD = ("missing", "refused", "unavailable", "abandoned")

log = logging.getLogger(__name__)


class Notifier:
    def __init__(self, journal: Journal, alert: Callable[[str, str], object], language: str) -> None:
        self._journal, self._alert, self._language = journal, alert, language
        self._changes, self._events = len(journal.state.changes), len(journal.history)
        self._key: str | None = None
        self.conditions: frozenset[str] = frozenset()
        self.failures: dict[str, str] = {}  # by step

    def report_news(self) -> None:
        changes, history = self._journal.state.changes, self._journal.history
        for index, change in enumerate(changes[self._changes :], self._changes):
            ends_copying = index > 0 and changes[index - 1].state == "live" and change.state == "rehearsal"
            first = "copying_ended" if ends_copying else None
            self._tell(change.cause, state_word(change.state, change.pretend), change.machine, first)
        for _, event in history[self._events :]:
            if isinstance(event, events.Note) and event.book != "rehearsal" and event.what in _TOLD:
                self._tell(event.what, about=": ".join(filter(None, [event.coin, event.reason])))
            elif isinstance(event, events.Scaled) and event.renews:
                self._tell("renewed", "live", self._journal.state.books["live"].machine)
        self._changes, self._events = len(changes), len(history)

    def condition(self, what: str, holds: bool) -> None:
        """Told once when it begins, and once when it ends."""
        if holds != (what in self.conditions):
            self.conditions ^= {what}
            self._tell(what if holds else f"{what}_over")

    def key_refused(self, why: str | None) -> None:
        if why and why != self._key:
            self._tell(why)
        self._key = why

    def failed(self, step: str, error: Exception, *, expected: bool) -> None:
        message = str(error) if expected else f"The mirror hit a bug: {type(error).__name__}."
        if self.failures.get(step) != message:
            self.failures = self.failures | {step: message}
            log.warning("%s: %s", step, message, exc_info=None if expected else error)
            if isinstance(error, OSError) or not expected:
                self._tell("disk" if isinstance(error, OSError) else "bug")

    def succeeded(self, step: str) -> None:
        if step in self.failures:
            self.failures = {other: message for other, message in self.failures.items() if other != step}

    def _tell(self, what: str, state: str | None = None, about: str | None = None, first: str | None = None) -> None:
        title = ": ".join(say(key, self._language) for key in ("mirror", state) if key)
        body = " ".join(say(key, self._language) for key in (first, what) if key) + (f" ({about})" if about else "")
        log.info("%s. %s", title, body)
        try:
            self._alert(title, body)
        except Exception as error:
            log.warning("An alert could not be sent (%s).", type(error).__name__)
