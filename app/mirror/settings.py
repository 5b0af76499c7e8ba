"""The venue key, read as people paste or download it."""

import base64
import binascii
import json
import re
from pathlib import Path
from typing import Annotated, Literal

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from pydantic import BeforeValidator, SecretStr

from app.installation.settings import Section
from app.system.errors import BadInput
from app.system.files import decode_text
from app.venues.account import Key

MAX_KEY_FILE_BYTES = 16_384


class MirrorSettings(Section):
    mirror_key_name: SecretStr | None = None
    mirror_key_secret: SecretStr | None = None
    mirror_key_file: Path | None = None
    mirror_league_key: str | None = None
    mirror_currency: Annotated[Literal["USD", "USDC"], BeforeValidator(str.upper)] = "USD"

    def key(self) -> Key | None:
        name, secret = self.mirror_key_name, self.mirror_key_secret
        if self.mirror_key_file and (name or secret):
            raise BadInput("Set LEAGUE_MIRROR_KEY_FILE, or LEAGUE_MIRROR_KEY_NAME and its secret, but not both.")
        if self.mirror_key_file:
            return read_key_file(self.mirror_key_file.expanduser())
        if name and secret:
            return _key(name.get_secret_value(), secret.get_secret_value(), "LEAGUE_MIRROR_KEY_SECRET")
        if name or secret:
            raise BadInput("Set both LEAGUE_MIRROR_KEY_NAME and LEAGUE_MIRROR_KEY_SECRET, or neither.")
        return None


def read_key_file(path: Path) -> Key:
    # The path is not shown: people paste the key itself there.
    where = "LEAGUE_MIRROR_KEY_FILE"
    try:
        with path.open("rb") as file:
            data = file.read(MAX_KEY_FILE_BYTES)
    except OSError as error:
        raise BadInput(f"{where} can't be read: {error.strerror}.") from None
    try:
        fields = json.loads(decode_text(data), strict=False)
        name, secret = fields.get("name") or fields["id"], fields["privateKey"]
        return _key(name.strip(), secret, where)
    except (ValueError, LookupError, AttributeError, TypeError, RecursionError):
        raise BadInput(f'{where} must be the JSON file from Coinbase, with "name" and "privateKey".') from None


def _key(name: str, secret: str, where: str) -> Key:
    """Spelled the one way that ccxt signs with: given another, it fails or quietly falls back to an older scheme."""
    if not re.fullmatch(r"[A-Za-z0-9/_-]{1,200}", name):
        raise BadInput("The venue key's name must look like organizations/…/apiKeys/…, as Coinbase shows it.")
    key = _private_key(re.sub(r"\\+[rn]", "\n", secret))
    if isinstance(key, ec.EllipticCurvePrivateKey) and isinstance(key.curve, ec.SECP256R1):
        form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        return Key(name, key.private_bytes(*form).decode())
    if isinstance(key, ed25519.Ed25519PrivateKey):
        return Key(name, base64.b64encode(key.private_bytes_raw() + key.public_key().public_bytes_raw()).decode())
    raise BadInput(f"{where} holds no private key that Coinbase uses. Make an ECDSA key, and copy all of it.")


def _private_key(text: str) -> object:
    try:
        raw = base64.b64decode(re.sub(r"-----[A-Z ]+-----|[\s\"']", "", text), validate=True)
        if len(raw) in (32, 64):
            return ed25519.Ed25519PrivateKey.from_private_bytes(raw[:32])
        return serialization.load_der_private_key(raw, password=None)
    except (binascii.Error, ValueError, TypeError, UnsupportedAlgorithm):
        return None
