"""SDK machines called directly. They are told what a process would be told, and their exceptions are not caught."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from itertools import starmap
from pathlib import Path
from typing import Any

import msgspec

from app.machines import messages
from app.machines.base import Machines, Question, Replies
from app.machines.replies import Misbehaved, parse_answer, parse_line
from app.rules import records
from app.rules.births import has_earned
from app.rules.records import Answered, Reply
from app.rules.season import Robot, Season
from app.system.clock import Clock
from app.workbench.contestants import Contestant, Folder
from app.workbench.folders import Surroundings
from league_sdk import Candle, Machine
from league_sdk import Robot as SdkRobot
from league_sdk._journal import encoded
from league_sdk._machine import Plotted
from league_sdk._parameters import with_values
from league_sdk._wire import FunctionChannel, encode

ModelFunction = Callable[[list[dict[str, str]]], str]

_decode = msgspec.json.Decoder().decode
_SCALARS = frozenset((str, int, float, bool, type(None)))
_blank = object.__new__
_NOTHING = msgspec.Raw(b"{}")  # in place of candles, which are handed over as they are


class Player:
    def __init__(self, name: str, contestant: Contestant, scratch: Path, model: ModelFunction | None = None) -> None:
        self.name, self.history_candles, self._model = name, contestant.history_candles, model
        self.started = False
        self._around: Surroundings | None = None
        self._told_of: Mapping[str, Robot] | None = None
        self._robots: list[dict[str, Any]] = []
        self._known: dict[str, tuple[Robot, dict[str, Any]]] = {}
        source = contestant.source
        if isinstance(source, Folder):
            scratch.mkdir()
            manifest = msgspec.structs.replace(source.manifest, parameters=contestant.parameters)
            environment = manifest.environment | {"LEAGUE_SCRATCH": str(scratch)}
            self._around = around = Surroundings(source.path, manifest.command, environment)
            with around:
                self.machine: Machine = around.load()
        else:
            self.machine = with_values(source, contestant.values)()
        self.plotted: Plotted = {}

    def start(self, question: Question, history: dict[str, list[Candle]]) -> None:
        message = _decode(messages.start(question.season, self.name, _NOTHING)) | {"history": history}
        message["model"] = self._model and {"name": "function"}
        self._call(self.machine.answer_start, message, FunctionChannel(self._model), None, self.plotted)
        self.started = True

    def answer(self, season: Season, time: str, rows: dict[str, Any]) -> dict[str, Any]:
        machine = season.machines[self.name]
        if machine.robots is self._told_of and not machine.results:
            # Most hours change nothing but the values, and writing the message anew would take a third of the time.
            message: dict[str, Any] = {"time": time}
        else:
            message = _decode(messages.hour(season, self.name, _NOTHING, with_progress=bool(self._model)))
            self._robots = [self._fields_of(account, season) for account in message["robots"]]
            may_change = self._model or any(has_earned(robot, season.rules) for robot in machine.robots.values())
            self._told_of = None if may_change else machine.robots
        values, hour, robots = season.values[self.name], season.hour, []
        for fields in self._robots:  # new ones, since a machine may keep or change those that it was given
            fields["_time"] = hour
            if fields["holding"]:
                fields["value"] = float(values[fields["id"]])
            robots.append(robot := _blank(SdkRobot))
            robot.__dict__ = fields.copy()
        message["candles"], message["robots"] = rows, robots
        answer: dict[str, Any] = (
            self.machine.answer_hour(message) if self._around is None else self._call(self.machine.answer_hour, message)
        )
        if (state := self.machine.state) and not _is_plain(state):
            encoded(state)  # a season saves it each hour, and would fail on what this process could keep
        return answer

    def _fields_of(self, account: dict[str, Any], season: Season) -> dict[str, Any]:
        """A robot's attributes. A fill changes one robot, and the others' are kept."""
        robot = season.machines[self.name].robots[account["id"]]
        known, fields = self._known.get(robot.id, (None, {}))
        if known is not robot:
            # As a plain dict: Python reads an attribute from a copy of an instance's own dict more slowly.
            fields = dict(vars(SdkRobot(account, season.hour, float(season.rules.minimum_order))).items())
            self._known[robot.id] = robot, fields
        fields["may_breed"] = account["may_breed"]
        return fields

    def _call(self, method: Callable[..., Any], *arguments: object) -> Any:
        with self._around or nullcontext():
            return method(*arguments)


class InProcess:
    """The machines that have no player are asked through `others`."""

    def __init__(self, players: Mapping[str, Player], clock: Clock, others: Machines | None = None) -> None:
        self._players, self._clock, self._others = players, clock, others
        self._histories: dict[int, dict[str, list[Candle]]] = {}

    def ask(self, question: Question) -> Replies:
        players, season = self._players, question.season
        apart = self._others and [name for name in question.names if name not in players]
        replies = self._others.ask(replace(question, names=apart)) if self._others and apart else Replies()
        time, opened = msgspec.to_builtins(season.hour), int(season.hour.timestamp()) - 3600
        rows = {coin: _candle(opened, each) for coin, each in question.candles.items()}
        silence = Answered(at=self._clock.now())
        for name in question.names:
            if player := players.get(name):
                try:
                    if not player.started:
                        player.start(question, self._history(question, player.history_candles))
                    sent = player.answer(season, time, rows)
                    is_silent = not sent["decisions"] and "predictions" not in sent
                    replies.by_machine[name] = silence if is_silent else _read(sent, time, question, silence)
                except Exception as error:
                    error.add_note(f"This was in the machine {name!r}, at {time}.")
                    raise
        return replies

    def close(self) -> None:
        if self._others:
            self._others.close()

    def _history(self, question: Question, candles: int) -> dict[str, list[Candle]]:
        if candles not in self._histories:  # all start in the first hour
            self._histories[candles] = {
                coin: list(starmap(_candle, series.items())) for coin, series in question.history(candles).items()
            }
        return self._histories[candles]


def _is_plain(value: Any) -> bool:
    """Whether JSON surely holds it. Writing out a model's weights each hour would take far longer."""
    if type(value) is dict:
        return _SCALARS.issuperset(map(type, value)) and _is_plain([*value.values()])
    if type(value) is list:
        return _SCALARS.issuperset(map(type, value)) or all(map(_is_plain, value))
    return type(value) in _SCALARS


def _candle(opened: int, candle: records.Candle) -> Candle:
    return Candle(
        opened, float(candle.open), float(candle.high), float(candle.low), float(candle.close), float(candle.volume)
    )


def _read(sent: dict[str, Any], time: str, question: Question, silence: Answered) -> Reply:
    """Through JSON, so that a float becomes the very decimal that it would from a process."""
    line = encode(sent).encode()
    try:
        return parse_answer(parse_line(line), time, question.season, silence.at)
    except Misbehaved as fault:
        raise ValueError(f"the league would count this answer as a fault: {fault.detail}") from None
