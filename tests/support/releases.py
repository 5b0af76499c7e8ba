"""An earlier release's own code, from this repository's history."""

import io
import os
import subprocess
import sys
import tarfile

from tests.support.commands import OFFLINE, ROOT
from tests.support.needs import need

FIRST_RELEASE, LAST_OF_FORMAT_1 = "4720997", "8310056"


class Release:
    def __init__(self, folder, commit=FIRST_RELEASE):
        packages = ["app", "agents", "league_sdk", "league_verify", "migrations", "tests/support"]
        packed = subprocess.run(["git", "archive", commit, *packages], cwd=ROOT, capture_output=True)
        need(packed.returncode == 0, "needs this repository's whole history: git fetch --unshallow")
        with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as archive:
            archive.extractall(folder)
        (folder / "tests" / "__init__.py").touch()
        self.folder = folder

    def python(self, *arguments):
        """Its folder comes first on the path, before the installed league."""
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, (self.folder, OFFLINE)))}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)
