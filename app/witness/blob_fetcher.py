"""Keeping the blobs that a season names. A failure is told, and tried again at the next visit."""

from datetime import datetime

from app.system.clock import Clock
from app.system.files import write_durably
from app.witness.alarm import NoUsableAnswer, SayOnce
from app.witness.audit import Audit
from app.witness.remote import MAX_SEASON_BYTES, Remote

_MAX_BLOB_FAILURES = 10


class BlobFetcher:
    def __init__(self, remote: Remote, clock: Clock, say_once: SayOnce) -> None:
        self._remote, self._clock, self._say_once = remote, clock, say_once
        self._bytes: dict[int, int] = {}  # held, by season

    def fetch(self, audit: Audit, until: datetime) -> bool:
        """True if it got some, and left others for lack of time."""
        season, folder = audit.record.season, audit.record.blobs
        if season not in self._bytes:
            self._bytes[season] = sum(each.stat().st_size for each in folder.glob("*"))
        audit.blobs = {digest: seq for digest, seq in audit.blobs.items() if not (folder / digest).is_file()}
        fetched = failures = 0
        for digest in list(audit.blobs):
            if self._clock.now() > until or failures == _MAX_BLOB_FAILURES:
                return fetched > 0
            if self._bytes[season] > MAX_SEASON_BYTES:
                self._say_once(f"blobs {season}", f"Season {season} has more blobs than a witness keeps.")
                break
            seq = audit.blobs.pop(digest)
            try:
                data = self._remote.blob(season, digest, seq)
            except NoUsableAnswer:
                audit.blobs[digest] = seq  # to the back of the queue
                failures += 1
                self._say_once(f"blobs {season}", f"The site does not give every blob that season {season} names.")
            else:
                write_durably(folder / digest, data)
                self._bytes[season] += len(data)
                fetched += 1
        return False
