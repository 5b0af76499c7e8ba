"""What authors reach for inside a machine, in the real sandbox: asyncio, the `openai` client, and a robot's gain."""

import json
import socket
import sysconfig

import pytest

from app.rules.entries import Answer, Fault
from tests.support.evidence import market_of
from tests.support.fake_models import FakeModels, assigned_models, error
from tests.support.machines import need_sandbox, play, write_machine

AIMED = """
import asyncio, socket

async def both():
    return await asyncio.gather(asyncio.sleep(0.001, "slept"), asyncio.to_thread(str, "threaded"))

def tried(act):
    try:
        act()
        return "done"
    except OSError:
        return "refused"

def through_a_pair(kind, path):
    one, other = socket.socketpair(type=kind)
    other.close()
    one.sendto(b"x", path)
"""


def test_asyncio_works_and_its_socket_pair_reaches_nothing_else(home, tmp_path):
    need_sandbox()
    stream, datagram = (f"\0league-test-{tmp_path.name}-{kind}" for kind in "sd")
    acts = (
        f"lambda: socket.socketpair()[0].connect({stream!r})",
        f"lambda: through_a_pair(socket.SOCK_STREAM, {stream!r})",
        f"lambda: through_a_pair(socket.SOCK_DGRAM, {datagram!r})",
        "lambda: socket.socketpair()[0].bind('')",
        "socket.socket",
    )
    body = f"return say([*asyncio.run(both()), *map(tried, [{', '.join(acts)}])]) if hour == 0 else []"
    with socket.create_server(stream, family=socket.AF_UNIX), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as inbox:
        inbox.bind(datagram)
        said = play(home, [write_machine(tmp_path / "a", body, AIMED)]).said("a")
    assert said[0] == ["slept", "threaded", *["refused"] * 5]


def sdk_machine(folder, code):
    folder.mkdir()
    (folder / "agent.toml").write_text('command = ["python", "agent.py"]')
    (folder / "agent.py").write_text(f"from league_sdk import Machine\n{code}\nMine().run()")
    return folder


WITH_OPENAI = """
import asyncio, json, openai, pydantic

class View(pydantic.BaseModel):
    up: bool

class Mine(Machine):
    def decide_all(self, robots):
        if self.time.hour:
            return []
        plain = openai.OpenAI(api_key="none", http_client=openai.DefaultHttpxClient(transport=self.transport()))
        http = openai.DefaultAsyncHttpxClient(transport=self.transport())
        other = openai.AsyncOpenAI(api_key="none", http_client=http)
        def ask(client, words, **more):
            return client.chat.completions.create(model="any", messages=[{"role": "user", "content": words}], **more)
        said = [
            ask(plain, "one", max_completion_tokens=7).choices[0].message.content,
            asyncio.run(ask(other, [{"type": "text", "text": "two"}])).choices[0].message.content,
            "".join(chunk.choices[0].delta.content for chunk in ask(plain, "three", stream=True)),
            plain.chat.completions.parse(
                model="any", messages=[{"role": "developer", "content": '{"up": true}'}], response_format=View
            ).choices[0].message.parsed.up,
        ]
        for attempt in (lambda: ask(plain, "fail"), lambda: ask(plain, "x", tools=[{}]), plain.models.list):
            try:
                attempt()
            except openai.BadRequestError as error:
                said.append(error.body["message"])
        return [robots[0].hold(json.dumps(said))]
"""


@pytest.mark.full
def test_the_openai_client_talks_through_ask(home, tmp_path, monkeypatch):
    need_sandbox()
    packages = sysconfig.get_path("purelib")
    monkeypatch.setenv("LEAGUE_ENV_FILE", str(tmp_path / ".env"))
    monkeypatch.setenv("LEAGUE_MACHINE_READABLE", packages)
    folder = sdk_machine(tmp_path / "a", f"import sys; sys.path.append({packages!r})\n{WITH_OPENAI}")
    with FakeModels(lambda request: error(request, 402, "Pay") if request.prompt == "fail" else request.prompt) as fake:
        (tmp_path / "models.toml").write_text(fake.entry("a"))
        played = play(home, [folder], models=assigned_models())
    assert played.of("a", Fault) == []
    assert json.loads(played.of("a", Answer)[0].decisions[0].reason) == [
        *("one", "two", "three", True),
        "the provider's account is out of credit (HTTP 402)",
        "the league does not pass on `tools`",
        "the league answers chat completions only",
    ]
    assert [(request.body["model"], request.body["max_tokens"]) for request in fake.requests[:2]] == [
        ("fake", 7),
        ("fake", 8192),
    ]
    assert fake.requests[3].body["response_format"]["json_schema"]["strict"] is True


HALVING = """
class Mine(Machine):
    def decide_all(self, robots):
        robot, hour = robots[0], self.time.hour
        return [(robot.buy if hour in (0, 3) else robot.sell)(str(robot.gain), fraction=0.5 if hour < 4 else 1)]
"""


def test_a_robots_gain_counts_what_partial_sales_brought_back(home, tmp_path):
    flat = market_of(lambda hour: 100, 1)
    answers = play(home, [sdk_machine(tmp_path / "a", HALVING)], market=flat).of("a", Answer)
    gains = [float(answer.decisions[0].reason) for answer in answers[:6]]
    # With the price flat, only the two fees and the spread are lost, however the trade is split.
    assert gains == pytest.approx([0, *[0.994 / 1.006 / 1.0002 - 1] * 4, 0], abs=0.0002)
