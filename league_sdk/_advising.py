"""Asking a machine's model for its robots' decisions."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from league_sdk._replies import Advice, read_advice, schema_for, second_try
from league_sdk._robot import Robot

if TYPE_CHECKING:
    from league_sdk._machine import Machine


class ModelError(Exception):
    """The league answered an `ask` with an error: no model, a time-out, a refusal or a spent budget."""


def advice_of(
    machine: "Machine",
    prompt: str | Sequence[Mapping[str, str]],
    robots: Sequence[Robot],
    detailed: bool,
    temperature: float | None,
    max_tokens: int | None,
) -> Advice:
    messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else [*prompt]
    children = {robot.id: machine.free_coins(robot) for robot in robots if detailed and robot.may_breed}

    def ask(asked: Sequence[Robot]) -> tuple[str, Advice]:
        schema = schema_for(asked, detailed=detailed, children=children)
        reply = machine.ask(messages, schema=schema, temperature=temperature, max_tokens=max_tokens)
        return reply, read_advice(reply, asked, machine.language, need_size=detailed)

    try:
        reply, advice = ask(robots)
    except ModelError as error:
        reason = machine.say(f"The model did not answer: {error}", es=f"El modelo no respondió: {error}")
        return Advice([robot.skip(reason) for robot in robots], {}, {}, None)
    if not advice.unreadable:
        return advice
    messages += second_try(reply, advice, detailed=detailed)
    try:
        return advice.mended(ask([robot for robot in robots if robot.id in advice.unreadable])[1])
    except ModelError:  # as when too little of the hour is left
        return advice
