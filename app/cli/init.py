import os
import sys
from typing import Annotated

import typer

from app.cli.common import command, tell
from app.cli.doctor import doctor
from app.installation import environment
from app.operations import first_settings
from app.operations.first_settings import QUESTIONS, Question
from app.system.errors import BadInput

app = command()

_BEFORE_THE_SERVER = ("LEAGUE_NAME", "LEAGUE_LANGUAGE", "LEAGUE_PUBLIC_URL", "LEAGUE_VENUE", "LEAGUE_STABLECOIN")


@app.command()
def init(
    name: Annotated[str | None, typer.Option(help="The league's name.")] = None,
    language: Annotated[str | None, typer.Option(help="en or es.")] = None,
    public_url: Annotated[str | None, typer.Option(help="Where spectators reach the site.")] = None,
    venue: Annotated[str | None, typer.Option(help="The exchange whose prices it plays.")] = None,
    stablecoin: Annotated[str | None, typer.Option(help="Such as USDT, if it has no USD markets.")] = None,
    field: Annotated[str | None, typer.Option(metavar="MODEL,MODEL", help="The models that compete.")] = None,
    field_url: Annotated[str | None, typer.Option(help="Their server. Its key is taken from LEAGUE_FIELD_KEY.")] = None,
    alerts: Annotated[str | None, typer.Option(metavar="URL,URL", help="Apprise addresses for your alerts.")] = None,
    witnesses: Annotated[str | None, typer.Option(metavar="FILE", help="A policy file of witnesses.")] = None,
    backups: Annotated[str | None, typer.Option(metavar="DIR", help="A folder for daily backups.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Ask nothing: what has no flag keeps its default.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace `.env`, and keep a copy of it.")] = False,
) -> None:
    """Set up a new league: answer a few questions, and it writes `.env` and runs the doctor."""
    path, asks = environment.env_file(), not yes and sys.stdin.isatty()
    if os.path.lexists(path) and not overwrite:
        overwrite = asks and typer.confirm(f"{path} is already there. Replace it, and keep a copy?", err=True)
        if not overwrite:
            raise BadInput(f"{path} is already there, and was left as it is. Edit it, or give --overwrite.")
    flags = name, language, public_url, venue, stablecoin, field_url, field, None, alerts, witnesses, backups
    given = {question: flag for question, flag in zip(QUESTIONS, flags, strict=True) if flag is not None}
    # One that is set for this shell only would be lost when the league is started from another.
    answers = {question.setting: environment.from_process().get(question.setting, "") for question in QUESTIONS}
    answers |= {question.setting: first_settings.tidied(question, flag) for question, flag in given.items()}
    if asks:
        first_settings.check(answers | {"LEAGUE_FIELD": ""})  # or a wrong flag would be held against every answer
        tell("Press Enter to keep a default, or to leave something out for now.")
        for question in QUESTIONS:
            if question not in given and not answers[question.setting] and question.applies(answers):
                _ask(question, answers)
    first_settings.check(answers)
    kept = first_settings.write(path, answers, overwrite=overwrite)
    print(f"Wrote {path}{f', and kept the former one as {kept}' if kept else ''}. The doctor now checks it.\n")
    try:
        doctor()
    except typer.Exit as done:
        first = "Mend each failure, and then start" if done.exit_code else "Start"
        print(f"{first} the league with `make run` or `league run`.")
        raise


def _ask(question: Question, answers: dict[str, str]) -> None:
    while True:
        try:
            typed = typer.prompt(
                question.text, question.default, question.secret, show_default=bool(question.default), err=True
            )
            answers[question.setting] = first_settings.tidied(question, typed)
            waits = question.setting in _BEFORE_THE_SERVER
            first_settings.check(answers | {"LEAGUE_FIELD": ""} if waits else answers)
        except BadInput as error:
            tell(str(error))
        else:
            return
