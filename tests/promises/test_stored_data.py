"""What each release stored must open in this one. Never edit a release's folder to make these pass."""

import json
import zipfile
from decimal import Decimal
from pathlib import Path

import pytest

from app.ledger.store import Store
from app.mirror.journal import Journal
from app.reports.export import export_folder
from app.rules.book import HOUR
from app.system.clock import HandClock
from league_verify import verify
from tests.promises.freeze import PLAYED_UNTIL, game, play
from tests.support.published import file_server

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))
PUBLISHED = sorted(Path(__file__).parent.glob("*/published.zip"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


def expected(release):
    return json.loads((release / "expected.json").read_text())


def test_there_is_a_release_to_hold_to():
    assert RELEASES


@pytest.mark.parametrize("name", ["export", "season-1.zip"])
def test_its_files_still_verify(release, name):
    report = verify(release / name)
    assert report.ok, report.to_text()
    assert report.standings["attested"] == 1


def test_its_predictions_are_scored_as_they_were(release):
    assert verify(release / "season-1.zip").predictions == expected(release).get("predictions")


@pytest.mark.parametrize("path", PUBLISHED, ids=lambda path: path.parent.name)
def test_its_published_log_still_verifies(path, tmp_path):
    with zipfile.ZipFile(path) as archive:
        archive.extractall(tmp_path)
    with file_server(tmp_path) as url:
        reports = [verify(url, season=number) for number in (1, 2)]
    assert all(report.ok for report in reports)
    files = [verify(path.with_name(name)) for name in ("season-1.zip", "export")]
    assert [report.checkpoint for report in reports] == [report.checkpoint for report in files]


def test_its_database_opens_whole_and_plays_on_with_its_key(release, home, tmp_path):
    with zipfile.ZipFile(release / "home.zip") as archive:
        archive.extractall(home.path)
    with Store.open(home) as store, zipfile.ZipFile(release / "season-1.zip") as archive:
        assert {str(number): store.fold(number).size for number in store.seasons()} == expected(release)["sizes"]
        assert list(store.lines(1)) == archive.read("ledger.jsonl").split(b"\n")[:-1]

    play(game(), home, PLAYED_UNTIL + 2 * HOUR, HandClock(PLAYED_UNTIL))
    with Store.open(home) as store:
        assert store.size(2) > expected(release)["sizes"]["2"]
        export_folder(store, 2, tmp_path / "later")
    assert (tmp_path / "later/ledger.jsonl").read_bytes().startswith((release / "export/ledger.jsonl").read_bytes())
    assert verify(tmp_path / "later", key=verify(release / "export").key).ok


def test_its_mirror_journal_opens_whole(release):
    state, wanted = Journal(release / "journal.jsonl", HandClock(PLAYED_UNTIL)).state, expected(release)["journal"]
    book = state.books["live"]
    assert (state.mode, book.cash) == (wanted["mode"], Decimal(wanted["cash"]))
    assert book.holdings() == {coin: Decimal(quantity) for coin, quantity in wanted["holdings"].items()} != {}
