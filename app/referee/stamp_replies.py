"""Checking an authority's RFC 3161 reply, just as a verifier will check it later."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from rfc3161_client import (
    TimeStampRequest,
    TimeStampResponse,
    VerificationError,
    VerifierBuilder,
    decode_timestamp_response,
)

from app.system.text import excerpt

_UNSTATED_ACCURACY = timedelta(seconds=60)
_TAG_0 = 0xA0


class BadReply(Exception):
    """Its text completes "The authority …"."""


class UnknownRoot(BadReply):
    pass


@dataclass(frozen=True)
class Token:
    data: bytes
    time: datetime  # cut to seconds
    no_later_than: datetime  # with the second that was cut, and the authority's accuracy
    signer: bytes | None  # its certificate, where the reply holds none


def check_reply(data: bytes, request: TimeStampRequest, message: bytes, roots: list[x509.Certificate]) -> Token:
    try:
        data = in_der_order(data)
        reply = decode_timestamp_response(data)
        if reply.status != 0:
            raise BadReply(f"refused the request ({excerpt(' '.join(reply.status_string)) or reply.status})")
        signer = _verify(reply, request, message, roots)
        time, stated = reply.tst_info.gen_time.astimezone(UTC).replace(microsecond=0), reply.tst_info.accuracy
        accuracy = _UNSTATED_ACCURACY
        if stated is not None:
            accuracy = timedelta(0, stated.seconds or 0, stated.micros or 0, stated.millis or 0)
        return Token(data, time, time + timedelta(seconds=1) + accuracy, signer)
    except (ValueError, TypeError, OverflowError, x509.InvalidVersion):
        raise BadReply("sent something that is not a time-stamp") from None


def _verify(
    reply: TimeStampResponse, request: TimeStampRequest, message: bytes, roots: list[x509.Certificate]
) -> bytes | None:
    builder = VerifierBuilder(nonce=request.nonce, roots=list(roots))
    sent = [x509.load_der_x509_certificate(each) for each in reply.signed_data.certificates]
    if not sent:
        # It was asked for its certificate and sent none, but the operator may have put that among the roots.
        for candidate in roots:
            with suppress(VerificationError):
                builder.tsa_certificate(candidate).build().verify_message(reply, message)
                return candidate.public_bytes(Encoding.DER)
        raise UnknownRoot("sent no certificate, and none of the roots is its signing certificate")
    try:
        builder.build().verify_message(reply, message)
    except VerificationError as error:
        issuers = {each.issuer for each in sent} - {each.subject for each in sent if each.subject != each.issuer}
        if missing := issuers - {root.subject for root in roots}:
            names = " or ".join(sorted(excerpt(name.rfc4514_string()) for name in missing))
            raise UnknownRoot(f'signs under "{names}", which is not among the roots') from None
        raise BadReply(f"sent a time-stamp that does not verify ({excerpt(str(error))})") from None
    return None


def in_der_order(reply: bytes) -> bytes:
    """The same reply with its certificates sorted, as DER requires and several authorities neglect.

    Strict parsers refuse such a reply. No signature covers that order, so the token proves what it did before, and it
    still carries its whole chain when the authority changes its signer.
    """
    start, stop = 0, len(reply)
    # TimeStampResp > its token > [0] content > SignedData
    for position in (0, 1, 1, 0):
        children = list(_elements(reply, start, stop))
        if position >= len(children):
            return reply
        _, start, stop = children[position]
    for head, inside, end in _elements(reply, start, stop):
        if reply[head] == _TAG_0:
            certificates = sorted(reply[first:last] for first, _, last in _elements(reply, inside, end))
            return reply[:inside] + b"".join(certificates) + reply[end:]
    return reply


def _elements(data: bytes, start: int, stop: int) -> Iterator[tuple[int, int, int]]:
    """For each DER element in a span: where it starts, where its content starts, and where it ends."""
    while start < stop:
        inside = start + 2
        length = int.from_bytes(data[start + 1 : inside])
        if length & 0x80:
            inside += length & 0x7F
            length = int.from_bytes(data[start + 2 : inside])
        if inside + length > stop:
            raise ValueError("an element runs past its end")
        yield start, inside, inside + length
        start = inside + length
