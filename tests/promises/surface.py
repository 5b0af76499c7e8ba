"""The names that outside programs use, a line each: commands, flags, routes, fields, settings and library calls."""

import inspect
import re
from importlib import import_module

import typer.main

import league_sdk
import league_verify
from app.cli.main import COMMANDS
from app.web.application import create_app
from tests.support.commands import ROOT


def commands():
    def walk(path, command):
        yield f"command {path}"
        for parameter in command.params:
            for name in (*parameter.opts, *parameter.secondary_opts):
                yield f"command {path} {name}"
        for name, inner in getattr(command, "commands", {}).items():
            yield from walk(f"{path} {name}", inner)

    for name in COMMANDS:
        yield from walk(name, typer.main.get_command(import_module(f"app.cli.{name}").app))


def routes(home):
    app = create_app(home)
    with app.state.site.store:
        described = app.openapi()
    for path, methods in described["paths"].items():
        for method, operation in methods.items():
            yield f"route {method.upper()} {path}"
            for parameter in operation.get("parameters", ()):
                if parameter["in"] == "query":
                    yield f"route {method.upper()} {path}?{parameter['name']}"
    for name, schema in described["components"]["schemas"].items():
        yield from (f"field {name}.{field}" for field in schema.get("properties", ()))


def settings():
    return (f"setting {name}" for name in re.findall(r"^# (LEAGUE_\w+)=", (ROOT / ".env.example").read_text(), re.M))


def library(module):
    def parameters(path, function):
        for place, parameter in enumerate(inspect.signature(function).parameters.values()):
            yield f"python {path}({parameter.name}{'' if parameter.kind is parameter.KEYWORD_ONLY else f' at {place}'})"

    for name in module.__all__:
        thing, path = getattr(module, name), f"{module.__name__}.{name}"
        yield f"python {path}"
        if inspect.isfunction(thing):
            yield from parameters(path, thing)
            continue
        for member in {*vars(thing), *inspect.get_annotations(thing)}:
            if member == "__init__" or not member.startswith("_"):
                yield f"python {path}.{member}"
                if inspect.isfunction(function := vars(thing).get(member)):
                    yield from parameters(f"{path}.{member}", function)


def surface(home):
    return {*commands(), *routes(home), *settings(), *library(league_sdk), *library(league_verify)}
