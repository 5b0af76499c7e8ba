"""A live season that release 1.1.0 opened with a field, played on by this one."""

import json
from contextlib import closing
from functools import partial

import pytest

from app.machines.field.entries import FieldFlags
from app.machines.start import start_machines
from app.operations.processes.launch import Launch
from app.referee.live import LiveLeague, LiveSetup
from app.reports.export import export_folder
from app.rules.book import HOUR
from app.rules.entries import Answer, Fault, Fill, GuestAnswer, SeasonClose
from app.system.clock import HandClock
from league_verify import verify
from tests.machines.test_field import trade
from tests.support.fake_models import FakeModels, completion
from tests.support.machines import calm_market
from tests.support.releases import Release
from tests.support.seasons import START, BookMarket, run_until

_PLAY_THREE_HOURS = """
import sys
from contextlib import closing
from pathlib import Path

from app.clock import HandClock
from app.home import Home
from app.machines.field.choice import choose_field
from app.operations.processes.launch import Launch
from app.referee.live import LiveLeague, LiveSetup
from app.rules.book import HOUR
from tests.support.machines import calm_market
from tests.support.seasons import START, BookMarket, run_until

choose_field("alpha", sys.argv[3], None, None)
launch, clock = Launch(home=Home(Path(sys.argv[1])), agents=Path(sys.argv[2])), HandClock(START - HOUR / 2)
setup = LiveSetup(clock=clock, market=BookMarket(calm_market(2)), plan=launch.plan)
with launch.open_league() as league, closing(LiveLeague(league, setup)) as live:
    run_until(live, clock, START + 2.5 * HOUR)
"""


@pytest.mark.full
def test_it_ends_with_its_hash_and_the_next_season_predicts_and_takes_a_guest(home, tmp_path, monkeypatch):
    (agents := tmp_path / "agents").mkdir()
    (file := tmp_path / "models.toml").write_text("[defaults]\ndaily_dollars = 1\nextra = { top_k = 5 }\n")
    for name, value in {"MODELS_FILE": file, "COINS": "BTC", "SEASON_DAYS": 1}.items():
        monkeypatch.setenv(f"LEAGUE_{name}", str(value))
    with FakeModels(trade) as fake:
        done = Release(tmp_path / "old", "8310056").python("-c", _PLAY_THREE_HOURS, home.path, agents, fake.url)
        assert done.returncode == 0 and len(fake.requests) == 3, done.stderr

        launch, alerts = Launch(home=home, agents=agents, field=FieldFlags("alpha", fake.url)), []
        clock = HandClock(START + 2.5 * HOUR)
        setup = LiveSetup(
            clock=clock,
            market=BookMarket(calm_market(2)),
            plan=launch.plan,
            machines=partial(start_machines, entrants=launch.entrants, on_alert=alerts.append),
            next_roster=lambda: launch.plan(clock.now()).roster if clock.now() > START + 24 * HOUR else None,
        )
        with launch.open_league() as league, closing(LiveLeague(league, setup)) as live:
            fake.reply = lambda request: completion(request, f"<mm:think>\n{trade(request)}", stop="length")
            run_until(live, clock, START + 3.5 * HOUR)
            fake.reply = trade
            run_until(live, clock, START + 20.5 * HOUR)
            file.write_text(file.read_text() + "input_price = 1\noutput_price = 1\n")  # as the alert asks
            run_until(live, clock, START + 27.5 * HOUR)
            file.write_text(file.read_text() + '[entrant.newcomer]\nmodel = "beta"\n')
            run_until(live, clock, START + 29.5 * HOUR)

            store = league.store
            (old,), (new,) = (store.fold(number).opening.machines for number in (1, 2))
            assert (bool(old.model.settings), new.model.settings) == (False, '{"extra":{"top_k":5}}')
            answers = list(store.entries_of(Answer, 1))
            assert (
                len(answers) == 24 and not list(store.entries_of(Fault, 1)) and list(store.entries_of(SeasonClose, 1))
            )
            traded = {(fill.hour - START) // HOUR for fill in store.entries_of(Fill, 1) if not fill.forced}
            assert traded == set(range(24)) - {3}
            assert json.loads(store.blob(answers[-1].calls[0].conversation).data)["sent"]["top_k"] == 5
            assert ["may not hold" in alert for alert in alerts] == [True]
            assert all(answer.predictions for answer in store.entries_of(Answer, 2))
            assert [bool(answer.predictions) for answer in store.entries_of(GuestAnswer, 2)] == [True, True]
            export_folder(store, 1, tmp_path / "export")
    assert verify(tmp_path / "export").ok
