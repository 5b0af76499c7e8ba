"""Work that may hang, such as a write to a network disk, kept off the referee's thread."""

import threading
from collections.abc import Callable


class BackgroundTask:
    """Runs `work` whenever asked, one run at a time. Requests made during a run are met by one more."""

    def __init__(self, name: str, work: Callable[[], None]) -> None:
        """`work` deals with its own failures."""
        self._work = work
        self._changed = threading.Condition()
        self._asked = self._done = 0
        self._closed = False
        threading.Thread(target=self._serve, name=name, daemon=True).start()

    def ask(self, wait_seconds: float = 0) -> bool:
        """Whether a run that began after this call has ended in time."""
        with self._changed:
            self._asked += 1
            ticket = self._asked
            self._changed.notify_all()
            return self._changed.wait_for(lambda: self._done >= ticket, wait_seconds)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self._asked > self._done)
                if self._closed:
                    return
                ticket = self._asked
            self._work()
            with self._changed:
                self._done = ticket
                self._changed.notify_all()
