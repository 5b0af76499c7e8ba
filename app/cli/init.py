import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

from app.cli.common import command, tell
from app.cli.doctor import doctor
from app.installation import environment
from app.installation.legible_settings import legible_settings
from app.operations import first_settings
from app.operations.first_settings import QUESTIONS, Question
from app.system.errors import BadInput

app = command()

_SETTINGS = [question.setting for question in QUESTIONS]
_BEFORE_THE_SERVER = _SETTINGS[: _SETTINGS.index("LEAGUE_FIELD_URL")]


@app.command()
def init(
    name: Annotated[str | None, typer.Option(help="The league's name.")] = None,
    language: Annotated[str | None, typer.Option(help="en or es.")] = None,
    public_url: Annotated[str | None, typer.Option(help="Where spectators reach the site.")] = None,
    contact: Annotated[str | None, typer.Option(help="How spectators can reach you.")] = None,
    venue: Annotated[str | None, typer.Option(help="The exchange whose prices it plays.")] = None,
    stablecoin: Annotated[str | None, typer.Option(help="Such as USDT, if it has no USD markets.")] = None,
    field: Annotated[str | None, typer.Option(metavar="MODEL,MODEL", help="The models that compete.")] = None,
    field_url: Annotated[str | None, typer.Option(help="Their server. Its key is taken from LEAGUE_FIELD_KEY.")] = None,
    alerts: Annotated[str | None, typer.Option(metavar="URL,URL", help="Apprise addresses for your alerts.")] = None,
    witnesses: Annotated[str | None, typer.Option(metavar="FILE", help="A policy file of witnesses.")] = None,
    backups: Annotated[str | None, typer.Option(metavar="DIR", help="A folder for daily backups.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Ask nothing: what has no flag keeps its default.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Change a `.env` that is there.")] = False,
) -> None:
    """Set up a new league: answer a few questions, and it writes `.env` and runs the doctor."""
    path, asks = environment.env_file(), not yes and sys.stdin.isatty()
    if asks:
        with suppress(ImportError):  # Windows has none, and its console edits lines itself
            import readline  # noqa: F401
    if os.path.lexists(path) and not overwrite:
        overwrite = asks and typer.confirm(f"{path} is already there. Change it, and keep a copy?", err=True)
        if not overwrite:
            raise BadInput(f"{path} is already there, and was left as it is. Edit it, or give --overwrite.")
    flags = name, language, public_url, contact, venue, stablecoin, field_url, field, None, alerts, witnesses, backups
    given = {question: flag for question, flag in zip(QUESTIONS, flags, strict=True) if flag is not None}
    answers = _answers(given, asks)
    kept = first_settings.write(path, answers, overwrite=overwrite)
    print(f"Wrote {path}{f', and kept the former one as {kept}' if kept else ''}. The doctor now checks it.\n")
    try:
        doctor()
    except typer.Exit as done:
        first = "Mend each failure, and then start" if done.exit_code else "Start"
        print(f"{first} the league with `make run` or `league run`.")
        raise


def _answers(flags: dict[Question, str], asks: bool) -> dict[str, str]:
    """For each setting: its flag, else this shell's value, else the answer, else what the file had."""
    former = legible_settings()
    # One that is set for this shell only would be lost when the league is started from another.
    answers = {setting: environment.from_process().get(setting, "") for setting in _SETTINGS}
    answers |= {question.setting: first_settings.tidied(question, flag) for question, flag in flags.items()}
    if asks:
        first_settings.check(answers | {"LEAGUE_FIELD": ""}, former)  # or a wrong flag is held against every answer
        tell("Press Enter to keep what is in brackets, or answer no to leave something out.")
    for question in QUESTIONS:
        if question not in flags and not answers[question.setting]:
            answers[question.setting] = first_settings.former_answer(question, answers, former)
            if asks and question.applies(answers):
                _ask(question, answers, former)
    first_settings.check(answers, former)
    return answers


def _ask(question: Question, answers: dict[str, str], former: dict[str, str]) -> None:
    default = answers[question.setting] or question.default
    text = f"{question.text} [{'as it is' if question.secret else default}]" if default else question.text
    while True:
        try:
            typed = typer.prompt(text, "", question.secret, show_default=False, err=True)
            answers[question.setting] = first_settings.tidied(question, typed) if typed.strip() else default
            waits = question.setting in _BEFORE_THE_SERVER
            first_settings.check(answers | {"LEAGUE_FIELD": ""} if waits else answers, former)
        except BadInput as error:
            tell(str(error))
        else:
            return
