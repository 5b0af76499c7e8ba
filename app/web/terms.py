"""The rule book's words that a stranger would not know, and which of them a part of a page uses."""

import re
from dataclasses import dataclass
from functools import lru_cache

from app.rules.book import Rules
from app.web import formats
from app.web.language import N_, gettext


@dataclass(frozen=True)
class Term:
    name: str
    meaning: str
    forms: str  # a pattern for the word as it is written in either language


TERMS = (
    Term(
        N_("Guardian"),
        N_("The robot with which a machine's desk starts: g1 is at desk 1. It trades only %(coin)s, and never dies."),
        r"guardi[aá]n|g\d+\b",
    ),
    Term(
        N_("Hunter"),
        N_("A robot born to a winning one, to trade another coin: h5 is the fifth. It dies if it loses %(death)s."),
        r"hunter|cazador|h\d+\b",
    ),
    Term(
        N_("Probation"),
        N_(
            "A new hunter may buy only up to %(cap)s of its coin, "
            "until it has %(trades)s closed trades and wins of %(factor)s times its losses."
        ),
        r"probation|a prueba|periodo de prueba",
    ),
    Term(
        N_("Brake"),
        N_("The rule that sells a guardian's holding once it has lost %(loss)s."),
        r"brake|freno",
    ),
    Term(
        N_("Cooling"),
        N_("After losing %(loss)s, a guardian is sold out and may not trade for %(hours)s hours."),
        r"cool(?:s|ing)|enfr[ií]",
    ),
    Term(
        N_("Drawdown"),
        N_("How far a machine's value has fallen from its highest point so far."),
        r"drawdown|caída",
    ),
)
_TAG = re.compile(r"<[^>]*>")
_ANY_TERM = re.compile(rf"\b(?:{'|'.join(f'({term.forms})' for term in TERMS)})")


def terms_in(html: str, rules: Rules) -> list[tuple[str, str]]:
    """The name and meaning of each, in the reader's language and with this season's numbers."""
    places = {place for text in set(_TAG.split(html)) for place in _places_of_terms(text)}
    found = [TERMS[place] for place in sorted(places)]
    numbers = _numbers(rules) if found else {}
    return [(gettext(term.name), gettext(term.meaning) % numbers) for term in found]


@lru_cache(maxsize=1024)  # most of a page's texts are on many pages
def _places_of_terms(text: str) -> tuple[int, ...]:
    return tuple(found.lastindex - 1 for found in _ANY_TERM.finditer(text.lower()) if found.lastindex)


def _numbers(rules: Rules) -> dict[str, object]:
    return {
        "coin": rules.guardian_coin.removesuffix("-USD"),
        "death": formats.percent(rules.death_loss, None),
        "cap": formats.price(rules.probation_cap),
        "trades": rules.breed_trades,
        "factor": formats.number(rules.breed_profit_factor, None),
        "loss": formats.percent(rules.cooling_loss, None),
        "hours": rules.cooling_hours,
    }
