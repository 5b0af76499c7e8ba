"""No word of any feature's pages reaches a Spanish reader in English."""

import re
import tomllib
from collections import defaultdict
from html.parser import HTMLParser
from types import SimpleNamespace
from typing import get_args

import pytest
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_file
from babel.messages.pofile import read_po
from jinja2 import nodes

from app.machines.field.folders import files_of
from app.reports.labels import NOTICE, PLANTED_LABEL, SCRIPTED_LABEL, SYNTHETIC_NOTICE
from app.rules import records
from app.system.files import bundled
from app.web import features, words
from app.web.language import Reader, catalogue, speaking_to
from app.web.pages import templates

TEMPLATES = sorted(features.FRAME.glob("**/templates/**/*.html"))
SOURCES = sorted(features.FRAME.rglob("*.py"))
SAME_IN_BOTH = {"API", "Bitcoin", "BTC", "CSV", "JSON", "PIN", "UTC", "USD"}


def marked(path):
    """Each message in a file, as (context, forms)."""
    method, options = ("jinja2.ext:babel_extract", {"trimmed": "true", "silent": "false", "newstyle_gettext": "true"})
    for _, message, _, context in extract_from_file(
        "python" if path.suffix == ".py" else method, path, DEFAULT_KEYWORDS, options=options
    ):
        yield context, (message,) if isinstance(message, str) else tuple(message)


class Prose(HTMLParser):
    """The words that a reader would see or hear."""

    VERBATIM = ("code", "pre", "kbd", "samp")
    SPOKEN = ("alt", "aria-label", "placeholder", "title")

    def __init__(self):
        super().__init__()
        self.words, self._skipping = [], []

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag in self.VERBATIM or attributes.get("translate") == "no" or tag in self._skipping[-1:]:
            self._skipping.append(tag)
        for name in self.SPOKEN:
            self.handle_data(attributes.get(name) or "")

    def handle_endtag(self, tag):
        if tag in self._skipping[-1:]:
            self._skipping.pop()

    def handle_data(self, text):
        if not self._skipping:
            self.words += [word for word in re.findall(r"[A-Za-z]{2,}", text) if word not in SAME_IN_BOTH]


def unmarked_words(source):
    tree = templates().parse(source)
    # These blocks hold a section's code and an element's attributes, not prose.
    codes = (block for block in tree.find_all(nodes.Block) if block.name in ("section", "main_attributes"))
    skipped = {id(data) for block in codes for data in block.find_all(nodes.TemplateData)}
    prose = Prose()
    prose.feed(" ".join(data.data for data in tree.find_all(nodes.TemplateData) if id(data) not in skipped))
    prose.close()
    return prose.words


def test_every_marked_message_has_spanish_with_the_same_placeholders():
    spanish, faults, seen = catalogue("es"), [], 0
    for path in TEMPLATES + SOURCES:
        for context, english in marked(path):
            seen += 1
            forms = spanish.get((context, english[0]))
            if forms is None or len(forms) < len(english):
                faults.append(f"{path.relative_to(features.FRAME)}: no Spanish for {english[0]!r}")
            elif set(re.findall(r"%\(\w+\)", "".join(forms))) != set(re.findall(r"%\(\w+\)", "".join(english))):
                faults.append(f"{path.relative_to(features.FRAME)}: other placeholders in {forms[0]!r}")
    assert faults == []
    assert seen > 300


def test_a_message_has_one_spanish_wording_in_all_the_catalogues():
    wordings = defaultdict(set)
    for path in features.FRAME.rglob("es.po"):
        with path.open("rb") as file:
            for message in filter(lambda each: each.id, read_po(file)):
                wordings[message.context, message.id[0] if message.pluralizable else message.id].add(message.string)
    assert {english: spanish for english, spanish in wordings.items() if len(spanish) > 1} == {}
    assert len(wordings) > 300


@pytest.mark.parametrize(
    ("method", "path", "status", "words"),
    [
        ("GET", "/nothing", 404, "No hay nada en esta dirección."),
        ("GET", "/static/nothing", 404, "No existe ese archivo."),
        ("POST", "/", 405, "Esta dirección no admite ese tipo de petición."),
        ("GET", "/seasons/1/diary/0", 422, "Una parte de la petición está mal escrita o fuera de rango."),
    ],
)
def test_a_refusal_is_in_the_readers_language(playing, method, path, status, words):
    reply = playing.request(method, path, headers={"Accept": "text/html", "Accept-Language": "es"})
    assert reply.status_code == status and f"<p>{words}</p>" in reply.text
    assert ("<p>Día: debe ser como mínimo 1.</p>" in reply.text) == (status == 422)


def test_no_template_has_words_outside_the_catalogue():
    found = {str(path.relative_to(features.FRAME)): unmarked_words(path.read_text("utf-8")) for path in TEMPLATES}
    assert {name: left for name, left in found.items() if left} == {}


def test_that_check_finds_a_forgotten_word():
    source = '<p title="Hint">Hello {{ _("marked") }}{% if x %} world{% endif %} <code>league run</code></p>'
    assert unmarked_words(source) == ["Hint", "Hello", "world"]


@pytest.mark.parametrize(
    ("codes", "table"),
    [
        (records.Action, words.ACTIONS),
        (records.Forced, words.FORCED),
        (records.GapCause, words.GAPS),
        (records.FaultCause, words.FAULTS),
        (records.RefusalCause, words.REFUSALS),
        (records.QuoteSource, words.SOURCES),
    ],
)
def test_every_code_in_the_ledger_has_words(codes, table):
    assert set(get_args(codes)) == set(table)


def test_the_reports_notices_are_in_the_catalogue():
    assert {(None, text) for text in (NOTICE, SYNTHETIC_NOTICE, PLANTED_LABEL, SCRIPTED_LABEL)} <= set(catalogue("es"))


def test_the_house_machines_describe_themselves_in_both_languages():
    manifests = [tomllib.loads(path.read_text("utf-8")) for path in bundled("agents").glob("*/agent.toml")]
    assert {manifest[field] for manifest in manifests for field in ("author", "description")} == set(words.HOUSE)


@pytest.mark.parametrize("has_own_prompt", [False, True])
def test_the_field_describes_itself_in_both_languages(tmp_path, has_own_prompt):
    (prompt := tmp_path / "own.txt").write_text("{market}")
    manifest = tomllib.loads(files_of(prompt if has_own_prompt else None, 1)["agent.toml"].decode())
    page = templates().from_string('{% import "parts.html" as parts with context %}{{ parts.description(entrant) }}')
    with speaking_to(Reader("es")):
        assert "Un modelo de lenguaje" in page.render(entrant=SimpleNamespace(house=False, **manifest))
