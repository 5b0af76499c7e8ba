"""The operator's morning message, and the spectators' channel."""

import shutil
from collections import namedtuple
from decimal import Decimal

import pytest
from msgspec.structs import replace

from app.installation.alerts import Alerts
from app.installation.liveness import BackupLiveness, RefereeLiveness, WitnessReport, write_liveness
from app.ledger.store import Store
from app.operations.monitoring.morning import MorningMessage
from app.operations.monitoring.spectators import SpectatorNews
from app.rules import entries as kinds
from app.rules.book import DAY, HOUR
from app.rules.records import ModelCall
from tests.support.operations import Inbox
from tests.support.seasons import START, Game, generated_game, idle, wild_market

NOW = START + 7.5 * HOUR


class Heard:
    """Stands for `Alerts`."""

    addresses = ("one",)

    def __init__(self, language="en"):
        self.language, self.sent = language, []

    def send(self, title, body):
        self.sent.append((title, body))


@pytest.fixture
def store(home):
    Game(wild_market(1, 2), {"idle": idle}).live(home, NOW)
    write_liveness(home, BackupLiveness(at=NOW, last_backup_at=NOW - HOUR))
    with Store.open(home) as opened:
        yield opened


def test_one_message_comes_each_morning_whatever_restarts(home, store):
    heard = Heard()
    for time in (NOW - 2 * HOUR, NOW - HOUR, NOW, NOW + HOUR, NOW + DAY + 5 * HOUR, NOW + DAY + 6 * HOUR):
        MorningMessage(home, store, heard, 7, 24).poll(time)
    assert len(heard.sent) == 2
    (title, body), (later, _) = heard.sent
    assert (title, later) == ("Good morning: all is well", "Good morning: something needs you")
    assert "✓ Season 1, day 1: coverage is 100.0%. Hours to spare:" in body
    assert "✓ The last backup was made at 2025-01-01T06:30:00Z." in body


def test_it_leads_with_what_is_not_well(home, store, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("Usage", "free")(1 << 29))
    witnesses = WitnessReport(listed=3, problems={"w": "is silent"}, seals=8, seals_unwitnessed=2)
    write_liveness(home, RefereeLiveness(at=NOW, started_at=START, witnesses=witnesses))
    write_liveness(home, BackupLiveness(at=NOW, problem="No room."))
    title, body = MorningMessage(home, store, Heard(), 7, 24).compose(NOW)
    assert title == "Good morning: something needs you"
    assert body.splitlines()[:3] == [
        "⚠ Witnesses answering: 2 of 3. Seals that went unwitnessed: 2 of 8.",
        "⚠ There is no recent backup. No room.",
        "⚠ Free disk: 0.5 GB.",
    ]
    assert "Disco libre" in MorningMessage(home, store, Heard("es"), 7, 24).compose(NOW)[1]


def test_it_adds_up_what_the_models_cost(home, store, monkeypatch):
    def answer(hours_ago, machine, **call):
        calls = (ModelCall(conversation="", **call),)
        return kinds.Answer(hour=NOW - hours_ago * HOUR, machine=machine, at=NOW, decisions=(), calls=calls)

    asked = [answer(30, "a", cost=Decimal(2)), answer(3, "a", cost=Decimal("0.25")), answer(3, "b", error="No.")]
    monkeypatch.setattr(store, "entries_with_calls", lambda season: asked)
    body = MorningMessage(home, store, Heard(), 7, 24).compose(NOW)[1]
    assert "Models cost $0.25 in the last 24 hours, and $2.25 this season. Calls with no known price: 1." in body
    assert body.startswith("⚠ Models that answered under half of their calls: b.")


def test_spectators_hear_of_the_game_and_of_no_fault(home):
    generated_game(1, days=6).replay(home)
    heard = Heard()
    with Store.open(home) as store:
        entries, news = list(store.entries(1)), SpectatorNews(store, heard, "La Liga", "https://liga.example")
        for entry in entries:
            news.add(1, [entry])
            news.send()
        news.add(1, [replace(entries[-1], seq=len(entries))])  # not signed yet
        news.send()
    assert {title for title, _ in heard.sent} == {"La Liga"}
    assert all(body.endswith("not financial advice.\nhttps://liga.example") for _, body in heard.sent)
    text, days = "\n".join(body for _, body in heard.sent), [e for e in entries if isinstance(e, kinds.DayClose)]
    leaders = [max(day.values, key=day.values.get) for day in days]
    changes = [now for before, now in zip([None, *leaders], leaders, strict=False) if now != before]
    assert [line.split()[0] for line in text.splitlines() if "takes the lead" in line] == changes
    stories = [body.splitlines()[:2] for _, body in heard.sent if body.startswith("Day ")]
    assert [heading for heading, _ in stories] == [f"Day {day.day}" for day in days]
    assert all(opening.endswith(".") for _, opening in stories)
    assert "“" not in text
    counts = [sum(isinstance(entry, kind) for entry in entries) for kind in (kinds.Birth, kinds.Death, kinds.Fault)]
    assert all(counts)
    assert [text.count(words) for words in ("a new robot", "has lost its robot", "has closed")] == [*counts[:2], 1]
    verdicts = [body for _, body in heard.sent if " is now shown to " in body]
    assert len(verdicts) == 1 and len(heard.sent) == 2 + len(days) + sum(counts[:2]) + len(verdicts)


def test_the_two_channels_have_addresses_of_their_own(monkeypatch):
    with Inbox() as operator, Inbox() as public:
        monkeypatch.setenv("LEAGUE_ALERT_URLS", operator.alert_url)
        monkeypatch.setenv("LEAGUE_PUBLIC_ALERT_URLS", public.alert_url)
        alerts = Alerts.from_settings(public=True)
        assert alerts.addresses[0].deliver("Title", "Body")
        alerts.close()
    assert (len(operator.requests), len(public.requests)) == (0, 1)
