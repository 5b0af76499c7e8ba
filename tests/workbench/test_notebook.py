"""The example notebook, run as it is written."""

import os
import re
import sys
import tomllib
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support.commands import ROOT, environment, league_json

pytestmark = pytest.mark.full


def entered(**place):
    return [row for row in league_json("agent", "list", **place)["machines"] if row["source"] == "added"]


def test_the_notebook_goes_from_candles_to_an_entered_machine(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "workbench.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    path = os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))
    given = environment(PATH=path, TMPDIR=tmp_path, IPYTHONDIR=tmp_path / "ipython")
    NotebookClient(notebook, timeout=900, startup_timeout=300).execute(env=given, cwd=tmp_path)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    printed = "".join(output.get("text", "") for output in outputs)
    shown = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert "overfitted\n" in printed and not re.search("Warning|Traceback", printed), printed
    assert "Tear sheet" in shown and "Probability of backtest overfitting" in shown
    (work,) = tmp_path.glob("league-example-*")
    (machine,) = entered(LEAGUE_HOME=work / "home")
    manifest = tomllib.loads(Path(machine["folder"], "agent.toml").read_text())
    assert (machine["name"], manifest["trials"], set(manifest["parameters"])) == ("dips", 9, {"hours", "dip"})
