"""A real `openssl ts` time-stamp authority on loopback, under a throwaway root.

    with LocalAuthority(folder, clock=clock) as tsa:
        game.live(home, until, clock, **tsa.world(game, clock))

`openssl` reads the real clock. Either start a season at `hour_around_now()`, or give the authority the test's clock:
each reply is then dated again by that clock, and signed again with the authority's key.
"""

import re
import subprocess
import threading
from datetime import UTC, datetime
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from rfc3161_client import HashAlgorithm, TimestampRequestBuilder

from app.referee.stamp_replies import _elements
from app.referee.stamps import stamper_for
from app.rules.book import HOUR
from app.rules.records import Authority
from app.system.clock import whole_hour
from tests.support.needs import need_program


def hour_around_now(late=False):
    """A season's start for which a stamp on the real clock is in time, or else too late for its first day."""
    return whole_hour(datetime.now(UTC)) + (-25 if late else 2) * HOUR


class LocalAuthority:
    """Change these at any time:

    `accuracy`      seconds, or None to state none
    `certificates`  "signer"; "unsorted", the whole chain out of DER order; or "none", whatever was asked
    `misbehave`     a function `(handler, query)` that answers in the authority's place
    """

    def __init__(self, folder, *, clock=None, accuracy=1, certificates="signer", intermediate=False, name="Test"):
        need_program("openssl", "openssl")
        self.folder, self.clock, self.accuracy, self.certificates = folder, clock, accuracy, certificates
        self.misbehave, self.requests = None, 0
        self._lock = threading.Lock()
        folder.mkdir(parents=True, exist_ok=True)
        self._issuer = _issue(f"{name} root", ec.generate_private_key(ec.SECP256R1()))
        self._chain = [self._issuer[0]]
        if intermediate:
            self._issuer = _issue(f"{name} CA", ec.generate_private_key(ec.SECP256R1()), self._issuer)
            self._chain.append(self._issuer[0])
        self.root_pem = _pem(self._chain[0])
        self.root_file = folder / "root.pem"
        self.root_file.write_text(self.root_pem)
        self.rotate()

    def __enter__(self):
        authority = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                query = self.rfile.read(int(self.headers["Content-Length"]))
                authority.requests += 1
                if self.headers["Content-Type"] != "application/timestamp-query":
                    self.send_error(415)
                elif authority.misbehave:
                    authority.misbehave(self, query)
                else:
                    self.answer(authority.reply(query))

            def answer(self, body, status=200):
                self.send_response(status)
                self.send_header("Content-Type", "application/timestamp-reply")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # a client that hangs up is expected
        self.url = f"http://127.0.0.1:{self._server.server_port}/tsr"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def authority(self):
        """As a season's first entry records it."""
        return Authority(url=self.url, roots=(self.root_pem,))

    def world(self, game, clock):
        """The changes to `Game.live` or `Game.world` for a season that this authority stamps."""
        return {
            "plan": lambda start: game.plan("live", authorities=(self.authority,)),
            "stamper": lambda opening: stamper_for(opening, clock),
        }

    def rotate(self):
        """A new signing key and certificate, `signer`, under the same root."""
        key = rsa.generate_private_key(65537, 2048)
        self.signer, self._key = _issue("Test signer", key, self._issuer, signer=True)
        (self.folder / "signer.pem").write_text(_pem(self.signer))
        (self.folder / "signer.key").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))

    def stamp(self, message, at=None):
        """A reply over `message`, with no HTTP. `at` dates it."""
        request = TimestampRequestBuilder().data(message).hash_algorithm(HashAlgorithm.SHA256).build()
        return self.reply(request.as_bytes(), at)

    def reply(self, query, at=None):
        if self.certificates == "none":
            assert query.endswith(b"\x01\x01\xff")  # certReq
            query = b"\x30" + bytes([query[1] - 3]) + query[2:-3]
        chain = self._chain if self.certificates == "unsorted" else self._chain[1:]
        config = (
            "[tsa]\ndefault_tsa = one\n[one]\nserial = serial\nsigner_cert = signer.pem\nsigner_key = signer.key\n"
            "signer_digest = sha256\ndefault_policy = 1.2.3.4\ndigests = sha256\ness_cert_id_alg = sha256\n"
            + ("" if self.accuracy is None else f"accuracy = secs:{self.accuracy}\n")
            + ("certs = chain.pem\n" if chain else "")
        )
        with self._lock:
            (self.folder / "chain.pem").write_text("".join(map(_pem, chain)))
            (self.folder / "tsa.cnf").write_text(config)
            (self.folder / "query").write_bytes(query)
            command = ["openssl", "ts", "-reply", "-config", "tsa.cnf", "-queryfile", "query"]
            reply = subprocess.run(command, cwd=self.folder, capture_output=True, check=True).stdout
        if self.certificates == "unsorted":
            reply = _out_of_order(reply)
        at = at or (self.clock and self.clock.now())
        return self._dated(reply, at) if at else reply

    def _dated(self, reply, at):
        """Every field keeps its length, so each is replaced where it stands."""
        info = _content(reply, 0, 1, 1, 0, 2, 1, 0)
        dated = re.sub(rb"\x18\x0f\d{14}Z", f"\x18\x0f{at:%Y%m%d%H%M%S}Z".encode(), info)
        reply = reply.replace(info, dated).replace(sha256(info).digest(), sha256(dated).digest())
        attributes = _content(reply, 0, 1, 1, 0, -1, 0, 3)
        assert 128 <= len(attributes) < 256
        signature = self._key.sign(
            bytes([0x31, 0x81, len(attributes)]) + attributes, padding.PKCS1v15(), hashes.SHA256()
        )
        return reply[: -len(signature)] + signature


def _content(data, *path):
    for position in path:
        _, start, stop = list(_elements(data, 0, len(data)))[position]
        data = data[start:stop]
    return data


def _out_of_order(reply):
    held = _content(reply, 0, 1, 1, 0, 3)
    certificates = [held[start:stop] for start, _, stop in _elements(held, 0, len(held))]
    return reply.replace(held, b"".join(sorted(certificates, reverse=True)))


def _pem(certificate):
    return certificate.public_bytes(Encoding.PEM).decode()


def _issue(name, key, issuer=None, signer=False):
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    builder = x509.CertificateBuilder(
        issuer_name=issuer[0].subject if issuer else subject,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=datetime(2000, 1, 1),  # noqa: DTZ001
        not_valid_after=datetime(2200, 1, 1),  # noqa: DTZ001
    ).add_extension(x509.BasicConstraints(ca=not signer, path_length=None), critical=True)
    if signer:
        builder = builder.add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.TIME_STAMPING]), critical=True)
    return builder.sign(issuer[1] if issuer else key, hashes.SHA256()), key
