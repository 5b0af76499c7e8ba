"""An ordinary user, for tests that are themselves run by root."""

import os
import subprocess
import sys

from tests.support.needs import need

NOBODY = 65534
IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0


def as_user(user):
    """Arguments for `subprocess`. None is whoever runs the tests."""
    return {"user": user, "group": user, "extra_groups": []} if user else {}


def may(user, test, path):
    return subprocess.run(["test", test, path], **as_user(user)).returncode == 0


def python_of(user, preferred):
    """`preferred`, or else the system's Python of the tests' version: root's own is often out of reach."""
    pythons = (each for each in (preferred, f"/usr/bin/python3.{sys.version_info.minor}") if may(user, "-x", each))
    return need(next(pythons, None), "needs a Python of this version that an ordinary user can run")
