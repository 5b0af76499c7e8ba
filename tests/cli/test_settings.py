import pytest

from app.installation.settings import Settings
from app.system.errors import BadInput

TEXT = """# ajustes de mañana
LEAGUE_LANGUAGE = "es"\t

  LEAGUE_COINS='btc, eth'  # two
export LEAGUE_PORT=81
LEAGUE_HOST=
"""


@pytest.fixture
def env_file(tmp_path, monkeypatch):
    monkeypatch.setenv("LEAGUE_ENV_FILE", str(tmp_path / ".env"))
    return tmp_path / ".env"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_an_env_file_works_however_it_was_saved(env_file, encoding, newline):
    env_file.write_bytes(TEXT.replace("\n", newline).encode(encoding))
    settings = Settings.load()
    assert (settings.language, settings.coins, settings.port, settings.host) == ("es", ("btc", "eth"), 81, "127.0.0.1")


def test_the_environment_wins_over_the_file(env_file, monkeypatch):
    env_file.write_text(TEXT)
    monkeypatch.setenv("LEAGUE_PORT", "82")
    assert Settings.load().port == 82


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("LEAGUE_LANGUAGE=fr", "LEAGUE_LANGUAGE: Input should be 'en' or 'es'"),
        ("LEAGUE_PORT=70000", "LEAGUE_PORT: .* 65535"),
        ("LEAGUE_PUBLIC_URL=league.example", "LEAGUE_PUBLIC_URL: .* https://"),
        ("\n\nLEAGUE_PORT 8000", "line 3"),
        ('LEAGUE_HOST="hunter2', "line 1"),
    ],
)
def test_a_wrong_setting_is_named_with_what_is_allowed(env_file, line, words):
    env_file.write_text(line)
    with pytest.raises(BadInput, match=words) as raised:
        Settings.load()
    assert "hunter2" not in str(raised.value)
