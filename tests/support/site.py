"""A league with everything that a page can show: hostile text, a model, births, deaths, brakes, faults and gaps."""

import json
from dataclasses import dataclass, replace
from decimal import Decimal
from html.parser import HTMLParser

from msgspec import structs

from app.ledger.blobs import Blob
from app.machines.enrolment.roster import Roster
from app.rules.book import HOUR, Rules
from app.rules.records import Decision, Model, ModelCall
from app.system.clock import HandClock, iso
from tests.support.seasons import START, Game, Scripted, erratic, idle, seer, wild_market

HOSTILE = "</title></svg>\"'><script>alert(1)</script><img src=x onerror=alert(1)>{{7*7}}%(x)s\u202e" + "W" * 150
LONG_NAME = "W" * 40


def hostile(season, name):
    side = "sell" if season.machines[name].robots["g1"].quantity else "buy"
    yield Decision(robot="g1", action=side if season.hour.hour % 6 == 0 else "hold", reason=HOSTILE)
    yield Decision(robot=HOSTILE[:40], action="hold", reason="no such robot")
    yield Decision(robot="g2", action="buy", fraction=Decimal("0.06"), reason="a little more")


class Talkative(Scripted):
    """The machine with the long name asks its model once an hour."""

    def ask(self, question):
        replies = super().ask(question)
        if reply := replies.by_machine.get(LONG_NAME):
            said = {"hour": iso(question.season.hour), "model": HOSTILE, "text": HOSTILE, "error": None}
            said["reasoning"] = f"Thinking at {said['hour']}: {HOSTILE}"
            blob = Blob(
                "conversation", json.dumps(said | {"messages": [{"role": "user", "content": HOSTILE}]}).encode()
            )
            call = ModelCall(conversation=blob.hash, input_tokens=1200, output_tokens=80, cost=Decimal("0.0125"))
            replies.by_machine[LONG_NAME] = structs.replace(reply, calls=(call,))
            replies.blobs.append(blob)
        return replies


@dataclass
class Showcase(Game):
    def plan(self, mode, **changes):
        plan = super().plan(mode, **changes)
        declared = {
            LONG_NAME: {"author": HOSTILE, "description": HOSTILE, "model": Model(provider="fake", name=HOSTILE)},
            "committee": {"house": True, "author": "The house", "isolation": "landlock+seccomp"},
        }
        entrants = tuple(structs.replace(each, **declared.get(each.name, {})) for each in plan.roster.entrants)
        return replace(plan, roster=Roster(entrants, ()))

    def world(self, clock, **changes):
        return super().world(clock, **{"machines": lambda _, __, clock: Talkative(self.scripts, clock)} | changes)


def showcase(days=5, seasons=1):
    market = wild_market(1, (days + 1) * seasons, holes=0.03)
    scripts = {
        LONG_NAME: hostile,
        "committee": idle,
        "erratic": erratic(1),
        "seer": seer(market),
        "turncoat": seer(market, turns_after_hours=days * 15),
    }
    return Showcase(market, scripts, Rules(days=days))


class Live:
    """A live league on a hand clock, played a stretch at a time."""

    def __init__(self, home, game):
        self.home, self.game, self.clock = home, game, HandClock(START - HOUR / 2)

    def until(self, hours, minutes=30, **changes):
        moment = START + hours * HOUR + minutes * HOUR / 60
        self.playing = self.game.live(self.home, moment, self.clock, **changes)
        self.clock.advance_to(moment)
        return self

    def to_the_close(self):
        """A hole in the quotes can put off the closing sale. The next season is announced, and has not opened."""
        hours = self.game.rules.days * 24
        while self.until(hours).playing:
            hours += 1
        return self


class Page(HTMLParser):
    """A reply's words, tags and links, as a reader with no script gets them."""

    def __init__(self, reply):
        super().__init__()
        assert reply.status_code == 200, reply.text
        self.tags, self.links, self._texts = [], [], []
        self.feed(reply.text)
        self.text = " ".join("".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._texts.append(" " if tag in ("p", "td", "th", "dt", "dd", "small", "li", "h1", "h2", "h3") else "")
        if tag == "a":
            self.links.append(dict(attributes)["href"])

    def handle_data(self, text):
        self._texts.append(text)


def pages_of(client):
    """One address of each kind of page that the league has now. `client` is a test client, or an httpx one."""
    paths = ["/", "/diary", "/seasons", "/rules", "/mirror", "/verify", "/enter", "/widget", "/predictions"]
    if not client.get("/api/seasons").json()["seasons"]:
        return paths
    names = [row["name"] for row in client.get("/api/seasons/1/standings").json()["machines"] if row["closed_trades"]]
    name = LONG_NAME if LONG_NAME in names else names[0]
    trade = client.get(f"/api/seasons/1/trades?machine={name}").json()["items"][0]["seq"]
    answer = client.get(f"/api/seasons/1/decisions?machine={name}").json()["items"][0]
    own = ["/diary/2", f"/machines/{name}", f"/machines/{name}/days/2", "/trades", f"/trades/{trade}"]
    own += ["/evidence", f"/evidence/{name}", "/comparison", "/hours/13"]
    own += ["/machines/turncoat?coin=SHIB-USD"] if "turncoat" in names else []
    own += [f"/conversations/{answer['seq']}/0"] if answer["calls"] else []
    return [*paths, f"/machines/{name}"] + [f"/seasons/1{path}" for path in own]
