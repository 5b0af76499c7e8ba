"""The league's image, built by Podman and run with each service's limits and volumes, on the host's network."""

import subprocess
import uuid
from pathlib import Path

import pytest

from tests.support.commands import OFFLINE, ROOT
from tests.support.compose import SERVICES, Stack, filled, migrated, play_an_hour
from tests.support.needs import need, need_program
from tests.support.operations import running

BASE = "python:3.11-slim"
NAME = f"league-test-{uuid.uuid4().hex[:8]}"


def podman(*arguments, check=True):
    done = subprocess.run(["podman", *map(str, arguments)], capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


class Containers(Stack):
    def volume(self, name):
        if name.startswith("./"):
            return super().volume(name)
        return Path(podman("volume", "inspect", "--format", "{{.Mountpoint}}", f"{NAME}-{name}").stdout.strip())

    def options(self, service):
        spec = SERVICES[service]
        assert spec["read_only"] and spec["init"]
        options = ["run", "--rm", "--network=host", "--read-only", "--read-only-tmpfs=false", "--init"]
        for flag, key in (("cap-drop", "cap_drop"), ("security-opt", "security_opt"), ("tmpfs", "tmpfs")):
            options += [f"--{flag}={value.removesuffix(':true')}" for value in spec[key]]
        for volume in map(filled, spec.get("volumes", ())):
            name, _, place = volume.partition(":")
            options.append(f"--volume={self.volume(name) if name.startswith('./') else f'{NAME}-{name}'}:{place}")
        for name, value in spec["environment"].items():
            value = filled(value, self.values).replace("@postgres/", f"@127.0.0.1:{self.cluster.port}/")
            options.append(f"--env={name}={value}")
        return [*options, f"--volume={OFFLINE}:/offline:ro", "--env=PYTHONPATH=/offline", NAME, "league"]

    def run(self, service, words=None):
        if words:  # a health check
            return podman("exec", f"{NAME}-{service}", *words, check=False)
        return podman(*self.options(service), *self.arguments(SERVICES[service]["command"]), check=False)

    def start(self, service):
        run, *options = self.options(service)
        program = ["podman", run, f"--name={NAME}-{service}", *options]
        return running(self.folder / f"{service}.log", *self.arguments(SERVICES[service]["command"]), program=program)


@pytest.fixture
def image():
    need_program("podman", "podman")
    need(podman("image", "exists", BASE, check=False).returncode == 0, f"needs the base image: podman pull {BASE}")
    podman("build", "--pull-never", "--network=host", "--target=league", f"--tag={NAME}", ROOT)
    yield NAME
    podman("rmi", "--force", NAME)
    for volume in podman("volume", "ls", "--quiet", f"--filter=name={NAME}").stdout.split():
        podman("volume", "rm", volume)


@pytest.mark.soak
def test_the_image_plays_an_hour_as_its_own_user(image, tmp_path):
    assert podman("run", "--rm", "--network=none", image, "id", "-u").stdout.strip() == "10001"
    with migrated(Containers, tmp_path) as stack:
        play_an_hour(stack)
