"""A day in a few sentences, made from its entries: who moved and why, who was born or died, and where the cash went.

A sentence is a list of parts, so that a page can link its names and write its numbers as the reader does.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from string import Formatter
from typing import Literal

from babel import lists, numbers

from app.ledger.store import Store
from app.reports.coin_gains import coin_gains
from app.reports.day_results import DayResult, day_results
from app.reports.season_view import SeasonView
from app.reports.trades import side_of
from app.rules import entries as kinds
from app.rules.days import change
from app.rules.money import ZERO, cents
from app.system.text import printable
from app.system.translation import Catalogue

TOLD_IN_FULL = 2  # of a day's births, of its deaths and of its brakes; the rest are counted
_QUOTED_CHARACTERS = 140
_CATALOGUE = Catalogue(__file__)


@dataclass(frozen=True)
class Part:
    kind: Literal["words", "machine", "quote", "money", "percent", "change"]  # a change is a percentage with its sign
    text: str = ""
    number: Decimal = ZERO
    places: int = 2


Sentence = list[Part]


def day_story(view: SeasonView, day: int, entries: Sequence[kinds.Entry], language: str = "en") -> list[list[Sentence]]:
    """Its paragraphs. `entries` are those of `view.day_span(day)`."""
    story = _DayStory(view, day, entries, language)
    paragraphs = story.movers(), story.births(), story.deaths(), story.brakes(), story.totals()
    return [sentences for sentences in map(list, paragraphs) if sentences]


def story_text(store: Store, view: SeasonView, day: int, language: str = "en", *, quotes: bool = True) -> str:
    """As plain text, a paragraph to a line. Without `quotes` it holds nothing that a machine wrote."""
    span = view.day_span(day)
    story = day_story(view, day, list(store.entries(view.number, span.start, span.stop)), language)
    return "\n".join(
        " ".join(
            "".join(_plain(part, language) for part in sentence)
            for sentence in paragraph
            if quotes or all(part.kind != "quote" for part in sentence)
        )
        for paragraph in story
    )


def _plain(part: Part, language: str) -> str:
    if part.kind == "money":
        return numbers.format_currency(cents(part.number), "USD", locale=language)
    if part.kind in ("percent", "change"):
        rounded = round(part.number, part.places + 2)
        sign = "−" if rounded < 0 else "+" if rounded and part.kind == "change" else ""
        digits = numbers.format_decimal(abs(rounded) * 100, "0." + "0" * part.places if part.places else "0", language)
        return sign + digits + ("%" if language == "en" else "\u00a0%")
    return part.text


def _money(amount: Decimal) -> Part:
    return Part("money", number=amount)


def _change(ratio: Fraction) -> Part:
    return Part("change", number=Decimal(ratio.numerator) / ratio.denominator)


def _machine(name: str) -> Part:
    return Part("machine", name)


def _coin(product: str) -> str:
    return product.removesuffix("-USD")


class _DayStory:
    def __init__(self, view: SeasonView, day: int, entries: Sequence[kinds.Entry], language: str) -> None:
        self._view, self._day, self._entries, self._language = view, day, entries, language
        self._rules = view.season.rules
        self._fills = [entry for entry in entries if isinstance(entry, kinds.Fill | kinds.WriteOff)]

    def movers(self) -> Iterator[Sentence]:
        results = day_results(self._view, self._day)
        best, worst = ([each for each in results if each.change == end.change] for end in (results[0], results[-1]))
        if best == worst:
            moved = best[0].change
            pattern = "Every machine moved by {change}." if moved else "No machine's value moved."
            yield self._say(pattern, change=_change(moved))
            return
        yield self._say_of(
            len(best), "{names} did best, at {change}.", "{names} tied for best, at {change}.", **self._tie(best)
        )
        yield from self._why(best)
        yield self._say_of(
            len(worst), "{names} did worst, at {change}.", "{names} tied for worst, at {change}.", **self._tie(worst)
        )
        yield from self._why(worst)

    def births(self) -> Iterator[Sentence]:
        births = [entry for entry in self._entries if isinstance(entry, kinds.Birth)]
        for birth in births[:TOLD_IN_FULL]:
            yield self._say(
                "In {machine}, hunter {robot} was born to trade {coin}, with {stake} from its parent {parent}.",
                machine=_machine(birth.machine),
                robot=birth.robot,
                coin=_coin(birth.coin),
                stake=_money(birth.stake),
                parent=birth.parent,
            )
        if rest := births[TOLD_IN_FULL:]:
            stake = _money(sum((birth.stake for birth in rest), ZERO))
            yield self._say_of(
                len(rest),
                "{count} more was born, with {stake}.",
                "{count} more were born, with {stake} in all.",
                stake=stake,
            )
        if births:
            yield self._say(
                "A parent needs {trades} closed trades, and wins of at least {factor} times its losses.",
                trades=str(self._rules.breed_trades),
                factor=numbers.format_decimal(self._rules.breed_profit_factor, locale=self._language),
            )

    def deaths(self) -> Iterator[Sentence]:
        deaths = [entry for entry in self._entries if isinstance(entry, kinds.Death)]
        left = {(each.machine, each.robot): each.amount for each in self._entries if isinstance(each, kinds.Transfer)}
        for death in deaths[:TOLD_IN_FULL]:
            robot = self._view.season.machines[death.machine].robots[death.robot]
            yield self._say(
                "In {machine}, hunter {robot} died on {coin}: it {fall}.",
                machine=_machine(death.machine),
                robot=death.robot,
                coin=_coin(robot.coin),
                fall=self._fall(death, self._rules.death_loss),
            )
            amount, guardian = left.get((death.machine, death.robot)), f"g{robot.desk}"
            if amount is None:
                yield self._say("Its cash goes to guardian {guardian} once it is sold out.", guardian=guardian)
            else:
                yield self._say(
                    "Its last {amount} went to guardian {guardian}.", amount=_money(amount), guardian=guardian
                )
        if rest := len(deaths[TOLD_IN_FULL:]):
            yield self._say_of(
                rest,
                "{count} more died by the same rule, and its cash goes to its guardian.",
                "{count} more died by the same rule, and their cash goes to their guardians.",
            )

    def brakes(self) -> Iterator[Sentence]:
        brakes = [entry for entry in self._entries if isinstance(entry, kinds.Brake)]
        for brake in brakes[:TOLD_IN_FULL]:
            yield self._say(
                "In {machine}, guardian {robot} {fall}, and began {hours} h of cooling.",
                machine=_machine(brake.machine),
                robot=brake.robot,
                fall=self._fall(brake, self._rules.cooling_loss),
                hours=str(self._rules.cooling_hours),
            )
        if rest := len(brakes[TOLD_IN_FULL:]):
            yield self._say_of(rest, "That brake tripped {count} more time.", "That brake tripped {count} more times.")

    def totals(self) -> Iterator[Sentence]:
        if fills := self._fills:
            yield self._say_of(
                len(fills),
                "In {count} fill, buys cost {spent} and sales brought in {returned}, counting {fees} of fees.",
                "In {count} fills, buys cost {spent} and sales brought in {returned}, counting {fees} of fees.",
                spent=_money(sum((fill.amount for fill in fills if side_of(fill) == "buy"), ZERO)),
                returned=_money(sum((fill.amount for fill in fills if side_of(fill) != "buy"), ZERO)),
                fees=_money(sum((fill.fee for fill in fills), ZERO)),
            )
        else:
            yield self._say("Nobody bought or sold.")
        if gaps := len(self._view.day_gaps(self._day)):
            yield self._say_of(
                gaps, "{count} hour was a gap, with no decisions.", "{count} hours were gaps, with no decisions."
            )

    def _tie(self, results: list[DayResult]) -> dict[str, Part | Sentence]:
        pattern = lists.format_list([f"{{{each.name}}}" for each in results], locale=self._language)
        names = _filled(pattern, {each.name: _machine(each.name) for each in results})
        return {"names": names, "change": _change(results[0].change)}

    def _why(self, results: list[DayResult]) -> Iterator[Sentence]:
        """The coin that moved it most, and its own reason for its largest order in that coin."""
        name, moved = results[0].name, results[0].change
        if len(results) > 1 or not moved or not (found := self._coin_that_moved(name, moved)):
            return
        coin, price = found
        yield (
            self._say("It gained most on {coin}, whose price moved {price}.", coin=_coin(coin), price=price)
            if moved > 0
            else self._say("It lost most on {coin}, whose price moved {price}.", coin=_coin(coin), price=price)
        )
        own = [fill for fill in self._fills if fill.machine == name]
        if moved < 0 and (fees := cents(sum((fill.fee for fill in own), ZERO))):
            yield self._say("It paid {fees} in fees.", fees=_money(fees))
        yield from self._largest_order([fill for fill in own if fill.coin == coin])

    def _coin_that_moved(self, name: str, moved: Fraction) -> tuple[str, Part] | None:
        """With the change in its price."""
        starts = self._view.day_starts
        before, after = (
            starts[self._day - 1],
            starts[self._day] if self._day < len(starts) else coin_gains(self._view.season),
        )
        gains = {coin: gain - before.gains[name].get(coin, ZERO) for coin, gain in after.gains[name].items()}
        coin = (max if moved > 0 else min)(gains, key=gains.__getitem__)
        if not gains[coin] or (gains[coin] > 0) != (moved > 0) or coin not in before.closes:
            return None
        return coin, _change(change(before.closes[coin], after.closes[coin]))

    def _largest_order(self, fills: list[kinds.Fill | kinds.WriteOff]) -> Iterator[Sentence]:
        if orders := [fill for fill in fills if isinstance(fill, kinds.Fill) and not fill.forced]:
            order = max(orders, key=lambda fill: fill.amount)
            words = " ".join(printable(order.reason, " ").split())
            reason = Part("quote", words if len(words) <= _QUOTED_CHARACTERS else f"{words[:_QUOTED_CHARACTERS]}…")
            yield (
                self._say("Its reason for its largest buy there: “{reason}”", reason=reason)
                if order.side == "buy"
                else self._say("Its reason for its largest sale there: “{reason}”", reason=reason)
            )

    def _fall(self, entry: kinds.Death | kinds.Brake, limit: Decimal) -> Sentence:
        """With as many places as it takes to tell the fall from the limit."""
        fall = 1 - entry.value / entry.baseline
        shown = Part("percent", number=limit, places=max(-int(limit.normalize().as_tuple().exponent) - 2, 0))
        places = next((places for places in (1, 2, 3) if round(fall, places + 2) > limit), None)
        if places is None:
            return self._say("fell to the {limit} limit", limit=shown)
        return self._say(
            "fell {fall}, past the {limit} limit", fall=Part("percent", number=fall, places=places), limit=shown
        )

    def _say(self, english: str, /, **values: str | Part | Sentence) -> Sentence:
        return _filled(_CATALOGUE.gettext(self._language, english), values)

    def _say_of(self, count: int, singular: str, plural: str, /, **values: str | Part | Sentence) -> Sentence:
        return _filled(_CATALOGUE.ngettext(self._language, singular, plural, count), {"count": str(count), **values})


def _filled(pattern: str, values: Mapping[str, str | Part | Sentence]) -> Sentence:
    sentence = []
    for words, name, _, _ in Formatter().parse(pattern):
        value = [] if name is None else values[name]
        sentence.append(Part("words", words))
        sentence += value if isinstance(value, list) else [Part("words", value) if isinstance(value, str) else value]
    return sentence
