"""What a table of predictions shows, in sentences that need no statistics."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime

from app.predictions.table import PredictionRow, PredictionTable, QuestionTable
from app.rules.records import QUESTIONS, Entrant, Question
from app.system.translation import Catalogue

_CATALOGUE = Catalogue(__file__)
_WORDS = {
    "up": "direction",
    "wider": "the size of the swing",
    "better": "Right about {subject} {rate}% of the time ({low} to {high}).",
    "worse": "Right about {subject} only {rate}% of the time ({low} to {high}), which is worse than a coin toss.",
    "not_shown": "Nothing shown about {subject}.",
    "silent": "It has given no predictions.",
    "waiting": "No prediction has been scored yet. Each is scored two hours after it is made.",
    "nobody_predicts": "No machine has given a prediction.",
    "nobody": "No machine is shown to beat a coin toss on {subject}.",
    "leader": "{name} is right about {subject} {rate}% of the time ({low} to {high}).",
    "ahead": "It is shown to be better at that than every other machine.",
    "tied": "On that it can't yet be told apart from {names}.",
    "level_with_rule": "It is not shown to beat a simple rule of thumb.",
    "behind_rule": "A simple rule of thumb does better.",
    "beats_coin": "{name} is now shown to beat a coin toss on {subject}: right {rate}% of the time ({low} to {high}).",
    "under_coin": "{name} is now shown to be worse than a coin toss on {subject}: right {rate}% ({low} to {high}).",
    "beats_rule": "{name} is now shown to beat the rule of thumb on {subject}.",
    "under_rule": "{name} is now shown to be worse than the rule of thumb on {subject}.",
    "beats_others": "{name} is now shown to be better than {names} on {subject}.",
    "generated": "These prices were generated, so no model can remember them, and they show nothing of real markets.",
    "known": "This is a replay: its prices were known before it was played.",
    "remembered": "{names} could remember these prices: they are from before the end of the model's training.",
    "cutoff_unknown": "{names} might remember these prices: the end of the model's training is not known.",
    "unseen": "{names} can't remember these prices: they are from after the end of the model's training.",
}


def say(phrase: str, language: str = "en", **values: object) -> str:
    return _CATALOGUE.gettext(language, _WORDS[phrase]).format(**values)


def about_machine(table: PredictionTable, name: str, language: str = "en") -> str:
    """What is shown comes first."""
    rows = {question: row for question in reversed(QUESTIONS) if (row := table.of(question).row(name))}
    if not any(row.answered for row in rows.values()):
        return say("silent" if any(row.hours for row in rows.values()) else "waiting", language)
    ordered = sorted(rows.items(), key=lambda item: item[1].against_coin == "not_shown")
    return " ".join(say(row.against_coin, language, **_figures(row, question, language)) for question, row in ordered)


def headline(table: PredictionTable, language: str = "en") -> list[str]:
    """One short paragraph for each question, with what is shown first."""
    if not table.has_answers:
        return [say("nobody_predicts" if table.up.hours or table.wider.hours else "waiting", language)]
    return [_about_question(table.of(question), question, language) for question in in_order(table)]


def in_order(table: PredictionTable) -> list[Question]:
    """A question on which something is shown comes first, and otherwise the one that is settled sooner."""
    return sorted(QUESTIONS, key=lambda question: (leader(table.of(question)) is None, question == "up"))


def leader(table: QuestionTable) -> PredictionRow | None:
    """Of those that beat a coin toss and that nobody beats, the one whose interval starts highest."""
    shown = [row for row in table.machines if row.against_coin == "better"]
    return max(shown, key=lambda row: (-row.best_rank, row.low), default=None)


def _about_question(table: QuestionTable, question: Question, language: str) -> str:
    best = leader(table)
    if best is None:
        return say("nobody", language, subject=say(question, language))
    sentences = [say("leader", language, name=best.name, **_figures(best, question, language))]
    if tied := [row.name for row in table.machines if is_tied(best, row)]:
        sentences.append(say("tied", language, names=_listed(tied, language)))
    elif best.worst_rank == 1 < len(table.machines):
        sentences.append(say("ahead", language))
    # Three in four sounds like skill, though a rule of one line can get as much.
    if best.against_rule != "better":
        sentences.append(say("behind_rule" if best.against_rule == "worse" else "level_with_rule", language))
    return " ".join(sentences)


def is_tied(first: PredictionRow, second: PredictionRow) -> bool:
    return first is not second and first.name not in second.better_than and second.name not in first.better_than


Finding = tuple[Question, str, str, str]
"""A question, a machine, a phrase, and the machine that it is compared with, if any."""


def findings(table: PredictionTable) -> Iterator[Finding]:
    for question in QUESTIONS:
        for row in table.of(question).machines:
            for verdict, rival in ((row.against_coin, "coin"), (row.against_rule, "rule")):
                if verdict != "not_shown" and row.answered:
                    yield question, row.name, f"{'beats' if verdict == 'better' else 'under'}_{rival}", ""
            yield from ((question, row.name, "beats_others", other) for other in row.better_than)


def announcements(table: PredictionTable, new: Iterable[Finding], language: str = "en") -> Iterator[str]:
    grouped: dict[tuple[Question, str, str], list[str]] = {}
    for question, name, phrase, other in new:
        grouped.setdefault((question, name, phrase), []).append(other)
    for (question, name, phrase), others in grouped.items():
        if row := table.of(question).row(name):
            yield say(phrase, language, name=name, names=_listed(others, language), **_figures(row, question, language))


def about_memory(mode: str, start: datetime, entrants: Iterable[Entrant], language: str = "en") -> list[str]:
    """Whether a replay's prices could be remembered. Each model is named once."""
    if mode != "replay":
        return [say("generated", language)] * (mode == "synthetic")
    names: dict[str, list[str]] = {"remembered": [], "cutoff_unknown": [], "unseen": []}
    for entrant in entrants:
        if entrant.model:
            names[_memory_of(entrant.model.cutoff, start)].append(entrant.name)
    about_models = [say(phrase, language, names=_listed(own, language)) for phrase, own in names.items() if own]
    return about_models or [say("known", language)]


def _memory_of(cutoff: str | None, start: datetime) -> str:
    try:
        return "unseen" if start.date() > date.fromisoformat(cutoff or "") else "remembered"
    except ValueError:
        return "cutoff_unknown"


def _figures(row: PredictionRow, question: Question, language: str) -> dict[str, str]:
    # Whole points would put the end of an interval that only just clears a coin at 50.
    places = 1 if row.against_coin != "not_shown" and 50 in (round(100 * row.low), round(100 * row.high)) else 0
    shares = {"rate": row.hit_rate, "low": row.low, "high": row.high}
    written = {name: f"{100 * share:.{places}f}" for name, share in shares.items()}
    point = "," if language == "es" else "."
    return {name: text.replace(".", point) for name, text in written.items()} | {"subject": say(question, language)}


def _listed(names: list[str], language: str) -> str:
    from babel.lists import format_list  # slow to import

    return format_list(names, locale=language)
