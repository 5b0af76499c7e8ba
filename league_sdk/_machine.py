"""The class that a machine's author extends."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

from league_sdk._advising import ModelError, Question, advice_of
from league_sdk._history import KEPT, History, hours_given
from league_sdk._indicators import Candle
from league_sdk._journal import Journal
from league_sdk._predictions import predictions_as_sent
from league_sdk._replies import Advice, CutOffText
from league_sdk._robot import Decision, Robot
from league_sdk._wire import wire


class Channel(Protocol):
    def send(self, message: dict[str, Any]) -> None: ...

    def receive(self) -> dict[str, Any]: ...


Plotted = dict[tuple[str, str], dict[datetime, float]]
"""By coin and name."""


class _SetAtStart:
    def __get__(self, machine: object, owner: type) -> None:
        raise AttributeError(
            "the league sets `state`, `rules` and `histories` when it starts a machine, after `__init__`. "
            "In a test, make the machine with league_sdk.testing.start_machine"
        )


class Machine:
    """Write `decide`, then call `run`. The league's attributes are set after `__init__`, before any other method."""

    warm_up: int = 1
    """A robot skips until its coin has this many candles."""
    repeat_hours: int = 1
    """A robot that keeps holding, or keeps skipping, says so only this often."""
    history_hours: int = KEPT - 1
    """How many earlier candles it needs, up to a year's. In a season, `agent.toml` must ask for as many."""

    name: str = "machine"
    seed: int = 0
    language: str = "en"
    model_name: str | None = None
    """The language model that the operator gave this machine, if any."""
    rules: Mapping[str, Any]
    round_trip: float = 0.012
    """The fees of buying and then selling: 0.012."""
    histories: Mapping[str, History]
    state: dict[str, Any]
    """Anything that JSON can hold. It is saved each hour, survives a restart, and starts each season empty."""
    is_guest: bool = False
    """It joined a season that had opened, so it only predicts: it has no robots."""
    time: datetime | None = None
    """The close that is being decided on. None during the opening history."""
    robots: Sequence[Robot] = ()
    """All that are alive, whether or not they can act."""
    results: Sequence[Mapping[str, Any]] = ()
    """The ledger's entries about this machine since its last answer: fills, refusals, brakes and the like."""
    progress: Mapping[str, Any] | None = None
    """For a machine that has a model: its day, value, fees and standing on the gates, as the league counts them."""
    _coins_now: Iterable[str] = ()
    _model_failure: str | None = None  # of this hour
    _plotted: Plotted | None = None

    if not TYPE_CHECKING:
        rules, histories, state = _SetAtStart(), _SetAtStart(), _SetAtStart()

    # To write

    def decide(self, robot: Robot, history: History) -> Decision | None:
        """Called each hour for each robot that can act, hunters included. None holds without a word."""
        raise NotImplementedError(f"{type(self).__name__} needs a method `decide(self, robot, history)`")

    def decide_all(self, robots: Sequence[Robot]) -> Iterable[Decision | None]:
        """Write this in place of `decide` to decide for all the robots that can act at once."""
        decide, histories = self.decide, self.histories
        return [decide(robot, histories[robot.coin]) for robot in robots]

    def predict_candle(self, history: History) -> Mapping[str, float] | None:
        """Called each hour for each coin with a candle, after the decisions: `{"up": 0.55, "wider": 0.3}`, or None.

        Each is a probability for the candle after next, which opens in an hour: that it closes above its open, and
        that its `high / low` is greater than that of the last candle in `history`. Either may be left out.
        """
        return None

    def predict_candles(self, histories: Mapping[str, History]) -> Mapping[str, Mapping[str, float] | None]:
        """Write this in place of `predict_candle` to predict for all of this hour's coins at once, by coin."""
        return {coin: self.predict_candle(history) for coin, history in histories.items()}

    def learn(self, history: History) -> None:
        """Called once for each candle, the opening history first, when it is the last of `history`.

        Keep what is learnt in `state`: after a restart, candles that were learnt from are not given again.
        """

    def breed(self, robot: Robot, coins: Sequence[str]) -> str | None:
        """Called when a robot has earned a child and isn't buying. Return one of the free `coins`, or None."""
        return None

    # To call

    def say(self, en: str, **others: str) -> str:
        """The text in the league's language, else in English: `self.say("It rose.", es="Subió.")`."""
        return others.get(self.language, en)

    def plot(self, name: str, value: float | None, *, coin: str = "BTC-USD") -> None:
        """Draw this hour's `value` with that coin's price, in a tear sheet. In a season it does nothing."""
        if self._plotted is not None and self.time is not None and value is not None:
            self._plotted.setdefault((coin, name), {})[self.time] = float(value)

    def ask(
        self,
        prompt: str | Sequence[Mapping[str, str]],
        *,
        schema: Mapping[str, Any] | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
    ) -> str:
        """The model's reply to a text, or to a list of `{"role", "content"}`. Both are public. Raises ModelError."""
        if self.time is None:
            raise ModelError("a model can't be asked before the first hour")
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else [dict(m) for m in prompt]
        options = {"schema": schema, "temperature": temperature, "max_tokens": max_tokens}
        given = {name: value for name, value in options.items() if value is not None}
        self._channel.send({"type": "ask", "messages": messages, **given})
        answer = self._channel.receive()
        if answer["type"] == "end":
            raise SystemExit
        if answer.get("text") is None:
            raise ModelError(answer.get("error") or "the answer is empty", cut_off=bool(answer.get("cut_off")))
        return (CutOffText if answer.get("cut_off") else str)(answer["text"])

    def consult(
        self,
        prompt: str | Sequence[Mapping[str, str]],
        robots: Sequence[Robot],
        *,
        temperature: float = 0,
        max_tokens: int | None = None,
    ) -> list[Decision]:
        """A decision for each of `robots`, in order. One that the model fails skips, and says why.

        If the reply can't be read, the model is asked once more. Without `max_tokens` the operator's cap applies.
        """
        return self._put(prompt, Question(robots), temperature=temperature, max_tokens=max_tokens).decisions

    def advise(
        self,
        prompt: str | Sequence[Mapping[str, str]],
        robots: Sequence[Robot],
        *,
        temperature: float | None = None,
        coins: Sequence[str] = (),
    ) -> Advice:
        """As `consult`, but the model also gives a forecast, a note, and a coin to breed on.

        With `coins`, it gives the `predictions` for each of those in place of the forecasts.
        """
        children = {robot.id: self.free_coins(robot) for robot in robots if robot.may_breed}
        return self._put(prompt, Question(robots, True, children, coins), temperature=temperature)

    def free_coins(self, robot: Robot) -> list[str]:
        """Those that a child of this robot could trade, this hour."""
        guardian_coins = {each.coin for each in self.robots if each.parent is None}
        taken = self._places.values()
        return [coin for coin in self._coins_now if coin not in guardian_coins and [robot.desk, coin] not in taken]

    def transport(self) -> Any:
        """For `openai.DefaultHttpxClient(transport=...)` or its async twin: the client then talks through `ask`."""
        from league_sdk._transport import Transport

        return Transport(self.ask, ModelError, lambda: self.model_name)

    def run(self) -> None:
        """Play until the league ends the season."""
        if "LEAGUE_SCRATCH" not in os.environ and sys.stdin.isatty():
            sys.exit("A machine is started by the league. Try this one with `league agent check FOLDER`.")
        channel = wire()
        while (message := channel.receive())["type"] != "end":
            if message["type"] == "start":
                channel.send(self.answer_start(message, channel, os.environ.get("LEAGUE_SCRATCH")))
            elif message["type"] == "hour":
                channel.send(self.answer_hour(message))

    def _put(self, prompt: str | Sequence[Mapping[str, str]], question: Question, **options: Any) -> Advice:
        advice = advice_of(partial(self.ask, **options), prompt, question, self.language)
        self._model_failure = advice.failure or self._model_failure
        return advice

    # The protocol

    def answer_start(
        self, message: Mapping[str, Any], channel: Channel, scratch: str | None, plotted: Plotted | None = None
    ) -> dict[str, Any]:
        """The protocol's `ready` message for a `start` message. `plot` fills `plotted`. For hosts of a machine."""
        self._channel, self._plotted = channel, plotted
        self.name, self.seed, self.rules = message["machine"], message["seed"], message["rules"]
        self.language = message.get("language") or "en"
        self.is_guest = bool(message.get("guest"))
        self.model_name = (message.get("model") or {}).get("name")
        self.round_trip = 2 * float(self.rules.get("fee", 0.006))
        self._minimum_order = float(self.rules.get("minimum_order", 5))
        hours = hours_given(self.history_hours, self.warm_up)
        self.histories = {coin: History(coin, hours=hours) for coin in message["coins"]}

        self._journal = Journal(scratch) if scratch else None
        saved = self._journal.load() if self._journal else {}
        self.state = saved.get("state", getattr(self, "state", {}))
        self._has_state = bool(saved or self.state)  # once it has had any, emptying it must be saved too
        self._learns = type(self).learn is not Machine.learn
        kind = type(self)
        self._predicts = (kind.predict_candle, kind.predict_candles) != (
            Machine.predict_candle,
            Machine.predict_candles,
        )
        self._learnt_until: dict[str, int] = saved.get("learnt_until", {})
        self._places: dict[str, list[Any]] = saved.get("places", {})  # hunters' desks and coins, dead ones' too
        self._last_said: dict[str, tuple[str, int]] = {}
        self._hours = 0

        for coin, series in message["history"].items():
            self.histories[coin]._opening = len(series)
        # In order of time, so that learning from one coin never sees another's future.
        rows = [(row, coin) for coin, series in message["history"].items() for row in series]
        for row, coin in sorted(rows, key=lambda item: item[0][0]):
            self._take(coin, row)
        return {"type": "ready"}

    def _take(self, coin: str, row: Sequence[Any]) -> None:
        history = self.histories[coin]
        history.append(row if type(row) is Candle else Candle(row[0], *map(float, row[1:6])))
        if self._learns and (coin not in self._learnt_until or row[0] > self._learnt_until[coin]):
            self.learn(history)
            self._learnt_until[coin] = row[0]

    def answer_hour(self, message: Mapping[str, Any]) -> dict[str, Any]:
        """The protocol's `decisions` message for an `hour` message. For hosts of a machine, not for its author."""
        self.time = time = datetime.fromisoformat(message["time"])
        self.results = results = message.get("results") or ()
        self.progress = message.get("progress")
        self._coins_now = candles = message["candles"]
        self._hours, self._model_failure = self._hours + 1, None
        robots, able, parents = [], [], []
        for account in message["robots"]:
            robot = account if type(account) is Robot else Robot(account, time, self._minimum_order)
            robots.append(robot)
            if robot.parent:
                self._places[robot.id] = [robot.desk, robot.coin]
            if robot.status == "active" and robot.coin in candles:
                able.append(robot)
                if robot.may_breed:
                    parents.append(robot)
        self.robots = robots
        for entry in results:
            if entry.get("kind") == "birth":
                self._places[entry["robot"]] = [entry["desk"], entry["coin"]]
        for coin, row in candles.items():
            self._take(coin, row)

        decisions, said = self._decisions(able), []
        children = self._children(parents, decisions) if parents else {}
        for decision in decisions:
            if decision.robot in children or self._is_news(decision):
                said.append(_as_sent(decision, children.get(decision.robot)))
        answer = {"type": "decisions", "time": message["time"], "decisions": said}
        if self._predicts and (predicted := self.predict_candles({coin: self.histories[coin] for coin in candles})):
            answer["predictions"] = predictions_as_sent(predicted)
        if self._model_failure:
            answer["model_failure"] = self._model_failure
        # Before the answer: once the league has it, the state behind it is safe.
        if self._journal:
            self._save_to(self._journal)
        return answer

    def _save_to(self, journal: Journal) -> None:
        self._has_state = self._has_state or bool(self.state or self._learnt_until or self._places)
        if self._has_state:
            journal.save({"state": self.state, "learnt_until": self._learnt_until, "places": self._places})

    def _decisions(self, robots: Sequence[Robot]) -> list[Decision]:
        warm, decisions = robots, []
        if (need := self.warm_up) > 1:  # a robot that can act has this hour's candle at least
            warm = [robot for robot in robots if len(self.histories[robot.coin]) >= need]
            decisions = [self._skip_until_warm(robot) for robot in robots if robot not in warm]
        for decision in self.decide_all(warm) if warm else ():
            if decision is None:
                continue
            if not isinstance(decision, Decision):
                raise TypeError(f"a decision is made by `robot.buy(reason)` and the like, but this is {decision!r}")
            decisions.append(decision)
        return decisions

    def _skip_until_warm(self, robot: Robot) -> Decision:
        have, need = len(self.histories[robot.coin]), self.warm_up
        return robot.skip(
            self.say(f"It has {have} candles and needs {need}.", es=f"Tiene {have} velas y necesita {need}.")
        )

    def _children(self, parents: Sequence[Robot], decisions: list[Decision]) -> dict[str, str]:
        """Each parent's choice of coin. A parent with no decision is given one to carry its request."""
        children: dict[str, str] = {}
        taken: list[tuple[int, str]] = []
        for robot in parents:
            action = next((decision.action for decision in decisions if decision.robot == robot.id), None)
            free = [coin for coin in self.free_coins(robot) if (robot.desk, coin) not in taken]
            # The child's stake comes out of the cash that a buy would spend.
            if action != "buy" and free and (coin := self.breed(robot, free)):
                children[robot.id] = coin
                taken.append((robot.desk, coin))
                if action is None:
                    decisions.append(robot.hold(self.say("It has earned a child.", es="Se ha ganado una cría.")))
        return children

    def _is_news(self, decision: Decision) -> bool:
        action, hour = self._last_said.get(decision.robot, ("", 0))
        if decision.action == action and action in ("hold", "skip") and self._hours - hour < self.repeat_hours:
            return False
        self._last_said[decision.robot] = decision.action, self._hours
        return True


def _as_sent(decision: Decision, child: str | None) -> dict[str, Any]:
    sent: dict[str, Any] = {"robot": decision.robot, "action": decision.action, "reason": decision.reason}
    if decision.fraction != 1:
        sent["fraction"] = decision.fraction
    if decision.forecast is not None:
        sent["forecast"] = round(float(decision.forecast), 4)
    if child is not None:
        sent["breed"] = child
    return sent
