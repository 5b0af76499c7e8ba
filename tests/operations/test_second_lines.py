"""What must still hold once something else has already failed."""

import logging
import zipfile
from contextlib import closing

import pytest

from app.installation.alerts import Alerts
from app.ledger.blobs import Blob
from app.ledger.league import League
from app.ledger.store import Store
from app.operations.monitoring.monitor import Monitor
from app.operations.processes.launch import Launch
from app.operations.processes.stack import _children
from app.referee.live import LiveLeague
from app.reports.export import is_archived, write_archive
from app.rules.book import HOUR
from app.rules.records import Failed, ModelCall
from app.system.clock import HandClock
from tests.support.seasons import START, generated_game, run_until


@pytest.mark.parametrize("has_key", [False, True])
def test_a_referee_that_gives_up_does_not_take_down_a_mirror_with_a_key(home, monkeypatch, has_key):
    if has_key:
        monkeypatch.setenv("LEAGUE_MIRROR_KEY_FILE", "key.json")
    launch = Launch(home=home, agents=None, trial=False, no_sandbox=False)
    assert _children(launch, "127.0.0.1", 0, with_mirror=True)["referee"].vital is not has_key


def test_a_seal_is_told_as_signed_before_a_slow_authority_is_waited_for(home, caplog):
    told = []

    class Slow:
        def stamp(self, note, before):
            told.append((caplog.messages[-1], int(note.split(b"\n")[1])))

    clock = HandClock(START - HOUR / 2)
    with (
        caplog.at_level(logging.INFO, "app.operations.monitoring.monitor"),
        League.open(home, "live") as league,
        closing(Alerts.from_settings()) as alerts,
        Monitor(league, alerts) as watchman,
    ):
        world = generated_game(0).world(clock, before_signing=watchman.before_signing, stamper=lambda _: Slow())
        with closing(LiveLeague(league, world)) as live:
            run_until(live, clock, START + HOUR / 12)
    ((message, size),) = told
    assert message == f"Last signed: 1:{size}"


def test_an_archive_is_out_of_date_once_a_blob_that_it_lacks_has_been_restored(home):
    talk, game = Blob("conversation", b"{}"), generated_game(0, days=1)
    game.scripts = {"a": lambda *_: Failed(cause="crash", detail="", calls=(ModelCall(conversation=talk.hash),))}
    game.replay(home)
    with Store.open(home) as store:
        write_archive(store, 1, home.archives)
        assert is_archived(store, 1, home.archives)
        store.add_blobs([talk])
        assert not is_archived(store, 1, home.archives)
        with zipfile.ZipFile(write_archive(store, 1, home.archives)) as archive:
            assert archive.read(f"blobs/{talk.hash}") == talk.data
