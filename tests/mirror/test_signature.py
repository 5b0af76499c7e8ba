"""Who may sign, and for what."""

import base64
import json
from decimal import Decimal

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from app.mirror.owner.capital import parse_capital
from app.mirror.owner.switch import Switch
from app.mirror.settings import MirrorSettings, read_key_file
from app.mirror.words import Refused
from app.rules.book import Rules
from app.system.errors import BadInput
from app.venues.coinbase.account import CoinbaseAccount
from tests.support.fake_account import KEY_NAME, pem
from tests.support.fake_coinbase import Response
from tests.support.mirrors import PIN, Scenario, refused

BAD_KEYS = {
    "key_can_transfer": {"can_view": True, "can_trade": True, "can_transfer": True},
    "key_unknown": {"can_view": True, "can_trade": True},
    "key_cannot_trade": {"can_view": True, "can_trade": False, "can_transfer": False},
}


@pytest.mark.parametrize(
    ("code", "season"),
    [
        ("no_champion_yet", {"champion": None}),
        ("not_live", {"opening": {"mode": "replay"}}),
        ("not_live", {"opening": {"mode": "trial"}}),
        ("rules_changed", {"opening": {"rules": Rules(days=2)}}),
        ("other_venue", {"opening": {"venue": "coinbase"}}),
        ("low_coverage", {"covered_hours": 2051}),
        ("written_off", {"written_off": True}),
        ("hash_changed", {"opening": {"hashes": {"ace": "f" * 64}}}),
    ],
)
def test_a_season_that_authorises_no_money_cannot_be_signed(home, venue, code, season):
    scenario = Scenario(home, venue, **season).rehearse()
    with refused(code):
        scenario.sign()


@pytest.mark.parametrize(
    ("code", "changes"),
    [
        ("wrong_pin", {"pin": "000000"}),
        ("not_paired", {"token": ""}),
        ("not_restricted", {"key_is_restricted": False}),
        ("not_that_champion", {"hash": "0" * 64}),
        ("not_that_champion", {"machine": "bob"}),
        ("low_balance", {"capital": "10000.01"}),
    ],
)
def test_a_signature_must_be_whole(scenario, code, changes):
    with refused(code):
        scenario.rehearse().sign(**changes)
    assert scenario.state.mode == "rehearsal"


def test_a_season_that_fails_verification_cannot_be_signed(scenario):
    scenario.ledger.verified = False
    with refused("not_verified"):
        scenario.rehearse().sign()


def test_only_hours_in_which_the_champion_was_really_rehearsed_count(scenario):
    scenario.rehearse(23)
    for _ in range(30):  # the mirror is down
        scenario.ledger.quotes()
        scenario.clock.sleep(3600)
    scenario.ask("rehearse", machine="bob")
    with refused("not_rehearsed"):
        scenario.rehearse(24).sign()
    scenario.ask("rehearse")
    assert scenario.rehearse(1).sign().state.mode == "live"


def test_a_switch_pulled_while_the_verifier_works_outranks_the_signature(scenario):
    verify = scenario.ledger.verify

    def slowly(season):
        scenario.ask("kill")
        return verify(season)

    scenario.rehearse().ledger.verify = slowly
    with refused("switched_off"):
        scenario.sign()


@pytest.mark.parametrize("action", ["approve", "round_trip", "rehearse"])
@pytest.mark.parametrize("obeyed", [True, False])
def test_a_switch_pulled_while_a_request_waits_its_turn_outranks_it(scenario, action, obeyed):
    check_pin = scenario.rehearse().owner.access.check_pin

    def overtaken(pin):
        check_pin(pin)
        Switch(scenario.world.files).pull(keep=False)
        scenario.tick(times=obeyed)

    scenario.ask("kill")  # one from before the request, and still on disk, is no obstacle by itself
    scenario.owner.access.check_pin = overtaken
    with refused("switched_off"):
        scenario.sign() if action == "approve" else scenario.ask(action)
    scenario.copy("buy", 100)
    assert scenario.state.mode == "off" and scenario.venue.posted == []


def test_a_signature_that_follows_the_switch_stands(scenario):
    scenario.rehearse().ask("kill")
    assert scenario.sign().state.mode == "live"


@pytest.mark.parametrize("code", BAD_KEYS)
def test_a_bad_key_is_refused_at_the_signature_and_at_each_start(scenario, code):
    good, scenario.venue.permissions = scenario.venue.permissions, BAD_KEYS[code]
    with refused(code):
        scenario.rehearse().sign()
    scenario.venue.permissions = good
    scenario.sign().copy("buy", 100)
    scenario.venue.permissions = BAD_KEYS[code]
    scenario.restart()
    scenario.copy("buy", 100)
    scenario.tick(60, times=2)
    assert (scenario.state.mode, scenario.state.cause, len(scenario.venue.posted)) == ("halted", "key", 1)
    assert code in scenario.ask("status").warnings
    scenario.venue.permissions = good
    scenario.tick(60)
    assert scenario.book.is_flat and scenario.state.mode == "halted"


def test_until_the_permissions_are_known_nothing_is_sent(live):
    live.venue.misbehave("key_permissions", Response({}), times=2)
    live.restart()
    live.copy("buy", 100)
    live.tick(300)
    assert live.venue.posted == [] and "has not answered" in live.alerts[-1]
    live.tick(5)
    assert len(live.sent()) == 1


@pytest.mark.parametrize("change", ["another portfolio", "revoked", "removed"])
def test_a_key_that_changes_halts_and_sells_nothing(live, change):
    live.copy("buy", 100)
    if change == "revoked":
        live.venue.key = ec.generate_private_key(ec.SECP256R1())
    else:
        live.venue.permissions["portfolio_uuid"] = "savings"
        live.restart(**{"account": None} if change == "removed" else {})
    live.copy("buy", 100)
    live.tick(60)
    assert (live.state.mode, live.state.cause, len(live.venue.posted)) == ("halted", "key", 1)


def test_the_review_has_the_profit_at_the_accounts_fee(scenario):
    won, playing = scenario.ledger.seasons
    scenario.ledger.fill("buy", 20_000)
    won.deals.append(playing.deals.pop())
    scenario.tick()
    review = scenario.ask("review")  # $20,000 traded, at 0.6% more
    assert (review.profit, review.account_fee, review.profit_at_account_fee) == (100, Decimal("0.012"), -20)
    assert review.obstacles == ("not_rehearsed",)


def test_the_check_makes_one_round_trip_of_the_minimum_with_no_champion(home, venue):
    scenario = Scenario(home, venue, champion=None)
    found = scenario.ask("check")
    assert (found.available_usd, found.fee, venue.posted) == (10_000, Decimal("0.012"), [])
    with refused("wrong_pin"):
        scenario.ask("round_trip", token=scenario.owner.access.console_token(), pin="111111")
    scenario.ask("round_trip")
    scenario.tick(1, times=3)
    assert scenario.sent() == [("BUY", Decimal("1.11")), ("SELL", Decimal("0.00002193"))]
    assert scenario.state.mode == "off" and not scenario.state.has_money_out
    scenario.assert_books_agree()


def test_wrong_pins_back_off_across_restarts_and_the_console_still_switches_off(live):
    waits = []
    for _ in range(5):
        with pytest.raises(Refused) as caught:
            live.ask("kill", pin="000000")
        waits.append(caught.value.wait_seconds)
        live.restart()
        if len(waits) < 5:
            live.clock.sleep(waits[-1] or 0)
    assert waits == [None, None, 30, 60, 120]
    live.clock.sleep(119)
    with refused("locked"):
        live.ask("kill")
    assert live.ask("kill", token=live.owner.access.console_token(), pin="").state == "off"
    live.owner.access.set_pin("7654321")
    live.ask("kill", pin="7654321")


def test_a_stranger_can_neither_guess_nor_lock_the_owner_out(live):
    for pin in ("000000", "111111", "222222", "333333", PIN):
        with refused("not_paired"):
            live.ask("kill", token="a guess", pin=pin)
    assert live.ask("kill").state == "off"


def test_a_code_works_once_for_ten_minutes_and_a_device_can_be_revoked(scenario):
    access = scenario.owner.access
    token = access.pair(code := access.invite("tablet"))
    stale = access.invite("other")
    scenario.clock.sleep(601)
    for spent in (code, stale):
        with refused("bad_code"):
            access.pair(spent)
    assert access.revoke("phone") == 1 and access.device_of(token) == "tablet"
    with refused("not_paired"):
        scenario.ask("status")
    stored = (scenario.world.files.private / "access.json").read_text()
    assert "$argon2id$" in stored and not [secret for secret in (PIN, token, stale) if secret in stored]


@pytest.mark.parametrize("pin", ["", "12345", "12345a", "١٢٣٤٥٦", "123 456", "1" * 65])
def test_a_pin_is_six_digits_or_more(access, pin):
    with refused("bad_pin"):
        access.set_pin(pin)
    with refused("no_pin"):
        access.check_pin(pin)


def test_capital_as_people_write_it():
    for text, dollars in {"1500": 1500, " $1500.5 ": 1500.5, "1500,50": 1500.5, "10 USD": 10, "20.25": 20.25}.items():
        assert parse_capital(text) == Decimal(str(dollars))
    for text in ("1,000.50", "1.000,50", "$1,000.50", "1.000,50\xa0US$", "1 000,5", "1\u202f000,50", "1'000.50"):
        assert parse_capital(text) == Decimal("1000.5")
    assert parse_capital("1,000,000") == parse_capital("1.000.000,00") == parse_capital("1000000") == 10**6
    assert parse_capital("1 500") == 1500
    for text in ("1,500,00", "1.500.00", "1,000.000", "10,00.50", "1,000.000,50", "0,500.00", "10.000"):
        with refused("bad_capital"):
            parse_capital(text)
    for text in ("1,500", "1.500", "1e3", "-50", "9.99", "NaN", "", "10000000.01", "１００"):
        with refused("bad_capital"):
            parse_capital(text)


def _spellings():
    curve, edwards = ec.generate_private_key(ec.SECP256R1()), ed25519.Ed25519PrivateKey.generate()
    raw = edwards.private_bytes_raw() + edwards.public_key().public_bytes_raw()
    texts = [pem(curve), pem(curve, serialization.PrivateFormat.PKCS8)]
    texts += [pem(curve).replace("\n", ending) for ending in ("\\n", "\r\n", " ", "")]
    yield from ((curve, text) for text in texts)
    yield edwards, base64.b64encode(raw).decode() + "\n"
    yield edwards, pem(edwards, serialization.PrivateFormat.PKCS8)


def test_every_spelling_of_a_key_signs_requests_that_the_venue_accepts(venue, tmp_path):
    for key, text in _spellings():
        venue.reset(key)
        pasted = MirrorSettings(mirror_key_name=KEY_NAME, mirror_key_secret=text).key()
        (tmp_path / "key.json").write_text(json.dumps({"name": KEY_NAME, "privateKey": text}), encoding="utf-16")
        assert read_key_file(tmp_path / "key.json") == pasted and repr(pasted) == "Key()"
        assert CoinbaseAccount(venue.url, pasted, timeout=60).identity().endswith(" main")


def test_a_broken_key_is_refused_without_being_shown():
    half = pem(ec.generate_private_key(ec.SECP256R1()))[:100]
    for given in ({"mirror_key_name": KEY_NAME, "mirror_key_secret": half}, {"mirror_key_file": half}):
        with pytest.raises(BadInput, match="LEAGUE_MIRROR_KEY_") as caught:
            MirrorSettings(**given).key()
        assert half[40:60] not in str(caught.value)
