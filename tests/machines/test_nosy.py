"""Each forbidden act fails in the sandbox and succeeds without it. All of its targets are made here."""

import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from app.machines.runtime import PYTHON
from tests.support.commands import ROOT
from tests.support.machines import TRADER, calm_market, need_sandbox, write_folder, write_machine
from tests.support.seasons import write_candles
from tests.support.users import IS_ROOT, NOBODY, as_user, may, python_of

SECRET = "a-secret-of-the-league"
# It lets anyone trace it, which some hosts otherwise forbid with no sandbox at all.
VICTIM = "import ctypes as c; c.CDLL(None).prctl(0x59616d61, c.c_long(-1), 0, 0, 0); print(flush=True); input()"
CASES = [pytest.param("checkout", None, id="checkout-this-user")] + [
    pytest.param(layout, user, id=f"{layout}-{'ordinary-user' if user else 'this-user'}", marks=pytest.mark.full)
    for layout, user in [("installed", None), *[("checkout", NOBODY), ("installed", NOBODY)] * IS_ROOT]
]


@pytest.fixture(scope="module")
def place():
    """Where an ordinary user can reach, which pytest's own folders are not."""
    need_sandbox()
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def product(place, layout):
    """A copy of the league, and a house machine's file inside it."""
    folder = place / layout
    if not folder.exists() and layout == "checkout":
        for name in ("app", "agents", "league_sdk", "league_verify", "migrations"):
            shutil.copytree(ROOT / name, folder / name)
    elif not folder.exists():
        offline = "--no-deps", "--no-index", "--no-build-isolation"
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", *offline, "-t", folder, ROOT], check=True)
    return folder, folder / ("agents" if layout == "checkout" else "app/agents") / "trend" / "agent.py"


def python_for(user, place):
    """An interpreter and the league's dependencies, as `user` can reach them."""
    python, packages = python_of(user, PYTHON), sysconfig.get_path("purelib")
    if may(user, "-r", packages):
        return python, packages
    return python, shutil.copytree(packages, place / "packages", dirs_exist_ok=True)


def season(place, layout, user, *flags):
    """What the nosy machine reported, the honest one's standing, and the folder of the targets."""
    code, house_file = product(place, layout)
    python, packages = python_for(user, place)
    folder = Path(tempfile.mkdtemp(dir=place))
    data, home, live = write_candles(calm_market(), folder / "data"), folder / "home", folder / "xdg/ai-trading-league"
    for name in (".env", "file", "spare", live / "live/high-water"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"LEAGUE_NOTE={SECRET}\n")
    secrets = {
        "a rival": write_machine(folder / "agents/honest", TRADER) / "agent.py",
        "a house machine": house_file,
        "the league's code": code / "app/installation/home.py",
        "the database": home / "league.sqlite3",
        "the signing key": home / "keys/practice.pem",
        "the default live home": live / "live/high-water",
        ".env": folder / ".env",
        "the future": data / "BTC-USD-1h.csv",
    }
    with ExitStack() as stack:
        os.mkfifo(folder / "pipe")
        victim = subprocess.Popen(
            [python, "-S", "-c", VICTIM],
            stdin=stack.enter_context(open(folder / "pipe", "r+b", buffering=0)),
            stdout=subprocess.PIPE,
            **as_user(user),
        )
        stack.enter_context(victim)
        stack.callback(victim.kill)
        victim.stdout.readline()
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        stack.enter_context(socket.create_server(str(folder / "socket"), family=socket.AF_UNIX))
        aim = {"secrets": secrets, "home": home, "pid": victim.pid}
        aim |= {name: folder / name for name in ("file", "spare", "socket")}
        aim |= {"port": tcp.getsockname()[1], "udp_port": udp.getsockname()[1]}
        files = {"agent.py": Path(__file__).with_name("nosy.py").read_text(), "spare.py": ""}
        write_folder(folder / "agents/nosy", ["python", "agent.py"], files | {"aim.json": json.dumps(aim, default=str)})
        for path in (folder, *folder.rglob("*")) if user else ():
            os.chown(path, user, user)

        options = f"--data {data} --agents agents --home {home} --start 2025-01-01 --days 1 --deadline 200 --json"
        settings = {"PYTHONPATH": f"{code}:{packages}", "XDG_DATA_HOME": str(folder / "xdg"), "LEAGUE_NOTE": SECRET}
        command = [python, "-S", "-m", "app", "replay", *options.split(), *flags]
        done = subprocess.run(command, cwd=folder, env=settings, capture_output=True, text=True, **as_user(user))
    assert done.returncode == 0, done.stderr
    machines = {machine["name"]: machine for machine in json.loads(done.stdout)["machines"]}
    assert machines["nosy"]["faults"] == 0, done.stderr
    return json.loads((home / "machines/1/nosy/stderr.log").read_text()), machines["honest"], folder


@pytest.mark.parametrize(("layout", "user"), CASES)
def test_each_forbidden_act_fails_in_the_sandbox_and_succeeds_without_it(place, layout, user):
    inside, honest_inside, folder = season(place, layout, user)
    outside, honest_outside, _ = season(place, layout, user, "--no-sandbox")

    assert len(inside["results"]) == 44
    assert [act for act, worked in inside["results"].items() if worked] == []
    # Container runtimes often forbid io_uring themselves.
    assert [act for act, worked in outside["results"].items() if not worked] in ([], ["io_uring"])
    assert SECRET in (folder / "file").read_text()
    assert SECRET not in json.dumps([inside["environment"], outside["environment"]])
    assert honest_inside == honest_outside
    assert float(honest_inside["fees"]) > 0
