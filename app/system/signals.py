"""Stopping cleanly when asked."""

import signal
import threading


def stop_on_signals(stopping: threading.Event | None = None) -> threading.Event:
    """The event is set by SIGTERM, Ctrl-C, or the terminal closing."""
    event = stopping or threading.Event()

    def handle(*_: object) -> None:
        # From another thread: the handler may have interrupted this one while it held the event's own lock.
        threading.Thread(target=event.set).start()

    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        number = getattr(signal, name, None)
        if number is not None and not (name == "SIGHUP" and signal.getsignal(number) is signal.SIG_IGN):  # nohup
            signal.signal(number, handle)
    return event
