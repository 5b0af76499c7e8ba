"""What goes on beside the referee: alerts, the heartbeat, the second copy, status and metrics."""

import shutil
import threading
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from app.installation.alerts import Alerts
from app.installation.liveness import RefereeLiveness, read_liveness
from app.ledger.league import League
from app.ledger.store import Store
from app.operations.monitoring.monitor import Monitor
from app.operations.monitoring.news import News
from app.recovery import second_copy
from app.recovery.second_copy import SecondCopy
from app.referee.live import LiveLeague
from app.reports import diary
from app.reports.status import StatusReader
from app.rules import entries as kinds
from app.rules.book import HOUR, Rules
from app.rules.records import Decision, Failed
from app.system.clock import HandClock, whole_hour
from app.web.application import create_app
from tests.support.commands import league, league_json
from tests.support.operations import Inbox, wait_for
from tests.support.seasons import START, Game, erratic, generated_game, idle, wild_market

MINUTE = timedelta(minutes=1)


def game(start=START, days=90, **scripts):
    return Game(wild_market(1, 2, start=start), scripts or {"a": erratic(1), "b": idle}, Rules(days=days), start)


@contextmanager
def watched(home, played, alerts=None, **options):
    """Gives a function that plays until a time, the clock, and the watchman."""
    clock = HandClock(played.start - HOUR / 2)
    with League.open(home, "live") as opened, Monitor(opened, alerts or Alerts(), **options) as watchman:
        hooks = {"before_signing": watchman.before_signing, "on_entries": watchman.on_entries}
        with closing(LiveLeague(opened, played.world(clock, **hooks))) as live:

            def play(until):
                while True:
                    due = live.tick()
                    watchman.on_tick(live.season)
                    if due > until:
                        return live.season
                    clock.advance_to(due)

            yield play, clock, watchman


def test_an_outage_is_one_alert_in_the_leagues_language(home):
    def crash_once(season, name):
        return Failed(cause="crash", detail="boom\n{0}") if season.hour == START else ()

    with Inbox() as inbox, Inbox() as monitor, closing(Alerts([inbox.alert_url], "es")) as alerts:
        with watched(home, game(a=crash_once), alerts, heartbeat_url=monitor.url) as (play, clock, watchman):
            play(START + 20 * MINUTE)
            watchman.on_problem("The disk is full.")
            watchman.on_problem("The disk is still full.")
            clock.advance_to(START + 24 * HOUR + 20 * MINUTE)
            season = play(clock.now())
            wait_for(lambda: ("POST", f"Last signed: 1:{season.size}") in monitor.requests)
        wait_for(lambda: len(inbox.requests) >= 6)
    told = dict(inbox.alerts)
    assert len(told) == len(inbox.alerts) == 6
    assert told["Fallos"] == "2025-01-01T00:00:00Z: a, se cayó, racha de 1. boom {0}"
    assert told["El árbitro tiene un problema"] == "The disk is full."
    assert told["Horas perdidas"].splitlines()[::12] == [
        "2025-01-01T01:00:00Z: el servidor perdió la hora.",
        "… y 12 más.",
    ]
    assert told["Diario"].startswith("Día 1: ")


@pytest.mark.parametrize("language", ["en", "es"])
def test_every_gap_fault_brake_and_day_is_told(language):
    _, entries = generated_game(2, days=5).in_memory()
    news, seen = News(language), set()
    for entry in entries:
        news.add(1, [entry])
        told = list(news.take())
        notable = kinds.Gap | kinds.Fault | kinds.Brake | kinds.Death | kinds.DayClose
        assert len(told) == isinstance(entry, notable | kinds.SeasonOpen | kinds.SeasonClose)
        seen |= {type(entry)} if told else set()
        if isinstance(entry, kinds.DayClose):
            assert told[0][1] == diary.line(entry, language)
    assert seen >= {kinds.Gap, kinds.Fault, kinds.Brake, kinds.DayClose}


def test_hung_alerts_and_heartbeat_and_a_failing_copy_cost_no_hour(home, tmp_path):
    copy = tmp_path / "disk" / "copy"
    with Inbox() as inbox, closing(Alerts([inbox.alert_url])) as alerts, Inbox() as monitor:
        inbox.open.clear()
        monitor.open.clear()
        with watched(home, game(), alerts, heartbeat_url=monitor.url, second_copy=copy) as (play, _, watchman):
            assert play(START + 2.5 * HOUR).covered_hours == 3
            assert str(copy) in read_liveness(home, RefereeLiveness).second_copy_problem
            assert not copy.parent.exists()
            copy.parent.mkdir()
            inbox.open.set()
            wait_for(lambda: watchman.before_signing(1) or "The second copy has caught up" in dict(inbox.alerts))
    assert [title for title, _ in inbox.alerts].count("The second copy is failing") == 1
    with Store.open(home) as store:
        assert second_copy.whole_lines(copy / "1" / "ledger.jsonl") == list(store.lines(1))


def test_a_disk_that_hangs_is_waited_for_only_once(home, tmp_path, monkeypatch):
    answered, append, changes = threading.Event(), second_copy.append_lines, []
    monkeypatch.setattr(second_copy, "append_lines", lambda *given: answered.wait() and append(*given))
    game().live(home, START + HOUR / 2)
    with League.open(home, "live") as opened:
        copy = SecondCopy(opened, tmp_path / "copy", changes.append, patience_seconds=0.05)
        copy.update()
        copy._patience = 10_000
        copy.update()
        answered.set()
        wait_for(lambda: len(changes) == 2)
        copy.close()
    assert "does not answer" in changes[0] and changes[1] is None


def test_the_copy_mends_a_torn_line_or_a_new_disk_but_never_overwrites_another_history(home, tmp_path):
    game().live(home, START + 2.5 * HOUR)
    ledger = tmp_path / "copy" / "1" / "ledger.jsonl"
    with (
        League.open(home, "live") as opened,
        closing(SecondCopy(opened, ledger.parents[1], patience_seconds=300)) as copy,
    ):
        copy.update()
        whole = ledger.read_bytes()
        for damage in (lambda: ledger.write_bytes(whole[:-700]), lambda: shutil.rmtree(ledger.parents[1])):
            damage()
            copy.update()
            assert (copy.problem, ledger.read_bytes()) == (None, whole)
        for other in (whole + b"{}\n", whole.replace(b'"seal"', b'"other"')):
            ledger.write_bytes(other)
            copy.update()
            assert "holds entries that the database doesn't" in copy.problem and ledger.read_bytes() == other


def test_status_follows_the_hour_and_counts_the_hours_to_spare(home):
    def buyer(season, name):
        return [Decision(robot="g1", action="buy", fraction=Decimal("0.1"), reason="always")]

    with watched(home, game(a=buyer)) as (play, clock, _), Store.open(home) as store:
        reader = StatusReader(home, store)
        play(clock.now())
        assert (reader.status(clock.now()).next.step, reader.status(clock.now()).season) == ("opening", None)
        assert not reader.status(START + 6 * MINUTE).ready

        play(START + HOUR + MINUTE)
        sealed = reader.status(START + HOUR + 14 * MINUTE)
        assert (sealed.ready, sealed.next.step, sealed.next.at) == (True, "fills", START + HOUR + 10 * MINUTE)
        assert (sealed.last_hour.hour, sealed.coverage, sealed.hours_to_spare) == (START, 1, 108)
        assert (sealed.last_hour.decisions, sealed.last_hour.fills) == (1, 1)
        assert not reader.status(START + HOUR + 16 * MINUTE).ready

        # What it says while the referee is down is what the ledger says once it is back.
        clock.advance_to(START + 4 * HOUR + 20 * MINUTE)
        down = reader.status(clock.now())
        play(clock.now())
        back = reader.status(clock.now())
        assert (down.ready, back.ready, back.last_hour.gap) == (False, True, "missed")
        for status in (down, back):
            assert (status.coverage, status.hours_lost, status.hours_to_spare) == (1 / 5, 4, 104)
        assert StatusReader(home, store).status(clock.now()).last_hour == back.last_hour


def test_between_seasons_the_next_opening_is_what_can_be_overdue(home):
    game(days=1).live(home, START + 24.5 * HOUR)
    with Store.open(home) as store:
        between, late = (StatusReader(home, store).status(START + hours * HOUR) for hours in (24.5, 25.5))
    assert (between.state, between.ready, between.next.season, between.hours_to_spare) == ("closed", True, 2, None)
    assert (late.ready, late.hours_lost) == (False, 0)


def metrics_of(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {sample.name: sample.value for family in families for sample in family.samples}


def test_the_routes_and_the_command_tell_an_overdue_hour(home):
    start = whole_hour(datetime.now(UTC)) - 3 * HOUR
    with watched(home, game(start)) as (play, _, watchman), TestClient(create_app(home)) as client:
        play(start + HOUR / 2)
        watchman.on_problem("db.internal refused")
        overdue = client.get("/readyz")
        assert (client.get("/healthz").status_code, overdue.status_code) == (200, 503)
        assert "overdue: the reading" in overdue.json()["reason"] and overdue.headers["cache-control"] == "no-store"
        assert "db.internal" not in overdue.text + client.get("/metrics").text
        figures = metrics_of(client)
        assert [figures[f"league_{name}"] for name in ("ready", "referee_up", "referee_problems_total")] == [0, 1, 1]
        late = league("status", "--home", home.path)
        assert late.returncode == 1 and "OVERDUE" in late.stdout and "db.internal refused" in late.stdout

        season = play(start + 4.5 * HOUR)
        assert client.get("/readyz").status_code == 200
        assert metrics_of(client)["league_signed_entries"] == season.size
    report = league_json("status", "--home", home.path)
    assert (report["referee_running"], report["hours_to_spare"], report["coverage"]) == (False, 108, 1)
