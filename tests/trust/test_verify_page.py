import json
import re
import subprocess
import sys
from base64 import b64encode
from hashlib import sha256

import pytest
from fastapi.testclient import TestClient

from app.installation.home import Home
from app.ledger.high_water import HighWater
from app.ledger.league import League
from app.ledger.store import Store
from app.referee.operator_requests import StopRequest, change_requests
from app.reports.export import export_folder
from app.web.application import create_app
from app.web.verify.routes import download_bytes
from tests.support import vectors
from tests.support.browser import DESKTOP, PHONE, audit, chromium, visit
from tests.support.log_site import steady_game
from tests.support.seasons import generated_game
from tests.support.watched import at

NO_SUBTLE = "delete Crypto.prototype.subtle"
NO_ED25519 = "SubtleCrypto.prototype.importKey = async () => { throw new DOMException('', 'NotSupportedError') }"
ALL_GOOD = ["good"] * 4


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    with visit(browser) as opened:
        yield opened


def verify(page, league, query=""):
    """Each step's state, once the page has finished. The page's own state is that of the last step reached."""
    page.goto(f"{league.site.url}/verify{query}")
    page.click("#run")
    panel = page.wait_for_selector("#verify:not([data-state=running], [data-state=waiting])")
    states = [step.get_attribute("data-state") for step in panel.query_selector_all("[data-step]")]
    reached = [state for state in states if state != "waiting"]
    assert panel.get_attribute("data-state") == reached[-1]
    assert page.get_attribute("#verdict", "class") == f"notice {reached[-1]}"
    return reached


def replacing(suffix, pattern, new):
    return lambda path, query, status, body: (
        (status, re.sub(pattern, new, body, count=1)) if path.endswith(suffix) else None
    )


def test_the_page_before_a_season_and_for_one_that_is_unknown(home):
    with TestClient(create_app(home)) as client:
        assert "Nothing to verify yet" in client.get("/verify").text
        steady_game().replay(home)
        steady_game().replay(home)
        assert 'data-season="2"' in client.get("/verify").text
        assert 'data-season="1"' in client.get("/verify?season=1").text
        assert [client.get(f"/verify?season={bad}").status_code for bad in (3, 2**70, 0, "x")] == [404, 404, 422, 422]


@pytest.mark.full
def test_the_downloaded_verifier_is_the_one_that_the_page_names_and_runs_alone(home, tmp_path):
    steady_game().replay(home)
    with TestClient(create_app(home)) as client, Store.open(home) as store:
        source = client.get("/verify/league_verify.py").content
        assert sha256(source).hexdigest() in client.get("/verify").text
        export_folder(store, 1, tmp_path / "export")
    (tmp_path / "league_verify.py").write_bytes(source)
    done = subprocess.run(
        [sys.executable, "-I", "league_verify.py", "export", "--json"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0 and json.loads(done.stdout)["ok"]


@pytest.mark.full
def test_seasons_in_which_everything_happens_are_green_at_the_size_that_was_stated(page, league):
    for seed in (1, 2):
        generated_game(seed, days=8).replay(league.home)
        assert verify(page, league) == ALL_GOOD
    with Store.open(league.home) as store:
        kinds = {json.loads(line)["kind"] for season in (1, 2) for line in store.lines(season)}
        assert {"birth", "death", "transfer", "gap", "expiry"} <= kinds and store.size(2) > 2000
        stated = download_bytes(store, 2, store.size(2))
    sent = page.evaluate(
        "performance.getEntriesByType('resource').filter(r => r.name.includes('/entries')).map(r => r.encodedBodySize)"
    )
    assert stated == pytest.approx(sum(sent), rel=0.2) and f"{stated // 1000 + 1} KB" in page.inner_text("#download")
    standings = page.request.get(f"{league.site.url}/api/seasons/2/standings").json()["machines"]
    assert page.locator("#totals tbody td:last-child").all_inner_texts() == [
        f"${float(m['value']):,.2f}" for m in standings
    ]
    assert audit(page) == []


@pytest.mark.full
def test_a_holding_that_is_written_off_adds_up(page, league):
    game = steady_game()
    game.scripts["busy"] = lambda season, name, habit=game.scripts["busy"]: (
        habit(season, name) if season.hour == at(0) else ()
    )
    quote = type(game.world(league.clock).market).quote
    market = game.world(league.clock).market
    market.quote = lambda hour, coin, rules: quote(market, hour, coin, rules) if hour < at(24) else None
    game.live(league.home, at(47, 30), market=market)
    assert verify(page, league) == ALL_GOOD
    assert page.request.get(f"{league.site.url}/api/seasons/1/standings").json()["written_off"]


@pytest.mark.full
@pytest.mark.parametrize("lacking", ["", NO_SUBTLE, NO_ED25519])
def test_an_altered_season_is_red_whatever_the_browser_lacks(page, league, lacking):
    league.play(at(2, 30))
    page.add_init_script(lacking)
    assert verify(page, league) == ALL_GOOD
    assert page.evaluate("performance.getEntries().some(each => each.name.includes('noble'))") == bool(lacking)
    league.site.alter = replacing("/entries", b"habit", b"habiT")
    assert verify(page, league) == ["good", "bad"]
    league.site.alter = replacing("/checkpoint", b"/1\n", b"/1\n1")
    assert verify(page, league) == ["bad"]
    assert audit(page, axe=False) == []


@pytest.mark.full
def test_standings_that_differ_are_red_and_a_silent_site_is_never_green(page, league):
    league.play(at(2, 30))
    for alter, states in [
        (replacing("/entries", b"[^\n]*\n$", b""), ["good", "bad"]),
        (replacing("/standings", rb'"value": ?"', b'"value":"1'), ["good", "good", "bad"]),
        (replacing("/standings", rb'"rank": ?2', b'"rank":1'), ["good", "good", "bad"]),
        (replacing("/standings", rb'"champion": ?null', b'"champion":"idle"'), ["good", "good", "bad"]),
        (lambda path, *_: (503, b"") if path.endswith("/entries") else None, ["good", "warn"]),
    ]:
        league.site.alter = alter
        assert verify(page, league) == states
    assert page.evaluate("localStorage.length") == 0


@pytest.mark.full
def test_a_forgery_that_is_properly_signed_is_red_at_its_entry(page, league):
    league.play(at(2, 30))
    with Store.open(league.home) as store:
        lines = list(store.lines(1))
    for number, (kind, field) in enumerate([("fill", "fee"), ("fill", "price"), ("fill", "amount"), ("reading", "g2")]):
        seq = max(seq for seq, line in enumerate(lines) if json.loads(line)["kind"] == kind)
        forged = [
            *lines[:seq],
            lines[seq].replace(f'"{field}":"'.encode(), f'"{field}":"1'.encode()),
            *lines[seq + 1 :],
        ]
        home = Home(league.folder / f"forged-{number}")
        with League.open(league.home, "live") as own, Store.open(home) as store:
            store.append(1, 0, forged)
            store.add_checkpoint(1, own.signer.sign(own.origin(1), len(forged), store.root(1, len(forged))))
        league.site.show(home)
        assert verify(page, league) == ["good", "good", "bad"]
        assert f"Entry {seq} is signed, but it does not add up." in page.inner_text("#verify")


@pytest.mark.full
def test_it_remembers_and_proves_the_past_unchanged_or_shows_the_evidence(page, league):
    league.play(at(0, 30))
    twin = league.twin()
    league.play(at(1, 30))
    assert verify(page, league) == ALL_GOOD and "first check" in page.inner_text("#verify")
    with Store.open(league.home) as store:
        size = store.size(1)
        league.play(at(2, 30))
        assert verify(page, league) == ALL_GOOD and f"proved intact: {size}." in page.inner_text("#verify")
        note = store.checkpoint(1).note.decode()
    league.site.show(twin)
    for until, words in [
        (at(0, 30), "has lost entries"),
        (at(2, 30), "past has changed"),
        (at(3, 30), "past has changed"),
    ]:
        league.play(until, twin, "with hindsight")
        league.site.show(twin)
        assert verify(page, league) == ["good", "good", "good", "bad"]
        assert words in page.inner_text("#verify") and note in page.text_content("#notes")
    assert audit(page) == []

    fresh_start = Home(league.folder / "fresh")
    league.play(at(0, 30), fresh_start)
    league.site.show(fresh_start)
    assert verify(page, league) == ["bad"] and "another league or key" in page.inner_text("#verify")
    page.once("dialog", lambda dialog: dialog.accept())
    page.click("#forget")
    assert verify(page, league) == ALL_GOOD


@pytest.mark.full
def test_the_memory_spans_seasons(page, league):
    league.play(at(0, 30))
    backup = league.twin()
    league.play(at(1, 30))
    assert verify(page, league) == ALL_GOOD
    HighWater(backup.high_water_file).abandon(HighWater(league.home.high_water_file).last())
    change_requests(league.home, stop=StopRequest(1, "as the test asks"))
    for home, last, words in [(backup, "warn", "abandoned it"), (league.home, "good", "proved intact")]:
        league.play(at(3 if home == league.home else 2, 30), home)
        league.site.show(home)
        assert verify(page, league, "?season=2") == ["good", "good", "good", last]
        assert words in page.inner_text("#verify")


@pytest.mark.full
def test_in_spanish_in_the_dark_with_no_storage(browser, league):
    league.play(at(0, 30))
    for viewport in (PHONE, DESKTOP):
        with visit(browser, viewport, "es", "dark") as page:
            page.add_init_script("Storage.prototype.setItem = () => { throw new Error('switched off') }")
            assert verify(page, league) == ALL_GOOD
            assert page.inner_text("#verdict").startswith("Verificado. Este navegador no guarda")
            assert audit(page) == []


KNOWN_ANSWERS = """async ([v, cases]) => {
  const { chooseCrypto, fromBase64, hex, utf8 } = await import("/static/verify/crypto.js");
  const log = await import("/static/verify/log.js");
  const { cents } = await import("/static/verify/books.js");
  const c = await chooseCrypto();
  const bytes = (text) => (text.match(/../g) ?? []).map((pair) => parseInt(pair, 16));
  const leaves = await Promise.all(v.LEAVES.map((leaf) => log.leafHash(c, bytes(leaf))));
  const key = await log.parseKey(c, v.LOG_KEY);
  const opened = await log.openCheckpoint(c, `${v.LOG_NOTE}${v.COSIGNATURE}\\n`, key);
  const tree = ([size, root]) => ({ size, root: fromBase64(root) });
  return {
    roots: await Promise.all(v.ROOTS.map(async (_, size) => hex(await log.rootOf(c, leaves.slice(0, size))))),
    leaf: hex(await log.leafHash(c, utf8(v.ENTRY))),
    go: (await log.openNote(c, v.GO_NOTE, await log.parseKey(c, v.GO_KEY))).body,
    checkpoint: [opened.size, hex(opened.root), hex(await c.sha256(utf8(opened.note)))],
    refused: await Promise.all([
      log.parseKey(c, v.WITNESS_KEY),
      log.parseKey(c, `x${v.LOG_KEY}`),
      log.openCheckpoint(c, v.GO_NOTE, key),
      log.openCheckpoint(c, v.LOG_NOTE.replace("\\n8\\n", "\\n9\\n"), key),
      log.openCheckpoint(c, v.LOG_NOTE.replace("aQE=", "aQI="), key),
      log.openCheckpoint(c, `${v.LOG_BODY}\\n${v.COSIGNATURE}\\n`, key),
    ]),
    proofs: await Promise.all(
      cases.map(([old, now, proof]) => log.isConsistent(c, tree(old), tree(now), proof.map(fromBase64))),
    ),
    cents: [500000n, 500001n, 1500000n, 99999999n].map(cents),
  };
}"""


@pytest.mark.full
@pytest.mark.parametrize("lacking", ["", NO_SUBTLE])
def test_the_known_answers_in_javascript(page, league, lacking):
    leaves = [*map(bytes.fromhex, vectors.LEAVES), *(b"%d" % number for number in range(10))]
    cases, verdicts, other = [], [], b64encode(bytes(32)).decode()
    for new in range(1, len(leaves) + 1):
        for old in range(1, new + 1):
            first, second = ([size, b64encode(vectors.naive_root(leaves[:size])).decode()] for size in (old, new))
            proof = [b64encode(each).decode() for each in vectors.naive_consistency(old, leaves[:new])]
            wrong = [[*proof, other], *([*proof[:n], other, *proof[n + 1 :]] for n in range(len(proof)))]
            wrong += [proof[:-1], []] if proof else []
            cases += [[first, second, each] for each in (proof, *wrong)]
            cases += [[[old, other], second, proof], [first, [new, other], proof]]
            verdicts += [True] + [False] * (len(wrong) + 2)
    page.add_init_script(lacking)
    page.goto(f"{league.site.url}/verify")
    known = {name: value for name, value in vars(vectors).items() if name.isupper() and not name.endswith("SEED")}
    assert page.evaluate(KNOWN_ANSWERS, [known, cases]) == {
        "roots": vectors.ROOTS,
        "leaf": vectors.ENTRY_LEAF,
        "go": vectors.GO_BODY,
        "checkpoint": [8, vectors.ROOTS[8], vectors.LOG_NOTE_HASH],
        "refused": [None] * 6,
        "proofs": verdicts,
        "cents": ["0.00", "0.01", "0.02", "1.00"],
    }


@pytest.mark.full
def test_a_networks_login_page_is_no_verdict_on_the_league(page, league):
    league.play(at(2, 30))
    assert verify(page, league) == ALL_GOOD
    login = b"\n<!doctype html><title>Sign in to the Wi-Fi</title>\n"
    for suffix, body, states in [
        ("/log", login, ["warn"]),
        ("/log", b'{"captive": true}', ["warn"]),
        ("/checkpoint", login, ["warn"]),
        ("/entries", login, ["good", "warn"]),
    ]:
        league.site.alter = replacing(suffix, rb"(?s).+", body)
        assert verify(page, league) == states
        assert "Verification failed" not in page.inner_text("#verify")
