"""A line of `.env` or `agent.toml` that can't be read is named, with the right cause."""

import pytest

from app.cli.main import dispatch
from app.installation import environment
from app.machines.enrolment.manifest import parse_manifest
from app.system.errors import BadInput


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.setenv("LEAGUE_ENV_FILE", str(tmp_path / ".env"))
    return lambda line: (tmp_path / ".env").write_text(f"# mine\n\n{line}\n")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('$env:LEAGUE_FIELD="a"', "NAME=value"),
        ("$LEAGUE_FIELD = a", "NAME=value"),
        ("set LEAGUE_FIELD=a", "NAME=value"),
        ("LEAGUE_FIELD:=a", "NAME=value"),
        ('"LEAGUE_FIELD=a"', "NAME=value"),
        (r'LEAGUE_MODELS_FILE="C:\trading\models.toml"', "double quotes"),
        (r'LEAGUE_HOME="D:\new"', "double quotes"),
    ],
)
def test_a_line_is_named_by_its_number(settings, line, words):
    settings(line)
    with pytest.raises(BadInput, match=f"line 3: .*{words}"):
        environment.everything()


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        (r"C:\new", r"C:\new"),
        (r"'C:\new'", r"C:\new"),
        (r'"C:\\new"', r"C:\new"),
        (r'"-----BEGIN KEY-----\nab\n"', "-----BEGIN KEY-----\nab"),
    ],
)
def test_paths_and_keys_are_read_as_meant(settings, typed, value):
    settings(f"another.programs-setting=1\nLEAGUE_A={typed}")
    assert environment.from_file()["LEAGUE_A"] == value


@pytest.mark.parametrize("command", ["replay --data nowhere --start 2025-01-01", "verify nowhere", "standings"])
def test_every_command_names_it_once(settings, capsys, tmp_path, monkeypatch, command):
    settings('$env:LEAGUE_FIELD="a"')
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit):
        dispatch(command.split())
    assert capsys.readouterr().err.count(".env, line 3") == 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('command = ["a"]\ntrials = "many"', r"agent\.toml: Expected `int.* at `trials`\.$"),
        ('command = ["a"]\n[backtest]\nsharpe = 1', r"agent\.toml, \[backtest\]: .*missing required field"),
        ('command = ["a"]\nauthor = ana', r"not TOML: .*line 2"),
        ('command = "python agent.py"', "a list of words"),
        ('[parameters]\ncommand = ["a"]', r"`command` is in the table \[parameters\]"),
        ("trials = 1", "It needs a line such as: command"),
    ],
)
def test_a_manifests_error_advises_a_command_only_if_it_has_none(text, words):
    with pytest.raises(BadInput, match=words) as error:
        parse_manifest(text.encode(), "agent.toml")
    assert ("It needs a line" in str(error.value)) == ("command" not in text)
