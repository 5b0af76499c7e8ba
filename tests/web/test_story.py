"""A day's story says what its entries say, in both languages."""

import ast
import re
from decimal import Decimal
from pathlib import Path

import pytest

from app.ledger.store import Store
from app.reports import story
from app.reports.coin_gains import coin_gains
from app.reports.season_view import caught_up
from app.reports.story import story_text
from app.rules import entries as kinds
from app.rules.book import Rules
from app.system.translation import Catalogue
from tests.support.evidence import by_hour, market_of, say
from tests.support.seasons import Game, idle


def told(home, day=1, language="en", **options):
    with Store.open(home) as store:
        return story_text(store, caught_up(store, 1), day, language, **options)


def buys(robot, reason="why not"):
    return by_hour(lambda hour: [say("buy", robot, reason)] if hour == 0 else ())


def test_it_says_who_moved_why_and_where_the_cash_went(home):
    market = market_of(lambda hour: 100 if hour < 5 else 110, 2, missing=(7, 8))
    scripts = {"a": buys("g1", "it\nwill {rise}\x1b"), "b.1": idle, "c": idle}
    Game(market, scripts, Rules(days=2, replay_spread=Decimal(0))).replay(home)
    # $200 buys 1.98807157 coins, for a fee of $1.19. At 110 they would sell for $217.38.
    assert told(home).splitlines() == [
        "a did best, at +3.48%. It gained most on BTC, whose price moved +10.00%. "
        "Its reason for its largest buy there: “it will {rise}” b.1 and c tied for worst, at 0.00%.",
        "In 1 fill, buys cost $200.00 and sales brought in $0.00, counting $1.19 of fees. "
        "2 hours were gaps, with no decisions.",
    ]
    assert "rise" not in told(home, quotes=False)
    spanish = told(home, language="es").replace("\u00a0", " ")
    assert "a fue la mejor, con un +3,48 %." in spanish and "b.1 y c empataron" in spanish and "200,00 US$" in spanish
    assert told(home, 2).startswith(
        "No machine's value moved.\nIn 1 fill, buys cost $0.00 and sales brought in $217.38"
    )


@pytest.mark.parametrize(
    ("price", "fall"),
    [(90, "fell 10.0%, past the 8% limit"), (91.97, "fell 8.03%, past the 8% limit"), (92, "fell to the 8% limit")],
)
def test_a_fall_is_never_rounded_back_to_its_limit(home, price, fall):
    rules = Rules(days=1, fee=Decimal(0), replay_spread=Decimal(0))
    Game(market_of(lambda hour: 100 if hour < 5 else price, 1), {"a": buys("g2"), "b": idle}, rules).replay(home)
    assert f"In a, guardian g2 {fall}, and began 24 h of cooling." in told(home)


def test_every_birth_death_and_brake_is_told_or_counted(moments):
    home, entries = moments["closed"].home, moments["closed"].entries()
    texts = [told(home, day) for day in range(1, 6)]
    ways = {
        kinds.Birth: (r"hunter h\d+ was born", r"(\d+) more (?:was|were) born"),
        kinds.Death: (r"hunter h\d+ died", r"(\d+) more died"),
        kinds.Brake: (r"guardian g\d fell", r"tripped (\d+) more"),
    }
    for kind, (named, counted) in ways.items():
        found = sum(len(re.findall(named, text)) + sum(map(int, re.findall(counted, text))) for text in texts)
        assert found == sum(isinstance(entry, kind) for entry in entries) > 0
    death = next(entry for entry in entries if isinstance(entry, kinds.Death))
    left = next(each for each in entries if isinstance(each, kinds.Transfer) and each.robot == death.robot)
    said = f"it fell {1 - death.value / death.baseline:.1%}, past the 15% limit. "
    assert f"{said}Its last ${left.amount:.2f} went to guardian {left.guardian}." in "".join(texts)
    assert max(map(len, texts)) < 1600


def test_the_gains_by_coin_add_up_to_the_profit(moments):
    for moment in ("playing", "closed"):
        with Store.open(moments[moment].home) as store:
            season = caught_up(store, 1).season
        for name, gains in coin_gains(season).gains.items():
            assert sum(gains.values()) == season.machines[name].value - 500


def test_every_sentence_has_spanish_with_the_same_names():
    spanish = {english: forms for (_, english), forms in Catalogue(story.__file__).messages("es").items()}
    tree = ast.parse(Path(story.__file__).read_bytes())
    docstrings = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    plurals = {id(node.args[2]) for node in ast.walk(tree) if getattr(getattr(node, "func", 0), "attr", 0) == "_say_of"}
    texts = [node for node in ast.walk(tree) if isinstance(node, ast.Constant) and id(node) not in docstrings | plurals]
    sentences = [node.value for node in texts if str(node.value).count(" ") > 2]
    assert len(sentences) > 20
    for english in sentences:
        for form in spanish[english]:
            assert set(re.findall(r"{\w+}", form)) == set(re.findall(r"{\w+}", english))
