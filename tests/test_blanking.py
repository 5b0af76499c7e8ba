"""A key that comes back escaped is still a key."""

import html
import json
from urllib.parse import quote, quote_plus, unquote_plus

import pytest

from app.installation.logs import Scrubber
from app.system.blanking import blanked


def as_php_json(text):
    return json.dumps(text)[1:-1].replace("/", "\\/")


def as_dotnet_json(text):
    return "".join(each if each.isalnum() else f"\\u{ord(each):04X}" for each in text)


ESCAPINGS = [
    str,
    as_php_json,
    as_dotnet_json,
    quote,
    quote_plus,
    unquote_plus,
    html.escape,
    lambda text: as_dotnet_json(text).replace("2F", "2f"),
    lambda text: "".join(f"\\u{ord(each):04x}" for each in text),
    lambda text: quote_plus(text).replace("%2B", "%2b"),
    lambda text: text.replace("/", "&#x2F;").replace("+", "&#43;"),
    lambda text: as_php_json(as_php_json(text)),
    lambda text: as_php_json(as_dotnet_json(text)),
    lambda text: as_php_json(quote(text)),
    lambda text: quote_plus(quote_plus(text)),
    lambda text: quote_plus(as_php_json(text)),
]


@pytest.mark.parametrize("key", ["sk-Ab/cd+Ef/12==", "/+a.b*c(d)/+", 'a"b\\c&d<e f', "contraseña/1"])
def test_a_key_is_blanked_however_it_was_escaped(key):
    scrub = Scrubber({"LEAGUE_FIELD_KEY": key})
    for escaped in (escape(key) for escape in ESCAPINGS):
        assert blanked(f"({escaped}, {escaped})", key, "[key]") == "([key], [key])", escaped
        assert scrub(f"No such key: {escaped}.") == "No such key: [hidden].", escaped


def test_other_text_is_left_as_it_is():
    text = r"sk-ab/cd+ef, sk-Ab\/cd, 100%2F, C:\\new"
    assert blanked(text, "sk-Ab/cd+Ef", "[key]") == blanked(text, "", "[key]") == text
