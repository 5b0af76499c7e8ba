"""The names that the league offers now: commands, routes, pages, settings and library calls."""

import ast
import inspect
import re
from importlib import import_module

import typer.main
from fastapi.routing import iter_route_contexts

from app.cli.main import COMMANDS
from app.installation.settings import Section
from app.web.application import create_app
from tests.support.commands import ROOT

LIBRARIES = ("league_sdk", "league_sdk.testing", "league_lab", "league_verify")


def commands():
    """Each with its flags."""

    def walk(path, command):
        yield f"league {path}", {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        for name, inner in getattr(command, "commands", {}).items():
            yield from walk(f"{path} {name}", inner)

    for name in COMMANDS:
        yield from walk(name, typer.main.get_command(import_module(f"app.cli.{name}").app))


def routes(home):
    """Each with its queries. What a part of the path is called doesn't matter."""
    app = create_app(home)
    app.state.site.store.close()
    for route in iter_route_contexts(app.routes):
        asked = getattr(route, "dependant", None)
        for method in route.methods or ():
            yield (
                f"{method} {re.sub(r'{.*?}', '*', route.path)}",
                {each.alias for each in getattr(asked, "query_params", ())},
            )


def settings():
    """From what reads them, so that a setting which is only still documented counts as gone."""
    names = set(re.findall(r"\{\$(LEAGUE_\w+)", (ROOT / "deploy/Caddyfile").read_text()))
    names |= set(re.findall(r"POSTGRES_PASSWORD: \$\{(LEAGUE_\w+)", (ROOT / "docker-compose.yml").read_text()))
    for path in (path for path in (ROOT / "app").rglob("*.py") if "templates" not in path.parts):
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.ClassDef(name=name, bases=[ast.Name(id=Section.__name__)]):
                    module = import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
                    names |= {f"LEAGUE_{field.upper()}" for field in getattr(module, name).model_fields}
                case (
                    ast.Assign(value=ast.Constant(value=str(name)))
                    | ast.Call(func=ast.Attribute(attr="get"), args=[ast.Constant(value=str(name)), *_])
                ) if re.fullmatch(r"LEAGUE_[A-Z_]*[A-Z]", name):
                    names.add(name)
    yield "settings", names


def library(name):
    """Each class with its members, and each function or method with its parameters."""
    module = import_module(name)
    for public in module.__all__:
        thing = getattr(module, public)
        if inspect.isfunction(thing):
            yield f"{name}.{public}", set(inspect.signature(thing).parameters)
        elif inspect.isclass(thing):
            ours = [each for each in thing.__mro__ if each.__module__.startswith("league_")]
            members = {member for each in ours for member in (*vars(each), *inspect.get_annotations(each))}
            members |= {
                member for each in ours for member in re.findall(r"self\.(\w+)[^=\n(]* = ", inspect.getsource(each))
            }
            yield f"{name}.{public}", members
            for member in members:
                if inspect.isfunction(method := inspect.getattr_static(thing, member, None)):
                    yield f"{name}.{public}.{member}", set(inspect.signature(method).parameters)


def surface(home):
    return dict([*commands(), *routes(home), *settings(), *(each for name in LIBRARIES for each in library(name))])
