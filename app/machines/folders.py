"""Removing folders that a machine has had its hands on."""

import os
import threading
from contextlib import suppress
from pathlib import Path


def remove_tree(root: Path) -> None:
    """As much as can be removed, however deep it nests and whatever its modes. `shutil.rmtree` manages neither."""
    if root.is_symlink():
        root.unlink()
    folders = [str(root)]
    while folders:
        folder = folders.pop()
        with suppress(OSError):
            for entry in list(os.scandir(folder)):
                with suppress(OSError):
                    if entry.is_dir(follow_symlinks=False):
                        os.chmod(entry.path, 0o700)
                        os.rename(entry.path, moved := os.path.join(root, os.urandom(8).hex()))  # keeps paths short
                        folders.append(moved)
                    else:
                        os.unlink(entry.path)
            os.rmdir(folder)
    with suppress(OSError):
        root.rmdir()


def empty(folder: Path) -> None:
    """At once, however much it holds: the removing is done in the background."""
    discarded = folder.rename(folder.with_name(f"discarded-{os.urandom(8).hex()}"))
    folder.mkdir()
    threading.Thread(target=remove_tree, args=(discarded,)).start()
