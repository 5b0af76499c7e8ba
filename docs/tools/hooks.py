"""MkDocs' hooks. They add the generated pages, and the files from outside `docs` to which the manual links."""

import posixpath
import re

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

from docs.tools import ROOT, commands, settings

_OUTSIDE = {
    "README.md": "index.md",
    "README.es.md": "index.es.md",
    "CHANGELOG.md": "changelog.md",
    "CONTRIBUTING.md": "contributing.md",
    "agents/README.md": "agents/index.md",
    "examples/workbench.ipynb": "workbench.ipynb",
    **{
        f"agents/{each.parent.name}/README.md": f"agents/{each.parent.name}/index.md"
        for each in ROOT.glob("agents/*/README.md")
    },
}
"""From its path in the repository to its path in the site."""
_SOURCES = {place: source for source, place in _OUTSIDE.items()}
_SETTINGS = "reference/settings.md"
_RELATIVE_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for source, place in _OUTSIDE.items():
        files.append(File.generated(config, place, abs_src_path=str(ROOT / source)))
    files.append(File.generated(config, "reference/commands.md", content=commands.page()))
    files.append(File.generated(config, _SETTINGS, content=settings.page()))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    """Links are written to work in the repository, so each is pointed at its target's place in the site."""
    here = page.file.src_uri
    folder = posixpath.dirname(_SOURCES.get(here, f"docs/{here}"))

    def moved(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(folder, link[0]))
        if not (ROOT / target).exists():
            return f"missing/{target}"  # so that the build names it, even if the site has such a page
        place = _SETTINGS if target == ".env.example" else _OUTSIDE.get(target, target.removeprefix("docs/"))
        return posixpath.relpath(place, posixpath.dirname(here) or ".")

    return _RELATIVE_LINK.sub(moved, markdown)
