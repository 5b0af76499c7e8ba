"""The demo shows the whole game, and says what in it is staged."""

import pytest
from fastapi.testclient import TestClient

from app.cli.common import progress_bar
from app.demo.prices import planted
from app.demo.season import START, demo_replay
from app.ledger.store import Store
from app.replay.request import play
from app.reports.export import export_folder
from app.reports.labels import PLANTED_LABEL, SCRIPTED_LABEL
from app.rules import entries as kinds
from app.rules.series import candle_problem
from app.web.application import create_app
from league_verify import verify
from tests.support.commands import league
from tests.support.site import Page


def played(home, days):
    return play(home, demo_replay(home, days, 0, print), print, progress_bar)


def test_planted_candles_could_be_real_ones():
    candles = [candle for series in planted(START, 90, 0).hourly.values() for candle in series.values()]
    assert len(candles) > 4 * 2160 and [candle for candle in candles if candle_problem(candle)] == []


def test_the_stand_in_trades_calls_no_model_and_is_labelled_with_the_prices(home, tmp_path, monkeypatch, capsys):
    (tmp_path / "models.toml").write_text("not even TOML")
    monkeypatch.setenv("LEAGUE_MODELS_FILE", str(tmp_path / "models.toml"))
    season = played(home, 5)
    assert season.opening.mode == "synthetic" and season.machines["committee"].model_calls == 121  # one is a second try
    assert "committee" not in capsys.readouterr().out  # no bill, and no warning of what was staged
    with Store.open(home) as store:
        fills = [fill for fill in store.entries_of(kinds.Fill, 1) if fill.machine == "committee" and not fill.forced]
        export_folder(store, 1, tmp_path / "export")
    assert fills and all(fill.reason.startswith("Scripted: ") for fill in fills)
    assert verify(tmp_path / "export").ok

    with TestClient(create_app(home)) as client:
        hour = Page(client.get("/seasons/1/hours/1"))
        talk = next(link for link in hour.links if "/conversations/" in link)
        assert "A script wrote this, not a language model. g1 has cash" in hour.text
        own = ("", "/diary", "/diary.txt", "/diary.atom", "/comparison", "/hours", "/machines/committee", "/evidence")
        own += ("/evidence/committee", f"/trades/{fills[0].seq}")
        paths = [*(f"/seasons/1{path}" for path in own), talk]
        paths += [f"/api/seasons/1/{path}" for path in ("comparison", "comparison.csv", "comparison.md", "hours/1")]
        texts = {path: client.get(path).text for path in paths}
        rows = client.get("/api/seasons/1/comparison").json()["machines"]
        assert "se han plantado patrones" in client.get("/?lang=es").text
    texts["diary.txt"] = (tmp_path / "export/diary.txt").read_text()
    for name in ("standings", "evidence"):
        texts[name] = " ".join(league(name, "--home", home.path).stdout.split())
    assert [name for name, text in texts.items() if PLANTED_LABEL not in text or SCRIPTED_LABEL not in text] == []
    assert [row["unreadable_share"] for row in rows if row["model"]] == [1 / 120]


@pytest.mark.full
def test_the_default_season_has_the_whole_game_and_verifies(home, tmp_path):
    season = played(home, 90)
    with Store.open(home) as store:
        happened = {type(entry) for entry in store.entries(1)}
        export_folder(store, 1, tmp_path / "export")
    assert {kinds.Birth, kinds.ProbationEnd, kinds.Death, kinds.Brake, kinds.Resume} <= happened
    assert season.ending.champion and kinds.Fault not in happened
    assert season.machines["committee"].model_calls == 2160 + 22  # only its rambles are asked for again
    assert verify(tmp_path / "export").ok
