"""Publishing beside the home on a small file system. Run as `python -m tests.publishing.filling_disk FOLDER`."""

import shutil
import sys
from pathlib import Path

import pytest

from app.installation.home import Home
from app.publishing import publisher
from app.system.errors import BadInput
from tests.support.log_site import steady_game
from tests.support.published import files_of, publish
from tests.support.site import Live


def main(disk):
    live, out = Live(Home(disk / "home"), steady_game()).until(1), disk / "site"
    publish(live.home, out, live.clock)
    before = files_of(out)
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - 3_500_000))
    for publisher.PARALLEL_FROM_ENTRIES in (3000, 0):
        with pytest.raises(BadInput, match="would leave under 3 MB free"):
            publish(live.home, out, live.clock, name="Another name")
        assert shutil.disk_usage(disk).free > 3_400_000 and files_of(out) == before
    assert live.until(2).playing.coverage == 1
    (disk / "filler").unlink()
    assert publish(live.home, out, live.clock).files_written


if __name__ == "__main__":
    main(Path(sys.argv[1]))
