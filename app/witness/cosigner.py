"""A witness's own key, and the cosignatures that it makes (c2sp.org/tlog-cosignature)."""

import re
from base64 import b64encode
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key

from app.system.errors import BadInput
from app.system.files import decode_text, write_durably
from league_verify.notes import WITNESS_KEY, Key


class Cosigner:
    def __init__(self, name: str, private: Ed25519PrivateKey) -> None:
        self._private = private
        self.key = Key(name, private.public_key().public_bytes_raw(), WITNESS_KEY)

    @classmethod
    def load_or_make(cls, name: str, path: Path) -> "Cosigner":
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._/@:-]{0,79}", name):
            raise BadInput("--cosign: a name has up to 80 of A-Z, a-z, 0-9 and . _ / @ : -, like ana.example/witness.")
        if not path.exists():
            pem = Ed25519PrivateKey.generate().private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
            with suppress(FileExistsError):
                write_durably(path, pem, mode=0o600, overwrite=False)
        with suppress(ValueError, TypeError, UnsupportedAlgorithm):
            private = load_pem_private_key(decode_text(path.read_bytes()).encode(), password=None)
            if isinstance(private, Ed25519PrivateKey):
                return cls(name, private)
        raise BadInput(f"--cosign-key: {path} is not an unencrypted Ed25519 key. Restore it, or name a new file.")

    def line(self, body: str, at: datetime) -> str:
        time = int(at.timestamp())
        signature = self._private.sign(f"cosignature/v1\ntime {time}\n{body}".encode())
        return f"— {self.key.name} {b64encode(self.key.id + time.to_bytes(8) + signature).decode()}"
