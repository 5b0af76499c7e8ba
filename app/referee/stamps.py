"""RFC 3161 time-stamps for each live seal, from the authorities that the operator chose."""

import logging
import re
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from pydantic import AfterValidator, Field, TypeAdapter, ValidationError
from rfc3161_client import HashAlgorithm, TimestampRequestBuilder

from app.installation.settings import Listed, Section, WebAddress
from app.ledger.blobs import Blob
from app.referee.referee import Attestation, Stamper
from app.referee.stamp_replies import BadReply, Token, UnknownRoot, check_reply
from app.rules.entries import SeasonOpen
from app.rules.records import LIVE_MODES, Authority
from app.system.bounded_http import BoundedHttp, NoReply
from app.system.clock import Clock, iso
from app.system.errors import BadInput
from app.system.files import decode_text
from app.system.retries import doubling, retry

MAX_AUTHORITIES = 5
MAX_ROOTS = 20
MAX_ROOT_FILE_BYTES = 1 << 20
MAX_REPLY_BYTES = 64 << 10
REQUEST_SECONDS = 10
MARGIN_SECONDS = 5
"""Left before the fills, for recording the stamp."""
MAX_SKEW = timedelta(minutes=2)

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 15, 60  # one well-known authority asks for 15 s between requests
_ROOTS = "LEAGUE_STAMP_ROOTS"
_CERTIFICATE_SUFFIXES = (".pem", ".crt", ".cer", ".der", ".p7b", ".p7c", ".txt")

log = logging.getLogger(__name__)


def _public_address(url: str) -> str:
    """Kept as it was written, since a closing slash can matter to an authority."""
    try:
        TypeAdapter(WebAddress).validate_python(url)
    except ValidationError:
        raise ValueError("each must be an address that starts with http:// or https://") from None
    if "@" in urlsplit(url).netloc:
        raise ValueError("the addresses go into the public ledger, so they can't hold a user name or a password")
    return url


class StampSettings(Section):
    stamp_urls: Annotated[
        tuple[Annotated[str, AfterValidator(_public_address)], ...], Field(max_length=MAX_AUTHORITIES), Listed
    ] = ()
    stamp_roots: Path | None = None


def load_authorities() -> tuple[Authority, ...]:
    """In the order in which they are tried. With none, every hour is unattested."""
    settings = StampSettings.load()
    if not settings.stamp_urls:
        return ()
    if settings.stamp_roots is None:
        raise BadInput(
            f"LEAGUE_STAMP_URLS needs {_ROOTS}. Download each authority's root certificate into a folder, "
            "and name that folder there."
        )
    roots = read_roots(settings.stamp_roots.expanduser())
    return tuple(Authority(url=url, roots=roots) for url in dict.fromkeys(settings.stamp_urls))


def read_roots(path: Path) -> tuple[str, ...]:
    """The certificates in a file, or in a folder's files, as PEM. Nothing else in them is published."""
    try:
        files = [path]
        if path.is_dir():
            named = (file for file in path.iterdir() if file.suffix.lower() in _CERTIFICATE_SUFFIXES)
            files = sorted(file for file in named if file.is_file() and not file.name.startswith("."))
        roots = {each.public_bytes(Encoding.PEM).decode(): None for file in files for each in _certificates(file)}
    except OSError as error:
        raise BadInput(f"{_ROOTS}: {error.filename or path} can't be read: {error.strerror}.") from None
    if not roots:
        raise BadInput(f"{_ROOTS}: {path} holds no certificate. Save each root there as a .pem, .crt or .cer file.")
    if len(roots) > MAX_ROOTS:
        raise BadInput(
            f"{_ROOTS}: {path} holds {len(roots)} certificates. Keep your authorities' own, {MAX_ROOTS} at most."
        )
    return tuple(roots)


def _certificates(file: Path) -> list[x509.Certificate]:
    with file.open("rb") as opened:
        data = opened.read(MAX_ROOT_FILE_BYTES + 1)
    if len(data) > MAX_ROOT_FILE_BYTES:
        raise BadInput(f"{_ROOTS}: {file} is over 1 MB, so it is not an authority's certificate.")
    # Pasting from a web page indents lines and spaces them out.
    text = re.sub(r"\s*\n\s*", "\n", decode_text(data)).encode()
    with suppress(ValueError, x509.InvalidVersion):
        return [x509.load_der_x509_certificate(data)]
    for load, source in (
        (x509.load_pem_x509_certificates, text),
        (pkcs7.load_pem_pkcs7_certificates, text),
        (pkcs7.load_der_pkcs7_certificates, data),
    ):
        with suppress(ValueError, UnsupportedAlgorithm, x509.InvalidVersion):
            return load(source)
    raise BadInput(f"{_ROOTS}: {file} is not a certificate in PEM, DER or PKCS #7. Download it again, or remove it.")


def stamper_for(opening: SeasonOpen, clock: Clock) -> Stamper | None:
    """A season is stamped by the authorities in its first entry, whatever the settings say since."""
    return AuthorityStamper(opening.authorities, clock) if opening.authorities and opening.mode in LIVE_MODES else None


class AuthorityStamper:
    """Asks each authority in turn, and all of them again after a pause, until one stamps or the fills are near."""

    def __init__(self, authorities: Sequence[Authority], clock: Clock) -> None:
        self._authorities, self._clock = authorities, clock

    def stamp(self, note: bytes, before: datetime) -> Attestation | None:
        problems: dict[str, str] = {}

        def ask_each() -> Attestation | None:
            for authority in self._authorities:
                seconds = min(self._seconds_left(before), REQUEST_SECONDS)
                if seconds < 1:
                    break
                try:
                    return _attest(authority, note, before, seconds)
                except Exception as error:  # whatever goes wrong here, the hour must still fill
                    problem = str(error) if isinstance(error, NoReply | BadReply) else f"failed with {error!r}"
                    if problems.get(authority.url) != problem:
                        log.warning("The time-stamp authority %s %s.", authority.url, problem)
                    problems[authority.url] = problem
            return None

        pauses = doubling(_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)
        in_time = takewhile(lambda pause: pause + 1 <= self._seconds_left(before), pauses)
        attestation = retry(ask_each, in_time, self._clock.sleep, failed=lambda found: found is None)
        if attestation is None:
            log.warning("No time-stamp came before %s, so this hour will fill unattested.", iso(before))
        return attestation

    def _seconds_left(self, before: datetime) -> float:
        return (before - self._clock.now()).total_seconds() - MARGIN_SECONDS


def check_authority(authority: Authority) -> None:
    """Ask for one real time-stamp, and raise `BadInput` unless it would attest an hour."""
    subject = f"The time-stamp authority {authority.url}"
    try:
        token = _ask(authority, b"A check of this league's settings.\n", REQUEST_SECONDS)
    except UnknownRoot as error:
        raise BadInput(f"{subject} {error}. Download that certificate from its site into {_ROOTS}.") from None
    except (NoReply, BadReply) as error:
        raise BadInput(f"{subject} {error}. Check the network, LEAGUE_STAMP_URLS and {_ROOTS}.") from None
    now = datetime.now(UTC)
    if token.time < now - MAX_SKEW or token.no_later_than > now + MAX_SKEW:
        raise BadInput(
            f"{subject} puts the time between {iso(token.time)} and {iso(token.no_later_than)}, but this host says "
            f"{iso(now)}. Set this host's clock, or choose another authority."
        )


def _attest(authority: Authority, note: bytes, before: datetime, seconds: float) -> Attestation:
    token = _ask(authority, note, seconds)
    if token.no_later_than >= before:
        raise BadReply(f"can't vouch for a time before {iso(before)}")
    certificate = Blob("certificate", token.signer) if token.signer else None
    return Attestation(authority.url, token.time, Blob("stamp", token.data), certificate)


def _ask(authority: Authority, message: bytes, seconds: float) -> Token:
    request = TimestampRequestBuilder().data(message).hash_algorithm(HashAlgorithm.SHA256).build()
    with closing(BoundedHttp()) as http:
        reply = http.send(
            authority.url,
            post=request.as_bytes(),
            headers={"Content-Type": "application/timestamp-query"},
            seconds=seconds,
            max_bytes=MAX_REPLY_BYTES,
        )
    if reply.status not in (200, 201):
        raise BadReply(f"answered with HTTP status {reply.status}")
    roots = [each for pem in authority.roots for each in x509.load_pem_x509_certificates(pem.encode())]
    return check_reply(reply.body, request, message, roots)
