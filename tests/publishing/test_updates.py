"""What `league publish` writes, and how it brings it up to date."""

import json
import os
import re
import shutil
import subprocess
import threading
import time
from codecs import BOM_UTF8
from contextlib import closing

import pytest

from app.cli import publish as command
from app.evidence import cache
from app.installation.home import Home, default_path
from app.installation.settings import Settings
from app.ledger.store import Store
from app.operations.settings import OperationSettings
from app.publishing import following, log_files, parallel, publisher
from app.publishing.addresses import Address
from app.publishing.publisher import Publisher
from app.publishing.renderer import PublishedSite
from app.system.clock import HandClock
from app.system.errors import BadInput
from app.system.file_lock import take_lock
from app.web.seasons import pages as season_pages
from league_verify.published import file_of_hash
from tests.support.commands import LEAGUE, assert_refused, environment, league, league_json
from tests.support.log_site import steady_game
from tests.support.published import broken_links, files_of, publish
from tests.support.site import LONG_NAME, Live, showcase


@pytest.fixture
def out(tmp_path):
    return tmp_path / "host" / "league"


@pytest.fixture
def live(home):
    return Live(home, steady_game(seasons=3))


def pages_in(out):
    return {name: data for name, data in files_of(out).items() if not name.startswith("log/")}


def assert_as_if_afresh(live, out):
    shutil.rmtree(fresh := out.with_name("fresh"), ignore_errors=True)
    publish(live.home, fresh, live.clock)
    updated, expected = pages_in(out), pages_in(fresh)
    assert [name for name in expected if updated.get(name) != expected[name]] == []
    assert broken_links(out) == []


def test_an_hour_more_writes_few_files_and_leaves_the_site_as_a_first_publishing_would(live, out, monkeypatch):
    monkeypatch.setattr(log_files, "PIECE_BYTES", 2000)
    first = publish(live.until(9).home, out, live.clock)
    assert publish(live.home, out, live.clock).files_written == 0
    early = [out / "seasons/1/hours/2.html", out / "seasons/1/hours/2.es.html", out / "rules.html"]
    dates = [path.stat().st_mtime_ns for path in early]

    more = publish(live.until(10).home, out, live.clock)

    assert more.size > first.size and 0 < more.files_written < first.files_written / 2
    assert [path.stat().st_mtime_ns for path in early] == dates
    assert_as_if_afresh(live, out)


@pytest.mark.full
def test_updates_through_an_eventful_season_and_into_the_next_leave_no_page_behind(home, out, monkeypatch):
    monkeypatch.setattr(log_files, "PIECE_BYTES", 20_000)
    live = Live(home, showcase(days=4, seasons=2))
    for hours, minutes in [
        (-1, 40),
        (0, 5),
        (0, 30),
        (23, 30),
        (24, 5),
        (24, 30),
        (61, 5),
        (95, 30),
        (96, 30),
        (99, 5),
    ]:
        live.until(hours, minutes)
        if hours in (61, 99):
            with Store.open(home) as store:
                cache.refresh(home, store)
        publish(home, out, live.clock)
        if hours in (24, 99):  # a page that was left behind stays so
            assert_as_if_afresh(live, out)
    names = files_of(out)
    assert {"files/seasons/1/archive.zip", "seasons/2.es.html", f"seasons/1/machines/{LONG_NAME}.html"} <= set(names)
    assert any("before-" in name for name in names) and "seasons/1/conversations.html" in names
    assert "files/seasons/2/archive.zip" not in names
    assert not [name for name, data in names.items() if name.endswith(".html") and b"<script>alert" in data]


@pytest.mark.full
def test_two_processes_write_what_one_does_though_the_league_moves_on(live, out, monkeypatch):
    publish(live.until(3).home, alone := out.with_name("alone"), live.clock)
    write_all, clock = parallel.write_all, HandClock(live.clock.now())
    monkeypatch.setattr(publisher, "PARALLEL_FROM_ENTRIES", 0)
    monkeypatch.setattr(publisher, "local_cores", lambda: 2)
    monkeypatch.setattr(parallel, "write_all", lambda *given: live.until(5) and write_all(*given))
    publish(live.home, out, clock)
    together, expected = files_of(out), files_of(alone)
    assert live.clock.now() > clock.now() and together.keys() == expected.keys()
    differing = {name.partition(".")[0] for name in expected if together[name] != expected[name]}
    assert differing <= {"verify", "seasons"}  # they give the download's size, and the seasons, as they are now
    monkeypatch.undo()
    publish(live.home, out, live.clock)
    assert_as_if_afresh(live, out)


def test_nothing_private_and_no_hour_before_its_seal_is_published(live, out):
    publish(live.until(2).home, out, live.clock)
    files = files_of(out)
    assert not [name for name in files if re.search("owner|reference|agent|key|sqlite", name)]
    secrets = [path.read_bytes().strip() for path in live.home.path.rglob("*.pem")]
    assert secrets
    for name, data in files.items():
        assert not any(secret in data for secret in [*secrets, str(live.home.path).encode(), b'/owner"']), name
    assert str(live.home.path).encode() not in (out / ".publishing/record.json").read_bytes()


def test_the_leagues_own_language_has_the_plain_names_and_a_reader_stays_in_theirs(live, out):
    publish(live.until(1).home, out, live.clock)
    (out / "robots.txt").write_text("mine")
    publish(live.home, out, live.clock, language="es", name="Liga <b>Uno</b>")
    files = files_of(out)
    assert b'<html lang="es">' in files["index.html"] and b"Liga &lt;b&gt;Uno" in files["seasons/1/hours/1.html"]
    assert not [name for name in files if ".es." in name] and files["robots.txt"] == b"mine"
    pages = re.findall(r'<a (?!class="switch")[^>]*href="([^"#]*\.html)', files["seasons/1.en.html"].decode())
    assert pages and all(page.endswith(".en.html") for page in pages)
    assert b'class="switch" href="1.html"' in files["seasons/1.en.html"]
    assert broken_links(out) == []


def test_no_two_addresses_share_a_file():
    names = ["ada", "ada.es", "ada.png", "ada.py", "ada.html", "ada.coin-BTC-USD", "days", "gpt-4.1"]
    shapes = ["/seasons/1/machines/{}", "/seasons/1/machines/{}?coin=BTC-USD", "/seasons/1/trades?machine={}"]
    links = [shape.format(name) for shape in [*shapes, "/seasons/1/evidence/{}"] for name in names]
    files = [Address.parse(link, language).file("en") for link in links for language in ("en", "es")]
    assert len(set(files)) == len(files) and all(file.endswith(".html") for file in files)


@pytest.mark.full
def test_wherever_an_update_is_cut_short_no_link_is_broken_and_the_next_finishes_it(live, out, monkeypatch):
    publish(live.until(0).home, out, live.clock)
    before, moved, replace = files_of(out), [], os.replace
    live.until(1)

    def move(source, target):
        if len(moved) % 15 == 14:
            moved.append(None)
            raise OSError(28, "No space left on device")
        moved.append(target)
        replace(source, target)

    monkeypatch.setattr(os, "replace", move)
    for _ in range(100):
        try:
            publish(live.home, out, live.clock)
            break
        except BadInput as error:
            now = files_of(out)
            changed = {name for name in before if now[name] != before[name]}
            assert "No space left" in str(error)
            # Until an old page changes, no link leads to a new one.
            assert not changed or broken_links(out) == []
            assert "published.json" not in changed or "index.html" in changed
    assert moved.count(None) > 1
    monkeypatch.undo()
    assert_as_if_afresh(live, out)


@pytest.mark.full
def test_a_page_that_fails_holds_up_nothing_and_is_tried_again(live, out, monkeypatch):
    live.until(25)
    site = PublishedSite.open(live.home, Settings.load(), live.clock)
    with site.store, closing(site.season_cache), monkeypatch.context() as patched:
        patched.setattr(season_pages, "day_story", lambda *_: 1 / 0)
        update = Publisher(site, out).update()
    assert "/seasons/1/diary/1?lang=es" in update.failed and update.season == 2
    assert "The site has a fault" in (out / "seasons/1/diary/1.html").read_text("utf-8")
    publish(live.home, out, live.clock)
    assert_as_if_afresh(live, out)


@pytest.mark.full
def test_a_league_that_has_less_than_was_published_is_published_as_it_is(live, out, tmp_path):
    earlier = Home(shutil.copytree(live.until(1).home.path, tmp_path / "backup"))
    publish(live.until(4).home, out, live.clock)
    live.home = earlier
    publish(earlier, out, live.clock)
    assert not (out / "seasons/1/hours/4.html").exists()
    assert_as_if_afresh(live, out)


def test_the_logs_old_files_stay_an_hour_for_whoever_is_reading_them(live, out):
    def log():
        return {name for name in files_of(out) if name.startswith("log/")}

    publish(live.until(0).home, out, live.clock)
    first = log()
    publish(live.until(1).home, out, live.clock)
    assert first < log()
    publish(live.until(2, 31).home, out, live.clock)
    assert len(first - log()) >= 4


def test_a_folder_that_is_not_this_leagues_is_refused_and_left_as_it_is(live, out, tmp_path):
    out.mkdir(parents=True)
    (out / "index.html").write_text("my own page")
    with pytest.raises(BadInput, match=r"holds other files, such as index\.html"):
        publish(live.until(0).home, out)
    assert os.listdir(out) == ["index.html"]
    with pytest.raises(BadInput, match="can't be written: Not a directory"):
        publish(live.home, out / "index.html")

    (out / "index.html").rename(out / "CNAME")
    publish(live.home, out)
    files = files_of(out)
    steady_game().replay(other := Home(tmp_path / "other"))
    with pytest.raises(BadInput, match="another league's site"):
        publish(other, out)
    with take_lock(out / ".publishing/lock", 0), pytest.raises(BadInput, match="Another `league publish`"):
        publish(live.home, out)
    assert files_of(out) == files


@pytest.mark.full
def test_following_publishes_each_step_and_outlives_a_failure(live, out, monkeypatch, caplog):
    out.mkdir(parents=True)
    (out / "in the way").touch()
    sizes = []

    class Steps(threading.Event):
        def wait(self, timeout=None):
            if timeout and (out / "in the way").exists():
                (out / "in the way").unlink()
            elif timeout:
                sizes.append(len(list(out.glob("seasons/1/hours/*.es.html"))))
                live.until(len(sizes))
            return len(sizes) == 3

    site = PublishedSite.open(live.until(0).home, Settings.load(), live.clock)
    with site.store, closing(site.season_cache):
        following.follow(site, Publisher(site, out), Steps())
    assert "The site was not published" in caplog.text and sizes[1:] == [2, 3]


@pytest.mark.full
def test_the_command(home, out):
    steady_game().replay(home)
    assert_refused(league("publish", "--home", home.path), "--out")
    assert_refused(league("publish", "--home", home.path, "--out", out, "--url", "example.org"), "--url", "https://")
    assert_refused(league("publish", "--home", home.path / "none", "--out", out), "none")
    assert not out.exists()

    done = league("publish", "--home", home.path, "--out", out)
    assert done.returncode == 0 and "Published season 1" in done.stdout and "--url" in done.stderr, done.stderr
    assert "being worked out" not in (out / "seasons/1/evidence.html").read_text("utf-8")
    settings = {"LEAGUE_PUBLISH_FOLDER": out, "LEAGUE_PUBLISH_URL": "https://example.org/a/league/"}
    assert league_json("publish", "--home", home.path, **settings)["files_written"] > 0
    assert league_json("publish", "--home", home.path, **settings)["files_written"] == 0
    day = (out / "seasons/1/diary/1.es.html").read_text("utf-8")
    assert 'og:image" content="https://example.org/a/league/seasons/1/diary/1/picture.es.png"' in day
    assert (out / "seasons/1/diary/1/picture.es.png").read_bytes().startswith(b"\x89PNG")
    assert (out / "seasons/1/machines/busy/badge.svg").is_file()
    assert 'href="https://example.org/a/league/seasons/1/diary/1.es.html"' in (out / "diary.es.atom").read_text("utf-8")


def test_what_a_file_host_needs_is_there_without_an_address(live, out):
    publish(live.until(1).home, out, live.clock)
    files = files_of(out)
    assert {"seasons/1/machines/busy/badge.svg", "seasons/1/machines/busy/badge.es.svg"} <= files.keys()
    assert "seasons/1/widget.html" in files
    texts = {name: data for name, data in files.items() if name.endswith(".txt")}
    assert "diary.es.txt" in texts
    assert all(data.startswith(BOM_UTF8) == ("diary" in name) for name, data in texts.items())

    page = files["verify.html"].decode()
    assert "a seal comes after its price" not in page and "slow upload" in page
    pieces = json.loads(files["published.json"])["lists"]["/api/log/1/entries"]
    sent = sum(len(files[file_of_hash(digest)]) for _, digest in pieces)
    assert int(re.search(r"about (\d+) KB", page)[1]) == pytest.approx(sent / 1000, abs=1)


def test_a_folder_with_secrets_is_refused_at_every_update(live, out, tmp_path, monkeypatch):
    publish(live.until(0).home, out, live.clock)
    monkeypatch.setenv("LEAGUE_ENV_FILE", str(out / "settings"))
    for name in (".env", ".env.old", "settings"):
        (out / name).touch()
        with pytest.raises(BadInput, match=f"{name} public"):
            publish(live.home, out)
        (out / name).unlink()
    hidden = Home(shutil.copytree(live.home.path, out / ".league"))
    for folder in (out, hidden.path):
        with pytest.raises(BadInput, match=r"\.league public"):
            publish(hidden, folder)


def test_each_run_brings_the_evidence_up_to_date_and_names_the_home(live, out, capsys, monkeypatch):
    monkeypatch.setattr(command.logs, "configure", lambda _: None)
    for hours in (0, 1):
        command.publish(out=out, home=live.until(hours).home.path)
        with Store.open(live.home) as store:
            assert cache.refresh(live.home, store) == []
    assert f"from {live.home.path}." in capsys.readouterr().out


@pytest.mark.parametrize("follows", [False, True])
def test_a_mistyped_home_or_a_folder_of_other_files_is_refused(follows, home, out, tmp_path, monkeypatch):
    monkeypatch.setattr(command.logs, "configure", lambda _: None)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("LEAGUE_HOME", str(typo := tmp_path / "typo"))
    for each in (home, Home(default_path("practice"))):
        Store.open(each).close()
    with pytest.raises(BadInput, match=r"LEAGUE_HOME is .*typo, which holds no league"):
        command.publish(out=out, following=follows)
    with pytest.raises(BadInput, match="typo holds no league"):
        command.publish(out=out, home=typo, following=follows)
    assert not out.exists() and not typo.exists()
    with pytest.raises(BadInput, match="holds other files"):
        command.publish(out=tmp_path / "data", home=home.path, following=follows)


@pytest.mark.full
def test_a_league_with_no_season_yet_is_followed(home, out):
    Store.open(home).close()
    line = [*LEAGUE, "publish", "--follow", "--out", out]
    with subprocess.Popen(line, env=environment(LEAGUE_HOME=home.path), stderr=subprocess.PIPE, text=True) as process:
        deadline = time.monotonic() + 120
        while not (out / "published.json").exists() and process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.1)
        process.terminate()
        assert f"Publishing {home.path}" in process.communicate()[1]
    assert process.returncode == 0 and (out / "index.html").exists()


@pytest.mark.parametrize(
    "rest", ["ana:hunter2@a.example", "ana:hunter2/@a.example", "a.example/?hunter2", "a.example#", "a.example/x.html"]
)
def test_an_address_that_is_not_a_public_folders_is_refused_and_not_repeated(rest, out, monkeypatch):
    with pytest.raises(BadInput, match="--url") as option:
        command.publish(out=out, url=f"https://{rest}")
    monkeypatch.setenv("LEAGUE_PUBLISH_URL", f"https://{rest}")
    with pytest.raises(BadInput, match="LEAGUE_PUBLISH_URL") as setting:
        OperationSettings.load()
    assert "hunter2" not in f"{option.value} {setting.value}"
