import subprocess
import threading
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from rfc3161_client import decode_timestamp_response

from app.ledger.store import Store
from app.referee import stamps
from app.referee.stamps import AuthorityStamper, check_authority, load_authorities, read_roots, stamper_for
from app.reports.standings import standings
from app.rules.book import HOUR
from app.rules.entries import Quotes, Stamp
from app.rules.records import Authority
from app.system.clock import HandClock, RealClock, Stopped
from app.system.errors import BadInput
from tests.support.authority import LocalAuthority, hour_around_now
from tests.support.log_site import steady_game
from tests.support.postgres import free_port
from tests.support.seasons import START

NOTE = b"a sealed note\n"
FILLS = START + timedelta(minutes=10)


@pytest.fixture
def clock():
    return HandClock(START + timedelta(minutes=8))


@pytest.fixture
def tsa(tmp_path, clock):
    with LocalAuthority(tmp_path / "tsa", clock=clock, intermediate=True) as running:
        yield running


def stamp(clock, *authorities):
    return AuthorityStamper(authorities, clock).stamp(NOTE, FILLS)


def openssl_accepts(tsa, token, message):
    (tsa.folder / "token").write_bytes(token)
    (tsa.folder / "message").write_bytes(message)
    command = ["openssl", "ts", "-verify", "-in", "token", "-data", "message", "-CAfile", "root.pem"]
    return subprocess.run(command, cwd=tsa.folder, capture_output=True).returncode == 0


def test_an_untouched_reply_on_the_real_clock_attests_only_a_coming_hour(tsa):
    tsa.clock = None
    for late in (False, True):
        hour = hour_around_now(late)
        proof = AuthorityStamper([tsa.authority], HandClock(hour)).stamp(NOTE, hour + timedelta(seconds=30))
        assert (proof is None) == late
        assert late or openssl_accepts(tsa, proof.token.data, NOTE)


def test_each_seal_is_stamped_and_an_outage_leaves_an_hour_filled_but_unattested(tsa, home):
    game = steady_game()
    clock = tsa.clock = HandClock(START - HOUR / 2)
    tsa.misbehave = lambda handler, query: (
        handler.answer(b"", 503) if clock.now().hour == 1 else handler.answer(tsa.reply(query))
    )
    season = game.live(home, START + 2.5 * HOUR, clock, **tsa.world(game, clock))
    with Store.open(home) as store:
        entries = list(store.entries(1))
        recorded = [entry for entry in entries if isinstance(entry, Stamp)]
        for entry in recorded:
            assert openssl_accepts(tsa, store.blob(entry.token).data, store.checkpoint(1, entry.size).note)
    assert [entry.hour.hour for entry in recorded] == [0, 2]
    assert [entry.sought_at for entry in entries if isinstance(entry, Quotes)] == [FILLS + n * HOUR for n in range(3)]
    assert standings(season).attested == 2 / 3


def test_certificates_out_of_order_and_a_new_signer_need_nothing_of_the_operator(tsa, clock):
    tsa.certificates = "unsorted"
    with pytest.raises(ValueError, match="InvalidSetOrdering"):
        decode_timestamp_response(tsa.stamp(NOTE))
    for _ in range(2):
        token = stamp(clock, tsa.authority).token.data
        assert tsa.signer.public_bytes(Encoding.DER) in decode_timestamp_response(token).signed_data.certificates
        assert openssl_accepts(tsa, token, NOTE) and not openssl_accepts(tsa, token, b"another")
        tsa.rotate()


def test_a_signer_that_is_never_sent_is_taken_from_the_roots_and_published(tmp_path, clock):
    with LocalAuthority(tmp_path, clock=clock, certificates="none") as tsa:
        with pytest.raises(BadInput, match="sent no certificate"):
            check_authority(tsa.authority)
        roots = (tsa.root_pem, tsa.signer.public_bytes(Encoding.PEM).decode())
        assert stamp(clock, Authority(url=tsa.url, roots=roots)).certificate.data == tsa.signer.public_bytes(
            Encoding.DER
        )


@pytest.mark.parametrize(
    ("accuracy", "seconds_early", "attested"), [(1, 3, True), (1, 2, False), (None, 62, True), (None, 61, False)]
)
def test_the_second_and_the_accuracy_count_against_a_stamp(tsa, clock, accuracy, seconds_early, attested):
    at = FILLS - timedelta(seconds=seconds_early)
    tsa.clock, tsa.accuracy = HandClock(at), accuracy
    proof = stamp(clock, tsa.authority)
    assert (proof and proof.time) == (at if attested else None)


def flood(handler):
    handler.send_response(200)
    handler.end_headers()
    while True:
        handler.wfile.write(b"0" * 65536)


def flipped(data, position):
    return data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


def test_every_bad_answer_falls_back_to_the_next_authority(tsa, tmp_path, clock, caplog):
    with LocalAuthority(tmp_path / "other", clock=clock, name="Other") as other:
        for words, misbehave in [
            ("status 500", lambda handler, query: handler.answer(b"", 500)),
            ("not a time-stamp", lambda handler, query: handler.answer(b"<html>Sign in</html>")),
            ("not a time-stamp", lambda handler, query: handler.answer(b"")),
            ("not a time-stamp", lambda handler, query: handler.answer(tsa.reply(query)[:-9])),
            ("does not verify", lambda handler, query: handler.answer(flipped(tsa.reply(query), -9))),
            ("Nonce mismatch", lambda handler, query: handler.answer(tsa.stamp(NOTE))),
            ("between messages", lambda handler, query: handler.answer(tsa.reply(flipped(query, 30)))),
            ("Other root", lambda handler, query: handler.answer(other.reply(query))),
            ("more than 65,536 bytes", lambda handler, query: flood(handler)),
            ("can't be reached", lambda handler, query: None),
        ]:
            tsa.misbehave = misbehave
            caplog.clear()
            assert stamp(clock, tsa.authority, other.authority).authority == other.url
            assert words in caplog.text


def test_an_answer_that_drips_for_ever_is_given_up(tsa, clock, monkeypatch, caplog):
    over = threading.Event()

    def drip(handler, query):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        while not over.wait(0.05):
            handler.wfile.write(b"a")

    tsa.misbehave = drip
    clock.advance_to(FILLS - timedelta(seconds=stamps.MARGIN_SECONDS + 1))
    assert stamp(clock, tsa.authority) is None
    over.set()
    assert "did not answer within 1 s" in caplog.text


def test_it_tries_again_after_a_pause(tsa, clock):
    tsa.misbehave = lambda handler, query: handler.answer(tsa.reply(query), 200 if tsa.requests == 3 else 503)
    began = clock.now()
    assert stamp(clock, tsa.authority).time == began + timedelta(seconds=15 + 30)


def test_it_returns_before_the_fills_whatever_is_wrong_and_stops_when_asked(clock):
    broken = [Authority(url=f"http://127.0.0.1:{free_port()}", roots=("not PEM",)), Authority(url="http://", roots=())]
    assert stamp(clock, *broken) is None
    assert FILLS - timedelta(seconds=70) < clock.now() < FILLS
    real = RealClock()
    real.stopping.set()
    with pytest.raises(Stopped):
        AuthorityStamper(broken, real).stamp(NOTE, datetime.now(UTC) + HOUR)


def test_only_a_live_season_with_authorities_has_a_stamper(tsa, clock):
    game = steady_game()
    assert stamper_for(game.plan("live").opening(1, None), clock) is None
    assert stamper_for(game.plan("replay", authorities=(tsa.authority,)).opening(1, None), clock) is None


def test_the_check_names_the_remedy(tsa, tmp_path):
    with pytest.raises(BadInput, match="Set this host's clock"):
        check_authority(tsa.authority)
    tsa.clock = None
    check_authority(tsa.authority)
    stranger = LocalAuthority(tmp_path / "other", name="Other")
    with pytest.raises(BadInput, match=r"CN=Test root.*LEAGUE_STAMP_ROOTS"):
        check_authority(Authority(url=tsa.url, roots=(stranger.root_pem,)))
    with pytest.raises(BadInput, match=r"can't be reached.*LEAGUE_STAMP_URLS"):
        check_authority(Authority(url=f"http://127.0.0.1:{free_port()}", roots=(tsa.root_pem,)))


def test_roots_are_read_as_people_save_them(tsa, tmp_path):
    pem, folder = tsa.root_pem, tmp_path / "my roots"
    root = x509.load_pem_x509_certificate(pem.encode())
    folder.mkdir()
    for name, data in {
        "windows.crt": pem.replace("\n", "\r\n").encode("utf-8-sig"),
        "notepad.pem.txt": pem.encode("utf-16"),
        "pasted.pem": ("Our root:\n" + pem.replace("\n", " \n\n    ")).encode(),
        "with-key.pem": (tsa.folder / "signer.key").read_bytes() + pem.encode(),
        "ROOT.CER": root.public_bytes(Encoding.DER),
        "bundle.p7b": pkcs7.serialize_certificates([root], Encoding.DER),
        "bundle.p7c": pkcs7.serialize_certificates([root], Encoding.PEM),
    }.items():
        (folder / name).write_bytes(data)
        assert read_roots(folder / name) == (pem,), name
    (folder / "._windows.crt").write_bytes(b"\0\5\x16\7")
    assert read_roots(folder) == (pem,)
    (folder / "page.crt").write_text("<html>Not found</html>")
    with pytest.raises(BadInput, match=r"page\.crt is not a certificate"):
        read_roots(folder)


def test_settings(tsa, monkeypatch, tmp_path):
    assert load_authorities() == ()
    monkeypatch.setenv("LEAGUE_STAMP_URLS", f"{tsa.url}/, {tsa.url}")
    with pytest.raises(BadInput, match="needs LEAGUE_STAMP_ROOTS"):
        load_authorities()
    monkeypatch.setenv("LEAGUE_STAMP_ROOTS", str(tmp_path / "nowhere"))
    with pytest.raises(BadInput, match="nowhere can't be read"):
        load_authorities()
    monkeypatch.setenv("LEAGUE_STAMP_ROOTS", str(tsa.root_file))
    assert load_authorities() == (Authority(url=tsa.url + "/", roots=(tsa.root_pem,)), tsa.authority)
    for url, words in [("tsa.example", "http://"), ("http://me:secret@127.0.0.1", "public ledger")]:
        monkeypatch.setenv("LEAGUE_STAMP_URLS", url)
        with pytest.raises(BadInput, match=f"LEAGUE_STAMP_URLS.*{words}") as refused:
            load_authorities()
        assert "secret" not in str(refused.value)
