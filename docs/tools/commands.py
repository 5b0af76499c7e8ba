"""The page of commands, from their own help."""

from collections.abc import Iterator
from html import escape
from importlib import import_module
from typing import Any

import typer.main

from app.cli.main import GROUPS
from docs.tools.tables import as_markdown


def page() -> str:
    parts = ["# Commands", "This page is made from the code. `league COMMAND --help` says the same."]
    for group, names in GROUPS.items():
        parts.append(f"## {group}")
        for name in names:
            parts += _described(f"league {name}", typer.main.get_command(import_module(f"app.cli.{name}").app))
    return "\n\n".join(parts)


def _described(name: str, command: Any) -> Iterator[str]:
    yield f"### `{name}`"
    yield escape(command.help or "", quote=False)
    if shown := [each for each in command.params if not each.hidden]:
        yield as_markdown(["option", "default", "meaning"], map(_row, shown))
    for inner, each in getattr(command, "commands", {}).items():
        yield from _described(f"{name} {inner}", each)


def _row(parameter: Any) -> list[str]:
    names = [name if name.startswith("-") else name.upper() for name in (*parameter.opts, *parameter.secondary_opts)]
    has_default = parameter.default is not False and parameter.default not in (None, "")
    default = "required" if parameter.required else f"`{parameter.default}`" if has_default else ""
    return [", ".join(f"`{name}`" for name in names), default, escape(parameter.help or "", quote=False)]
