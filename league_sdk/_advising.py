"""Asking a machine's model for its robots' decisions, and for its predictions."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from league_sdk._replies import QUESTIONS, Advice, CutOffText, read_advice
from league_sdk._robot import Robot

Messages = Sequence[Mapping[str, str]]

# Lists and lengths, since local servers hold a model to those and not to a range.
_FRACTIONS = (0, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.9, 1)
_PROBABILITIES = sorted([0.48, 0.52, *(step / 20 for step in range(1, 20))])


class ModelError(Exception):
    """The league answered an `ask` with an error: no model, a time-out, a refusal or a spent budget."""

    def __init__(self, *words: object, cut_off: bool = False) -> None:
        super().__init__(*words)
        self.cut_off = cut_off  # the model ran out of tokens


class Question(NamedTuple):
    robots: Sequence[Robot]
    detailed: bool = False  # it is also asked for a note, and for a forecast for each robot unless there are `coins`
    children: Mapping[str, Sequence[str]] | None = None  # the coins that each robot may breed on
    coins: Sequence[str] = ()  # to predict

    @property
    def schema(self) -> dict[str, Any]:
        """Offers each robot only the actions that are open to it."""
        fields = {robot.id: self._decision(robot) for robot in self.robots}
        if self.coins:
            one = _closed(dict.fromkeys(QUESTIONS, _one_of(_PROBABILITIES)))
            fields["predictions"] = _closed(dict.fromkeys(self.coins, one))
        return _closed(fields | ({"note": {"type": "string", "maxLength": 300}} if self.detailed else {}))

    def _decision(self, robot: Robot) -> dict[str, Any]:
        actions = ["buy"] * (robot.cash >= robot._minimum_order) + ["sell"] * robot.holding + ["hold", "skip"]
        fields = {"action": {"type": "string", "enum": actions}, "fraction": _one_of(_FRACTIONS)}
        if self.detailed and not self.coins:
            fields["forecast"] = _one_of(_PROBABILITIES)
        if coins := (self.children or {}).get(robot.id):
            fields["breed"] = {"type": "string", "enum": ["none", *coins]}
        return _closed(fields | {"reason": {"type": "string", "maxLength": 160 if self.detailed else 400}})


def _closed(properties: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}


def _one_of(numbers: Sequence[float]) -> dict[str, Any]:
    return {"type": "number", "enum": [*numbers]}


def advice_of(ask: Callable[..., str], prompt: str | Messages, question: Question, language: str) -> Advice:
    """`ask` is as `Machine.ask`. What can't be read is asked for once more, saying what was wrong."""
    messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else [*prompt]

    def put(asked: Question) -> tuple[str, Advice]:
        try:
            reply = ask(messages, schema=asked.schema)
        except ModelError as error:
            if not error.cut_off:
                raise
            reply = CutOffText()
        return reply, read_advice(reply, asked.robots, language, coins=asked.coins)

    try:
        reply, advice = put(question)
    except ModelError as error:
        reason = f"El modelo no respondió: {error}" if language == "es" else f"The model did not answer: {error}"
        return Advice([robot.skip(reason) for robot in question.robots], {}, {}, None, failure="call_failed")
    if advice.failure is None:
        return advice
    rest = question._replace(
        robots=[robot for robot in question.robots if robot.id in advice.unreadable],
        coins=() if advice.predictions else question.coins,
        detailed=question.detailed and not advice.predictions,
    )
    messages += _second_try(reply, advice, rest)
    try:
        return advice.mended(put(rest)[1])
    except ModelError:  # as when too little of the hour is left
        return advice


def _second_try(reply: str, advice: Advice, rest: Question) -> list[dict[str, str]]:
    problems = "; ".join(f"{robot}: {why}" for robot, why in advice.unreadable.items()) or "it holds no predictions"
    request = [
        "That was cut off, so be briefer." if advice.failure == "cut_off" else f"That could not be read ({problems}).",
        "Answer again with one JSON object and no other text.",
    ]
    if rest.robots:
        request.append(
            f'Under each of {", ".join(robot.id for robot in rest.robots)} give "action", "fraction" and "reason". '
            'To buy or sell, "fraction" is above 0 and up to 1. To change nothing, the action is "hold".'
        )
    if rest.coins:
        request.append(f'Under "predictions" give "up" and "wider", from 0 to 1, for {", ".join(rest.coins)}.')
    said = reply.strip()[-2000:] or "(nothing)"
    return [{"role": "assistant", "content": said}, {"role": "user", "content": " ".join(request)}]
