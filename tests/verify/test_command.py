"""The verifier as its users meet it: `league verify`, the report, and the single file."""

import ast
import importlib.util
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from league_verify import single_file, verify
from league_verify.command import main
from league_verify.notes import parse_key
from tests.support.commands import assert_refused, league, league_json
from tests.support.exports import encoded, fault_of, verified

TERMINAL = "\x1b]0;owned\x07\x1b[2J\x9b1A\u202e\r\nVERIFIED\u2028"


def test_exit_codes(own, tmp_path):
    report = league_json("verify", own.path)
    assert (report["ok"], report["fault"], report["size"]) == (True, None, len(own.lines))
    (own.path / "checkpoint").unlink()
    done = league("verify", own.path)
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout.startswith("FAILED") and "checkpoint is missing" in done.stdout
    assert_refused(league("verify", tmp_path / "nothing"), "nothing")


@pytest.mark.parametrize(
    "options",
    [
        ["--tolerance", "much"],
        ["--tolerance", "nan"],
        ["--tolerance", "1e-9999"],
        ["--timeout", "nan"],
        ["--max-megabytes", "0"],
    ],
)
def test_a_wrong_option(honest, options, capsys):
    assert main([str(honest.path), *options]) == 2
    assert capsys.readouterr().out == ""


def test_the_report_opens_with_the_verdict_and_the_rules_that_differ(honest):
    verdict, rules, proved, not_proved, standings, up, wider, notice = verified(honest.path).to_text().split("\n\n")
    assert up.startswith("Predictions of which way") and wider.startswith("Predictions of whether the swing")
    assert verdict.startswith("VERIFIED: season 1 (a replay, which adds no points and authorises no money)")
    assert "NOT the standard" in rules and "days is 2, not 90" in rules and "death_loss is 0.04, not 0.15" in rules
    assert proved.startswith("Proved:") and not_proved.startswith("Not proved:")
    assert "--key" in not_proved and "--witness" in not_proved and "--prices" in not_proved
    assert "seer" in standings and "not financial advice" in notice


def test_pinning_a_key(honest, tmp_path):
    key = parse_key(verified(honest.path).key)
    assert verified(honest.path, key=str(key)).key_pinned
    assert verified(honest.path, key=str(key.named(f"{key.name}/7"))).key_pinned
    assert fault_of(honest.path, key=str(key.named("another.example"))) == ("key", 0)
    assert fault_of(honest.path, key=str(type(key)(key.name, bytes(range(32))))) == ("key", 0)
    assert fault_of(honest.path, season=2) == ("opening", 0)
    (tmp_path / "key.txt").write_text(f"{key}\r\n", "utf-8-sig")
    assert main([str(honest.path), "--key", str(tmp_path / "key.txt")]) == 0


@pytest.mark.parametrize("field", ["reason", "machine", "kind", "hour", "price", "cause"])
def test_text_from_the_ledger_cannot_drive_a_terminal(own, field, capsys):
    fill = own.first("fill")
    own.sign([*own.lines[: fill["seq"]], encoded(fill | {field: TERMINAL})])
    for options in ([], ["--json"]):
        assert main([str(own.path), *options]) == 1
        lines = capsys.readouterr().out.split("\n")
        assert all(line.isprintable() and not line.startswith("VERIFIED") for line in lines)


def test_nor_can_a_files_name(own):
    (own.path / TERMINAL).touch()
    assert all(line.isprintable() for line in verified(own.path).to_text().split("\n"))


def test_the_single_file_defines_each_name_once_and_imports_nothing_of_ours():
    tree, defined, imported = ast.parse(single_file()), Counter(), {}
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            defined[node.name] += 1
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            defined.update(name.id for one in targets for name in ast.walk(one) if isinstance(name, ast.Name))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                imported.setdefault(alias.asname or alias.name, set()).add(getattr(node, "module", None))
    defined.update({name: len(origins) for name, origins in imported.items()})
    assert [name for name, count in defined.items() if count > 1] == []
    modules = {
        (getattr(node, "module", None) or alias.name).split(".")[0]
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    }
    assert modules - sys.stdlib_module_names == {"cryptography", "rfc3161_client"}


def test_the_single_file_in_an_interpreter_that_has_only_cryptography(own, tmp_path):
    (tmp_path / "league_verify.py").write_bytes(single_file())

    def run(*arguments):
        command = [sys.executable, "-S", "-B", "league_verify.py", *arguments]
        return subprocess.run(command, cwd=tmp_path, env={"PYTHONIOENCODING": "ascii"}, capture_output=True, text=True)

    assert_refused(run("own"), "pip install cryptography")
    for name in ("cryptography", "_cffi_backend"):
        if spec := importlib.util.find_spec(name):
            place = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
            (tmp_path / place.name).symlink_to(place)
    done = run(str(own.path), "--json")
    assert (done.returncode, json.loads(done.stdout)) == (0, verify(own.path).to_json()), done.stderr
    fill = own.first("fill")
    own.sign([*own.lines[: fill["seq"]], encoded(fill | {"reason": "é"})])
    done = run("own")
    assert (done.returncode, done.stderr) == (1, "") and f"at entry {fill['seq']} [fill]" in done.stdout
