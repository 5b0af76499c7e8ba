"""A result that shows in a notebook, and saves as one HTML file."""

from abc import ABC, abstractmethod
from html import escape
from pathlib import Path
from typing import Protocol

from app.lab.runner import writing
from app.system.files import write_durably
from league_lab._arguments import PathLike


class _Report(Protocol):
    def html(self) -> str: ...


class Page(ABC):
    @abstractmethod
    def _report(self) -> _Report: ...

    def to_html(self, path: PathLike | None = None) -> str:
        """The page, which needs no network. With a `path`, it is saved there too."""
        page = self._report().html()
        if path is not None:
            with writing():
                write_durably(Path(path).expanduser(), page.encode())
        return page

    def _repr_html_(self) -> str:
        # In a frame, so that its styles and the notebook's leave each other alone.
        frame = 'title="AI Trading League" sandbox style="width: 100%; height: 50rem; border: 0"'
        return f'<div><iframe {frame} srcdoc="{escape(self.to_html())}"></iframe></div>'
