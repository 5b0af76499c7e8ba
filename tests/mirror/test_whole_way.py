"""From a scripted machine's graduation to the off switch: a real referee, verifier, site, browser and ccxt."""

import json
from decimal import Decimal

import pytest

from app.evidence import cache
from app.mirror import public
from app.mirror.owner.wire import Request
from app.rules.book import HOUR
from tests.support.browser import PHONE, audit, chromium, served, visit
from tests.support.commands import assert_refused, league
from tests.support.mirror_league import GUARDIANS, arena
from tests.support.mirrors import BTC, PIN, hash_of

pytestmark = pytest.mark.full


def state(world):
    return world.mirror.state.mode, world.mirror.state.cause


def last_order(world):
    order = world.venue.orders[-1]
    return order["side"], world.venue.size_of(order)


def holds_bitcoin(world):
    return world.venue.balances["BTC"] - 1 > Decimal("1e-7")  # one is the owner's own


def sign(world, capital, machine="ace"):
    owner = world.service.owner
    fields = {"machine": machine, "hash": hash_of(machine), "capital": str(capital), "key_is_restricted": True}
    owner.handle(Request(action="approve", token=owner.access.console_token(), pin=PIN, **fields))
    assert state(world) == ("live", "signed")


def all_in(world):
    world.order("ace", "buy", GUARDIANS)
    world.play()
    assert holds_bitcoin(world)


def assert_braked(world, cause):
    assert state(world) == ("halted", cause) and not holds_bitcoin(world)
    world.venue.prices[BTC] = Decimal(50_000)
    world.order("ace", "sell", GUARDIANS)
    world.play(26, mirror=False)
    world.mirror.tick()
    assert state(world) == ("halted", cause)


def each_brake(world):
    all_in(world)
    world.venue.prices[BTC] *= Decimal("0.88")
    world.play()
    assert_braked(world, "daily_loss")

    sign(world, 900)
    all_in(world)
    world.venue.prices[BTC] *= Decimal("0.4")
    world.play()
    assert_braked(world, "total_loss")

    for capital, price, cause in ((800, 42_000, "machine_daily_loss"), (700, 20_000, "machine_total_loss")):
        sign(world, capital)
        all_in(world)
        world.set_price(world.next_hour, price, hours=2)  # in the league's prices only
        world.play(2)
        assert_braked(world, cause)


def test_the_whole_way(home):
    with arena(home) as world, served(home, world.clock) as url, chromium() as browser, visit(browser, PHONE) as page:
        venue = world.venue
        venue.balances["BTC"] += 1
        world.crown("ace")
        assert state(world) == ("rehearsal", "new_champion")
        assert league("mirror", "set-pin", "--home", home.path, stdin=PIN).returncode == 0
        early = league("mirror", "approve", "--home", home.path, "--capital", 1000, stdin=f"yes\n{PIN}\n")
        assert_refused(early, "24 hours", "the season verifies", "Evidence of skill", "Complete sequence?", "1.20%")

        world.order("ace", "buy")
        world.play(25)
        assert world.mirror.state.books["rehearsal"].lots and venue.posted == []

        cache.refresh(home, world.league.store)
        page.goto(f"{url}/owner/pair?code={world.service.owner.access.invite('phone')}")
        page.click("text=Pair this device >> nth=-1")
        for words in (
            "Profit at your fee",
            "It beat holding Bitcoin",
            "Complete sequence?",
            "Not sandboxed",
            "The rehearsal",
        ):
            assert words.lower() in page.inner_text("main").lower()
        assert audit(page) == []
        assert "That the machines made" in page.text_content("#review")
        page.goto(f"{url}/owner?lang=es")
        assert "Que las máquinas" in page.text_content("#review") and not page.locator("#review [lang=en]").count()
        page.goto(f"{url}/owner?lang=en")
        page.fill("#capital [name=capital]", "1000")
        page.click("#capital button")
        for box in page.locator("#approve [type=checkbox]").all():
            box.check()
        page.fill("#approve [name=pin]", PIN)
        page.click("#approve button")
        assert page.inner_text("h1") == "Live" and world.mirror.state.books["live"].is_flat

        machine = world.referee.season.machines["ace"]
        world.order("ace", "buy", ["g2"], "0.5")
        world.play()
        side, dollars = last_order(world)
        assert side == "BUY" and 0 <= machine.robots["g2"].cash / 2 * 1000 / machine.value - dollars < Decimal("0.02")
        world.order("ace", "sell", ["g1", "g2"])
        world.play()
        assert [order["side"] for order in venue.orders] == ["BUY", "SELL"] and not holds_bitcoin(world)

        world.order("ace", "buy")
        world.play(mirror=False)
        world.clock.sleep(31 * 60)
        world.mirror.tick()
        assert len(venue.posted) == 2 and world.service.owner.status().books["live"].report.dropped["late"] == 1
        world.order("ace", "sell")
        world.play()

        each_brake(world)

        flags = "--capital", "$600", "--json", "--accept-loss", "--accept-no-evidence"
        signed = league("mirror", "approve", "--home", home.path, *flags, stdin=f"yes\r\n{PIN}\r\n")
        assert json.loads(signed.stdout)["state"] == "live", signed.stderr
        world.make_graduate("bob")
        world.play_to(world.referee.season.end - 2 * HOUR)
        all_in(world)
        world.play(2)
        assert state(world) == ("rehearsal", "new_champion") and world.mirror.state.pick.machine == "bob"
        assert last_order(world)[0] == "SELL" and not holds_bitcoin(world)
        page.goto(f"{url}/owner")
        assert "real money has ended" in page.inner_text("#state") and "Sold 0.0" in page.inner_text("#state")

        world.play(25)
        sign(world, 500, "bob")
        world.order("bob", "buy")
        world.play()
        page.goto(f"{url}/owner")
        button = page.locator("#kill button").bounding_box()
        assert button["y"] + button["height"] < 500 and holds_bitcoin(world)
        page.fill("#kill [name=pin]", PIN)
        page.click("#kill button")
        assert page.inner_text("h1") == "Off"
        world.order("bob", "buy", ["g2"])
        world.play()
        assert last_order(world)[0] == "SELL" and not holds_bitcoin(world) and venue.balances["BTC"] >= 1

        changes = public.history(world.league.store)[::-1]
        assert [change.state for change in changes] == [
            *("rehearsal", *("live", "halted") * 4, "live", "halted", "rehearsal", "live", "off")
        ]
        assert len(world.alerts) == len(changes) and venue.violations == []
