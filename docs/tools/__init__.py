"""What builds the manual: `make docs`, and `make tables`."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
