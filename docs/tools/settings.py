"""The page of settings. Defaults and limits are the code's, and the words are those of `.env.example`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from itertools import groupby
from typing import Any

from app.installation.environment import PREFIX
from app.installation.settings import Section
from docs.tools import ROOT


@dataclass(frozen=True)
class Described:
    group: str
    name: str
    example: str
    meaning: str


def described() -> Iterator[Described]:
    """In `.env.example` a line `## Words` starts a group, and a comment describes the settings below it."""
    group, words, follows_a_setting = "", list[str](), False
    for line in (ROOT / ".env.example").read_text("utf-8").splitlines():
        setting = re.fullmatch(r"# ([A-Z_]+)=(.*)", line)
        if setting:
            yield Described(group, setting[1], setting[2], " ".join(words))
        elif line.startswith("# "):
            words = [line[2:]] if follows_a_setting else [*words, line[2:]]
        else:
            group, words = line.removeprefix("## ") or group, []
        follows_a_setting = bool(setting)


def declared() -> dict[str, dict[str, Any]]:
    """The JSON schema of each setting that a `Section` declares."""
    for path in (ROOT / "app").rglob("*.py"):
        if b"(Section):" in path.read_bytes():
            import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    return {
        PREFIX + field.upper(): schema
        for section in Section.__subclasses__()
        for field, schema in section.model_json_schema()["properties"].items()
    }


def default_of(schema: dict[str, Any]) -> str:
    match schema.get("default"):
        case None:
            return ""
        case list(values):
            return ",".join(values)
        case bool(value):
            return str(value).lower()
        case value:
            return str(value)


def _allowed(schema: dict[str, Any]) -> str:
    kind = schema.get("anyOf", [schema])[0]
    if "enum" in kind:
        return f"One of {', '.join(f'`{choice}`' for choice in kind['enum'])}."
    if "maximum" in kind:
        return f"From {kind['minimum']:,} to {kind['maximum']:,}."
    return f"Up to {kind['maxLength']} characters." if "maxLength" in kind else ""


def page() -> str:
    schemas = declared()

    def paragraph(setting: Described) -> str:
        schema = schemas.get(setting.name, {})
        default = default_of(schema)
        example = f"Such as `{setting.example}`." if setting.example not in ("", default) else ""
        sentences = setting.meaning, _allowed(schema), default and f"Default: `{default}`.", example
        return f"**`{setting.name}`**<br>{' '.join(filter(None, sentences))}"

    parts = [
        "# Settings",
        "This page is made from the code and `.env.example`. Settings come from the environment, or else from `.env` "
        "in the current folder. An unknown `LEAGUE_` setting gets a warning.",
    ]
    for group, settings in groupby(described(), lambda setting: setting.group):
        parts += [f"## {group}", *map(paragraph, settings)]
    return "\n\n".join(parts)
