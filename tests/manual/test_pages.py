"""The manual is short, and says only what the code has. `make docs` checks its links."""

import html
import re
import subprocess
import sys

import pytest

from app.cli.main import COMMANDS, GROUPS, main
from docs.tools import commands, settings, tables
from tests.promises import surface
from tests.promises.test_manual import LINES
from tests.support.commands import ROOT
from tests.support.manual import DOCS, blocks

PAGES = [*ROOT.glob("README*.md"), *DOCS.rglob("*.md")]
TEXT = "\n".join(page.read_text("utf-8") for page in PAGES)
PROMISED = {name: set(parts.split()) for name, _, parts in (line.partition(":") for line in LINES)}


@pytest.fixture(scope="module")
def flags():
    return {name: {each for each in own if each[0] == "-"} - {"--supervised"} for name, own in surface.commands()}


@pytest.fixture(scope="module")
def names():
    return dict(surface.settings())["settings"]


def source():
    files = (path for folder in ("app", "league_sdk", "league_verify") for path in (ROOT / folder).rglob("*.py"))
    return "\n".join(path.read_text("utf-8") for path in files)


def test_it_is_under_30000_english_words():
    assert sum(len(page.read_text("utf-8").split()) for page in PAGES if ".es" not in page.suffixes) < 30_000


def test_the_measured_tables_are_current():
    assert not tables.outdated(), "run `make tables`"
    assert set(re.findall(r"<!-- measured: (\S+)", TEXT)) == {"grade", *(each.stem for each in DOCS.glob("measured/*"))}
    assert "| 2025-01-01 |" in tables.with_tables("<!-- measured: house -->\nstale\n<!-- end -->")


def test_the_page_of_commands_explains_every_flag(flags):
    sections = dict(re.findall(r"(?ms)^### `(.*?)`\n(.*?)(?=^##|\Z)", commands.page()))
    assert {name: set(re.findall(r"`(--[\w-]+)`(?=,| \|)", text)) for name, text in sections.items()} == flags
    assert [name for name, text in sections.items() if not text.strip() or "|  |\n" in text] == []
    assert {
        name: own - PROMISED.get(name, set()) for name, own in flags.items() if not own <= PROMISED.get(name, set())
    } == {}


def test_the_page_of_settings_has_every_setting_once_with_its_true_default(names):
    described, schemas = list(settings.described()), settings.declared()
    assert sorted(each.name for each in described) == sorted({*names, "FORWARDED_ALLOW_IPS"})
    assert re.findall(r"(?m)^\*\*`(\w+)`", settings.page()) == [each.name for each in described]
    assert [each.name for each in described if not each.meaning] == []
    defaults = {each: settings.default_of(schemas.get(each.name, {})) for each in described}
    assert [each.name for each, default in defaults.items() if default not in ("", each.example)] == []
    assert names <= PROMISED["settings"]


def test_every_command_flag_and_setting_that_a_page_names_exists(flags, names):
    typed = re.findall(
        r"(?m)(?:^|`|bin/|(?:admin|referee|mirror|backup) )(league [a-z][^`&\n]*)", "\n".join(map(code_of, PAGES))
    )
    assert len(typed) > 100
    for line in typed:
        words = line.split()
        command = " ".join(words[:3]) if " ".join(words[:3]) in flags else " ".join(words[:2])
        assert command in flags and {word for word in words if word[:2] == "--"} <= {*flags[command], "--help"}, line
    alone = set(re.findall(r"`(--[a-z-]+)", TEXT))
    assert alone - set().union(*flags.values()) == {"--profile"}  # Compose's
    given_to_machines, of_tests = {"LEAGUE_SCRATCH", "LEAGUE_PARAMETERS"}, {"LEAGUE_TEST_DATA"}
    assert set(re.findall(r"\bLEAGUE_[A-Z_]*[A-Z]\b", TEXT)) - names - given_to_machines - of_tests == set()


def code_of(page):
    inline = re.findall(r"`[^`\n]+`", re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8")))
    return "\n".join([*inline, *(text for kind, text in blocks(page) if kind == "sh")])


def test_the_code_names_only_pages_that_exist():
    named = set(re.findall(r"docs/[\w/.-]+\.md", source()))
    assert named and {page for page in named if not (ROOT / page).exists()} == set()


def test_troubleshooting_is_headed_by_the_programs_own_words():
    headings, code = re.findall(r"(?m)^### (.*)", (DOCS / "guides/troubleshooting.md").read_text("utf-8")), source()
    assert headings and [each for each in headings if each not in code] == ["Permission denied"]  # the kernel's


@pytest.mark.parametrize("page", ["../README", "guides/owner"])
def test_the_spanish_pages_give_the_same_commands(page):
    def typed(name):
        return [line.partition("#")[0].strip() for _, text in blocks(name) for line in text.splitlines()]

    assert typed(f"{page}.es.md") == typed(f"{page}.md") != []


def test_the_help_groups_every_command_by_who_uses_it(capsys):
    main(["--help"])
    groups = re.findall(r"(?m)^(For .*):\n((?:  .*\n)+)", printed := capsys.readouterr().out)
    assert {title: re.findall(r"(?m)^  (\w+)", lines) for title, lines in groups} == {
        title: list(group) for title, group in GROUPS.items()
    }
    modules = (ROOT / "app" / "cli").glob("*.py")
    assert sorted(COMMANDS) == sorted(each.stem for each in modules if "\napp = " in each.read_text("utf-8"))
    assert max(map(len, printed.splitlines())) <= 80


@pytest.mark.full
def test_the_site_has_search_and_a_broken_link_or_anchor_fails_it(tmp_path):
    def build(*options, config=None):
        command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path / "site", *options]
        return subprocess.run(command, cwd=ROOT, input=config, capture_output=True, text=True)

    assert (done := build()).returncode == 0, done.stderr
    index = html.unescape((tmp_path / "site" / "search" / "search_index.json").read_text("utf-8"))
    assert "--last-signed" in index and "LEAGUE_MACHINE_THREADS" in index

    (tmp_path / "spoil.py").write_text(
        "def on_page_markdown(markdown, page, **_):\n"
        "    return markdown + '\\n[a](docs/gone.md) [b](CHANGELOG.md#gone)' * (page.file.src_uri == 'index.md')\n"
    )
    spoilt = (ROOT / "mkdocs.yml").read_text("utf-8").replace("hooks: [", f"hooks: [{tmp_path / 'spoil.py'}, ")
    done = build("--config-file", "-", config=spoilt)
    assert done.returncode == 1 and "gone.md" in done.stderr and "'#gone'" in done.stderr
