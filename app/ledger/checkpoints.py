r"""Signed checkpoints, as c2sp.org/tlog-checkpoint and c2sp.org/signed-note define them.

    origin \n size \n base64(root) \n \n — origin base64(key id || Ed25519 signature) \n

A season's origin is `<league id>/<season>`, and is also the name of the key in that season.
"""

from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from app.system.errors import BadInput
from app.system.files import write_durably

_ED25519 = b"\x01"


@dataclass(frozen=True)
class Checkpoint:
    origin: str
    size: int
    root: bytes
    note: bytes

    @classmethod
    def parse(cls, note: bytes) -> "Checkpoint":
        """Read one of our own notes. This checks no signature: `league_verify` opens a stranger's."""
        origin, size, root = note.decode().split("\n")[:3]
        return cls(origin, int(size), b64decode(root, validate=True), note)

    @property
    def season(self) -> int:
        return int(self.origin.rpartition("/")[2])

    @property
    def league(self) -> str:
        """The id of the league whose season this is of."""
        return self.origin.rpartition("/")[0]

    @property
    def body(self) -> bytes:
        return self.note.partition(b"\n\n")[0] + b"\n"


@dataclass(frozen=True)
class PublicKey:
    """The league's key under a name. `str(key)` is its verifier key."""

    name: str
    public: bytes

    @classmethod
    def parse(cls, verifier_key: str) -> "PublicKey":
        """Read one of our own keys. This checks nothing: `league_verify` reads a stranger's."""
        name, _, encoded = verifier_key.split("+", 2)
        return cls(name, b64decode(encoded).removeprefix(_ED25519))

    @property
    def id(self) -> bytes:
        return sha256(self.name.encode() + b"\n" + _ED25519 + self.public).digest()[:4]

    def named(self, name: str) -> "PublicKey":
        return PublicKey(name, self.public)

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{b64encode(_ED25519 + self.public).decode()}"


class Signer:
    def __init__(self, key: Ed25519PrivateKey) -> None:
        self._key = key
        self.public_key = key.public_key().public_bytes_raw()

    @classmethod
    def load(cls, path: Path) -> "Signer":
        try:
            key = serialization.load_pem_private_key(path.read_bytes(), password=None)
        except (OSError, ValueError, TypeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not an unencrypted PEM key"
            raise BadInput(f"The signing key {path} can't be read: {cause}. Restore it from a backup.") from None
        if not isinstance(key, Ed25519PrivateKey):
            raise BadInput(f"The signing key {path} is not an Ed25519 key. Restore it from a backup.")
        return cls(key)

    @classmethod
    def load_or_make(cls, path: Path) -> "Signer":
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            pem = Ed25519PrivateKey.generate().private_bytes(
                serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            )
            # Of two processes that race to make the key, both go on with the first one's.
            with suppress(FileExistsError):
                write_durably(path, pem, mode=0o600, overwrite=False)
        return cls.load(path)

    def verifier_key(self, name: str) -> str:
        return str(PublicKey(name, self.public_key))

    def sign_note(self, name: str, body: bytes) -> bytes:
        signature = b64encode(PublicKey(name, self.public_key).id + self._key.sign(body))
        return body + f"\n— {name} ".encode() + signature + b"\n"

    def sign(self, origin: str, size: int, root: bytes) -> Checkpoint:
        """A season's checkpoint."""
        return self.sign_log(origin, size, root)

    def sign_log(self, origin: str, size: int, root: bytes) -> Checkpoint:
        """A checkpoint of any log, such as the league's own."""
        body = f"{origin}\n{size}\n".encode() + b64encode(root) + b"\n"
        return Checkpoint(origin, size, root, self.sign_note(origin, body))

    def own_checkpoint(self, note: bytes) -> Checkpoint | None:
        """The checkpoint as first stored, without cosignatures. None unless this key signed it."""
        try:
            claimed = Checkpoint.parse(note)
        except ValueError:
            return None
        # Ed25519 is deterministic, so the signature that we would make is the only one that we can have made.
        ours = self.sign_log(claimed.origin, claimed.size, claimed.root)
        return ours if ours.note.splitlines()[-1] in note.splitlines() else None
