"""Histories that keep every rule, and that only what a real witness kept can show up."""

import pytest

from app.installation.home import Home
from app.referee.operator_requests import StopRequest, change_requests
from league_verify import UsageError, verify
from tests.support.exports import export, fault_of, rows_of, verified, write_rows
from tests.support.log_site import Cosigner, steady_game
from tests.support.watched import Watched, at


@pytest.fixture
def league(tmp_path):
    with Watched(tmp_path) as watched:
        watched.records = {"witnesses": [tmp_path / "ana"]}
        yield watched


def test_which_seals_an_outsider_held_before_their_prices(league):
    ana = league.witness()
    for moment in (at(0, 6), at(1, 10), at(2, 9), at(3, 30)):
        league.play(moment)
        ana.visit()
    with (league.folder / "ana/1/seen.jsonl").open("a") as seen:
        seen.write('{"note": "still being wri')
    for source in (export(league.home), league.site.url):
        report = verified(source, **league.records)
        [held] = report.witnesses
        assert (held["checkpoints"], held["seals"], held["seals_held"]) == (4, 4, 2)
        assert held["hours_not_held"] == ["2025-01-01T01:00:00Z", "2025-01-01T03:00:00Z"]
        assert "It held 2 of 4 seals before their prices." in report.proved


@pytest.mark.parametrize("rewritten_until", [at(2, 30), at(3, 30), at(5, 30)], ids=["shorter", "as long", "longer"])
def test_a_consistent_rewrite_of_the_past(league, rewritten_until):
    league.play(at(1, 30))
    twin = league.twin()
    league.play(at(3, 30))
    league.witness().visit()
    league.play(rewritten_until, twin, reason="with hindsight")
    rewritten = export(twin)
    first_changed = next(e["seq"] for e in rows_of(rewritten / "ledger.jsonl") if "with hindsight" in str(e))
    verified(rewritten)
    assert fault_of(rewritten, **league.records) == ("fork", first_changed)


def test_a_witnesss_own_copy_verifies_without_the_site(league):
    league.play(at(2, 30))
    league.witness().visit()
    copy, exported = league.folder / "ana/1", export(league.home)
    report = verified(copy, **league.records)
    assert report.standings == verified(exported).standings
    assert "a witness keeps only the log" in " ".join(report.not_proved)
    assert "The standings" not in " ".join(report.proved)
    with pytest.raises(UsageError, match="Give one of its seasons"):
        verify(copy.parent)
    (copy / "diary.txt").write_text("Season 1. All is well.")
    assert fault_of(copy) == ("files", None)


def test_a_second_history_shown_to_another_reader(league):
    league.play(at(0, 30))
    twin = league.twin()
    league.play(at(2, 30))
    league.witness().visit()
    verified(league.site.url, **league.records)
    league.play(at(2, 30), twin, reason="for you alone")
    league.site.show(twin)
    verified(league.site.url)
    assert fault_of(league.site.url, **league.records)[0] == "fork"


def test_an_older_export_is_only_old_but_a_site_may_not_go_back(league):
    league.play(at(0, 30))
    old, twin = export(league.home, name="old"), league.twin()
    league.play(at(2, 30))
    league.witness().visit()
    assert "That this export is up to date" in " ".join(verified(old, **league.records).not_proved)
    league.site.show(twin)
    assert fault_of(league.site.url, **league.records)[0] == "fork"


def test_a_season_that_follows_another_ending(league):
    league.play(at(0, 30))
    twin = league.twin()
    league.play(at(3, 30))
    league.witness().visit()
    change_requests(twin, stop=StopRequest(1, "before the losses"))
    league.play(at(4, 30), twin)
    verified(second := export(twin, 2))
    assert fault_of(second, **league.records) == ("fork", 0)


def test_a_whole_league_made_again_under_another_key(league):
    league.play(at(0, 30))
    league.witness().visit()
    key = verified(export(league.home)).key
    steady_game().live(other := Home(league.folder / "other"), at(0, 30))
    assert fault_of(export(other), **league.records) == ("witness", None)
    assert fault_of(export(other), key=key) == ("key", 0)


def test_cosignatures(league):
    league.play(at(1, 30))
    path, cosigner = export(league.home), Cosigner()
    seal, _, late_seal, _ = rows_of(path / "checkpoints.jsonl")
    rows = [
        {"size": row["size"], "witness": cosigner.key, "line": cosigner.line(row["note"].encode(), time).decode()[:-1]}
        for row, time in ((seal, int(at(0, 9).timestamp())), (late_seal, int(at(1, 10).timestamp())))
    ]
    write_rows(path / "cosignatures.jsonl", rows)
    assert verified(path).cosignatures == [{"witness": cosigner.key, "checkpoints": 2, "seals_held": 1}]
    for bad in ([rows[0] | {"size": late_seal["size"]}], [rows[0] | {"size": 2}], rows * 2, [{}]):
        write_rows(path / "cosignatures.jsonl", bad)
        assert fault_of(path) == ("cosignature", None)
