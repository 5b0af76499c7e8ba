"""A ping to an outside monitor while all is well, so that silence is noticed too."""

import logging

from app.system.background_task import BackgroundTask

TIMEOUT_SECONDS = 10

log = logging.getLogger(__name__)


def ping(url: str, text: str) -> str | None:
    """What went wrong, if anything, without the address: it is a secret."""
    import httpx

    try:
        with httpx.Client(timeout=TIMEOUT_SECONDS, follow_redirects=True) as client:
            status = client.post(url, content=text, headers={"Content-Type": "text/plain"}).status_code
            if status in (404, 405):  # some monitors take only GET
                status = client.get(url).status_code
    except Exception as error:
        return f"no answer ({type(error).__name__})"
    return None if status < 300 else f"it answered with status {status}"


class Heartbeat:
    def __init__(self, url: str) -> None:
        self.failures = 0
        self._url, self._text = url, ""
        self._problem: str | None = None
        self._task = BackgroundTask("heartbeat", self._ping)

    def beat(self, text: str) -> None:
        """Returns at once."""
        self._text = text
        self._task.ask()

    def close(self) -> None:
        self._task.close()

    def _ping(self) -> None:
        problem = ping(self._url, self._text)
        self.failures += problem is not None
        if problem not in (None, self._problem):
            log.warning("The heartbeat failed: %s. Check LEAGUE_HEARTBEAT_URL.", problem)
        self._problem = problem
