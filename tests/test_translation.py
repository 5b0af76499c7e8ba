"""The catalogues outside the site, which has checks of its own."""

import re
import subprocess
import sys

import pytest

from app.mirror import words
from app.operations.monitoring import news
from app.predictions import words as predictions


@pytest.mark.parametrize("module", [words, news, predictions])
def test_every_phrase_has_spanish_with_the_same_placeholders(module):
    spanish = {english: forms[0] for (_, english), forms in module._CATALOGUE.messages("es").items()}

    def placeholders(text):
        return set(re.findall(r"{\w*}", text))

    wanted = {english: placeholders(english) for english in module._WORDS.values()}
    assert {english: placeholders(spanish[english]) for english in wanted if english in spanish} == wanted


def test_english_never_loads_babel():
    program = "import sys, app.mirror.words as words; words.say('off'); sys.exit('babel' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
