"""Translating the English in the code, by the `es.po` files in a package's folder and those under it."""

from functools import cache
from pathlib import Path

Messages = dict[tuple[str | None, str], tuple[str, ...]]
"""The forms of each message, singular first, by its context and English text."""


class Catalogue:
    """That of the package which holds `module_file`. A text that it lacks stays in English."""

    def __init__(self, module_file: str) -> None:
        self._folder = Path(module_file).parent

    def messages(self, language: str) -> Messages:
        return {} if language == "en" else _read(self._folder, language)

    def gettext(self, language: str, english: str, context: str | None = None) -> str:
        return self.messages(language).get((context, english), (english,))[0]

    def ngettext(self, language: str, singular: str, plural: str, count: float) -> str:
        return self.messages(language).get((None, singular), (singular, plural))[0 if count == 1 else -1]


@cache
def _read(folder: Path, language: str) -> Messages:
    from babel.messages.pofile import read_po  # slow to import, and English never needs it

    messages = {}
    for path in sorted(folder.rglob(f"{language}.po")):
        with path.open("rb") as file:
            for message in read_po(file, abort_invalid=True):
                english = message.id if isinstance(message.id, str) else message.id[0]
                forms = (message.string,) if isinstance(message.string, str) else tuple(message.string or ())
                if english and forms and all(forms) and not message.fuzzy:
                    messages[message.context, english] = forms
    return messages
