"""The champion's doubt in the owner's review, from a real season's store and a venue on loopback."""

import threading
from decimal import Decimal
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest

from app.installation.home import Home
from app.ledger.store import Store
from app.market.stored import StoredMarket
from app.mirror.checked_ledger import CheckedLedger
from app.mirror.doubt import words
from app.mirror.doubt.settings import DoubtSettings
from app.mirror.doubt.venue_doubts import KEPT_FOR, VenueDoubts
from app.mirror.owner.text import review_text
from app.mirror.service import Service
from app.operations.processes.launch import Launch
from app.rules.book import HOUR
from app.rules.records import Candle
from app.system.clock import HandClock
from app.system.errors import BadInput
from app.system.translation import Catalogue
from app.venues.coinbase.public import CoinbaseVenue
from app.web.language import Reader, speaking_to
from app.web.owner.caveats import translated_caveat
from tests.doubt.test_doubt import HOURS, MARKET, price, season
from tests.support.browser import PHONE, audit, chromium, served, visit
from tests.support.crooked import NAME, WITNESSES
from tests.support.fake_coinbase import FakeCoinbase, Response
from tests.support.mirrors import Scenario, fake_account, refused
from tests.support.seasons import BTC, START
from tests.support.witnesses import write_policy

REQUIRED = "LEAGUE_MIRROR_REQUIRE_BEYOND_DOUBT"
POLICY = "LEAGUE_MIRROR_WITNESS_POLICY"


class FineVenue(FakeCoinbase):
    """With a five-minute candle at ten past each hour."""

    def answer(self, request):
        if "FIVE_MINUTE" not in request.target:
            return super().answer(request)
        first, last = (int(parse_qs(urlsplit(request.target).query)[name][0]) for name in ("start", "end"))
        prices = {time + 600: str(price(hour)) for time, hour in HOURS.items() if first <= time + 600 < last}
        fields = ("open", "high", "low", "close", "volume")
        return Response({"candles": [{"start": str(at), **dict.fromkeys(fields, each)} for at, each in prices.items()]})


@pytest.fixture(scope="module")
def account():
    with fake_account() as running:
        yield running


@pytest.fixture
def owner_of(home, tmp_path, account, monkeypatch, request):
    """An owner who could sign, whose champion's doubt is that of a season in which it won $10."""

    def make(played, market=MARKET):
        _, policy = played.exported(tmp_path / "league")
        monkeypatch.setenv(POLICY, str(policy))
        store = Store.open(Home(tmp_path / "league/home"))
        request.addfinalizer(store.close)
        venue = FineVenue(market, clock := HandClock(START + 27 * HOUR)).__enter__()
        request.addfinalizer(venue.__exit__)
        client = CoinbaseVenue(venue.url, rate_limit=False, timeout=60)
        doubts = VenueDoubts(lambda: store, lambda: client, clock, tmp_path / "candles", DoubtSettings.load, 0)
        judged = CheckedLedger(lambda: store).read(None, None).judged
        scenario = Scenario(home, account).rehearse()
        scenario.restart(
            doubts=SimpleNamespace(
                is_required=doubts.is_required, of=lambda _, __, seconds: doubts.of(judged, NAME, seconds)
            )
        )
        scenario.tick()
        return scenario, venue

    return make


def reviewed(scenario):
    review = scenario.owner.review(wait=True)
    return review, review_text(review, scenario.owner.status())


def test_a_champion_beyond_doubt_can_be_signed_for_where_that_is_required(owner_of, monkeypatch, tmp_path):
    monkeypatch.setenv(REQUIRED, "true")
    (tmp_path / "candles/0").mkdir(parents=True)
    scenario, venue = owner_of(season())
    assert scenario.sign().state.mode == "live"  # with no review first, as when the console stands in for the mirror
    review, text = reviewed(scenario)
    assert "is beyond doubt: it passes the gates without the $0.00" in text and "the venue's own candles" in text
    assert "Your witnesses are ana, ben, cy. They saw 24 of 24 seals in time." in text and "--prices" not in text
    assert [folder.name for folder in (tmp_path / "candles").iterdir()] == ["1"]
    assert review.doubt.venue.endswith(venue.url.removeprefix("http://"))


def test_a_champion_in_doubt_is_refused_only_where_the_owner_asked_for_that(owner_of, monkeypatch):
    scenario, _ = owner_of(season(dark=range(2, 6)))  # it bought at 100, and the price reached 112 before anyone saw
    review, text = reviewed(scenario)
    assert (review.doubt.dollars, review.obstacles) == (Decimal(12), ())
    assert "On $500 over 90 days, the operator could have added $12.00 (2.4%)" in text and "20 of 24 seals" in text
    monkeypatch.setenv(REQUIRED, "true")
    assert reviewed(scenario)[0].obstacles == ("in_doubt",)
    with refused("in_doubt"):
        scenario.sign()
    monkeypatch.setenv(REQUIRED, "perhaps")
    assert REQUIRED in reviewed(scenario)[0].doubt.problem
    with refused("doubt_unknown"):
        scenario.sign()
    monkeypatch.delenv(REQUIRED)
    assert scenario.sign().state.mode == "live"


def test_the_venues_candles_refute_the_ledgers(owner_of):
    hourly, time = dict(MARKET.hourly[BTC]), int((START + 3 * HOUR).timestamp())
    hourly[time] = Candle(*[Decimal(50)] * 5)
    del hourly[time + 7200]
    review, text = reviewed(owner_of(season(gaps=[20]), StoredMarket("", {**MARKET.hourly, BTC: hourly}))[0])
    assert "verifies" in review.doubt.obstacles and "not those that the venue has on record" in text
    with speaking_to(Reader("es")):
        assert [each for each in review.findings if translated_caveat(each) in (None, each)] == []
    assert "the copy lacks them" in text and "Why the ledger lacks" in text


def test_a_venue_that_hangs_or_fails_holds_up_no_page_and_is_tried_again(owner_of, monkeypatch):
    monkeypatch.setenv(REQUIRED, "true")
    scenario, venue = owner_of(season())
    answering = threading.Event()
    venue.misbehave("ONE_HOUR", lambda _: answering.wait() and Response(status=500))
    waiting = scenario.ask("review")
    answering.set()
    assert (waiting.doubt.state, waiting.obstacles) == ("working", ("doubt_unknown",))
    review, text = reviewed(scenario)
    assert review.obstacles == ("doubt_unknown",) and "could not be worked out" in text and "did not give" in text
    venue.troubles.clear()
    assert reviewed(scenario)[0].doubt.state == "failed"
    venue.clock.advance_to(venue.clock.now() + KEPT_FOR)
    assert reviewed(scenario)[0].obstacles == ()


def test_the_witnesses_are_the_owners_own_or_it_is_said(owner_of, monkeypatch, tmp_path):
    scenario, _ = owner_of(season())
    monkeypatch.setenv(POLICY, str(write_policy(tmp_path / "no-log", WITNESSES, 2)))
    assert "may lack the `log` line" in reviewed(scenario)[1]
    monkeypatch.delenv(POLICY)
    review, text = reviewed(scenario)
    assert review.doubt.obstacles == ("policy",) and "The operator chose the witnesses: ana, ben." in text


@pytest.mark.parametrize(
    ("text", "said"), [(None, "would refuse every champion"), ("quorum none", "would refuse"), ("quorum x", "line 1")]
)
def test_a_setting_that_cannot_be_met_is_refused_at_the_start(home, monkeypatch, tmp_path, text, said):
    monkeypatch.setenv(REQUIRED, "1")
    if text:
        (tmp_path / "policy").write_text(text)
        monkeypatch.setenv(POLICY, str(tmp_path / "policy"))
    with pytest.raises(BadInput, match=said):
        Launch(home=home).check_settings()


def test_each_sentence_has_spanish():
    assert {english for _, english in Catalogue(words.__file__).messages("es")} == set(words.WORDS.values())


@pytest.mark.full
def test_the_review_on_a_phone(owner_of, home):
    scenario, _ = owner_of(season(dark=range(2, 6)))
    reviewed(scenario)
    service = Service(scenario.mirror)
    with (
        service.listening(scenario.world.files.socket),
        served(home, scenario.clock) as url,
        chromium() as browser,
        visit(browser, PHONE, "es") as page,
    ):
        page.goto(f"{url}/owner/pair?code={service.owner.access.invite('another')}")
        page.click("form button")
        shown = page.inner_text("#doubt")
        assert "NO está libre de duda" in shown and "12,00" in shown and "ana, ben, cy" in shown
        assert audit(page) == []
