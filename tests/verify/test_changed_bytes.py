"""Changes to an export, without the key and with it."""

import json
from dataclasses import replace
from random import Random

import pytest

from app.rules.book import Rules
from league_verify import verify
from tests.support.exports import encoded, fault_of, replayed, rows_of, verified, write_rows
from tests.support.log_site import steady_game


def changed_bytes(path, places, random):
    """Changes each byte in turn, where it stands, and puts it back."""
    with path.open("r+b", buffering=0) as file:
        for place in places:
            file.seek(place)
            byte = file.read(1)
            file.seek(place)
            file.write(bytes([byte[0] ^ random.randrange(1, 256)]))
            yield place
            file.seek(place)
            file.write(byte)


def assert_each_is_caught(path, name, count):
    random, size = Random(0), (path / name).stat().st_size
    places = range(size) if count is None else {0, size - 1, *random.sample(range(size), count)}
    for place in changed_bytes(path / name, places, random):
        assert fault_of(path), place
    verified(path)


@pytest.mark.parametrize("count", [20, pytest.param(200, marks=pytest.mark.full)])
def test_a_changed_byte_of_the_ledger_is_caught(own, count):
    assert_each_is_caught(own.path, "ledger.jsonl", count)


@pytest.mark.soak
def test_every_byte_of_a_whole_ledger(tmp_path):
    export = replayed(replace(steady_game(), rules=Rules(days=1)), tmp_path)
    print((export.path / "ledger.jsonl").stat().st_size, "bytes")
    assert_each_is_caught(export.path, "ledger.jsonl", None)


@pytest.mark.parametrize("name", ["checkpoint", "checkpoints.jsonl", "fills.csv", "trades.csv", "readings.csv"])
def test_a_changed_byte_of_another_file_is_caught(own, name):
    assert_each_is_caught(own.path, name, 2)


def test_damage_is_not_blamed_on_the_operator(own):
    """The rules notice first, but the entry is not the one that was signed."""
    lines, fill = own.lines, own.first("fill")
    lines[fill["seq"]] = encoded(fill | {"fee": "0.00000000"})
    (own.path / "ledger.jsonl").write_bytes(b"\n".join([*lines, b""]))
    assert fault_of(own.path) == ("tree", 1)


def leaves(value, path=()):
    if isinstance(value, dict | list) and value:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, key))
    else:
        yield path, value


def with_leaf(value, path, new):
    value = inner = json.loads(json.dumps(value))
    for key in path[:-1]:
        inner = inner[key]
    inner[path[-1]] = new
    return value


def just_off(value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 1
    if isinstance(value, str) and value[-1:].isdigit():
        return value[:-1] + str((int(value[-1]) + 1) % 10)
    return "other"


def one_of_each_kind(entries):
    return {(entry["kind"], entry.get("of")): entry for entry in reversed(entries)}.values()


@pytest.mark.full
def test_every_field_that_the_rules_fix_is_checked_though_it_is_signed(own):
    inputs = {"season_open", "reading", "answer", "fault", "quotes", "gap"}
    lines, tried = own.lines, 0
    for entry in one_of_each_kind(own.entries):
        for path, value in leaves(entry):
            fixed = path[0] in ("values", "benchmark", "hour", "seq", "in_a_row", "sit_out_hours")
            is_input = entry.get("of") == "decision" or (entry.get("of"), path) == ("prediction", ("detail",))
            if fixed or not (entry["kind"] in inputs or is_input):
                seq, tried = entry["seq"], tried + 1
                own.sign([*lines[:seq], encoded(with_leaf(entry, path, just_off(value))), *lines[seq + 1 :]])
                assert fault_of(own.path)[1] == seq, (entry["kind"], path)
    assert tried > 200


@pytest.mark.parametrize("share", [0.03, pytest.param(0.3, marks=pytest.mark.full)])
def test_no_signed_value_of_the_wrong_type_breaks_the_verifier(own, share):
    random, lines = Random(1), own.lines
    odd = [None, True, -1, 2**53 - 1, "", "0", "-1", "NaN", "1e9999", "9" * 5000, "9999-12-31T23:59:59Z", [], [[]], {}]
    for entry in one_of_each_kind(own.entries):
        for path in sorted({path[:depth] for path, _ in leaves(entry) for depth in (1, 2, 3)}, key=str):
            for new in random.sample(odd, 2) if random.random() < share else ():
                seq = entry["seq"]
                own.sign([*lines[:seq], encoded(with_leaf(entry, path, new)), *lines[seq + 1 :]])
                fault = verify(own.path).fault
                assert fault is None or fault.rule != "verifier", (entry["kind"], path, new, fault)


@pytest.mark.full
@pytest.mark.parametrize("name", ["standings", "diary"])
def test_each_announced_figure_is_checked(own, name):
    file = own.path / f"{name}.json"
    document = json.loads(file.read_text())
    for path, value in leaves(document):
        if len(path) < 2 or path[1] == 0:
            file.write_text(json.dumps(with_leaf(document, path, just_off(value))))
            assert fault_of(own.path) == (name, None), path


@pytest.mark.parametrize(
    ("name", "change", "rule"),
    [
        ("trades.csv", lambda text: text[: text.rindex('\r\n"', 0, -2) + 2], "sheet"),
        ("fills.csv", lambda text: text + text.split("\r\n")[1] + "\r\n", "sheet"),
        ("fills.csv", lambda text: text.replace("'=1+1", "=1+1"), "sheet"),
        ("diary.txt", lambda text: text.replace("winner", "loser", 1), "diary"),
        ("diary.txt", lambda text: text + "Champion: idle.\n", "diary"),
        ("diary.json", lambda text: json.dumps({"days": json.loads(text)["days"][:-1]}), "diary"),
        ("standings.json", lambda text: text.replace('"champion"', '"champion": "idle", "champion"'), "encoding"),
        ("standings.json", lambda text: text.replace('"closed": true', '"closed": 1'), "standings"),
    ],
)
def test_another_file_that_says_something_else(own, name, change, rule):
    text = (own.path / name).read_bytes().decode()
    assert change(text) != text
    (own.path / name).write_bytes(change(text).encode())
    assert fault_of(own.path)[0] == rule


def test_a_signed_ledger_that_ends_within_a_step(own):
    seq = own.first("fill")["seq"]
    assert fault_of(own.sign(own.lines[:seq])) == ("fill", seq)


def test_a_checkpoint_within_a_step(own):
    seq = own.first("seal")["seq"]
    assert fault_of(own.sign(own.lines, [seq, len(own.lines)])) == ("checkpoint", seq)


def test_an_entry_after_the_close(own):
    size = len(own.lines)
    assert fault_of(own.sign([*own.lines, encoded(own.first("seal") | {"seq": size})])) == ("sequence", size)


def test_two_signed_ledgers_of_one_size(own):
    rows, lines = rows_of(own.path / "checkpoints.jsonl"), own.lines
    own.sign([*lines[:-1], lines[-1].replace(b"idle", b"idol")])
    write_rows(own.path / "checkpoints.jsonl", rows)
    assert fault_of(own.path) == ("fork", None)


@pytest.mark.parametrize(
    ("path", "value", "rule"),
    [
        (("format",), 0, "format"),
        (("season",), 2, "opening"),
        (("rules", "desk_shares", 0), "0.5", "opening"),
        (("rules", "seal_by_seconds"), 700, "opening"),
        (("rules", "bonus"), "100", "opening"),
        (("machines", 0, "name"), "zebra", "opening"),
        (("previous",), {"season": 1, "checkpoint": "", "ending": "closed"}, "opening"),
    ],
)
def test_a_first_entry_that_cannot_open_a_season(own, path, value, rule):
    assert fault_of(own.sign([encoded(with_leaf(own.entries[0], path, value))])) == (rule, 0)
