"""One situation in eight renderings, beside one rendering eight times."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from statistics import fmean

from app.evidence.figures import Figure, Reason, known, missing
from app.evidence.statistics import bootstrap, stats
from app.evidence.statistics.claims import Label, label
from app.lab import renderings
from app.lab.charts import Dots, Strip
from app.lab.jobs import QuestionJob, Run, digest
from app.lab.periods import Window
from app.lab.report import SHARE, Report, Section, Table, settings_of, too_few, written
from app.lab.runner import StudyRunner
from app.machines.models.asks import Conversation, Outcome, Request
from app.system.clock import iso
from league_sdk import Robot, read_advice

STATES = 30
MIN_STATES = 20  # that the model answered in full
NO_ORDER, UNREADABLE = "no order", "unreadable"
_NO_PROMPTS = Reason("not_applicable", "no_prompts", "not applicable (it sent no prompt to a model)")
_SAME = Reason("undefined", "same_renderings", "undefined (its prompts have no numbers, fields or punctuation to vary)")
_METHOD = (
    f"Each machine plays one window while its prompts are recorded. {STATES} of them, evenly spaced, go to its model "
    "again in 8 renderings of equal content, and 8 times unchanged. The flip rate is the share of answers that differ "
    "from the commonest."
)
_ACCOUNT = dict.fromkeys(("desk", "cash", "quantity", "value", "baseline", "cost", "closed_trades"), 1) | dict.fromkeys(
    ("coin", "parent", "status", "profit_factor", "probation", "may_breed", "opened_at")
)


@dataclass(frozen=True)
class State:
    hour: datetime
    distinct_renderings: int
    reworded: list[str]  # the action for each rendering
    repeated: list[str]


@dataclass(frozen=True)
class WordingResult:
    name: str
    label: Label
    flip_rate: Figure
    repeat_flip_rate: Figure
    difference: Figure
    sensitive: bool | None
    states: list[State]


def study(runner: StudyRunner, window: Window) -> Report:
    runs = [Run(subject, window, runner.seed) for subject in runner.subjects if subject.assignment]
    planned = {
        run.subject.name: [
            QuestionJob(run.subject, digest(run.key, "wording", place), 2 * renderings.COUNT, window.start)
            for place in range(STATES)
        ]
        for run in runs
    }
    question_jobs: list[QuestionJob] = []
    for played in runner.play(runs, [each for plans in planned.values() for each in plans]):
        chosen = _evenly(_deciding(runner.conversations(played)))
        question_jobs += map(_filled, planned[played.run.subject.name], chosen)
    answered = list(zip(question_jobs, runner.put_questions(question_jobs), strict=True))

    results, sections = [], []
    for subject in runner.subjects:
        own = [(asked, outcomes) for asked, outcomes in answered if asked.subject is subject]
        read = [(state, asked, outcomes) for asked, outcomes in own if (state := _state(asked, outcomes))]
        marked = label("replay", window.start, subject.entrant.model)
        results.append(result := _result(subject.name, marked, [state for state, _, _ in read], bool(own)))
        worst = max(read, key=lambda each: stats.flip_rate(each[0].reworded), default=None)
        sections.append(_section(result, _example(*worst) if worst else []))
    settings = settings_of(runner.subjects, [window], runner.seed)
    found: dict[str, object] = {"renderings": renderings.names(), "machines": results}
    return Report("wording", "Reworded prompts", _METHOD, settings, found, sections)


def action_in(reply: str) -> str:
    """The orders in a reply, as the SDK reads them, such as `g1 buy, g3 sell`."""
    if word := re.fullmatch(r"\W*(?:(buy|sell)|hold|skip)\W*", reply.lower()):  # to a machine that reads it itself
        return word[1] or NO_ORDER
    now, named = datetime.fromtimestamp(0, UTC), sorted(set(re.findall(r"\b[gh]\d{1,3}\b", reply.lower())))
    for ids in (named, ["the robot"]):
        robots = [Robot(_ACCOUNT | {"id": each}, now) for each in ids]
        advice = read_advice(reply, robots)
        if len(advice.unreadable) < len(robots):
            orders = (each for each in advice.decisions if each.action in ("buy", "sell"))
            return ", ".join(f"{each.robot} {each.action}".removeprefix("the robot ") for each in orders) or NO_ORDER
    return UNREADABLE


def _deciding(conversations: list[Conversation]) -> list[Conversation]:
    """One an hour: the last that gave an action, since earlier ones may only gather opinions."""
    by_hour: dict[datetime, Conversation] = {}
    for each in conversations:
        if each.hour not in by_hour or action_in(each.text or "") != UNREADABLE:
            by_hour[each.hour] = each
    return list(by_hour.values())


def _evenly(recorded: list[Conversation]) -> list[Conversation]:
    count = min(STATES, len(recorded))
    return [recorded[(2 * place + 1) * len(recorded) // (2 * count)] for place in range(count)]


def _filled(plan: QuestionJob, said: Conversation) -> QuestionJob:
    request = Request(
        messages=said.messages, temperature=said.temperature, max_tokens=said.max_tokens, schema=said.schema
    )
    reworded = [renderings.rendered(request, style) for style in range(renderings.COUNT)]
    return replace(plan, hour=said.hour, requests=(*reworded, *[request] * renderings.COUNT))


def _state(asked: QuestionJob, outcomes: list[Outcome]) -> State | None:
    """None if a call failed, or if no reply can be read: neither says anything about wording."""
    actions = [action_in(outcome.text or "") for outcome in outcomes]
    if any(outcome.error for outcome in outcomes) or set(actions) == {UNREADABLE}:
        return None
    distinct = len({request.messages for request in asked.requests})
    return State(asked.hour, distinct, actions[: renderings.COUNT], actions[renderings.COUNT :])


def _result(name: str, marked: Label, states: list[State], prompted: bool) -> WordingResult:
    reason = too_few("states", len(states), MIN_STATES) if prompted else _NO_PROMPTS
    if reason := reason or (_SAME if all(state.distinct_renderings == 1 for state in states) else None):
        return WordingResult(name, marked, missing(reason), missing(reason), missing(reason), None, states)
    reworded = stats.floats([stats.flip_rate(state.reworded) for state in states])
    repeated = stats.floats([stats.flip_rate(state.repeated) for state in states])
    extra = reworded - repeated
    interval = bootstrap.interval(extra[bootstrap.resample(f"{digest(states)}wording", len(states))].mean(axis=1))
    rates = known(fmean(reworded)), known(fmean(repeated)), known(fmean(extra), interval)
    return WordingResult(name, marked, *rates, interval[0] > 0, states)


def _example(state: State, asked: QuestionJob, outcomes: list[Outcome]) -> list[tuple[str, str]]:
    return [
        (
            f"{iso(state.hour)}, {name}: {action}",
            "\n\n".join([*(message.content for message in request.messages), f"Reply: {outcome.text}"]),
        )
        for name, action, request, outcome in zip(
            renderings.names(), state.reworded, asked.requests, outcomes, strict=False
        )
    ]


def _section(result: WordingResult, example: list[tuple[str, str]]) -> Section:
    if result.sensitive is None:
        return Section(result.name, result.label, f"{written(result.flip_rate, SHARE).capitalize()}.", quotes=example)
    finding = "Wording changes its decisions" if result.sensitive else "No effect of wording is shown"
    finding += (
        f": {written(result.flip_rate, SHARE)} of its answers flip when reworded, and "
        f"{written(result.repeat_flip_rate, SHARE)} when merely repeated."
    )
    rows = [
        ["States", str(len(result.states))],
        ["Flip rate, reworded", written(result.flip_rate, SHARE)],
        ["Flip rate, repeated", written(result.repeat_flip_rate, SHARE)],
        ["Difference", written(result.difference, "{:+.1%}")],
        ["Unreadable replies", str(sum((each.reworded + each.repeated).count(UNREADABLE) for each in result.states))],
    ]
    changed = [
        Strip(name, [fmean(each.reworded[style] != each.repeated[0] for each in result.states)])
        for style, name in enumerate(renderings.names())
    ]
    chart = Dots("Share of states in which a rendering's action differs from the unchanged prompt's", changed, SHARE)
    return Section(result.name, result.label, finding, [chart], [Table(("Measure", "Figure"), rows)], example)
