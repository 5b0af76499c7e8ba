"""Opening signed notes, checkpoints and cosignatures: c2sp.org/signed-note, tlog-checkpoint and tlog-cosignature.

    key = parse_key("example.com/league+3e47f254+ARpc2QcUPDhMQegwxbzhKqiBfsVkmqq/LDE4izWy10TW")
    checkpoint = open_checkpoint(note, key.named("example.com/league/1"))

Whatever is wrong with a note or a key raises `NoteError`, whose message never quotes them.
"""

import base64
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

LOG_KEY, WITNESS_KEY, ML_DSA_WITNESS_KEY = 1, 4, 6
_KEY_BYTES = {LOG_KEY: 32, WITNESS_KEY: 32, ML_DSA_WITNESS_KEY: 1312}
MAX_NOTE_BYTES = 65_536
MAX_SIGNATURES = 100
_KEY_NAME = r"[^\s+\x00-\x1f\x7f-\x9f\ud800-\udfff]+"
_VERIFIER_KEY = re.compile(rf"({_KEY_NAME})\+([0-9a-f]{{8}})\+(\S+)")
_SIGNATURE_LINE = re.compile(rf"— ({_KEY_NAME}) (\S+)")
_CHECKPOINT_BODY = re.compile(r"([^\n]+)\n(0|[1-9][0-9]{0,18})\n(\S+)\n")
_NOT_NOTE_TEXT = re.compile(r"[\x00-\x09\x0b-\x1f\ud800-\udfff]")


class NoteError(ValueError):
    pass


@dataclass(frozen=True)
class Key:
    """A public key under a name. `str(key)` is its verifier key."""

    name: str
    public: bytes
    algorithm: int = LOG_KEY

    @cached_property
    def id(self) -> bytes:
        return sha256(self.name.encode() + b"\n" + bytes([self.algorithm]) + self.public).digest()[:4]

    @cached_property
    def _verify(self) -> Callable[[bytes, bytes], None]:
        if self.algorithm != ML_DSA_WITNESS_KEY:
            return Ed25519PublicKey.from_public_bytes(self.public).verify
        try:
            from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA44PublicKey

            return MLDSA44PublicKey.from_public_bytes(self.public).verify
        except (ImportError, UnsupportedAlgorithm):
            raise NoteError("ML-DSA-44 needs a later release of cryptography: pip install -U cryptography") from None

    def named(self, name: str) -> "Key":
        """A league's one key signs each season under that season's origin."""
        return Key(name, self.public, self.algorithm)

    def signed(self, message: bytes, signature: bytes) -> bool:
        try:
            self._verify(signature, message)
        except InvalidSignature:
            return False
        return True

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{base64.b64encode(bytes([self.algorithm]) + self.public).decode()}"


@dataclass(frozen=True, slots=True)
class Checkpoint:
    origin: str
    size: int
    root: bytes
    body: str
    note: str
    """The body, the blank line and the log's own signature, with no cosignatures: what a time-stamp covers."""


def parse_key(text: str, algorithm: int = LOG_KEY) -> Key:
    """A verifier key: a log's, or with `WITNESS_KEY` a witness's."""
    return _parse_key(text, (algorithm,), f"the Ed25519 key of a {'log' if algorithm == LOG_KEY else 'witness'}")


def parse_witness_key(text: str) -> Key:
    return _parse_key(text, (WITNESS_KEY, ML_DSA_WITNESS_KEY), "the Ed25519 or ML-DSA-44 key of a witness")


def _parse_key(text: str, algorithms: tuple[int, ...], wanted: str) -> Key:
    match = _VERIFIER_KEY.fullmatch(text)
    if not match:
        raise NoteError("a verifier key has the form name+8 hex digits+base64")
    raw = from_base64(match[3])
    if raw[0] not in algorithms or len(raw) != 1 + _KEY_BYTES[raw[0]]:
        raise NoteError(f"it is not {wanted}")
    key = Key(match[1], raw[1:], raw[0])
    if key.id.hex() != match[2]:
        raise NoteError("the key's id does not match its name and its bytes")
    return key


def from_base64(text: str) -> bytes:
    """Standard and padded, and the only spelling of its bytes."""
    try:
        raw = base64.b64decode(text, validate=True)
    except ValueError:
        raise NoteError("it holds bad base64") from None
    if base64.b64encode(raw).decode() != text:
        raise NoteError("it holds bad base64")
    return raw


def split_note(note: str | bytes) -> tuple[str, list[str]]:
    """The body and the signature lines, none of them checked."""
    if len(note) > MAX_NOTE_BYTES:
        raise NoteError(f"the note is longer than {MAX_NOTE_BYTES:,} bytes")
    try:
        text = note if isinstance(note, str) else note.decode()
    except UnicodeDecodeError:
        raise NoteError("the note is not UTF-8") from None
    if _NOT_NOTE_TEXT.search(text):
        raise NoteError("the note holds a control character")
    body, blank, signatures = text.rpartition("\n\n")
    if not blank or not signatures.endswith("\n"):
        raise NoteError("the note is not a body, a blank line and signature lines")
    lines = signatures[:-1].split("\n")
    if len(lines) > MAX_SIGNATURES:
        raise NoteError(f"the note has more than {MAX_SIGNATURES} signatures")
    return body + "\n", lines


def open_checkpoint(note: str | bytes, key: Key) -> Checkpoint:
    """The key's name is the origin that the checkpoint must have."""
    body, line = _signed_parts(note, key)
    origin, size, root = checkpoint_fields(body)
    if origin != key.name:
        raise NoteError("the checkpoint has another origin")
    return Checkpoint(origin, size, root, body, f"{body}\n{line}\n")


def checkpoint_fields(body: str) -> tuple[str, int, bytes]:
    """Its origin, size and root."""
    match = _CHECKPOINT_BODY.fullmatch(body)
    if not match or len(root := from_base64(match[3])) != 32:
        raise NoteError("the note is not a checkpoint: an origin, a size and a root")
    return match[1], int(match[2]), root


def open_cosignature(line: str, body: str, witness: Key) -> int:
    """The Unix time at which `witness` cosigned `body`. `line` is the signature line, without its newline."""
    signature = _signature_by(line, witness)
    if signature is None:
        raise NoteError("the cosignature is by another key")
    time = int.from_bytes(signature[:8], "big")
    if not witness.signed(_cosigned_message(body, time, witness), signature[8:]):
        raise NoteError("the cosignature is bad")
    return time


def signs_as(line: str, key: Key) -> bool:
    """Whether it is a signature line with that key's name and id. The signature itself is not checked."""
    try:
        return _signature_by(line, key) is not None
    except NoteError:
        return False


def _cosigned_message(body: str, time: int, witness: Key) -> bytes:
    if witness.algorithm != ML_DSA_WITNESS_KEY:
        return f"cosignature/v1\ntime {time}\n{body}".encode()
    origin, size, root = checkpoint_fields(body)
    name, log = witness.name.encode(), origin.encode()
    if max(len(name), len(log)) > 255:
        raise NoteError("ML-DSA-44 cannot cosign under a name or an origin of over 255 bytes")
    subtree = (0).to_bytes(8) + size.to_bytes(8) + root
    return b"subtree/v1\n\0" + bytes([len(name)]) + name + time.to_bytes(8) + bytes([len(log)]) + log + subtree


def _signed_parts(note: str | bytes, key: Key) -> tuple[str, str]:
    body, lines = split_note(note)
    own = {line: signature for line in lines if (signature := _signature_by(line, key)) is not None}
    if not own:
        raise NoteError("the note is not signed by the key")
    if not all(key.signed(body.encode(), signature) for signature in own.values()):
        raise NoteError("the note's signature is bad")
    return body, next(iter(own))


def _signature_by(line: str, key: Key) -> bytes | None:
    match = _SIGNATURE_LINE.fullmatch(line)
    if not match or len(raw := from_base64(match[2])) < 5:
        raise NoteError("a signature line is malformed")
    return raw[4:] if match[1] == key.name and raw[:4] == key.id else None
