import json
import logging
from contextlib import closing

import pytest

from app.installation import logs
from app.installation.alerts import MAX_WAITING, Alerts
from app.operations.monitoring import heartbeat
from app.operations.processes.launch import Launch
from app.system.errors import BadInput
from tests.support.operations import Inbox, wait_for


def test_text_stays_text_and_secrets_stay_home(monkeypatch):
    monkeypatch.setenv("LEAGUE_MIRROR_KEY_SECRET", "hunter2hunter2")
    with Inbox() as plain, Inbox() as html:
        monkeypatch.setenv("LEAGUE_ALERT_URLS", f"{plain.alert_url}, {html.alert_url}&format=html")
        with closing(Alerts.from_settings()) as alerts:
            alerts.send("Fault\r\nBcc: x", "<b>día</b> @everyone {0} hunter2hunter2")
            wait_for(lambda: plain.requests and html.requests)
    assert plain.alerts == [("Fault Bcc: x", "<b>día</b> @\u200beveryone {0} [hidden]")]
    assert html.alerts[0][1].startswith("&lt;b&gt;")


def test_an_address_that_hangs_holds_up_neither_the_sender_nor_another_address():
    with Inbox() as hung, Inbox() as sound, closing(Alerts([hung.alert_url, sound.alert_url])) as alerts:
        hung.open.clear()
        alerts.send("first", "")
        wait_for(lambda: hung.requests and sound.requests)
        for _ in range(MAX_WAITING + 3):
            alerts.addresses[0].post("more", "more")
        alerts.send("second", "")
        wait_for(lambda: len(sound.requests) == 2)
        assert (len(hung.requests), alerts.failures) == (1, 4)
        alerts.close(0)


def test_a_refused_alert_is_tried_again_and_then_given_up(caplog):
    with Inbox(500, 200, 500, 500) as inbox, closing(Alerts([inbox.alert_url], retry_seconds=[0])) as alerts:
        alerts.send("one", "1")
        alerts.send("two", "2")
        wait_for(lambda: "did not reach" in caplog.text)
    assert [title for title, _ in inbox.alerts] == ["one", "one", "two", "two"]
    assert alerts.failures == 1 and "secret-path" not in caplog.text


def test_an_unknown_address_is_refused_without_being_shown(monkeypatch):
    monkeypatch.setenv("LEAGUE_ALERT_URLS", "pigeon://sesame-token")
    with pytest.raises(BadInput, match="LEAGUE_ALERT_URLS: address 1") as refusal:
        Alerts.from_settings()
    assert "sesame" not in str(refusal.value)


def test_a_heartbeat_falls_back_to_get_and_reports_a_refusal():
    with Inbox(405, 200, 500) as monitor:
        assert heartbeat.ping(monitor.url, "hello") is None
        assert heartbeat.ping(monitor.url, "hello") == "it answered with status 500"
    assert monitor.requests == [("POST", "hello"), ("GET", ""), ("POST", "hello")]


@pytest.fixture
def root_logger():
    root = logging.getLogger()
    handlers, level, root.handlers = root.handlers, root.level, []
    yield root
    root.handlers = handlers
    root.setLevel(level)
    logging.captureWarnings(False)


@pytest.mark.parametrize("form", ["json", "text"])
def test_logs_hide_secrets_in_messages_fields_and_tracebacks(root_logger, monkeypatch, capsys, form):
    monkeypatch.setenv("LEAGUE_LOG_FORMAT", form.upper())
    monkeypatch.setenv("LEAGUE_DATABASE_URL", "postgresql://me:sesame%2F1@db/league")
    monkeypatch.setenv("LEAGUE_ALERT_URLS", "tgram://sesame2/1 ntfy://sesame3")
    monkeypatch.setenv("LEAGUE_MODEL_KEY", "sesame4")
    logs.configure("referee")
    told = [
        "sesame/1 ntfy://sesame3 sesame4 Bearer sesame5.sesame https://a:sesame6@b/?api_key=sesame7",
        "-----BEGIN EC PRIVATE KEY-----\nsesame8\n-----END EC PRIVATE KEY-----",
    ]
    try:
        raise ValueError(told[1])
    except ValueError:
        root_logger.exception("%s\nforged \x1b[2J", told[0], extra={"season": 3, "address": told[0]})
    written = capsys.readouterr().err
    assert "sesame" not in written and "\x1b" not in written and "ValueError" in written
    assert len([line for line in written.splitlines() if not line.startswith(" ")]) == 1
    if form == "json":
        assert json.loads(written).items() >= {"process": "referee", "level": "error", "season": 3}.items()


def test_the_address_that_spectators_are_sent_has_no_password(home, monkeypatch):
    monkeypatch.setenv("LEAGUE_PUBLIC_URL", "https://ana:hunter2@league.example/x")
    assert Launch(home=home).public_url() == "https://league.example/x"
