"""A single process in any language plays in the sandbox, and can do what ordinary programs do."""

import shutil
import subprocess
from contextlib import closing

import pytest

from app.ledger.league import League
from app.ledger.log import DailyLog
from app.machines.start import start_machines
from app.referee.replay import play as play_season
from app.rules.entries import Answer
from app.rules.fold import begin
from app.system.clock import HandClock
from tests.support.machines import (
    Played,
    agent_source,
    calm_market,
    need_sandbox,
    plan_for,
    play,
    write_folder,
    write_machine,
)
from tests.support.needs import need_program
from tests.support.seasons import START

SHELL = r"""
while IFS= read -r line; do
  case "$line" in
    '{"type":"start"'*) echo '{"type":"ready"}' ;;
    '{"type":"hour"'*) time=${line#*\"time\":\"}; echo noted > "$LEAGUE_SCRATCH/note"; echo log >&2
      printf '{"type":"decisions","time":"%s","decisions":[]}\n' "${time%%\"*}" ;;
  esac
done
"""
NODE = """
const fs = require("fs"), crypto = require("crypto");
require("readline").createInterface({input: process.stdin}).on("line", async (line) => {
  const message = JSON.parse(line);
  await fs.promises.writeFile(process.env.LEAGUE_SCRATCH + "/note", crypto.randomUUID() + new Date().toLocaleString());
  if (message.type === "start") console.log(JSON.stringify({type: "ready"}));
  if (message.type === "hour") console.log(JSON.stringify({type: "decisions", time: message.time, decisions: []}));
});
"""
PERL = r"""
use strict; use POSIX; use JSON::PP; $| = 1;
while (<STDIN>) {
  print encode_json({type => "ready"}), "\n" if /^\{"type":"start"/;
  next unless /^\{"type":"hour"/;
  print encode_json({type => "decisions", time => decode_json($_)->{time}, decisions => []}), "\n";
}
"""
C = r"""
#include <stdio.h>
#include <string.h>
int main(void) {
  char *line = 0; size_t size;
  while (getline(&line, &size, stdin) > 0) {
    if (strstr(line, "\"type\":\"start\"")) puts("{\"type\":\"ready\"}");
    else if (strstr(line, "\"type\":\"hour\""))
      printf("{\"type\":\"decisions\",\"time\":\"%.20s\",\"decisions\":[]}\n", strstr(line, "\"time\":\"") + 8);
    fflush(stdout);
  }
}
"""
JAVA = r"""
class Agent {
  public static void main(String[] arguments) {
    for (var lines = new java.util.Scanner(System.in); lines.hasNextLine(); ) {
      String line = lines.nextLine();
      int time = line.indexOf("\"time\":");
      if (line.startsWith("{\"type\":\"start")) System.out.println("{\"type\":\"ready\"}");
      if (line.startsWith("{\"type\":\"hour"))
        System.out.println("{\"type\":\"decisions\",\"decisions\":[]," + line.substring(time, time + 29) + "}");
    }
  }
}
"""
PYTHON = agent_source()
WRITTEN = {
    "sh": (["sh", "x.sh"], {"x.sh": SHELL}),
    "bash": (["bash", "x.sh"], {"x.sh": SHELL}),
    "node": (["node", "a.js"], {"a.js": NODE}),
    "perl": (["perl", "a.pl"], {"a.pl": PERL}),
    "python3": (["python3", "-u", "./a.py"], {"a.py": PYTHON}),
    "module": (["python", "-m", "a"], {"a.py": PYTHON}),
    "shebang": (["./run"], {"run": "#!/usr/bin/env python3\r\n" + PYTHON}),
    "wrapper": (["./run.sh"], {"run.sh": "#!/bin/sh\nexec python3 a.py\n", "a.py": PYTHON}),
}


@pytest.fixture(autouse=True)
def _sandboxed():
    need_sandbox()


def assert_plays(home, folder):
    played = play(home, [folder])
    assert len(played.of(folder.name, Answer)) == 24, played.log(folder.name)
    return played


@pytest.mark.parametrize("name", WRITTEN)
def test_a_script_plays(home, tmp_path, name):
    if name in ("bash", "node", "perl"):
        need_program(name, {"node": "nodejs"}.get(name, name))
    assert_plays(home, write_folder(tmp_path / name, *WRITTEN[name]))


@pytest.mark.soak
def test_java_plays(home, tmp_path):
    folder = write_folder(tmp_path / "a", ["java", "Agent"], {"Agent.java": JAVA})
    subprocess.run([need_program("javac", "default-jdk-headless"), "Agent.java"], cwd=folder, check=True)
    assert_plays(home, folder)


def test_a_binary_plays_even_if_it_lost_its_mode(home, tmp_path):
    folder = write_folder(tmp_path / "a", ["./agent"], {"agent.c": C})
    subprocess.run([need_program("gcc", "gcc"), "agent.c", "-o", "agent"], cwd=folder, check=True)
    (folder / "agent").chmod(0o644)
    assert_plays(home, folder)


def test_a_file_that_is_no_program_fails_to_start(home, tmp_path):
    played = play(home, [write_folder(tmp_path / "a", ["./agent"], {"agent": b"MZ\0"})])
    assert played.faults("a")[0] == (0, "start_failed")
    assert "Exec format error" in played.log("a")


def test_python_can_use_threads_and_its_scratch_folder_in_the_usual_ways(home, tmp_path):
    before = """
        import concurrent.futures, hashlib, lzma, pickle, shutil, signal, sqlite3, tempfile, uuid
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            assert sum(pool.map(abs, range(9))) == 36
        with tempfile.TemporaryDirectory() as folder:
            shutil.copyfile("agent.toml", folder + "/draft")
            os.replace(folder + "/draft", scratch + "/kept")
        with sqlite3.connect(scratch + "/db") as database:
            database.execute("pragma journal_mode=wal")
            database.execute("create table t (x)")
        signal.signal(signal.SIGUSR1, lambda *_: open(os.devnull, "w").write(uuid.uuid4().hex))
        os.kill(os.getpid(), signal.SIGUSR1)
    """
    played = assert_plays(home, write_machine(tmp_path / "a", before=before))
    assert (played.scratch("a") / "kept").read_text().startswith("command")


def test_a_machine_whose_interpreter_is_gone_fails_alone(home, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    interpreter = shutil.copy("/bin/sh", tmp_path / "bin/rare")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    folders = write_folder(tmp_path / "a", ["rare", "x.sh"], {"x.sh": SHELL}), write_machine(tmp_path / "b")
    market, clock = calm_market(), HandClock(START)
    plan = plan_for(folders, market)
    interpreter.unlink()
    with League.open(home, "practice") as league:
        opening = plan.opening(1, league)
        league.log(1).append([opening], plan.roster.blobs)
        with closing(start_machines(league, begin(opening), clock, 120)) as machines:
            season = play_season(begin(opening), DailyLog(league.log(1)), clock, market, machines, None)
        played = Played(home, season, list(league.store.entries(1)))
    assert {cause for _, cause in played.faults("a")} == {"start_failed"}
    assert len(played.of("b", Answer)) == 24
