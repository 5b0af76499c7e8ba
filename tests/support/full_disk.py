"""A mirror on a small file system that fills up. Run as `python -m tests.support.full_disk FOLDER`."""

import errno
import os
import sys
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from tempfile import mkdtemp

from app.installation.home import Home
from app.mirror.reserve import RESERVE_BYTES
from app.mirror.service import Service
from app.system.clock import RealClock
from tests.support.commands import league_json
from tests.support.mirrors import BTC, ETH, Scenario, fake_account, refused


def fill(folder):
    with (folder / "filler").open("ab", buffering=0) as file:
        try:
            while True:
                file.write(bytes(4096))
        except OSError as error:
            assert error.errno == errno.ENOSPC


def holding_on_a_full_disk(folder, venue):
    """Whatever room the mirror frees is taken again at each call to the venue, as a log that grows would."""
    (folder / "filler").unlink(missing_ok=True)
    scenario = Scenario(Home(Path(mkdtemp(dir=folder))), venue).rehearse().sign()
    Service(scenario.mirror)
    scenario.copy("buy", 400)
    scenario.copy("buy", 50, coin=ETH, robot="h1")
    venue.intercept = lambda name, work: fill(folder) or work()
    fill(folder)
    while "disk_full" not in scenario.ask("status").warnings:  # until the journal's last block is used up
        scenario.tick(3600)
    return scenario


def assert_sold_out(scenario, cause):
    scenario.restart()
    assert scenario.state.cause == cause and scenario.book.is_flat
    assert scenario.venue.balances["BTC"] == scenario.venue.balances["ETH"] == 0
    scenario.assert_books_agree()


def main(folder):
    with fake_account() as venue:
        scenario = holding_on_a_full_disk(folder, venue)
        scenario.copy("buy", 10, robot="g2")
        assert len(venue.posted) == 2 and "disk is full" in scenario.alerts[-1]
        venue.prices[BTC] /= 2
        scenario.tick(15)
        assert_sold_out(scenario, "daily_loss")
        with refused("disk_full"):
            scenario.ask("round_trip")

        scenario = holding_on_a_full_disk(folder, venue)
        assert scenario.ask("kill").sales_owed == 2
        scenario.tick()
        assert_sold_out(scenario, "switched_off")

        scenario = holding_on_a_full_disk(folder, venue)
        scenario.clock.advance_to(datetime.now(UTC))
        venue.clock = RealClock()
        status = league_json("mirror", "kill", "--home", scenario.home.path, "--wait", 120, **venue.settings)
        assert not status["holds_coins"]
        assert_sold_out(scenario, "switched_off")

        scenario = holding_on_a_full_disk(folder, venue)
        os.truncate(scenario.world.files.private / "reserve", RESERVE_BYTES // 2 - 4096)
        fill(folder)
        scenario.tick()
        assert_sold_out(scenario, "no_room")
        venue.intercept = None
        (folder / "filler").unlink()
        scenario.tick()
        assert scenario.ask("status").warnings == () and scenario.sign().book.cash > Decimal(900)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
