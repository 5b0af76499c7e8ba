"""A real file system that is small enough to fill."""

import shutil
import subprocess
import sys

import pytest

from tests.support.commands import ROOT


def run_on_small_disk(module, folder, megabytes):
    """The module gets `folder`, where the disk is mounted for it alone, and must exit with 0."""
    mounted = ["unshare", "-rm", "sh", "-c", f'mount -t tmpfs -o size={megabytes}m none "$0" && exec "$@"', folder]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("this machine lets no test mount a tmpfs")
    done = subprocess.run([*mounted, sys.executable, "-m", module, folder], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
