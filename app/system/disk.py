"""Room on a disk. The league's home may be on it, and a referee with no room loses hours."""

import errno
import shutil
from pathlib import Path

KEPT_FREE_BYTES = 256 << 20
_DRIFT_BYTES = 64 << 20  # written by others between two looks


def require_room(folder: Path | str, needed_bytes: int, what: str) -> None:
    """Raises what a full disk would, while there is still room for the league."""
    disk = shutil.disk_usage(folder)
    kept_free = min(KEPT_FREE_BYTES, disk.total // 4)
    if disk.free - needed_bytes < kept_free:
        raise OSError(errno.ENOSPC, f"{what} would leave under {kept_free >> 20} MB free on its disk")


def share_room(one: Path, other: Path) -> bool:
    """Subvolumes, datasets and a container's layers each count as a device, though they fill one disk."""
    is_as_full = abs(shutil.disk_usage(one).free - shutil.disk_usage(other).free) < _DRIFT_BYTES
    return is_as_full or one.stat().st_dev == other.stat().st_dev
