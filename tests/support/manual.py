"""Reading the manual as its reader does: its examples, and a guide's commands in their order."""

import re
import shlex

from tests.support.commands import ROOT, league

DOCS = ROOT / "docs"


def blocks(page):
    """Each fenced block's language and text. `page` is a path from `docs`."""
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", (DOCS / page).read_text("utf-8"))


def examples(language, page):
    return [text for kind, text in blocks(page) if kind == language]


class Reader:
    """Follows one guide in `folder`. `ours` gives what stands in for each of the guide's addresses and paths."""

    def __init__(self, page, folder, ours=(), **settings):
        self.folder, self.ours, self.printed = folder, dict(ours), {}
        self.place = {"cwd": folder, "LEAGUE_ENV_FILE": folder / ".env", "XDG_DATA_HOME": folder / "data", **settings}
        self._left = [
            (kind, line)
            for kind, text in blocks(page)
            for line in text.splitlines()
            if kind == "ini" or (kind == "sh" and line.startswith("league "))
        ]
        assert self._left

    def follow(self, until=None, stdin=""):
        """Every command must succeed. The one that starts with `until` is not run: its arguments are returned."""
        while self._left:
            kind, written = self._left.pop(0)
            line = written
            for theirs, ours in self.ours.items():
                line = line.replace(theirs, str(ours))
            if kind == "ini":
                with (self.folder / ".env").open("a") as file:
                    print(line, file=file)
                continue
            arguments = shlex.split(line, comments=True)[1:]
            if until and written.startswith(until):
                return arguments
            self.printed[written] = self.run(*arguments, stdin=stdin)
        assert until is None, f"the guide has no more `{until}`"
        return None

    def run(self, *arguments, stdin=""):
        done = league(*arguments, stdin=stdin, **self.place)
        assert done.returncode == 0, f"league {shlex.join(map(str, arguments))}\n{done.stdout}{done.stderr}"
        return done.stdout

    def saw(self, start):
        """What the last command that starts so printed, on one line."""
        return " ".join([text for line, text in self.printed.items() if line.startswith(start)][-1].split())
