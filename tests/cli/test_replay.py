"""`league replay`, `standings` and `export`, as a person runs them."""

import csv
import json
from collections import Counter
from decimal import Decimal

import pytest

from app.cli.main import main
from app.installation.home import Home
from app.rules.book import HOUR
from tests.support.commands import league, league_json
from tests.support.postgres import free_port
from tests.support.seasons import START, generated_game, wild_market, write_candles

# Decides by, and reports, a digest of everything that it has ever been told.
DIGEST = """import hashlib, json, sys
told = hashlib.sha256()
for line in sys.stdin:
    told.update(line.encode())
    message = json.loads(line)
    if message["type"] == "start":
        print('{"type": "ready"}', flush=True)
    elif message["type"] == "hour":
        action = "buy" if told.digest()[0] % 2 else "sell"
        decisions = [{"robot": "g1", "action": action, "reason": "by lot"}]
        decisions += [{"robot": "g2", "action": "hold", "reason": told.hexdigest()}]
        print(json.dumps({"type": "decisions", "time": message["time"], "decisions": decisions}), flush=True)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    write_candles(wild_market(1, 2, volatility=0.002), tmp_path / "data")
    machine = tmp_path / "agents" / "digest"
    machine.mkdir(parents=True)
    (machine / "agent.toml").write_text('command = ["python", "agent.py"]')
    (machine / "agent.py").write_text(DIGEST)
    monkeypatch.chdir(tmp_path)
    return tmp_path


REPLAY = ["replay", "--data", "data", "--start", "2025-01-01", "--days", "2", "--agents", "agents", "--home", "home"]


@pytest.fixture
def run(capsys):
    """In this process, which is quicker. Gives the exit code, and what went to each stream."""

    def call(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return ended.value.code, *capsys.readouterr()

    return call


def exported(run, folder, season=1):
    assert run("export", "--home", "home", "--season", season, "--out", f"out{season}")[0] == 0
    return [json.loads(line) for line in (folder / f"out{season}" / "ledger.jsonl").read_bytes().splitlines()]


def test_json_is_one_value_and_the_table_says_what_it_is(folder):
    printed = league_json(*REPLAY)
    assert (printed["mode"], printed["closed"], printed["end"]) == ("replay", True, "2025-01-03T00:00:00Z")
    table = league("standings", "--home", "home").stdout
    for words in ("Replay", "digest", f"${printed['machines'][0]['value']}", "No champion", "not financial"):
        assert words in " ".join(table.split())


def test_a_later_candle_changes_nothing_that_a_machine_is_told(folder, run):
    run(*REPLAY)
    for path in (folder / "data").iterdir():
        lines = path.read_text().splitlines()
        later = [f"{line[:20]},1,1,1,1,1" if line >= "2025-01-02T00" else line for line in lines[1:]]
        path.write_text("\n".join([lines[0], *later]))
    run(*REPLAY)
    first, second = ([entry for entry in exported(run, folder, n) if entry["kind"] == "answer"] for n in (1, 2))
    # The 25th answer is given at 2025-01-02T00:00, as the first altered candle opens.
    assert first[:25] == second[:25]
    assert first[25] != second[25]


def test_the_sheets_add_up_to_the_standings_and_a_reason_stays_text(folder, run):
    generated_game(1).replay(Home(folder / "home"))
    exported(run, folder)
    values = {
        each["name"]: Decimal(each["exact_value"])
        for each in json.loads((folder / "out1/standings.json").read_text())["machines"]
    }
    for sheet, column in (("fills", "cash_change"), ("trades", "result")):
        with (folder / "out1" / f"{sheet}.csv").open(newline="", encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        totals = Counter(dict.fromkeys(values, Decimal(500)))
        for row in rows:
            totals[row["machine"]] += Decimal(row[column])
        assert dict(totals) == values
        assert {"'=1+1", 'é "\u2028\n<b>'} <= {row["reason"] for row in rows}


def test_an_export_overwrites_nobody_elses_file(folder, run):
    run(*REPLAY)
    (folder / "mine").mkdir()
    (folder / "mine" / "trades.csv").write_text("my own trades")
    code, _, error = run("export", "--home", "home", "--out", "mine")
    assert (code, "trades.csv" in error, (folder / "mine" / "trades.csv").read_text()) == (2, True, "my own trades")
    assert exported(run, folder) == exported(run, folder)


def edit_line(number, change):
    def edit(folder):
        path = folder / "data" / "ETH-USD-1h.csv"
        lines = path.read_text().split("\n")
        lines[number - 1] = change(lines[number - 1])
        path.write_text("\n".join(lines))

    return edit


def remove(pattern):
    return lambda folder: [path.unlink() for path in folder.glob(pattern)]


def keep_btc_lines(keep):
    def edit(folder):
        path = folder / "data" / "BTC-USD-1h.csv"
        path.write_text(
            "\n".join(line for line in path.read_text().split("\n") if line.startswith("time") or keep(line))
        )

    return edit


def too_many_machines(folder):
    for number in range(50):
        (folder / "agents" / f"m{number}").mkdir()
        (folder / "agents" / f"m{number}" / "agent.toml").write_text('command = ["python", "agent.py"]')


@pytest.mark.parametrize(
    ("options", "damage", "words"),
    [
        (["--data", "nowhere"], None, ["--data", "nowhere"]),
        ([], remove("data/*"), ["--data", "BTC-USD-1h.csv"]),
        ([], remove("data/BTC*"), ["--data", "BTC-USD-1h.csv"]),
        (["--start", "yesterday"], None, ["--start", "yesterday"]),
        (["--start", "2025-02-30"], None, ["--start", "not a date"]),
        (["--start", "2025-01-01T00:30"], None, ["--start", "whole hour"]),
        (["--start", "9999-12-31"], None, ["--start"]),
        (["--start", "2024-01-01"], None, ["BTC-USD-1h.csv", "--start"]),
        (["--days", "4"], None, ["BTC-USD-1h.csv", "--days"]),
        ([], keep_btc_lines(lambda line: line < "2025-01-03"), ["closing sale"]),
        ([], keep_btc_lines(lambda line: not line.startswith("2024-12-31T23")), ["--start", "no candle"]),
        (["--days", "0"], None, ["--days"]),
        (["--deadline", "nan"], None, ["--deadline"]),
        (["--coins", "BTC,DOGE"], None, ["--coins", "DOGE"]),
        (["--coins", "ETH"], None, ["--coins", "BTC-USD"]),
        ([], edit_line(7, lambda line: line[:20] + ",0,1,0,1,1"), ["ETH-USD-1h.csv", "line 7", "zero"]),
        ([], edit_line(8, lambda line: line[:20] + ",2,1,3,2,1"), ["ETH-USD-1h.csv", "line 8", "high"]),
        ([], edit_line(9, lambda line: line[:20] + ",1,1,1,1." + "1" * 40 + ",1"), ["ETH-USD-1h.csv", "line 9"]),
        (["--agents", "data"], None, ["--agents", "no machines"]),
        ([], too_many_machines, ["51 machines", "50"]),
        ([], lambda folder: (folder / "agents/digest/agent.toml").write_text("command = ["), ["digest", "agent.toml"]),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_nothing_is_written(folder, run, options, damage, words):
    if damage:
        damage(folder)
    code, output, error = run(*REPLAY, "--json", *options)
    assert (code, output) == (2, "")
    assert [word for word in words if word not in error] == [], error
    assert not (folder / "home").exists()


@pytest.mark.parametrize(
    "url", ["postgresql://me:hunter2@127.0.0.1:{port}/league", "mysql://me:hunter2@x/y", "hunter2"]
)
def test_a_database_that_cannot_be_used_is_named(folder, run, monkeypatch, url):
    monkeypatch.setenv("LEAGUE_DATABASE_URL", url.format(port=free_port()))
    code, _, error = run(*REPLAY)
    assert (code, "LEAGUE_DATABASE_URL" in error, "hunter2" in error) == (2, True, False)


def test_a_replay_takes_no_database_address_from_the_env_file(folder, run, monkeypatch):
    (folder / ".env").write_text(f"LEAGUE_DATABASE_URL=postgresql://127.0.0.1:{free_port()}/live")
    monkeypatch.delenv("LEAGUE_ENV_FILE")
    assert run(*REPLAY)[0] == run("standings", "--home", "home")[0] == 0


def test_a_replay_refuses_a_live_home(folder, run):
    generated_game(0).live(Home(folder / "home"), START + HOUR)
    before = (folder / "home" / "league.sqlite3").read_bytes()
    code, _, error = run(*REPLAY)
    assert (code, "live store" in error) == (2, True)
    assert (folder / "home" / "league.sqlite3").read_bytes() == before


def test_holes_and_a_coin_that_starts_late_play_as_the_rules_say(folder, run):
    keep_btc_lines(lambda line: not line.startswith("2025-01-01T05"))(folder)
    for path in (folder / "data").glob("[ES]*"):
        lines = path.read_text().split("\n")
        path.write_text("\n".join(line for line in lines if line >= "2025-01-01T06"))
    code, output, error = run(*REPLAY, "--json")
    assert (code, json.loads(output)["coverage"]) == (0, 47 / 48)
    assert "warning" in error


def test_an_unknown_season_or_home_is_named(folder, run):
    assert run("standings", "--home", "nowhere")[::2] == (
        2,
        f"error: {folder / 'nowhere'} holds no league yet. Play a season with `league demo`, or check --home.\n",
    )
    assert not (folder / "nowhere").exists()
    run(*REPLAY)
    assert run("standings", "--home", "home", "--season", 7)[::2] == (
        2,
        "error: --season: there is no season 7. The latest is 1.\n",
    )
