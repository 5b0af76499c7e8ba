"""The league's side of c2sp.org/tlog-witness: sending a checkpoint of its log to a witness, for a cosignature."""

from base64 import b64encode
from datetime import datetime

from app.ledger.checkpoints import Checkpoint
from app.ledger.cosignatures import MAX_SECONDS_AHEAD, MAX_WITNESSES, Cosignature, WitnessSettings
from app.ledger.league_log import LeagueLog
from app.system.bounded_http import BoundedHttp, NoReply, Reply
from app.system.errors import BadInput
from league_verify import UsageError
from league_verify.doubt.policy import ListedWitness, Policy, read_policy
from league_verify.notes import NoteError, open_cosignature, signs_as

TIMEOUT_SECONDS = 10
_MAX_REPLY_BYTES = 1 << 17
_REFUSALS = {
    403: "does not know this league's log, or has another key for it. Send it the lines that `league register` prints",
    404: "does not know this league. Send it the lines that `league register` prints",
    422: "says that our log does not continue the one that it holds",
}


class NotCosigned(Exception):
    """Its text completes "The witness …"."""


class Ahead(NotCosigned):
    def __init__(self, size: int, ours: int) -> None:
        super().__init__(f"holds {size:,} leaves of the league's log, and this database only {ours:,}")
        self.size = size


def operator_policy() -> Policy | None:
    path = WitnessSettings.load().witness_policy
    if path is None:
        return None
    try:
        policy = read_policy(path.expanduser())
    except UsageError as error:
        raise BadInput(f"LEAGUE_WITNESS_POLICY: {error}") from None
    if len(policy.witnesses) > MAX_WITNESSES:
        raise BadInput(f"LEAGUE_WITNESS_POLICY: {path} lists more than {MAX_WITNESSES} witnesses.")
    for witness in policy.witnesses:
        if not (witness.url or "").startswith(("http://", "https://")):
            raise BadInput(
                f"LEAGUE_WITNESS_POLICY: in {path}, the witness {witness.name!r} needs an address after its key, "
                "starting with https:// or http://."
            )
    return policy


class WitnessClient:
    def __init__(self, witness: ListedWitness, log: LeagueLog, timeout: float = TIMEOUT_SECONDS) -> None:
        self.witness, self._log, self._timeout = witness, log, timeout
        self._held = 0  # the size that the witness is believed to hold; it says so if that is wrong
        self._http = BoundedHttp()

    def close(self) -> None:
        self._http.close()

    def cosign(self, checkpoint: Checkpoint, now: datetime) -> Cosignature:
        """A cosignature that has been checked. Raises `NotCosigned`."""
        reply = self._send(checkpoint)
        if reply.status == 409 and reply.body.strip():
            self._held = self._size_in(reply, checkpoint)
            reply = self._send(checkpoint)
        if reply.status == 409 and not reply.body.strip():
            raise NotCosigned("holds another history of the league's log, at the same size: a fork")
        if reply.status != 200:
            raise NotCosigned(_REFUSALS.get(reply.status, f"answered with HTTP status {reply.status}"))
        self._held, key = checkpoint.size, self.witness.key
        line = next((line for line in reply.body.decode(errors="replace").split("\n") if signs_as(line, key)), None)
        if line is None:
            raise NotCosigned("answered without a cosignature by the key in the policy")
        try:
            time = open_cosignature(line, checkpoint.body.decode(), key)
        except NoteError as error:
            raise NotCosigned(f"gave a cosignature that can't be used: {error}") from None
        if not 0 < time <= now.timestamp() + MAX_SECONDS_AHEAD:
            raise NotCosigned("gave a cosignature with no time, or with one in the future")
        return Cosignature(checkpoint.size, str(key), line)

    def _send(self, checkpoint: Checkpoint) -> Reply:
        proof = self._log.consistency_proof(self._held, checkpoint.size)
        request = b"\n".join([b"old %d" % self._held, *map(b64encode, proof), b"", checkpoint.note])
        url = f"{(self.witness.url or '').rstrip('/')}/add-checkpoint"
        try:
            return self._http.send(url, seconds=self._timeout, max_bytes=_MAX_REPLY_BYTES, post=request)
        except NoReply as error:
            raise NotCosigned(str(error)) from None

    def _size_in(self, conflict: Reply, checkpoint: Checkpoint) -> int:
        text = conflict.body.removesuffix(b"\n")
        if not (text.isdigit() and len(text) <= 20):
            raise NotCosigned("answered 409 without the size that it holds")
        if int(text) > (ours := self._log.size()):
            raise Ahead(int(text), ours)
        if int(text) > checkpoint.size:
            raise NotCosigned("has already been sent a later checkpoint")
        return int(text)
