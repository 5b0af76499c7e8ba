"""Running the real `league` command, as a process."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OFFLINE = ROOT / "tests" / "support" / "offline"
LEAGUE = [sys.executable, "-m", "app"]


def environment(**settings):
    return {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(map(str, (ROOT, OFFLINE))),
        **{name: str(value) for name, value in settings.items()},
    }


def league(*arguments, cwd=None, stdin="", timeout=500, **settings):
    """Keyword arguments in capitals are environment variables."""
    command = [*LEAGUE, *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, env=environment(**settings), input=stdin, capture_output=True, text=True, timeout=timeout
    )


def league_json(*arguments, **settings):
    done = league(*arguments, "--json", **settings)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def assert_refused(done, *words):
    """Exit 2, with a message that holds each of `words` and no traceback."""
    assert done.returncode == 2, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    for word in words:
        assert str(word) in done.stderr, done.stderr
