"""What a test needs from the machine. Without it the test is skipped, saying how to get it; in `.ci/run` it fails."""

import os
import shutil

import pytest


def need(thing, missing):
    if not thing:
        (pytest.fail if os.environ.get("LEAGUE_TEST_NEED_ALL") else pytest.skip)(missing)
    return thing


def need_program(name, package):
    return need(shutil.which(name), f"needs {name}: apt-get install {package}")
