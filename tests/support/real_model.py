"""Sets up and runs `model_server.py`. PyTorch goes into an environment of its own, which is kept for the next run."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.commands import ROOT

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PINS = ("torch==2.13.0", "transformers==5.27.1", "llguidance==1.9.1")
ENVIRONMENT = ROOT / "build" / "model-environment"


def _python():
    python, done = ENVIRONMENT / "bin" / "python", ENVIRONMENT / "installed"
    if not done.is_file() or done.read_text() != " ".join(PINS):
        print(f"\nInstalling {', '.join(PINS)} into {ENVIRONMENT}, once.", flush=True)
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PINS], check=True)
        done.write_text(" ".join(PINS))
    return python


@contextmanager
def serving():
    """Yields the address. The first run downloads the weights, 270 MB, from Hugging Face."""
    command = [_python(), "-I", Path(__file__).with_name("model_server.py"), MODEL]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"OMP_NUM_THREADS": "1"}) as server:
        try:
            port = server.stdout.readline()
            assert port, "the model's server did not start: its error is above"
            yield f"http://127.0.0.1:{int(port)}/v1"
        finally:
            server.kill()
