"""Benches for the lab's studies: real machine processes, a scripted model on loopback, and planted prices."""

import json
import math
from datetime import date
from html.parser import HTMLParser

from app.lab import periods
from app.lab.runner import StudyRunner
from app.lab.subjects import subjects_of
from app.machines.enrolment.roster import enrol
from app.machines.models.entrants import ModelEntrant
from app.machines.sandbox.support import isolation
from app.market.stored import StoredMarket
from app.market.synthetic import price
from app.reports.pretty import pretty_json
from app.rules.book import Rules
from app.rules.records import Candle
from tests.support.machines import agent_source, write_folder
from tests.support.seasons import BTC, START

ORDER = "return [{{'robot': 'g1', 'action': {}, 'fraction': 1, 'reason': 'as scripted'}}]"
ASKER = ORDER.format("ask('Hour: %d\\nRise: 1.5%%' % hour).get('text', 'hold')")
"""Does each hour what its model says."""


def market_of(hourly_move, days, before_days=1):
    """Bitcoin alone. `hourly_move(hour)` is the return of the candle that opens at that hour from the start."""
    series, last = {}, 61_234.5
    for hour in range(-24 * before_days, 24 * days + 2):
        opened, last = last, last * math.exp(hourly_move(hour))
        prices = opened, max(opened, last), min(opened, last), last, 7
        series[int(START.timestamp()) + 3600 * hour] = Candle(*map(price, prices))
    return StoredMarket("files", {BTC: series})


def zigzag(hour):
    """Up for twelve hours and down for twelve."""
    return 0.003 if hour % 24 < 12 else -0.003


def window_of(market, days, start=START):
    return periods.cut(market, start, Rules(days=days))


def machine_in(folder, body):
    """As `write_machine`, but it finds the guardians' coin by its place, as a masked machine must."""
    source = agent_source(body).replace('["BTC-USD"]', '[start["coins"][0]]')
    return write_folder(folder, ["python", "agent.py"], {"agent.py": source})


def runner_of(home, bodies, fake=None, *, asking=None, cutoff=date(2024, 6, 1), **options):
    """`bodies` are those of `machine_in`. With `fake`, the machines in `asking`, or all, have its model."""
    folders = [machine_in(home.path.parent / "agents" / name, body) for name, body in bodies.items()]
    given = {
        name: ModelEntrant(name=name, url=fake.url, model="fake", cutoff=cutoff) for name in (asking or bodies) if fake
    }
    models = {name: assignment.record for name, assignment in given.items()}
    roster = enrol(folders, Rules(), models=models, no_sandbox=not isolation().available)
    return StudyRunner(home, subjects_of(roster, given), **{"workers": 1, "deadline_seconds": 300} | options)


class _Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def read(report, key="machines"):
    """The report's JSON rows, once its page has been found self-contained, labelled and plotted."""
    page = _Page(report.html())
    assert not page.tags & {"script", "link", "img", "iframe"} and not page.attributes & {"src", "href"}
    assert "svg" in page.tags or not any(section.charts for section in report.sections)
    assert "not financial advice" in page.text and all(mode in page.text for mode in report.modes)
    assert all(section.shown_label in page.text and section.finding in page.text for section in report.sections)
    return json.loads(pretty_json(report.document))[key]


def by_name(report):
    return {row["name"]: row for row in read(report)}
