"""RFC 3161 time-stamps on seals. Without `rfc3161-client` they are not opened, and nothing counts as attested."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from importlib import metadata
from typing import Any, NamedTuple

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm

from league_verify.accounts import Seal
from league_verify.blobs import Blobs
from league_verify.encoding import Entry, integer, is_hash, is_text, is_time, optional, seconds_of, time_text
from league_verify.faults import Fault, UsageError, shown
from league_verify.opening import Opening

STAMP_SHAPES = {
    "size": integer(),
    "authority": is_text,
    "time": is_time,
    "token": is_hash,
    "certificate": optional(is_hash),
}
_UNSTATED_ACCURACY_SECONDS = 60
_RUN_BYTES = 1 << 18
_OLDEST_CLIENT = (1, 0, 9)  # earlier ones had flaws in their verification


def stamp_library() -> Any:
    try:
        import rfc3161_client
    except ImportError:
        return None
    version = tuple(int(part) for part in metadata.version("rfc3161-client").split(".")[:3] if part.isdecimal())
    return rfc3161_client if version >= _OLDEST_CLIENT else None


def read_roots(raw: bytes, name: object) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(raw) if b"-----BEGIN" in raw else [x509.load_der_x509_certificate(raw)]
    except ValueError:
        raise UsageError(f"{name} holds no certificate, in PEM or DER.") from None


class _StampReply:
    """The library asks for these parts several times over, and its own reply builds them anew each time."""

    def __init__(self, reply: Any) -> None:
        self._reply, self.tst_info, self.signed_data = reply, reply.tst_info, reply.signed_data

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reply, name)


class _Waiting(NamedTuple):
    entry: Entry
    seal: Seal
    token: bytes
    digest: bytes


class Stamps:
    """Tokens are a quarter quicker to open in a run than singly between entries, so they wait for `open_tokens`."""

    def __init__(self, opening: Opening, blobs: Blobs, readers_roots: list[x509.Certificate]) -> None:
        self._opening, self._blobs, self.readers_roots = opening, blobs, readers_roots
        self._library: Any = None
        self._verifiers: dict[tuple[str, str | None], tuple[list[Any], list[Any]]] = {}
        self._waiting: list[_Waiting] = []
        self._waiting_bytes = 0
        self.count = 0
        self.attested: list[Seal] = []
        self.premature = 0
        """Stamps from before their candle closed."""

    @property
    def opened(self) -> bool:
        return self._library is not None

    def check(self, entry: Entry, seal: Seal, note: str) -> None:
        seq = entry["seq"]
        if self._waiting_bytes > _RUN_BYTES:
            self.open_tokens(seq)
        if entry["size"] != seal.size:
            raise Fault("stamp", seq, f"the stamp is of size {entry['size']}, and this hour's seal of {seal.size}")
        if entry["authority"] not in self._opening.authorities:
            raise Fault("stamp", seq, f"{shown(entry['authority'])} is not one of the season's authorities")
        self._require_early(entry, seal, 0)
        token = self._blobs.read(entry["token"], seq)
        if entry["certificate"]:
            self._blobs.check(entry["certificate"], seq)
        if not self.count:
            self._library = stamp_library()
        self.count += 1
        if self.opened:
            self._waiting.append(_Waiting(entry, seal, token, sha256(note.encode()).digest()))
            self._waiting_bytes += len(token)

    def open_tokens(self, size: int) -> None:
        """Those that wait among the first `size` entries."""
        waiting, self._waiting, self._waiting_bytes = self._waiting, [], 0
        for stamp in waiting:
            if stamp.entry["seq"] < size:
                self._open(*stamp)

    def _open(self, entry: Entry, seal: Seal, token: bytes, digest: bytes) -> None:
        seq, time = entry["seq"], seconds_of(entry["time"])
        try:
            reply = _StampReply(self._library.decode_timestamp_response(token))
            info = reply.tst_info
            stamped, accuracy = int(info.gen_time.timestamp()), _accuracy_seconds(info.accuracy)
            message = info.message_imprint.message
        except Exception:  # the library raises several kinds
            raise Fault("stamp", seq, "the token is not a granted RFC 3161 reply") from None
        if message != digest:
            raise Fault("stamp", seq, "the token is of something other than this hour's seal")
        if stamped != time:
            raise Fault("stamp", seq, f"the entry says {entry['time']}, and its token {time_text(stamped)}")
        self._require_early(entry, seal, accuracy)
        readers, ledgers = self._verifiers_for(entry)
        trusted = self._accepts(readers, reply, digest)
        if not trusted and not self._accepts(ledgers, reply, digest):
            raise Fault("stamp", seq, "the token is not signed under the roots that the ledger gives its authority")
        if time + 1 + accuracy < seal.hour:
            self.premature += 1
        if trusted or not self.readers_roots:
            self.attested.append(seal)

    def _require_early(self, entry: Entry, seal: Seal, accuracy: float) -> None:
        price_time = seal.hour + self._opening.rules.fills_from_seconds
        if seconds_of(entry["time"]) + 1 + accuracy >= price_time:
            late = f"is not surely before the fills' window opened at {time_text(price_time)}"
            raise Fault("stamp", entry["seq"], f"the stamp, of {entry['time']}, {late}")

    @staticmethod
    def _accepts(verifiers: list[Any], reply: Any, digest: bytes) -> bool:
        for verifier in verifiers:
            with suppress(Exception):  # as above
                return bool(verifier.verify(reply, digest))
        return False

    def _verifiers_for(self, entry: Entry) -> tuple[list[Any], list[Any]]:
        """Under the reader's roots, and under the ledger's."""
        authority, certificate = which = entry["authority"], entry["certificate"]
        if which not in self._verifiers:
            raw = certificate and self._blobs.read(certificate, entry["seq"])
            try:
                signer = x509.load_der_x509_certificate(raw) if certificate else None
                pems = self._opening.authorities[authority]
                listed = [one for pem in pems for one in x509.load_pem_x509_certificates(pem.encode())][:100]
            except (ValueError, x509.InvalidVersion):
                raise Fault("stamp", entry["seq"], "a certificate of the stamp's authority is unreadable") from None
            # The ledger may supply the certificates between a reader's root and the signer.
            between = [one for one in listed if _is_issuer(one) and _issued_by_any(one, self.readers_roots)]
            self._verifiers[which] = (
                self._build(self.readers_roots + between, signer),
                self._build(listed, signer),
            )
        return self._verifiers[which]

    def _build(self, roots: list[x509.Certificate], signer: x509.Certificate | None) -> list[Any]:
        # The library trusts a signer's certificate as it trusts a root, so a self-signed one would vouch for itself.
        if not roots or (signer is not None and signer not in roots and not _issued_by_any(signer, roots)):
            return []
        # It also tries only one of several roots that share a name, so each of those gets a verifier of its own.
        roots = list(dict.fromkeys(roots))
        names = Counter(root.subject for root in roots)
        unique = [root for root in roots if names[root.subject] == 1]
        groups = [[*unique, root] for root in roots if names[root.subject] > 1] or [unique]
        return [self._library.VerifierBuilder(roots=group, tsa_certificate=signer).build() for group in groups]


def _accuracy_seconds(accuracy: Any) -> float:
    if accuracy is None:
        return _UNSTATED_ACCURACY_SECONDS
    return float((accuracy.seconds or 0) + (accuracy.millis or 0) / 1e3 + (accuracy.micros or 0) / 1e6)


def _is_issuer(certificate: x509.Certificate) -> bool:
    try:
        return certificate.extensions.get_extension_for_class(x509.BasicConstraints).value.ca
    except (x509.ExtensionNotFound, x509.DuplicateExtension, ValueError):
        return False


def _issued_by_any(certificate: x509.Certificate, issuers: Iterable[x509.Certificate]) -> bool:
    for issuer in issuers:
        with suppress(ValueError, TypeError, InvalidSignature, UnsupportedAlgorithm):
            certificate.verify_directly_issued_by(issuer)
            return True
    return False
