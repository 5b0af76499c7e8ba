"""A published site, on a plain file server, in a folder below its root."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from html import unescape
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from app.installation.settings import Settings
from app.publishing.publisher import Publisher
from app.publishing.renderer import PublishedSite


def publish(home, out, clock=None, afresh=False, full_seasons=None, **settings):
    site = PublishedSite.open(home, Settings.load().model_copy(update=settings), clock)
    with (
        site.store,
        closing(site.season_cache),
        ThreadPoolExecutor(1) as apart,
    ):  # Playwright has this thread's event loop
        update = apart.submit(Publisher(site, out, full_seasons).update, afresh=afresh).result()
    assert update.failed == []
    return update


def files_of(out):
    """What readers may ask for, by name."""
    names = (path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file())
    return {name: (out / name).read_bytes() for name in names if not name.startswith(".")}


def broken_links(out):
    """Those of pages, styles and scripts. A link to the host's root counts: the site may be anywhere."""
    patterns = {
        ".html": r'(?:href|src)="([^"]*)"',
        ".css": r'url\("?([^")]*)',
        ".js": r"""(?:^import .* from |import\()["'](\.[^"']*)""",
    }
    broken = []
    for path in out.rglob("*"):
        pattern = patterns.get(path.suffix) if path.is_file() and ".publishing" not in path.parts else None
        for link in set(re.findall(pattern, path.read_text("utf-8"), re.M)) if pattern else ():
            parts = urlsplit(unescape(link))
            target = (path.parent / unquote(parts.path)).resolve() if parts.path else path
            if not parts.scheme and not (target.is_file() and target.is_relative_to(out.resolve())):
                broken.append((path.relative_to(out).as_posix(), link))
    return broken


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send_head(self):
        del self.headers["If-Modified-Since"]  # its dates are whole seconds, and a test is quicker than that
        return super().send_head()


@contextmanager
def file_server(root, handler=_Quiet):
    """Python's own, which knows nothing of the league. Yields its address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=root)) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()
