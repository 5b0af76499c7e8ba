"""Alerts to the operator, through Apprise. Outbound only, and never in the way of the caller."""

import logging
import queue
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from operator import not_
from typing import Any, Self

from app.installation.legible_settings import legible_settings
from app.installation.logs import Scrubber
from app.installation.settings import Section, Settings
from app.system.clock import RealClock, Stopped
from app.system.errors import BadInput
from app.system.retries import retry

MAX_WAITING = 100
MAX_BODY_CHARACTERS = 1800
RETRY_SECONDS = (5.0, 30.0)

_SETTING, _PUBLIC_SETTING = "LEAGUE_ALERT_URLS", "LEAGUE_PUBLIC_ALERT_URLS"
_MENTION = re.compile(r"(?<!\w)@(?=[\w&!])")

log = logging.getLogger(__name__)


class AlertSettings(Section):
    alert_urls: str = ""
    public_alert_urls: str = ""


class Alerts:
    """Each address has a queue and a thread of its own, so one that hangs holds up no other."""

    def __init__(
        self,
        urls: Sequence[str] = (),
        language: str = "en",
        retry_seconds: Sequence[float] = RETRY_SECONDS,
        setting: str = _SETTING,
    ) -> None:
        self.language = language
        self._scrub = Scrubber.from_settings()
        self.addresses = [Address(number, url, retry_seconds, setting) for number, url in enumerate(urls, 1)]

    @classmethod
    def from_settings(cls, *, public: bool = False) -> Self:
        """The operator's addresses, or the spectators'."""
        settings = AlertSettings.load()
        given, setting = (settings.public_alert_urls, _PUBLIC_SETTING) if public else (settings.alert_urls, _SETTING)
        return cls(_urls(given), Settings.load().language, setting=setting)

    @classmethod
    def despite_bad_settings(cls) -> Self:
        """Whichever of the operator's addresses can still be read."""
        settings = legible_settings()
        alerts = cls(language="es" if settings.get("LEAGUE_LANGUAGE", "").lower() == "es" else "en")
        for number, url in enumerate(_urls(settings.get(_SETTING, "")), 1):
            with suppress(BadInput):
                alerts.addresses.append(Address(number, url, RETRY_SECONDS))
        return alerts

    @property
    def failures(self) -> int:
        return sum(address.failures for address in self.addresses)

    def send(self, title: str, body: str) -> None:
        """Returns at once and never raises. Both are plain text, to be written in `self.language`."""
        title, body = " ".join(self._plain(title).split()), self._plain(body)[:MAX_BODY_CHARACTERS]
        for address in self.addresses:
            address.post(title, body or title)

    def close(self, patience_seconds: float = 5) -> None:
        """Give what is waiting a last chance to leave."""
        for address in self.addresses:
            address.close(patience_seconds / len(self.addresses))

    def _plain(self, text: str) -> str:
        # Chat services read @everyone even in plain text.
        return _MENTION.sub("@\u200b", self._scrub(text.encode(errors="replace").decode()))


def _urls(given: str) -> list[str]:
    # A comma may also be part of an address.
    return [url for url in re.split(r"[,;\s]+(?=[A-Za-z0-9]+://)", given.strip(",; ")) if url]


class Address:
    def __init__(self, number: int, url: str, retry_seconds: Sequence[float], setting: str = _SETTING) -> None:
        import apprise

        logging.getLogger("apprise").setLevel(logging.CRITICAL + 1)  # its messages quote the address
        self._client: Any = apprise.Apprise(asset=apprise.AppriseAsset(app_id="AI Trading League", async_mode=False))
        if not self._client.add(url):
            raise BadInput(
                f"{setting}: address {number} is not one that Apprise knows. Write each as "
                "tgram://TOKEN/CHAT, mailtos://USER:PASSWORD@HOST, ntfys://TOPIC or another of Apprise's forms."
            )
        self.name = (
            f"{'public ' if setting == _PUBLIC_SETTING else ''}alert address {number} ({url.partition('://')[0]})"
        )
        self.failures = 0
        self._retry_seconds = retry_seconds
        self._waiting: queue.Queue[tuple[str, str] | None] = queue.Queue()
        self._clock, self._closed = RealClock(), False
        self._thread = threading.Thread(target=self._work, name=self.name, daemon=True)
        self._thread.start()

    def deliver(self, title: str, body: str) -> bool:
        """One attempt, waited for."""
        try:
            return bool(self._client.notify(title=title, body=body, body_format="text"))
        except Exception:
            return False

    def post(self, title: str, body: str) -> None:
        if self._waiting.qsize() < MAX_WAITING:
            self._waiting.put((title, body))
        else:
            self._give_up(title)

    def close(self, patience_seconds: float) -> None:
        self._clock.stopping.set()
        self._waiting.put(None)
        self._thread.join(patience_seconds)
        self._closed = True

    def _work(self) -> None:
        while (alert := self._waiting.get()) is not None and not self._closed:
            if not self._deliver_patiently(*alert):
                self._give_up(alert[0])

    def _deliver_patiently(self, title: str, body: str) -> bool:
        try:
            return retry(lambda: self.deliver(title, body), self._retry_seconds, self._clock.sleep, failed=not_)
        except Stopped:
            return False

    def _give_up(self, title: str) -> None:
        self.failures += 1
        log.warning("%r did not reach %s. `league doctor` tries each address.", title, self.name)
