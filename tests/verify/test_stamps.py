"""Time-stamps from a real `openssl ts`, honest and forged."""

import sys
from dataclasses import dataclass
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives.serialization import Encoding

from app.ledger.blobs import Blob
from app.referee.referee import Attestation
from app.rules.book import HOUR
from app.system.clock import HandClock
from league_verify import verify
from tests.support import authority as authorities
from tests.support.authority import LocalAuthority, hour_around_now
from tests.support.exports import Export, export, fault_of, rows_of, verified
from tests.support.log_site import steady_game
from tests.support.seasons import START

MINUTE = timedelta(minutes=1)


@pytest.fixture
def clock():
    return HandClock(START - HOUR / 2)


@pytest.fixture
def tsa(tmp_path, clock):
    with LocalAuthority(tmp_path / "tsa", clock=clock) as running:
        yield running


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    return LocalAuthority(tmp_path_factory.mktemp("stranger"))  # with the same names as the league's


def three_hours(home, tsa, clock, game=None, **changes):
    game = game or steady_game()
    game.live(home, game.start + 2.5 * HOUR, clock, **tsa.world(game, clock) | changes)
    return export(home)


def test_attested_under_the_ledgers_roots_or_the_readers_and_the_report_says_which(home, tsa, clock, stranger):
    path = three_hours(home, tsa, clock)
    for roots, whose, attested, words in [
        ([], "ledger", 3, "under the roots that the ledger names"),
        ([stranger.root_file, tsa.root_file], "reader", 3, "before their prices, under your roots"),
        ([stranger.root_file], "reader", 0, "3 of 3 seals have no time-stamp under your roots"),
    ]:
        report = verified(path, roots=roots)
        assert (report.stamps["roots"], report.stamps["decisions_attested"]) == (whose, attested)
        assert words in " ".join(report.proved + report.not_proved)


def test_nothing_is_attested_without_the_library(home, tsa, clock, monkeypatch):
    path = three_hours(home, tsa, clock)
    monkeypatch.setitem(sys.modules, "rfc3161_client", None)
    report = verified(path)
    assert (report.stamps["stamps"], report.stamps["decisions_attested"], report.stamps["roots"]) == (3, 0, None)
    assert "Install rfc3161-client" in " ".join(report.not_proved)
    assert "time-stamped" not in " ".join(report.proved)


def test_a_chain_of_certificates_and_no_stated_accuracy(home, clock, tmp_path):
    with LocalAuthority(
        tmp_path / "tsa", clock=clock, accuracy=None, certificates="unsorted", intermediate=True
    ) as tsa:
        assert verified(three_hours(home, tsa, clock), roots=[tsa.root_file]).stamps["seals_attested"] == 3


def test_on_the_real_clock_a_season_in_the_future_is_pointed_out(home, tmp_path):
    game = steady_game()
    shift = int(((start := hour_around_now() + HOUR) - START).total_seconds())
    game.start = start
    for series in game.market.hourly.values():
        moved = {time + shift: candle for time, candle in series.items()}
        series.clear()
        series.update(moved)
    with LocalAuthority(tmp_path / "tsa") as tsa:
        report = verified(three_hours(home, tsa, HandClock(start - HOUR / 2), game))
    assert report.stamps["seals_attested"] == report.stamps["premature"] == 3
    assert "still to come" in " ".join(report.not_proved)


@dataclass
class ForgingStamper:
    """In the engine's place for the checks of a reply. `forge` makes the second hour's."""

    tsa: LocalAuthority
    forge: object

    def stamp(self, note, before):
        hour = before - 10 * MINUTE
        parts = {"authority": self.tsa.url, "time": hour, "token": self.tsa.stamp(note, hour), "certificate": None}
        if hour == START + HOUR:
            parts |= self.forge(note, hour, self.earlier)
        self.earlier = parts["token"]
        certificate = parts["certificate"] and Blob("certificate", parts["certificate"].public_bytes(Encoding.DER))
        return Attestation(parts["authority"], parts["time"], Blob("stamp", parts["token"]), certificate)


def forged(home, tsa, clock, forge):
    stamper = ForgingStamper(tsa, forge)
    path = three_hours(home, tsa, clock, stamper=lambda opening: stamper)
    return path, [entry["seq"] for entry in rows_of(path / "ledger.jsonl") if entry["kind"] == "stamp"][1]


def dated(tsa, note, at):
    return {"token": tsa.stamp(note, at), "time": at}


def without_accuracy(tsa, note, at):
    tsa.accuracy = None
    return dated(tsa, note, at)


def vouching_for_itself(tsa, note, at):
    real = (tsa.folder / "signer.pem").read_text()
    certificate, _ = authorities._issue("Test root", tsa._key, None, signer=True)
    (tsa.folder / "signer.pem").write_bytes(certificate.public_bytes(Encoding.PEM))
    tsa.certificates = "none"
    token = tsa.stamp(note, at)
    tsa.certificates = "signer"
    (tsa.folder / "signer.pem").write_text(real)
    return {"token": token, "certificate": certificate}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("late", "not surely before"),
        ("late by its accuracy", "not surely before"),
        ("late and dated back", "and its token"),
        ("borrowed", "something other than this hour's seal"),
        ("home-made", "not signed under the roots"),
        ("self-signed", "not signed under the roots"),
        ("of an unlisted authority", "not one of the season's authorities"),
        ("no token", "not a granted RFC 3161 reply"),
    ],
)
def test_a_forged_stamp(name, words, home, tsa, clock, stranger):
    forgeries = {
        "late": lambda note, hour, _: dated(tsa, note, hour + timedelta(seconds=598)),
        "late by its accuracy": lambda note, hour, _: without_accuracy(tsa, note, hour + timedelta(seconds=539)),
        "late and dated back": lambda note, hour, _: {"token": tsa.stamp(note, hour + 11 * MINUTE)},
        "borrowed": lambda note, hour, earlier: {"token": earlier},
        "home-made": lambda note, hour, _: {"token": stranger.stamp(note, hour)},
        "self-signed": lambda note, hour, _: vouching_for_itself(tsa, note, hour),
        "of an unlisted authority": lambda note, hour, _: {"authority": tsa.url + "/other"},
        "no token": lambda note, hour, earlier: {"token": earlier[:-9]},
    }
    path, seq = forged(home, tsa, clock, forgeries[name])
    assert fault_of(path) == fault_of(path, roots=[tsa.root_file]) == ("stamp", seq)
    assert words in verify(path).fault.message


@pytest.mark.parametrize("run_bytes", [0, 1 << 18])
def test_a_forged_stamp_is_blamed_before_later_damage_once_it_is_signed(
    run_bytes, home, tsa, clock, stranger, monkeypatch
):
    monkeypatch.setattr("league_verify.stamps._RUN_BYTES", run_bytes)
    path, seq = forged(home, tsa, clock, lambda note, hour, _: {"token": stranger.stamp(note, hour)})
    assert fault_of(path) == ("stamp", seq)
    lines = (path / "ledger.jsonl").read_bytes().splitlines(keepends=True)
    for kept, fault in [(len(lines) - 1, ("stamp", seq)), (seq + 1, ("tree", seq + 1))]:
        (path / "ledger.jsonl").write_bytes(b"".join(lines[:kept]))
        assert fault_of(path) == fault


def test_the_last_second_that_counts_with_the_signer_given_apart(home, tsa, clock):
    def just_in_time(note, hour, earlier):
        tsa.certificates = "none"
        parts = dated(tsa, note, hour + timedelta(seconds=597)) | {"certificate": tsa.signer}
        tsa.certificates = "signer"
        return parts

    path, _ = forged(home, tsa, clock, just_in_time)
    assert verified(path, roots=[tsa.root_file]).stamps["seals_attested"] == 3


def test_a_token_that_is_missing_or_changed_and_a_seal_without_its_checkpoint(home, tsa, clock):
    own = Export(three_hours(home, tsa, clock), home.key_file("live"))
    stamp = own.first("stamp")
    (own.path / "blobs" / stamp["token"]).write_bytes(b"other")
    assert fault_of(own.path) == ("blob", stamp["seq"])
    (own.path / "blobs" / stamp["token"]).unlink()
    assert fault_of(own.path) == ("blob", stamp["seq"])
    assert fault_of(own.sign(own.lines)) == ("checkpoint", own.first("seal")["seq"])
