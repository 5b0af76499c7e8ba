"""Where a home's site is listening, for commands that link to it. `--port` leaves no trace in the settings."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from app.installation.home import Home


@contextmanager
def noting_address(home: Home, address: str) -> Iterator[None]:
    """A site may serve a home that it can't write, and then leaves no note."""
    path = home.path / "run" / f"site-{address.rpartition(':')[2]}.url"
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        path.write_text(address.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:"))
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()


def site_address(home: Home) -> str | None:
    """Of the site that started last."""
    try:
        return max((home.path / "run").glob("site-*.url"), key=lambda path: path.stat().st_mtime).read_text()
    except (OSError, ValueError):
        return None
