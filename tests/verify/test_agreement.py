"""The engine and the verifier were written apart. On any season that the engine plays, they must agree."""

from collections import Counter
from contextlib import closing
from dataclasses import asdict, replace
from datetime import timedelta
from decimal import Decimal
from random import Random

import pytest

from app.installation.home import Home
from app.ledger import codec
from app.ledger.blobs import Blob
from app.ledger.league import League
from app.ledger.store import Store
from app.machines.enrolment.roster import Roster
from app.predictions.scoreboard import Scoreboard
from app.predictions.table import table_of
from app.referee.live import LiveLeague
from app.referee.operator_requests import StopRequest, change_requests
from app.reports.export import write_archive
from app.rules.book import HOUR, Rules
from app.rules.records import Answered, Entrant, Failed, ModelCall
from app.system.clock import HandClock
from tests.support.exports import export, replayed, rows_of, verified
from tests.support.seasons import START, Scripted, erratic, generated_game

OTHER_RULES = {
    "stake": ["60", "1000.5", "0.00000010"],
    "fee": ["0", "0.001", "0.0333"],
    "minimum_order": ["0", "30"],
    "death_loss": ["0.02", "0.05"],
    "cooling_loss": ["0.01", "0.5"],
    "breed_profit_factor": ["0", "0.5"],
    "probation_cap": ["12", "80"],
    "child_share": ["0.1", "1"],
    "minimum_child_stake": ["0", "24"],
    "gate_profit_factor": ["0", "1"],
    "gate_drawdown": ["0.01", "0.9"],
    "replay_spread": ["0", "0.02", "0.03"],
    "desk_shares": [(Decimal(1),), (Decimal("0.333333333333"), Decimal("0.666666666667"))],
    "points": [(3,), (10, 7, 4, 2, 1, 1)],
    "cooling_hours": [0, 1, 5],
    "breed_trades": [0, 1, 2],
    "births_per_day": [0, 3],
    "closing_tries": [1, 2],
    "max_sit_out_hours": [0, 2],
    "gate_trades": [0, 5],
    "fills_from_seconds": [400, 720],
}


def varied_game(seed, seasons=1):
    """Every other seed has other rules. Some markets lose coins for good, just before the end."""
    random = Random(seed)
    days = random.choice([1, 2, 4])
    game = generated_game(seed, days, seasons + 1)
    if seed % 2:
        chosen = {name: random.choice(values) for name, values in OTHER_RULES.items() if random.random() < 0.35}
        chosen = {name: Decimal(value) if isinstance(value, str) else value for name, value in chosen.items()}
        game = replace(game, rules=Rules(days=days, **{"breed_trades": 1} | chosen))
    if seed % 4 == 1:
        end = (START + timedelta(days=days)).timestamp()
        for coin in random.sample(sorted(game.market.hourly), 2):
            series = game.market.hourly[coin]
            for time in [time for time in series if end - 3 * 3600 <= time < end + 27 * 3600]:
                del series[time]

    def flaky(season, name):
        failing = Random(f"{seed} {season.hour}").random() < 0.6
        return Failed(cause="late", detail="as scripted") if failing else ()

    return replace(game, scripts=game.scripts | {"Flaky": flaky, "erratic.2": erratic(seed + 1)})


class Unsteady(Scripted):
    """Asks a model now and then, and now and then keeps the league past its seal."""

    def ask(self, question):
        replies, random = super().ask(question), Random(str(question.season.hour))
        if random.random() < 0.1 and isinstance(answer := replies.by_machine["idle"], Answered):
            replies.blobs.append(blob := Blob("conversation", str(random.random()).encode()))
            call = ModelCall(conversation=blob.hash, input_tokens=9, cost=random.choice([None, Decimal("0.00000012")]))
            replies.by_machine["idle"] = Answered(at=answer.at, calls=(call,))
        if random.random() < 0.05:
            self.clock.advance_to(self.clock.now() + timedelta(minutes=6))
        return replies


def play_live(seed, home):
    """With outages and perhaps an early stop, up to any moment of the second season or before."""
    game, random, clock = varied_game(seed, seasons=2), Random(seed), HandClock(START - HOUR / 2)
    until = START + HOUR * random.uniform(2, 24 * game.rules.days + 40)
    guests = [Entrant(name="guest", hash="a" * 64), Entrant(name="slow-guest", hash="b" * 64, every_hours=3)]
    scripts = game.scripts | {guest.name: erratic(seed + 2) for guest in guests}

    def next_roster():
        """Each guest comes and goes, for some hours at a time."""
        spell = Random(f"{seed} {(clock.now() - START) // (7 * HOUR)}")
        return Roster(tuple(guest for guest in guests if spell.random() < 0.6), ())

    world = game.world(
        clock,
        next_roster=next_roster,
        machines=lambda league, season, clock: Unsteady(scripts, clock),
        plan=lambda start: game.plan("trial" if seed % 7 == 0 else "live"),
    )
    kind = "practice" if seed % 7 == 0 else "live"
    with League.open(home, kind) as league, closing(LiveLeague(league, world)) as live:
        while (due := live.tick()) <= until:
            outage = random.choice([1, 3, 7, 45, 300]) if live.season and random.random() < 0.08 else 0
            clock.advance_to(due + timedelta(minutes=outage))
            if live.season and seed % 5 == 0 and random.random() < 0.04:
                change_requests(home, stop=StopRequest(live.season.opening.season, "as scripted"))
        return league.store.seasons()


def assert_same_predictions(by_verifier, path):
    opening, *entries = map(codec.decode, (path / "ledger.jsonl").read_bytes().split(b"\n")[:-1])
    for question, table in asdict(table_of(Scoreboard(opening, entries).tallies())).items():
        theirs = by_verifier[question]
        assert (table["hours"], table["rule"]) == (theirs["hours"], pytest.approx(theirs["rule"], abs=1.1e-6))
        rows = {row["name"]: row for row in theirs["machines"]}
        assert len(rows) == len(table["machines"])
        for row in table["machines"]:
            del row["better_than"]
            assert row == pytest.approx(rows[row["name"]], abs=1.1e-6)


def agree(seed, folder, live):
    """Verifies each season that the seed gives, and counts what was in them."""
    seen = Counter()
    if live:
        home = Home(folder / "home")
        paths = [export(home, season) for season in play_live(seed, home)]
    else:
        paths = [replayed(varied_game(seed), folder, "synthetic" if seed % 3 else "replay").path]
    for path in paths:
        report = verified(path)
        assert not any("unknown" in line for line in report.not_proved)
        assert_same_predictions(report.predictions, path)
        seen.update(seasons=1, other_rules=bool(report.changed_rules.keys() - {"days"}))
        for entry in rows_of(path / "ledger.jsonl"):
            seen.update(filter(None, (entry["kind"], entry.get("cause"), entry.get("champion") and "champion")))
    return seen


@pytest.mark.parametrize("seed", range(5))
def test_a_replay(seed, tmp_path):
    assert agree(seed, tmp_path, live=False)["season_close"] == 1


@pytest.mark.parametrize("seed", [1, 5])
def test_a_live_league(seed, tmp_path):
    assert agree(seed, tmp_path, live=True)["seal"]


@pytest.mark.parametrize(
    ("replays", "leagues"),
    [pytest.param(80, 12, marks=pytest.mark.full), pytest.param(500, 100, marks=pytest.mark.soak)],
)
def test_many_seasons_that_hold_every_kind_of_entry(replays, leagues, tmp_path):
    seen = Counter()
    for number, (seed, live) in enumerate(
        [*((n, False) for n in range(replays)), *((n, True) for n in range(leagues))]
    ):
        try:
            seen += agree(seed, tmp_path / str(number), live)
        except AssertionError as error:
            error.add_note(f"seed {seed}, live {live}")
            raise
    print(dict(seen))
    wanted = """reading gap brake death resume answer refusal fault sit_out seal quotes benchmark fill expiry
        probation_end baseline transfer write_off birth day_close season_close season_stop champion other_rules
        no_candles missed unsealed late malformed unknown_robot not_active no_candle duplicate nothing_to_sell
        under_minimum not_earned already_bred not_a_hunter_coin place_taken child_coin_no_candle stake_too_small
        guest_join guest_leave guest_answer bad_prediction"""
    assert not set(wanted.split()) - set(seen)
    assert seen["seasons"] >= replays + leagues


def test_an_archive_says_what_its_folder_says(honest, tmp_path):
    with Store.open(Home(honest.path.parent / "home")) as store:
        archive = write_archive(store, 1, tmp_path)
    assert verified(archive).to_json() == verified(honest.path).to_json() | {"source": str(archive)}
