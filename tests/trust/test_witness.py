import json
from datetime import UTC, datetime

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from app.installation.home import Home
from app.ledger import cosignatures
from app.ledger.high_water import HighWater
from app.ledger.league import League
from app.ledger.store import Store
from app.referee.operator_requests import StopRequest, change_requests
from app.system.errors import BadInput, CheckFailed
from app.witness.alarm import Alarm, NoUsableAnswer
from app.witness.compare import compare
from app.witness.cosigner import Cosigner
from app.witness.watcher import SeasonSummary
from league_verify import verify
from league_verify.notes import open_checkpoint, parse_key
from tests.support import vectors
from tests.support.authority import LocalAuthority
from tests.support.exports import season_files
from tests.support.log_site import steady_game
from tests.support.watched import at

COSIGNER = Cosigner("example.com/witness", Ed25519PrivateKey.from_private_bytes(vectors.WITNESS_SEED))


def rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def latest(home, season=1):
    with Store.open(home) as store:
        return store.checkpoint(season)


def assert_mirrors(league, season=1):
    with Store.open(league.home) as store:
        for name, data in season_files(store, season).items():
            if name.startswith(("ledger", "checkpoint", "blobs/")):
                assert (league.folder / "ana" / str(season) / name).read_bytes() == data, name


def test_the_known_cosignature():
    assert str(COSIGNER.key) == vectors.WITNESS_KEY
    assert COSIGNER.line(vectors.LOG_BODY, datetime.fromtimestamp(vectors.COSIGNED_AT, UTC)) == vectors.COSIGNATURE


def test_an_honest_league_is_mirrored_witnessed_and_cosigned(league, monkeypatch):
    monkeypatch.setenv("LEAGUE_WITNESSES", str(COSIGNER.key))
    witness, shown = league.witness(cosigner=COSIGNER), []
    with LocalAuthority(league.folder / "tsa") as tsa:
        for minute in (-10, 3, 11, 59, 63, 71):
            league.play(at(0, minute), tsa=tsa)
            witness.visit()
            shown += [latest(league.home)] * (minute not in (-10, 59))
    assert_mirrors(league)
    assert len(list((league.folder / "ana/1/blobs").iterdir())) == 2
    assert witness.summary() == [SeasonSummary(1, latest(league.home).size, None, 2, 2, 0)]
    assert "taken on trust" in league.said[0]
    with Store.open(league.home) as store:
        assert rows(league.folder / "ana/1/seen.jsonl") == [
            {"note": each.note.decode(), "received": f"2025-01-01T{time}:00Z", "size": each.size}
            for each, time in zip(shown, ["00:03", "00:11", "01:03", "01:11"], strict=True)
        ]
        assert [each.checkpoints for each in cosignatures.cosigners(store, 1)] == [4]
        league.witness(cosigner=COSIGNER).visit()
        assert (league.folder / "ana/1/cosignatures.jsonl").read_bytes() == season_files(store, 1)["cosignatures.jsonl"]


def test_the_verifier_takes_the_sites_stamps_and_cosignatures_and_the_witnesss_record(league, monkeypatch):
    monkeypatch.setenv("LEAGUE_WITNESSES", str(COSIGNER.key))
    witness = league.witness(cosigner=COSIGNER)
    with LocalAuthority(league.folder / "tsa", certificates="unsorted", intermediate=True) as tsa:
        for minute in (3, 11, 63, 71):
            league.play(at(0, minute), tsa=tsa)
            witness.visit()
            tsa.rotate()
    report = verify(league.site.url, witnesses=[league.folder / "ana"], roots=[tsa.root_file])
    assert report.ok, report.fault
    assert report.standings["attested"] == 1
    assert (report.witnesses[0]["seals_held"], report.cosignatures[0]["seals_held"]) == (2, 2)


def test_an_unlisted_witness_keeps_its_cosignature_and_is_told_what_to_ask(league):
    league.play(at(0, 3))
    league.witness(cosigner=COSIGNER).visit()
    assert f"ask the operator to list {COSIGNER.key}" in league.said[-1]
    assert len(rows(league.folder / "ana/1/cosignatures.jsonl")) == 1


def test_a_consistent_rewrite_of_the_past_is_caught_and_never_cosigned(league):
    league.play(at(0, 30))
    twin, witness = league.twin(), league.witness(cosigner=COSIGNER)
    league.play(at(1, 30))
    witness.visit()
    league.play(at(2, 30), twin, "with hindsight")
    league.site.show(twin)
    message, evidence = league.alarm(witness, "rewrite")
    was, now = json.loads(evidence["held.entry"]), json.loads(evidence["shown.entry"])
    assert [each["decisions"][0]["reason"] for each in (was, now)] == ["by habit", "with hindsight"]
    assert f"from entry {was['seq']} on" in message
    assert (evidence["held.checkpoint"], evidence["shown.checkpoint"]) == (latest(league.home).note, latest(twin).note)
    assert evidence["shown.ledger.jsonl"].count(b"\n") == latest(twin).size
    league.site.show(league.home)
    league.play(at(3))
    league.alarm(league.witness(cosigner=COSIGNER), "rewrite")
    assert len(rows(league.folder / "ana/1/cosignatures.jsonl")) == 1


@pytest.mark.parametrize("held_until", [at(1, 30), at(2, 30)])
def test_a_second_history_that_is_no_longer_than_the_first_is_a_fork(league, held_until):
    league.play(at(0, 30))
    twin, witness = league.twin(), league.witness()
    league.play(held_until)
    witness.visit()
    league.play(at(1, 30), twin, "with hindsight")
    league.site.show(twin)
    _, evidence = league.alarm(witness, "fork")
    key = parse_key(json.loads((league.folder / "ana/witness.json").read_text())["key"])
    held, shown = (open_checkpoint(evidence[f"{n}.checkpoint"], key.named(key.name + "/1")) for n in ("held", "shown"))
    assert held.size == shown.size and held.root != shown.root


def test_a_second_history_shown_to_another_reader_is_caught_by_comparing(league):
    league.play(at(0, 30))
    twin, ana, bea = league.twin(), league.witness(), league.witness("bea")
    bea.visit()
    league.play(at(1, 30))
    ana.visit()
    (agreed,) = compare(league.folder / "ana", league.folder / "bea")
    assert (agreed.sizes, agreed.checkpoints) == ((latest(league.home).size, latest(twin).size), 4)
    league.play(at(2, 30), twin, "for Bea's eyes")
    league.site.show(twin)
    bea.visit()
    for pair in (("ana", "bea"), ("bea", "ana")):
        with pytest.raises(Alarm, match=f"two histories.*part at entry {agreed.sizes[1] + 1}"):
            compare(*(league.folder / name for name in pair))


def test_a_doctored_record_cannot_frame_the_league(league):
    league.play(at(0, 30))
    league.witness().visit()
    league.witness("bea").visit()
    for name, old, new in [("ledger.jsonl", b"habit", b"HABIT"), ("seen.jsonl", b"/1\\n", b"/1\\n1")]:
        file = league.folder / "bea/1" / name
        honest = file.read_bytes()
        file.write_bytes(honest.replace(old, new))
        with pytest.raises(BadInput, match=name):
            compare(league.folder / "ana", league.folder / "bea")
        file.write_bytes(honest)


@pytest.mark.parametrize("hour", [0, 1])
@pytest.mark.parametrize("seal_first", [False, True])
def test_a_seal_that_came_after_the_price_is_caught_across_a_restart(league, hour, seal_first):
    league.play(at(hour, -20))
    league.clock.advance_to(at(hour, 12))
    league.witness().visit()
    if seal_first:
        league.play(at(hour, 5))
        league.witness().visit()
    league.play(at(hour, 13))
    message, evidence = league.alarm(league.witness(), "late_seal")
    assert f"quoted at 2025-01-01T0{hour}:10:00Z, and at 2025-01-01T0{hour}:12:00Z" in message
    assert evidence["shown.checkpoint"] == latest(league.home).note and b":12:00Z" in evidence["visits.json"]
    (league.folder / "ana/alarm.json").unlink()
    league.witness().visit()


def test_the_witnesss_own_downtime_and_a_half_written_record_raise_no_alarm(league):
    league.play(at(0, 3))
    league.witness().visit()
    for name, tail in [("ledger", b'{"whole":1}\n{"cut'), ("checkpoints", b'{"no'), ("seen", b'{"no')]:
        with (league.folder / f"ana/1/{name}.jsonl").open("ab") as file:
            file.write(tail)
    league.play(at(3, 30))
    witness = league.witness()
    witness.visit()
    assert_mirrors(league)
    assert [(each.seals, each.witnessed) for each in witness.summary()] == [(4, 1)]
    assert "not seen before their price: 3" in league.said[-1]
    assert len(rows(league.folder / "ana/1/seen.jsonl")) == 2


def test_the_leagues_downtime_raises_no_alarm(league):
    league.play(at(0, 30))
    witness = league.witness()
    league.clock.advance_to(at(2, 30))
    witness.visit()
    assert "published nothing since" in league.said[-1]
    steady_game().live(league.home, at(3, 30), league.clock)
    witness.visit()
    assert_mirrors(league)


@pytest.mark.parametrize("cache", ["older", "by address", "says its age", "down"])
def test_a_stale_cache_or_a_silent_site_over_the_fills_raises_no_alarm(league, cache):
    league.play(at(0, 3))
    older, witness, kept = league.twin(), league.witness(), {}
    league.play(at(0, 30))
    same = league.twin()
    if cache == "by address":
        league.site.alter = lambda path, query, *reply: kept.setdefault((path, query), reply)
    witness.visit()
    witness.visit()
    league.play(at(1, 12))
    if cache == "down":
        league.site.alter = lambda *_: (502, b"Bad gateway")
        with pytest.raises(NoUsableAnswer, match="502"):
            witness.visit()
    else:
        league.site.show({"older": older, "says its age": same}.get(cache, league.home))
        league.site.headers = [(b"age", b"2400")] * (cache == "says its age")
        witness.visit()
    league.site.alter, league.site.headers = None, []
    league.site.show(league.home)
    league.play(at(1, 30))
    witness.visit()
    assert_mirrors(league)
    if cache == "down":
        (gap,) = rows(league.folder / "ana/gaps.jsonl")
        assert (gap["from"], gap["to"]) == ("2025-01-01T01:12:00Z", "2025-01-01T01:30:00Z")


def stop(home, season):
    change_requests(home, stop=StopRequest(season, "as the test asks"))


@pytest.mark.full
def test_it_follows_closed_stopped_and_abandoned_seasons(league):
    witness = league.witness()
    league.play(at(25, 30))
    witness.visit()
    stop(league.home, 2)
    league.play(at(27, 30))
    witness.visit()
    backup = league.twin()
    league.play(at(28, 30))
    HighWater(backup.high_water_file).abandon(latest(league.home, 3))  # neither the site nor the witness has it all
    league.play(at(29, 30), backup)
    league.site.show(backup)
    for visitor in (witness, league.witness(), league.witness("newcomer")):
        visitor.visit()
        assert [each.ending for each in visitor.summary()] == ["closed", "stopped", None, None]
    assert "abandoned season 3" in " ".join(league.said)
    assert len(compare(league.folder / "ana", league.folder / "newcomer")) == 4


def test_a_season_cannot_be_cut_short_by_the_next_ones_link(league):
    league.play(at(0, 30))
    twin, witness = league.twin(), league.witness()
    league.play(at(1, 30))
    witness.visit()
    league.witness("unaware").visit()
    HighWater(twin.high_water_file).abandon(latest(twin))
    steady_game().live(twin, at(2, 30), league.clock)
    league.site.show(twin)
    message, _ = league.alarm(witness, "broken_link")
    assert f"at {latest(twin).size} entries, but the league signed {latest(league.home).size}" in message
    league.witness("newcomer").visit()
    with pytest.raises(Alarm, match="but the league signed"):
        compare(league.folder / "unaware", league.folder / "newcomer")


def test_a_finished_season_is_still_watched(league):
    league.play(at(0, 30))
    stop(league.home, 1)
    league.play(at(2, 30))
    witness = league.witness()
    witness.visit()
    with League.open(league.home, "live") as own:
        forged = own.signer.sign(own.origin(1), own.store.size(1), bytes(32)).note
    league.site.alter = lambda path, *_: (200, forged) if path == "/api/log/1/checkpoint" else None
    witness.visit()
    league.alarm(witness, "fork")


def test_keys(league):
    league.play(at(0, 3))
    with pytest.raises(CheckFailed, match="not the one given"):
        league.witness(key=parse_key(vectors.LOG_KEY)).visit()
    with Store.open(league.home) as store:
        witness = league.witness(key=parse_key(next(store.entries(1)).key))
    witness.visit()
    assert "taken on trust" not in league.said[0]
    with pytest.raises(BadInput, match="pinned another key"):
        league.witness(key=parse_key(vectors.LOG_KEY))
    fresh_start = Home(league.folder / "fresh")
    league.play(at(0, 3), fresh_start)
    league.site.show(fresh_start)
    league.alarm(witness, "new_key")


def test_a_practice_league_has_no_timing_and_no_links(league):
    witness = league.witness()
    league.clock.advance_to(at(1000))
    for _ in range(2):
        steady_game().replay(league.home)
        witness.visit()
    assert [(each.ending, each.seals, each.witnessed) for each in witness.summary()] == [("closed", 24, 0)] * 2
