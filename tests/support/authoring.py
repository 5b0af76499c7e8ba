"""The manual's own examples, and machines made from a few lines."""

import re

from tests.support.commands import ROOT


def example(language):
    """The first block of that language in docs/machines.md."""
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / "machines.md").read_text("utf-8"), re.DOTALL)[1]


def machine(folder, code):
    folder.mkdir(parents=True)
    (folder / "agent.toml").write_text('command = ["python", "agent.py"]\n')
    (folder / "agent.py").write_text(code)
    return folder
