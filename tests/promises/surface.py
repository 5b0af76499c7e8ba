"""The names that outside programs use, a line each: commands, routes, pages, fields, settings and library calls."""

import ast
import inspect
import re
from importlib import import_module

import typer.main
from fastapi.routing import iter_route_contexts

import league_sdk
import league_verify
from app.cli.main import COMMANDS
from app.installation.settings import Section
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


def pages(home):
    """Every route that the API's description leaves out, with the queries and form fields that it reads."""
    app = create_app(home)
    app.state.site.store.close()
    for route in iter_route_contexts(app.routes):
        for method in () if route.include_in_schema else route.methods:
            yield f"page {method} {route.path}"
            asked = getattr(route, "dependant", None)
            for field in (*asked.query_params, *asked.body_params) if asked else ():
                yield f"page {method} {route.path}?{field.alias}"


def sources():
    """The modules of `app`, by name. Templates are machines' programs, and not for importing."""
    for path in sorted((ROOT / "app").rglob("*.py")):
        if "templates" not in path.parts and path.name != "__main__.py":
            name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
            yield name, ast.parse(path.read_bytes())


def settings():
    """From what reads them, so that a setting which is only still documented counts as gone."""
    names = set(re.findall(r"\{\$(LEAGUE_\w+)", (ROOT / "deploy/Caddyfile").read_text()))
    names |= set(re.findall(r"POSTGRES_PASSWORD: \$\{(LEAGUE_\w+)", (ROOT / "docker-compose.yml").read_text()))
    for module, tree in sources():
        for node in ast.walk(tree):
            match node:
                case ast.ClassDef(name=name, bases=[ast.Name(id=Section.__name__)]):
                    names |= {f"LEAGUE_{field.upper()}" for field in getattr(import_module(module), name).model_fields}
                case (
                    ast.Assign(value=ast.Constant(value=str(name)))
                    | ast.Call(func=ast.Attribute(attr="get"), args=[ast.Constant(value=str(name)), *_])
                ) if re.fullmatch(r"LEAGUE_[A-Z_]*[A-Z]", name):
                    names.add(name)
    return (f"setting {name}" for name in names)


def modules():
    """A line for each module: its name, then the public names that it defines."""
    for module, tree in sources():
        names = []
        for node in tree.body:
            match node:
                case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
                    names.append(name)
                case ast.Assign(value=ast.Call(func=ast.Name(id="TypeVar") | ast.Attribute(attr="getLogger"))):
                    pass
                case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
                    names += [each.id for each in ast.walk(target) if isinstance(each, ast.Name)]
        names += getattr(import_module(module), "__all__", ()) if "__all__" in names else ()
        yield " ".join([module, *sorted({name for name in names if not name.startswith("_")})])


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
    return {*commands(), *routes(home), *pages(home), *settings(), *library(league_sdk), *library(league_verify)}
