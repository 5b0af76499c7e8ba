"""Paths and homes that a command can not use are bad input, named with no traceback."""

import pytest

from app.cli.main import main
from app.installation.home import practice_home
from app.installation.settings import Settings
from app.system.errors import BadInput
from tests.support.seasons import generated_game

REFUSED = "x" * 300  # too long a name fails as a forbidden folder does, even for root


@pytest.mark.parametrize(
    "line",
    [
        "standings --home {}",
        "export --out out --home {}",
        "replay --start 2025-01-01 --data {}",
        "replay --start 2025-01-01 --data . --agents {}",
        "verify {}",
        "data check {}",
        "agent check {}",
        "evidence --home {}",
        "status --home {}",
        "backup --home {}",
        "restore {} --home restored",
        "mirror status --home {}",
    ],
)
def test_it_is_named_with_no_traceback(line, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as ended:
        main(line.format(REFUSED).split())
    assert ended.value.code == 2
    assert REFUSED in capsys.readouterr().err


def test_settings_that_can_not_be_looked_for_are_not_taken_as_absent(tmp_path, monkeypatch):
    monkeypatch.setenv("LEAGUE_ENV_FILE", str(tmp_path / REFUSED / ".env"))
    with pytest.raises(BadInput, match="where the settings would be"):
        Settings.load()


def test_status_does_not_take_the_practice_home_for_a_lost_live_one(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    generated_game(2, days=1).replay(practice_home(None))
    with pytest.raises(SystemExit) as ended:
        main(["status"])
    assert ended.value.code == 2
    assert "holds no live league" in capsys.readouterr().err
