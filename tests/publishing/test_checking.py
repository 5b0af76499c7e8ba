"""The verifier, the witness and the Verify page, on a published site."""

import gzip
import json
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler
from types import SimpleNamespace

import pytest

from app.cli.watch import _site
from app.installation.home import Home
from app.publishing import log_files
from app.witness.alarm import NoUsableAnswer
from app.witness.cosigner import Cosigner
from app.witness.folder import Folder
from app.witness.remote import Remote
from app.witness.watcher import AlarmStands, Watcher
from league_verify import UsageError, verify
from league_verify.published import file_of_hash
from league_verify.remote import published_paths, site_path
from tests.support.browser import audit, chromium, visit
from tests.support.commands import league, league_json
from tests.support.cosigned import CosignedLeague
from tests.support.log_site import steady_game
from tests.support.published import file_server, files_of, publish
from tests.support.site import LONG_NAME, Live, showcase


@pytest.fixture
def host(tmp_path, monkeypatch):
    """Its folder has the name of one of the site's own pages."""
    monkeypatch.setattr(log_files, "PIECE_BYTES", 3000)
    (root := tmp_path / "host").mkdir()
    with file_server(root) as url:
        yield SimpleNamespace(out=root / "docs" / "my league", url=f"{url}/docs/my%20league", root=url)


@pytest.fixture
def live(home):
    return Live(home, steady_game(seasons=3))


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


def contents_of(host):
    return json.loads((host.out / "published.json").read_bytes())


def other_history(live, folder, hours):
    """The same league and key, which goes another way from now on."""
    twin = Live(Home(shutil.copytree(live.home.path, folder)), steady_game("on a whim", seasons=3))
    twin.clock.advance_to(live.clock.now())
    return twin.until(hours)


@pytest.mark.full
def test_it_verifies_from_the_address_of_any_page(live, host):
    size = publish(live.until(26).home, host.out, live.clock).size
    assert len(contents_of(host)["lists"]["/api/log/1/entries"]) > 3
    seasons = {
        "": 2,
        "/": 2,
        "/index.es.html": 2,
        "/published.json": 2,
        "/verify.season-1.es.html": 1,
        "/seasons/1.html": 1,
        "/seasons/1.es": 1,
        "/index.es": 2,
        "/verify.season-1": 1,
        "/seasons/1/machines/busy/days/1.es.html": 1,
    }
    for page, season in seasons.items():
        report = verify(host.url + page)
        assert (report.ok, report.season) == (True, season), page
    assert verify(host.url).size == size
    for name in files_of(host.out):
        if name.endswith(".html"):
            assert published_paths(f"/a/{name}")[-1] == site_path(f"/a/{name.removesuffix('.html')}") == "/a", name
    with pytest.raises(UsageError, match="not a league's address"):
        verify(f"{host.root}/docs")


def test_it_verifies_until_it_is_not_what_was_signed(live, host):
    publish(live.until(3).home, host.out, live.clock)
    files = files_of(host.out)
    for damage in ("changed", "missing", "unlisted", "misplaced", "standings"):
        assert verify(host.url).ok
        damaged = spoil(host, damage)
        assert not verify(host.url).ok, damage
        for name in damaged:
            (host.out / name).write_bytes(files[name])


def spoil(host, damage):
    contents = contents_of(host)
    pieces, standings = contents["lists"]["/api/log/1/entries"], "/api/seasons/1/standings"
    file = host.out / file_of_hash(pieces[1][1])
    if damage == "changed":
        file.write_bytes(gzip.compress(gzip.decompress(file.read_bytes()).replace(b"habit", b"hobby")))
    elif damage == "missing":
        file.unlink()
    elif damage == "unlisted":
        del pieces[-1]
    elif damage == "misplaced":
        pieces[0][1], pieces[1][1] = pieces[1][1], pieces[0][1]
    else:
        forged = (host.out / file_of_hash(contents["files"][standings])).read_bytes().replace(b'"500', b'"900')
        digest = contents["files"][standings] = sha256(forged).hexdigest()
        (host.out / "log" / digest[:2]).mkdir(exist_ok=True)
        (host.out / file_of_hash(digest)).write_bytes(forged)
    (host.out / "published.json").write_text(json.dumps(contents))
    return "published.json", file.relative_to(host.out).as_posix()


def watched_key(url):
    with closing(Remote(*_site(url))) as remote:
        return remote.overview().key


@pytest.mark.parametrize(
    ("path", "folders"),
    [
        ("/", [""]),
        ("/docs/", ["/docs"]),
        ("/docs/replay/", ["/docs/replay"]),
        ("/docs/replay/seasons/1.es.html", ["/docs/replay"]),
        ("/mirror/index.html", ["/mirror"]),
        ("/mirror", ["/mirror", ""]),
        ("/seasons/1/replay", ["/seasons/1/replay"]),
        ("/rules.old", ["/rules.old"]),
        ("/a/index.es", ["/a/index.es", "/a"]),
        ("/a/verify.season-1", ["/a/verify.season-1", "/a"]),
        ("/a/seasons/1/diary.html", ["/a/seasons/1", "/a"]),
    ],
)
def test_a_site_is_sought_only_where_the_address_would_be_one_of_its_pages(path, folders):
    assert published_paths(path) == folders


def test_the_league_in_the_folder_above_never_stands_in(live, host):
    class Host(SimpleHTTPRequestHandler):
        def send_head(self):
            return self.send_error(500) if self.path.startswith("/docs/rules/published") else super().send_head()

    publish(live.until(0).home, docs := host.out.parent, live.clock)
    whole = (docs / "published.json").read_bytes()
    for name, contents in {"replay": whole[:50], "mirror": b"", "diary": b"{}", "enter": b"\n<html>"}.items():
        (docs / name).mkdir()
        (docs / name / "published.json").write_bytes(contents)
    with file_server(docs.parent, Host) as root:
        for name in ("replay", "replay/seasons/1.html", "mirror", "diary", "rules"):
            assert "published.json" in verify(f"{root}/docs/{name}").fault.message
            with pytest.raises(NoUsableAnswer, match=r"published\.json"):
                watched_key(f"{root}/docs/{name}")
        for name in ("no-such-replay/", "no-such-replay/verify.html", "seasons/1/replay"):
            with pytest.raises(UsageError, match="not a league's address"):
                verify(f"{root}/docs/{name}")
            with pytest.raises(NoUsableAnswer, match="404"):
                watched_key(f"{root}/docs/{name}")
        for name in ("enter", "seasons/1.es", "index.es", "verify.season-1"):
            assert verify(f"{root}/docs/{name}").ok and watched_key(f"{root}/docs/{name}")


def test_a_later_format_asks_for_an_upgrade(live, host):
    publish(live.until(0).home, host.out, live.clock)
    (host.out / "published.json").write_text('{"published": 3}')
    with pytest.raises(UsageError, match="Upgrade"):
        verify(host.url)


def test_a_witness_follows_it_and_catches_a_rewrite(live, host, tmp_path):
    said, folder = [], tmp_path / "witness"
    folder.mkdir()
    cosigner = Cosigner.load_or_make("ana.example", tmp_path / "ana.pem")
    with closing(Remote(host.url)) as remote:
        witness = Watcher(Folder(folder), remote, live.clock, said.append, cosigner=cosigner)
        publish(live.until(0, 5).home, host.out, live.clock)
        witness.visit()
        twin = other_history(live, tmp_path / "twin", 9)
        live.until(3)
        witness.visit()  # the host lags behind the league, which must not be taken for a late seal
        size = publish(live.home, host.out, live.clock).size
        witness.visit()
        assert [(each.size, each.seals, each.witnessed) for each in witness.summary()] == [(size, 4, 1)]
        assert witness.league.latest.size == 8 and any("kept only here" in line for line in said)
        assert verify(str(folder / "1")).ok

        publish(live.until(4).home, host.out, live.clock)
        (host.out / file_of_hash(contents_of(host)["lists"]["/api/log/1/entries"][-1][1])).write_bytes(b"{}\n")
        with pytest.raises(NoUsableAnswer, match="damaged file"):
            witness.visit()

        publish(twin.home, host.out, twin.clock)
        with pytest.raises(AlarmStands) as stands:
            witness.visit()
        assert stands.value.raised.kind in ("rewrite", "fork")


@pytest.mark.full
def test_the_commands_and_the_published_verifier_work_on_it_with_its_witnesses(home, host, tmp_path):
    with CosignedLeague(home) as played:
        for hours in (3, 26):
            played.play(hours)
            publish(home, host.out, played.clock)
    shutil.copy(host.out / "verify/league_verify.py", tmp_path)
    arguments = [f"{host.url}/seasons/1.html", "--policy", played.policy]
    alone = subprocess.run(
        [sys.executable, "-I", "league_verify.py", *arguments, "--json"], cwd=tmp_path, capture_output=True
    )
    for report in (league_json("verify", *arguments), json.loads(alone.stdout)):
        assert report["ok"] and report["doubt"]["seals_in_time"] == report["doubt"]["seals"] == 24
    assert league_json("verify", host.out / "files/seasons/1/archive.zip")["ok"]
    for page in ("/", "/seasons/2.es.html"):
        watched = league("watch", host.url + page, "--once", "--dir", tmp_path / "witness")
        assert watched.returncode == 0 and "Season 2" in watched.stdout + watched.stderr, watched.stderr


def checked_in(page, url):
    page.goto(f"{url}/verify.html")
    page.click("#run")
    page.wait_for_selector("#verify:not([data-state=running], [data-state=waiting])")
    return [step.get_attribute("data-state") for step in page.query_selector_all("[data-step]")]


@pytest.mark.full
def test_chromium_verifies_it_remembers_it_and_catches_a_rewrite(browser, live, host, tmp_path):
    good = ["good"] * 4
    publish(live.until(2).home, host.out, live.clock)
    twin = other_history(live, tmp_path / "twin", 27)
    neighbour = Live(Home(tmp_path / "neighbour"), steady_game()).until(1)
    publish(neighbour.home, host.out.with_name("other"), neighbour.clock)
    with visit(browser) as page:
        assert checked_in(page, host.url) == good
        assert f"league watch {host.url}/" in page.inner_text("main")
        assert checked_in(page, f"{host.root}/docs/other") == good  # another league, on the same host
        publish(live.until(5).home, host.out, live.clock)
        assert checked_in(page, host.url) == good and "Nothing has changed" in page.inner_text("#verify")
        assert audit(page) == []

        publish(twin.home, host.out, twin.clock)
        assert checked_in(page, host.url) == [*good[:3], "bad"]
        publish(live.until(26).home, host.out, live.clock)
        assert checked_in(page, host.url) == good

        (host.out / file_of_hash(contents_of(host)["lists"]["/api/log/2/entries"][0][1])).write_bytes(b"{}\n")
        assert checked_in(page, host.url)[:2] == ["good", "warn"]


@pytest.mark.full
def test_its_pages_pass_the_audit_and_say_when_the_league_has_stopped(browser, home, host):
    suffix, stale = ".es", "Estas cifras están desactualizadas."
    live = Live(home, showcase(days=3)).until(26)
    publish(home, host.out, live.clock)
    pages = ["index", "diary", "seasons", "seasons/1/diary/1", f"seasons/1/machines/{LONG_NAME}", "seasons/1/hours/13"]
    with ExitStack() as stack:
        page = stack.enter_context(visit(browser))
        page.clock.set_fixed_time(live.clock.now())
        for name in pages:
            page.goto(f"{host.url}/{name}{suffix}.html", wait_until="networkidle")
            assert audit(page) == [] and page.locator(".stale-label").count() == 0, name

        page = stack.enter_context(visit(browser))
        page.clock.set_fixed_time(live.clock.now().replace(year=2031))
        for name in pages[::3]:
            page.goto(f"{host.url}/{name}{suffix}.html")
            assert stale in page.inner_text(".stale-label") and audit(page) == []

        for moment, shown in ((live.clock.now(), False), (live.clock.now().replace(year=2031), True)):
            page.clock.set_fixed_time(moment)
            text = ""
            for name in ("index", "seasons", "diary", f"seasons/1/machines/{LONG_NAME}"):
                page.goto(f"{host.url}/{name}.html", wait_until="networkidle")
                text += page.inner_text("body").lower()
            assert bool(re.search(r" leads\b|share the lead|(is|are) beating", text)) != shown
            past = ("was leading|lead was shared", "(was|were) beating", "stopped on day 2", "last value")
            assert [bool(re.search(words, text)) for words in past] == [shown] * 4
            assert [words in text for words in ("in play", "next hour", "day 2 so far")] == [not shown] * 3
            assert [words in text for words in ("not playing", "coverage until then", "unfinished")] == [shown] * 3

        frames = (f'<iframe src="{host.url}/{name}{suffix}.html"></iframe>' for name in ("index", "widget"))
        (host.out.parent / "frame.html").write_text("".join(frames))
        page.goto(f"{host.root}/docs/frame.html", wait_until="networkidle")
        front, widget = (page.locator("iframe").nth(place).content_frame for place in (0, 1))
        assert front.locator("main").count() == 0 and front.locator("a").count() == 1
        assert stale in widget.locator(".stale-label").inner_text() and widget.locator("tbody tr").count() == 7
