"""A season of models on a host that limits files, and a publisher that takes only what is its own."""

import gzip
import json
from contextlib import closing
from hashlib import sha256
from types import SimpleNamespace

import pytest

from app.installation.home import Home
from app.ledger.store import Store
from app.publishing import archives, host_limits, packs
from app.rules.book import HOUR
from app.witness.folder import Folder
from app.witness.remote import Remote
from app.witness.watcher import Watcher
from league_verify import verify
from league_verify.faults import Fault
from league_verify.published import PublishedLog, file_of_hash
from tests.publishing.test_checking import checked_in
from tests.support.authority import LocalAuthority
from tests.support.browser import audit, chromium, visit
from tests.support.commands import league_json
from tests.support.log_site import steady_game
from tests.support.published import broken_links, file_server, files_of, publish
from tests.support.releases import Release
from tests.support.site import HOSTILE, Live, showcase
from tests.support.small_disk import run_on_small_disk

OWN_FILES = ["static/logo.png", "seasons/notes.html", "seasons/1/machines/notes.html", "files/a.csv", "log/notes"]


@pytest.fixture
def host(tmp_path):
    with file_server(tmp_path) as url:
        yield SimpleNamespace(out=tmp_path / "site", url=f"{url}/site")


def contents_of(out):
    return json.loads((out / "published.json").read_bytes())


def add_own_files(out):
    for name in OWN_FILES:
        (out / name).write_text("mine")


def test_conversations_add_no_file_of_their_own_and_are_all_checked(home, host, tmp_path, monkeypatch):
    monkeypatch.setattr(packs, "FULL_BYTES", 4000)
    live, kept = Live(home, showcase(days=1)), tmp_path / "witness"
    kept.mkdir()
    with closing(Remote(host.url)) as remote:
        witness = Watcher(Folder(kept), remote, live.clock, print)
        for hours in (2, 5):
            publish(live.until(hours).home, host.out, live.clock)
            witness.visit()
    with Store.open(home) as store:
        named = {call.conversation for entry in store.entries_with_calls(1) for call in entry.calls}
    pieces = contents_of(host.out)["lists"]["/api/log/1/blobs"]
    assert 1 < len(pieces) < len(named) and not any((host.out / file_of_hash(each)).exists() for each in named)
    assert {path.name for path in (kept / "1/blobs").iterdir()} == named
    assert not (host.out / "seasons/1/conversations").exists() and broken_links(host.out) == []
    assert verify(host.url).ok

    contents = contents_of(host.out)
    forged = gzip.compress(gzip.decompress((host.out / file_of_hash(pieces[0][1])).read_bytes()).replace(b"WW", b"VV"))
    digest = contents["lists"]["/api/log/1/blobs"][0][1] = sha256(forged).hexdigest()
    (host.out / "log" / digest[:2]).mkdir(exist_ok=True)
    (host.out / file_of_hash(digest)).write_bytes(forged)
    (host.out / "published.json").write_text(json.dumps(contents))
    assert verify(host.url).fault.rule == "blob"


def test_a_blob_too_large_for_a_pack_has_its_own_file(home, host, monkeypatch):
    monkeypatch.setattr(packs, "MOST_BYTES", 100)
    publish(Live(home, showcase(days=1)).until(0).home, host.out)
    assert any("/blobs/" in route for route in contents_of(host.out)["files"]) and verify(host.url).ok


@pytest.mark.parametrize(
    ("piece", "cause"),
    [
        (b"plain", "gzip"),
        (gzip.compress(b"ab 1\nx")[:-9], "cut short"),
        (gzip.compress(b"ab 5\nx"), "malformed"),
        (gzip.compress(bytes(17 << 20)), "holds over"),
        (gzip.compress(b"cd 1\nx"), "does not hold"),
    ],
    ids=range(5),
)
def test_a_bad_pack_is_a_fault(piece, cause):
    contents = {"published": 2, "files": {}, "lists": {"/api/log/1/blobs": [[1, sha256(piece).hexdigest()]]}}
    with pytest.raises(Fault, match=cause):
        PublishedLog(contents, lambda _: piece).blob(1, "ab")


@pytest.mark.full
def test_an_older_season_keeps_its_summary_and_its_archive_in_parts(home, host, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "PART_BYTES", 10_000)
    live = Live(home, steady_game(seasons=3))
    for hours in (3, 26):
        publish(live.until(hours).home, host.out, live.clock, full_seasons=1)
    files = files_of(host.out)
    assert {"seasons/1.html", "seasons/1/diary/1.es.html", "seasons/2/hours/1.html"} <= files.keys()
    assert not [name for name in files if name.startswith(("seasons/1/hours", "seasons/1/trades"))]
    assert broken_links(host.out) == [] and b"no page for each hour" in files["seasons/1/archive.html"]
    parts = sorted(name for name in files if "archive.zip" in name)
    assert len(parts) > 1 and all(name.encode() in files["seasons/1/archive.html"] for name in parts)
    (whole := tmp_path / "season-1.zip").write_bytes(b"".join(files[name] for name in parts))
    assert verify(whole).ok and verify(host.url, season=1).ok

    publish(home, host.out, live.clock)
    assert (host.out / "seasons/1/hours/3.html").exists() and broken_links(host.out) == []


def test_it_warns_as_it_nears_a_hosts_limits(tmp_path, monkeypatch):
    for name in ("a", "b", ".git/c"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(bytes(400))
    assert host_limits.host_warnings(tmp_path, None) == []
    for name, limit in {"MOST_FILES": 2, "MOST_BYTES": 1000, "MOST_FILE_BYTES": 399}.items():
        monkeypatch.setattr(host_limits, name, limit)
    files, size, largest = host_limits.host_warnings(tmp_path, None)
    assert "has 2 files" in files and "FULL_SEASONS" in size and "in one file" in largest


def test_it_removes_only_files_that_it_wrote(home, host):
    live = Live(home, steady_game()).until(0)
    publish(home, host.out, live.clock)
    add_own_files(host.out)
    publish(home, host.out, live.clock, contact="ana@example.org", language="es")
    assert not [name for name in files_of(host.out) if ".es." in name]
    (host.out / ".publishing/record.json").unlink()
    publish(home, host.out, live.clock)
    live.clock.advance_to(live.clock.now() + 2 * HOUR)
    publish(home, host.out, live.clock, afresh=True)
    assert [(host.out / name).read_text() for name in OWN_FILES] == ["mine"] * len(OWN_FILES)


@pytest.mark.full
def test_on_a_real_disk_that_would_fill_it_stops_and_takes_back_what_it_staged(tmp_path):
    run_on_small_disk("tests.publishing.filling_disk", tmp_path, megabytes=12)


_PUBLISH_OLD = """
import sys
from pathlib import Path
from app.home import Home
from tests.support.published import publish
from tests.support.site import Live, showcase
live = Live(Home(Path(sys.argv[1])), showcase(days=1)).until(3)
publish(live.home, Path(sys.argv[2]), live.clock)
"""


@pytest.mark.full
def test_a_folder_of_release_1_1_0_is_updated_in_place(host, tmp_path):
    (old := tmp_path / "old").mkdir()
    done = Release(old, "8310056").python("-c", _PUBLISH_OLD, tmp_path / "home", host.out)
    assert done.returncode == 0, done.stderr
    assert verify(host.url).ok
    add_own_files(host.out)
    before, live = files_of(host.out), Live(Home(tmp_path / "home"), showcase(days=1))
    live.clock.advance_to(live.clock.now() + 4 * HOUR)
    for hours in (4, 6):
        publish(live.until(hours).home, host.out, live.clock)

    gone = before.keys() - files_of(host.out).keys()
    assert any("/conversations/" in name for name in gone) and broken_links(host.out) == []
    assert all(name.startswith(("log/", "files/log/", "seasons/1/conversations/")) for name in gone)
    listed = set(map(file_of_hash, contents_of(host.out)["files"].values()))
    assert {name for name in before if name.startswith("log/")} - gone - listed == {"log/notes"}
    assert league_json("verify", host.url)["ok"]
    with chromium() as browser, visit(browser) as page:
        assert checked_in(page, host.url) == ["good"] * 4


@pytest.mark.full
def test_chromium_reads_a_conversation_and_gets_a_receipts_files(home, host, tmp_path):
    live = Live(home, showcase(days=1))
    with LocalAuthority(tmp_path / "authority", clock=live.clock) as authority:
        live.until(2, **authority.world(live.game, live.clock))
    publish(home, host.out, live.clock)
    with chromium() as browser, visit(browser) as page, Store.open(home) as store:
        page.clock.set_fixed_time(live.clock.now())
        page.goto(f"{host.url}/seasons/1/hours/2.es.html")
        page.click("[data-thinking] summary")
        page.wait_for_selector("[data-thinking] pre:has-text('Thinking at 2025-01-01T01:00:00Z')")
        assert page.locator("#predictions details").count() > 1 and page.locator("[data-packed]").count() == 0
        assert audit(page) == []
        page.get_by_text("Leer la conversación").click()
        page.wait_for_selector("[data-part=conversation]")
        assert page.text_content("[data-part=answer] pre") == HOSTILE
        assert "Thinking at 2025-01-01T01:00:00Z" in page.text_content("[data-part=reasoning]")
        assert "1200 / 80" in page.inner_text("main") and "0,0125" in page.inner_text("main")
        assert not page.is_visible("[data-part=messages] pre") and audit(page) == []
        page.click(".switch")
        page.wait_for_selector("[data-part=conversation]")
        page.get_by_text("One hour, side by side").click()
        assert page.url.endswith("/hours/2.html")
        page.goto(f"{host.url}/seasons/1/conversations.html#99999/0")
        assert "no such conversation" in page.wait_for_selector("[data-part=unknown]").inner_text()

        page.goto(f"{host.url}/seasons/1/trades.html")
        page.locator("a.trade").last.click()
        got = {}
        for kind in ("checkpoint", "token"):
            with page.expect_download() as started:
                (button := page.locator(f"[data-download={kind}]").first).click()
            got[kind] = started.value.path().read_bytes(), int(button.get_attribute("data-seq"))
        assert got["checkpoint"][0] == store.checkpoint(1, got["checkpoint"][1] + 1).note
        assert got["token"][0] == store.blob(store.entries_at(1, [got["token"][1]])[0].token).data
