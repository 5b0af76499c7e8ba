"""The running program as a wheel, so that a league's own site can give it to authors and witnesses."""

import io
import zipfile
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from importlib.metadata import distribution
from pathlib import Path

from app import __version__
from app.system.files import bundled

_NAME = f"ai_trading_league-{__version__}"
WHEEL_ADDRESS = f"/files/{_NAME}-py3-none-any.whl"

_PACKAGES = ("app", "league_lab", "league_sdk", "league_verify")
# By name, since in a checkout `agents` may also hold entrants, whose code their rivals must not read.
_HOUSE = ("committee", "factors", "learner", "reversion", "trend")
_KINDS = {
    *(".css", ".html", ".js", ".json", ".md", ".po", ".py", ".svg", ".toml", ".txt", ".typed"),
    *(".woff2", "LICENSE", "NOTICE"),
}
_WHEEL = "Wheel-Version: 1.0\nGenerator: league\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


@cache
def wheel() -> bytes:
    """With no times in it, so that a release always gives the same bytes."""
    installed, about = distribution("ai-trading-league"), f"{_NAME}.dist-info"
    needs = [
        (name, value)
        for name in ("Requires-Python", "Provides-Extra", "Requires-Dist")
        for value in installed.metadata.get_all(name, [])
    ]
    fields = [("Metadata-Version", "2.1"), ("Name", installed.name), ("Version", __version__), *needs]
    files = {name: path.read_bytes() for name, path in sorted(_files())} | {
        f"{about}/METADATA": "".join(f"{name}: {value}\n" for name, value in fields).encode(),
        f"{about}/entry_points.txt": (installed.read_text("entry_points.txt") or "").encode(),
        f"{about}/WHEEL": _WHEEL.encode(),
    }
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{about}/RECORD"] = "".join([*record, f"{about}/RECORD,,\n"]).encode()
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o100644 << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _files() -> Iterator[tuple[str, Path]]:
    root, agents, migrations = Path(__file__).resolve().parents[3], bundled("agents"), bundled("migrations")
    folders = {name: root / name for name in _PACKAGES} | {"app/migrations": migrations}
    folders |= {f"app/agents/{name}": agents / name for name in _HOUSE}
    for name, folder in folders.items():
        for path in folder.rglob("*"):
            within = path.relative_to(folder)
            is_listed_apart = name == "app" and within.parts[0] in ("agents", "migrations")
            is_hidden = any(part.startswith(".") for part in within.parts)
            if (path.suffix or path.name) in _KINDS and not (is_listed_apart or is_hidden):
                yield f"{name}/{within.as_posix()}", path


def _digest(data: bytes) -> str:
    return urlsafe_b64encode(sha256(data).digest()).decode().rstrip("=")
