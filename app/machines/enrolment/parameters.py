"""A machine's parameters. Their values stand in its `agent.toml`, so they are part of its snapshot, and of its hash."""

import ast
import tomllib
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress

from app.ledger.blobs import Blob
from app.machines.enrolment import snapshot
from app.machines.enrolment.manifest import FILE_NAME, manifest_in
from app.system.errors import BadInput
from app.system.files import decode_text
from league_sdk._parameters import Value, all_checked

_MAX_SOURCE_BYTES = 1 << 20
_TRUTHS = {"true": True, "false": False}


def declared(files: Blob, where: str) -> dict[str, Value]:
    """Each one's value: that under `[parameters]`, or else its default. No code is run to find them."""
    manifest, defaults = manifest_in(files, where), _in_code(files, where)
    if not defaults:  # a machine without the SDK declares its own in the table
        return manifest.values
    return defaults | checked(manifest.table, defaults, f"{where}, [parameters]")


def checked(values: Mapping[str, object], known: Mapping[str, Value], where: str) -> dict[str, Value]:
    try:
        return all_checked(values, known)
    except ValueError as error:
        raise BadInput(f"{where}: {error}.") from None


def _in_code(files: Blob, where: str) -> dict[str, Value]:
    found: dict[str, Value] = {}
    for _, _, source in snapshot.contents(files, ".py"):
        if b"parameter(" not in source or b"league_sdk" not in source or len(source) > _MAX_SOURCE_BYTES:
            continue
        # Code that can't be parsed fails when it is run, with its own traceback.
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            if not any(isinstance(node, ast.FunctionDef) and node.name == "parameter" for node in tree.body):
                classes = (node for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
                found |= filter(None, (_declaration(line, where) for node in classes for line in node.body))
    return found


def _declaration(line: ast.stmt, where: str) -> tuple[str, Value] | None:
    match line:
        case (
            ast.Assign(targets=[ast.Name(id=name), *_], value=ast.Call() as call)
            | ast.AnnAssign(target=ast.Name(id=name), value=ast.Call() as call)
        ) if ast.unparse(call.func) in ("parameter", "league_sdk.parameter"):
            with suppress(ValueError, TypeError):
                (argument,) = [*call.args, *(keyword.value for keyword in call.keywords)]
                if isinstance(default := ast.literal_eval(argument), Value):
                    return name, default
            raise BadInput(f"{where}: write the default of `{name}` out in its code, as in parameter(48).")
    return None


def with_values(files: Blob, values: Mapping[str, Value]) -> Blob:
    """The same values give the same snapshot, however the manifest was laid out and whatever `trials` it states."""
    return _with_table(files, declared(files, FILE_NAME) | dict(values))


def code_hash(files: Blob) -> str:
    """The same for all of a machine's variants."""
    return _with_table(files, {}).hash


def _with_table(files: Blob, values: Mapping[str, Value]) -> Blob:
    import tomlkit

    manifest = tomllib.loads(decode_text(snapshot.read_file(files, FILE_NAME) or b""))
    manifest.pop("trials", None)
    own = {name: value for name, value in manifest_in(files, FILE_NAME).table.items() if not isinstance(value, Value)}
    text = tomlkit.dumps(manifest | {"parameters": dict(sorted({**own, **values}.items()))}, sort_keys=True)
    return snapshot.with_file(files, FILE_NAME, text.encode())


def from_text(text: str, default: Value) -> object:
    """As it is typed after `--param`. What isn't of the default's kind stays text, for `checked` to refuse."""
    text = text.strip()
    with suppress(ValueError, KeyError):
        if isinstance(default, bool):
            return _TRUTHS[text.lower()]
        if not isinstance(default, str):
            return int(text) if text.lstrip("+-").isdigit() else float(text)
    return text


def split(setting: str) -> tuple[str, str]:
    name, equals, value = setting.partition("=")
    if not (name.strip() and equals):
        raise BadInput(f"--param: write {setting!r} as NAME=VALUE, such as hours=48.")
    return name.strip(), value


def from_settings(settings: Sequence[str], machines: Mapping[str, Mapping[str, Value]]) -> dict[str, dict[str, Value]]:
    """By machine. `hours=24` is for each that has that parameter, and `dips.hours=24` for one."""
    values: dict[str, dict[str, Value]] = {}
    for key, text in map(split, settings):
        machine, _, name = key.rpartition(".")
        chosen = [each for each, known in machines.items() if name in known and machine in ("", each)]
        if not chosen:
            offered = ", ".join(f"{each}.{other}" for each, known in machines.items() for other in known)
            advice = f"Choose among {offered}" if offered else "Declare one in its class: hours = parameter(48)"
            raise BadInput(f"--param: no machine that plays has a parameter {key!r}. {advice}.")
        for each in chosen:
            known = machines[each]
            values.setdefault(each, {}).update(checked({name: from_text(text, known[name])}, known, "--param"))
    return values
