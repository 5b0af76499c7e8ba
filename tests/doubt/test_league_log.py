"""The league's log through restores and dishonest records."""

import shutil
import zipfile
from datetime import UTC, datetime

import pytest

from app.ledger.checkpoints import Signer
from app.ledger.store import Store
from app.recovery import backups
from app.recovery.completeness import OutsideKnowledge as Outside
from app.recovery.restore import Request, restore
from app.recovery.sources import seasons_in
from app.system.errors import CheckFailed
from league_verify.tree import Tree
from tests.support.cosigned import assert_every_checkpoint_is_a_leaf, log_of
from tests.support.exports import archive_bytes, export, rows_of, verified, write_rows
from tests.support.watched import at
from tests.support.witnesses import write_policy

NOW = datetime(2025, 1, 2, tzinfo=UTC)


def lose_home(cosigned):
    cosigned.stop()
    with Store.open(cosigned.home) as store:
        last_signed = store.published_head()
    shutil.rmtree(cosigned.home.path)
    return Outside(last_signed=last_signed)


@pytest.mark.parametrize("source", ["second copy", "export"])
def test_a_restore_brings_back_the_log_and_the_witnesses_go_on(cosigned, tmp_path, source):
    cosigned.play(0)
    backup = backups.make_backup(cosigned.home, tmp_path / "backup.zip", NOW)
    cosigned.play(1)
    cosigned.clock.advance_to(at(2))
    cosigned.live._referee.step()  # a reading, and a restart before its seal
    cosigned.start()
    cosigned.play(3)
    folder, before = export(cosigned.home) if source == "export" else cosigned.second_copy, log_of(cosigned.home)
    outside = lose_home(cosigned)
    outcome = restore(cosigned.home, Request(backup=backup, sources=seasons_in(folder), outside=outside), NOW)
    assert log_of(cosigned.home) == before and len(before[2]) == 21 and outcome.warnings == []
    cosigned.play(4)
    assert_every_checkpoint_is_a_leaf(cosigned.home)
    assert cosigned.sending.report().problems == {} and cosigned.copy.problem is None
    assert verified(export(cosigned.home), policy=cosigned.policy).doubt["seals_in_time"] == 4


def test_a_restore_refuses_changed_leaves_and_leaves_out_forged_cosignatures(cosigned, tmp_path):
    cosigned.play(0)
    backup = backups.make_backup(cosigned.home, tmp_path / "backup.zip", NOW)
    cosigned.play(1)
    folder, outside = export(cosigned.home), lose_home(cosigned)
    leaves, rows = rows_of(folder / "league-log.jsonl"), rows_of(folder / "league-cosignatures.jsonl")
    write_rows(folder / "league-cosignatures.jsonl", [*rows[:-1], rows[-1] | {"line": rows[2]["line"]}])
    write_rows(folder / "league-log.jsonl", leaves[::-1])
    request = Request(backup=backup, sources=seasons_in(folder), outside=outside)
    with pytest.raises(CheckFailed, match="has been changed"):
        restore(cosigned.home, request, NOW)
    write_rows(folder / "league-log.jsonl", leaves)
    restore(cosigned.home, request, NOW)
    assert len(log_of(cosigned.home)[2]) == len(rows) - 1


@pytest.mark.parametrize("record_survives", [True, False])
def test_a_log_that_lost_leaves_is_never_signed_again_and_the_seasons_go_on(cosigned, tmp_path, record_survives):
    cosigned.play(0)
    backup = backups.make_backup(cosigned.home, tmp_path / "backup.zip", NOW)
    cosigned.play(1)
    lost = export(cosigned.home)
    cosigned.stop()
    cosigned.home.sqlite_file.unlink() if record_survives else shutil.rmtree(cosigned.home.path)
    shutil.rmtree(cosigned.second_copy)
    outcome = restore(cosigned.home, Request(backup=backup, abandon=True, season=1, overwrite=True), NOW)
    assert "may have lost leaves" in " ".join(outcome.warnings)
    cosigned.play(3)
    assert cosigned.live.season.opening.season == 2 and cosigned.live.season.covered_hours == 2
    assert len(log_of(cosigned.home)[1]) == 2 and cosigned.sending.report().paused
    if record_survives:
        cosigned.stop()
        restore(cosigned.home, Request(sources=seasons_in(lost)), NOW)
        cosigned.play(4)
        assert_every_checkpoint_is_a_leaf(cosigned.home)
        assert verified(export(cosigned.home, 2), policy=cosigned.policy).doubt["seals_in_time"] == 1


def relogged(cosigned, folder, bodies):
    """The operator logs `bodies`, and the witnesses, who see only hashes, cosign each at once."""
    tree, rows, league = Tree(), [], cosigned.key.partition("+")[0]
    for body in bodies:
        tree.append(body.encode())
        signed = Signer.load(cosigned.home.key_file("live")).sign(league, tree.size, tree.root()).body
        lines = {one.vkey: one.line(signed, int(at(0, 1).timestamp())) for one in cosigned.witnesses}
        rows += [{"size": tree.size, "witness": key, "line": line} for key, line in lines.items()]
    write_rows(folder / "league-log.jsonl", [{"body": body, "size": size} for size, body in enumerate(bodies, 1)])
    write_rows(folder / "league-cosignatures.jsonl", rows)
    report = verified(folder, policy=cosigned.policy)
    return report.doubt["seals_in_time"], report.to_text()


def test_a_cosignature_counts_only_over_leaves_of_this_one_history(cosigned):
    cosigned.play(2)
    folder = export(cosigned.home)
    bodies = [row["body"] for row in rows_of(folder / "league-log.jsonl")]
    origin, size, root = bodies[2].split()
    assert relogged(cosigned, folder, bodies)[0] == 3
    for leaf, words in (
        (f"{origin}\n{size}\n{bodies[0].split()[2]}\n", "two histories"),
        (f"{origin[:-1]}2\n{size}\n{root}\n", "goes back from season 2 to season 1"),
        (f"{origin[:-1]}01\n{size}\n{root}\n", "not of one of this league's seasons"),
        ("anything", "not a checkpoint"),
    ):
        in_time, text = relogged(cosigned, folder, [*bodies[:2], leaf, *bodies[2:]])
        assert in_time == 1 and words in " ".join(text.split()) and '"ana.example" on the league\'s log' in text

    relogged(cosigned, folder, bodies)
    leaves = rows_of(folder / "league-log.jsonl")
    write_rows(folder / "league-log.jsonl", [*leaves[:2], *leaves[3:]])
    report = verified(folder, policy=cosigned.policy)
    assert report.doubt["seals_in_time"] == 1 and "lacks some of the leaves" in report.doubt_details["ignored"][0]


def test_cosignatures_that_are_forged_or_from_the_future_are_named_and_count_for_nothing(cosigned):
    cosigned.play(0)
    folder, (ana, _, cy) = export(cosigned.home), cosigned.witnesses
    good, body = rows_of(folder / "league-cosignatures.jsonl")[1], log_of(cosigned.home)[0].body
    for witness, line, words in (
        (ana, ana.line(body.replace(b"\n2\n", b"\n3\n"), 5), "is bad"),
        (cy, cy.line(body.replace(b"\n2\n", b"\n3\n"), 5), "is bad"),
        (cy, ana.line(body, 5), "by another key"),
        (ana, ana.line(body, 0), "no time"),
        (cy, cy.line(body, 2**63), "in the future"),
    ):
        write_rows(folder / "league-cosignatures.jsonl", [good, {"size": 2, "witness": witness.vkey, "line": line}])
        report = verified(folder, policy=cosigned.policy)
        (ignored,) = report.doubt_details["ignored"]
        assert report.doubt["seals_in_time"] == 0 and witness.name in ignored and words in ignored
    (folder / "league-cosignatures.jsonl").write_text("{}\n<html>\n")
    assert len(verified(folder, policy=cosigned.policy).doubt_details["ignored"]) == 2


def test_only_the_origin_that_the_policy_names_counts(cosigned, tmp_path):
    cosigned.play(0)
    report = verified(export(cosigned.home), policy=write_policy(tmp_path / "no-log", cosigned.witnesses, 2))
    assert report.doubt["seals_in_time"] == 0 and "add a line to the policy" in report.to_text()


def test_an_archive_holds_every_cosignature(cosigned, tmp_path):
    cosigned.play(5)
    (tmp_path / "season.zip").write_bytes(archive_bytes(cosigned.league.store, 1))
    with zipfile.ZipFile(tmp_path / "season.zip") as archive:
        assert archive.read("league-cosignatures.jsonl").count(b"\n") == 36
    assert verified(tmp_path / "season.zip", policy=cosigned.policy).doubt["seals_in_time"] == 6


@pytest.mark.full
def test_a_witness_that_was_away_at_the_end_vouches_from_the_next_season(cosigned):
    cosigned.play(22)
    for witness in cosigned.witnesses:
        witness.trouble = lambda request: (503, b"")
    cosigned.play(25)
    for witness in cosigned.witnesses:
        witness.trouble = None
    cosigned.play(27)
    rows = rows_of(export(cosigned.home) / "league-cosignatures.jsonl")
    assert [row["size"] for row in rows[-4:]] == [46, 52, 52, 52]
    assert verified(export(cosigned.home), policy=cosigned.policy).doubt_details["ignored"] == []
