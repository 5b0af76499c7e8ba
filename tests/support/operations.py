"""For tests of a running league: a stand-in for alert services and monitors, and real processes to watch."""

import json
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import psutil

from app.system.clock import RealClock
from tests.support.commands import LEAGUE, environment
from tests.support.fake_coinbase import FakeCoinbase, generated_around

IDLE_MACHINE = """
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "start":
        print(json.dumps({"type": "ready"}), flush=True)
    elif message["type"] == "hour":
        print(json.dumps({"type": "decisions", "time": message["time"], "decisions": []}), flush=True)
"""


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def write_machines(folder, **programs):
    for name, program in (programs or {"idle": IDLE_MACHINE}).items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / name / "agent.toml").write_text('command = ["python", "agent.py"]\n')
        (folder / name / "agent.py").write_text(program)
    return folder


def venue_now(clock=None):
    clock = clock or RealClock()
    return FakeCoinbase(generated_around(clock.now(), days=3), clock)


class Inbox:
    """Takes whatever is sent to it. `statuses` are its next answers; while `open` is clear, it hangs."""

    def __init__(self, *statuses):
        self.statuses, self.requests, self.open = list(statuses), [], threading.Event()
        self.open.set()
        inbox = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                inbox.requests.append((self.command, body.decode()))
                inbox.open.wait()
                with suppress(OSError):
                    self.send_response(inbox.statuses.pop(0) if inbox.statuses else 200)
                    self.send_header("Content-Length", "0")
                    self.end_headers()

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/secret-path"
        self.alert_url = self.url.replace("http", "json") + "?rto=200"

    @property
    def alerts(self):
        return [(sent["title"], sent["message"]) for sent in (json.loads(body) for _, body in self.requests)]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.open.set()
        self._server.shutdown()
        self._server.server_close()


class Running:
    """A `league` command in the background, with all that it prints in one file."""

    def __init__(self, process, log):
        self.process, self._log = process, log

    @property
    def output(self):
        return self._log.read_text()

    def wait_for(self, condition):
        def check():
            assert self.process.poll() is None, self.output
            return condition()

        return wait_for(check)

    def says(self, text):
        return self.wait_for(lambda: text in self.output)

    def family(self):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self.process.pid).children(recursive=True)
        return []

    def child(self, name):
        return psutil.Process(self.started(name)[-1])

    def started(self, name):
        """The id of each process of that name that the supervisor has started."""
        records = [json.loads(line) for line in self.output.split("\n")[:-1] if line.startswith("{")]
        return [record["pid"] for record in records if record.get("child") == name]


@contextmanager
def running(log, *arguments, cwd=None, program=LEAGUE, **settings):
    with log.open("w") as file:
        command = [*program, *map(str, arguments)]
        process = subprocess.Popen(
            command, cwd=cwd, env=environment(**settings), stdin=subprocess.DEVNULL, stdout=file, stderr=file
        )
    try:
        yield Running(process, log)
    finally:
        process.terminate()
        try:
            process.wait(90)
        finally:
            process.kill()


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def get(url):
    """None until something listens there."""
    with suppress(httpx.TransportError):
        return httpx.get(url, timeout=60, trust_env=False)
    return None
