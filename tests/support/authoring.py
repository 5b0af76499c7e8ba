"""The manual's own examples, and machines made from a few lines."""

from tests.support.manual import examples


def example(language):
    return examples(language, "guides/author.md" if language == "python" else "reference/protocol.md")[0]


def machine(folder, code):
    folder.mkdir(parents=True)
    (folder / "agent.toml").write_text('command = ["python", "agent.py"]\n')
    (folder / "agent.py").write_text(code)
    return folder
