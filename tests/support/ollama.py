"""A real Ollama and a real llama.cpp on loopback, with small models from Hugging Face, kept in `build/ollama`."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support.commands import ROOT
from tests.support.machines import wait_until
from tests.support.needs import need
from tests.support.postgres import free_port

MODELS = {"smollm2-135m": "HuggingFaceTB/SmolLM2-135M-Instruct", "smollm2-360m": "HuggingFaceTB/SmolLM2-360M-Instruct"}
FOLDER = ROOT / "build" / "ollama"
_MODELFILE = '''FROM {folder}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER seed 1
PARAMETER num_thread 1
'''  # one thread: several spin while they wait for each other, which on a busy host is many times slower
_DOWNLOAD = "import sys, huggingface_hub as hub; print(hub.snapshot_download(sys.argv[1], allow_patterns=sys.argv[2:]))"


def _weights(repository):
    """In a process of its own, since a test may reach nothing beyond loopback."""
    command = [sys.executable, "-I", "-c", _DOWNLOAD, repository, "*.json", "merges.txt", "model.safetensors"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def _is_up(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.HTTPError:
        return False


@contextmanager
def serving():
    """Yields the address. The first run downloads 1 GB of weights."""
    program = need(shutil.which("ollama"), "needs Ollama on the PATH: see ollama.com, or conda-forge's `ollama`")
    host = f"127.0.0.1:{free_port()}"
    FOLDER.mkdir(parents=True, exist_ok=True)
    settings = os.environ | {"OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1", "HOME": str(FOLDER)}
    settings["OLLAMA_MODELS"] = str(FOLDER / "models")
    with (
        (FOLDER / "log").open("wb") as log,
        subprocess.Popen([program, "serve"], env=settings, stderr=log, stdout=log) as server,
    ):
        try:
            wait_until(lambda: _is_up(f"http://{host}"))
            for name, repository in MODELS.items():
                if subprocess.run([program, "show", name], env=settings, capture_output=True).returncode:
                    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
                        # A copy, because Ollama follows none of the links in Hugging Face's cache.
                        weights = shutil.copytree(_weights(repository), Path(folder, "weights"))
                        Path(folder, "Modelfile").write_text(_MODELFILE.format(folder=weights))
                        create = [program, "create", name, "--quantize", "q8_0"]
                        subprocess.run(create, cwd=folder, env=settings, check=True, capture_output=True)
            yield f"http://{host}/v1"
        finally:
            server.terminate()


@contextmanager
def serving_on_llama_cpp(name):
    """Yields the address. It serves the weights that `serving` has imported."""
    program = need(shutil.which("llama-server"), "needs llama.cpp on the PATH: see conda-forge's `llama.cpp`")
    manifest = next((FOLDER / "models" / "manifests").glob(f"*/library/{name}/latest"))
    weights = next(
        layer for layer in json.loads(manifest.read_bytes())["layers"] if layer["mediaType"].endswith("model")
    )
    file, port = FOLDER / "models" / "blobs" / weights["digest"].replace(":", "-"), free_port()
    command = [program, "--model", file, "--alias", name, "--port", str(port), "--threads", "1"]
    with (FOLDER / "llama.log").open("wb") as log, subprocess.Popen(command, stderr=log, stdout=log) as server:
        try:
            wait_until(lambda: _is_up(f"http://127.0.0.1:{port}/health"))
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()
