"""A path that the system refuses to look at is bad input, whichever command is given it."""

import pytest

from app.cli.main import main
from app.errors import BadInput
from app.settings import Settings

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
