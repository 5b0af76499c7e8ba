"""Files that entries name by their hash."""

from hashlib import sha256

from league_verify.faults import Fault
from league_verify.sources import Source


class Blobs:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.checked: set[str] = set()

    def read(self, digest: str, seq: int) -> bytes:
        try:
            raw = self._source.blob(digest)
        except Fault as fault:
            raise Fault("limit" if fault.rule == "limit" else "blob", seq, fault.message) from None
        if sha256(raw).hexdigest() != digest:
            raise Fault("blob", seq, f"the blob {digest} is not the one that this entry names")
        self.checked.add(digest)
        return raw

    def check(self, digest: str, seq: int) -> None:
        if digest not in self.checked:
            self.read(digest, seq)
