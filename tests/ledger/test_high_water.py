import pytest

from app.ledger.high_water import WouldFork
from app.ledger.league import League
from app.rules.book import HOUR
from app.rules.entries import Seal
from app.system.clock import HandClock
from tests.support.seasons import START, generated_game


@pytest.mark.parametrize("record", ["empty", "from before the first hour", "an hour old"])
def test_a_record_that_is_damaged_or_behind_the_database_stops_all_signing(home, record):
    game, records = generated_game(0), {"empty": b""}
    game.live(home, START - HOUR / 4)
    records["from before the first hour"] = home.high_water_file.read_bytes()
    game.live(home, START + HOUR / 2)
    records["an hour old"] = home.high_water_file.read_bytes()
    game.live(home, START + 1.5 * HOUR, HandClock(START + HOUR / 2))
    home.high_water_file.write_bytes(records[record])
    with pytest.raises(WouldFork, match="high-water"):
        League.open(home, "live")


def test_an_abandoned_season_is_never_signed_again_and_the_next_says_so(home):
    game = generated_game(0)
    game.live(home, START + HOUR / 2)
    with League.open(home, "live") as league:
        last = league.store.checkpoint(1)
        league.high_water.abandon(last)
        league.log(1).append([Seal(seq=last.size, hour=START, at=START)])
        with pytest.raises(WouldFork):
            league.log(1).publish()
    opening = game.live(home, START + 2 * HOUR, HandClock(START + 1.5 * HOUR)).opening
    assert (opening.season, opening.previous.ending, opening.previous.checkpoint) == (
        2,
        "abandoned",
        last.note.decode(),
    )


def test_a_second_root_at_the_recorded_size_never_reaches_the_record(home):
    generated_game(0).live(home, START + HOUR / 2)
    with League.open(home, "live") as league, pytest.raises(WouldFork):
        last = league.high_water.last()
        league.high_water.raise_to(league.signer.sign(last.origin, last.size, bytes(32)))
