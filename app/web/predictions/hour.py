"""One hour's predictions beside the two candles that score them, so that a reader can check each by hand."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from app.ledger.store import Store
from app.predictions.questions import ANSWERED_AFTER, outcome, shape, sign
from app.reports.season_view import SeasonView
from app.rules.book import HOUR
from app.rules.entries import Answer, GuestAnswer, Reading
from app.rules.records import QUESTIONS, Candle, Predictions, Question

HOURS_TO_ANSWER = ANSWERED_AFTER // HOUR


@dataclass(frozen=True)
class Cell:
    chance: Decimal | None
    hit: int  # 1 if right, -1 if wrong, and 0 if it took no side, or the question is void or still open


@dataclass(frozen=True)
class CoinInHour:
    coin: str
    last: Candle
    target: Candle | None
    outcomes: dict[Question, int]
    rows: dict[str, list[Cell]]  # by machine


@dataclass(frozen=True)
class HourOfPredictions:
    coins: list[CoinInHour]
    is_open: bool  # the reading that answers it is still to come
    unasked: list[str]  # machines that predicted in an hour which their pace leaves out
    guests: list[GuestAnswer]


def predictions_in(store: Store, view: SeasonView, number: int) -> HourOfPredictions:
    """The season's first hour is 1."""
    span = view.span(number - 1, number)
    entries = list(store.entries_of((Reading, Answer, GuestAnswer), view.number, span.start, span.stop))
    answers = (entry for entry in entries if isinstance(entry, Answer | GuestAnswer))
    given = {answer.machine: answer.predictions for answer in answers if answer.predictions}
    guests = [entry for entry in entries if isinstance(entry, GuestAnswer)]
    later = number + HOURS_TO_ANSWER
    is_open = later > len(view.hours) and not view.is_over
    if not given:
        return HourOfPredictions([], is_open, [], guests)
    (reading,), answering = (each for each in entries if isinstance(each, Reading)), view.span(later - 1, later)
    targets = next(
        (each.candles for each in store.entries_of(Reading, view.number, answering.start, answering.stop)), {}
    )
    unix_hour = int(reading.hour.timestamp()) // 3600
    unasked = [name for name in given if unix_hour % view.scoreboard.entrants[name].pace]
    scored = {name: own for name, own in given.items() if name not in unasked}
    predicted = [coin for coin in view.opening.coins if any(coin in own for own in given.values())]
    coins = [_coin(coin, reading.candles[coin], targets.get(coin), scored) for coin in predicted]
    return HourOfPredictions(coins, is_open, unasked, guests)


def _coin(coin: str, last: Candle, target: Candle | None, given: Mapping[str, Predictions]) -> CoinInHour:
    outcomes = {question: outcome(question, shape(last), shape(target)) if target else 0 for question in QUESTIONS}
    rows = {
        name: [_cell(own[coin].get(question), outcomes[question]) for question in QUESTIONS]
        for name, own in given.items()
        if coin in own
    }
    return CoinInHour(coin, last, target, outcomes, rows)


def _cell(chance: Decimal | None, happened: int) -> Cell:
    return Cell(chance, 0 if chance is None else sign(2 * chance - 1) * happened)
