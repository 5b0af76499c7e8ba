"""Measuring what no resource limit bounds: a scratch folder, threads, and processor time by the hour."""

import math
import os
from contextlib import suppress
from pathlib import Path

from app.machines.sandbox.limits import Limits

MAX_DEPTH = 16
FAIR_THREADS = 4
_NICE_STEP = 1.25  # each step of niceness divides a thread's share of the processor by this


def scratch_excess(scratch: Path, limits: Limits, hidden_bytes: int = 0) -> str | None:
    """Stops at the first limit passed, so a huge folder takes no longer to measure than a full one."""
    size, count, folders = hidden_bytes, 0, [(str(scratch), 0)]
    while folders:
        folder, depth = folders.pop()
        if depth > MAX_DEPTH:
            return f"its scratch folder nests over {MAX_DEPTH} deep"
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    count += 1
                    if count > limits.scratch_files:
                        return f"its scratch folder holds over {limits.scratch_files} files"
                    if entry.is_dir(follow_symlinks=False):
                        folders.append((entry.path, depth + 1))
                    else:
                        with suppress(FileNotFoundError):
                            size += entry.stat(follow_symlinks=False).st_size
        except (FileNotFoundError, NotADirectoryError):
            continue  # the machine has just moved it
        except OSError:
            if depth:
                return "part of its scratch folder can't be measured"
    return f"its scratch folder holds over {limits.scratch_mb} MB" if size > limits.scratch_mb << 20 else None


def _status(task: str) -> list[bytes]:
    """The fields of proc_pid_stat(5), from the third on. Empty once it is gone."""
    try:
        with open(f"{task}/stat", "rb", buffering=0) as file:
            return file.read(2048).rpartition(b")")[2].split()
    except OSError:
        return []


class Meter:
    def __init__(self, pid: int, scratch: Path, limits: Limits) -> None:
        self._pid, self._process, self._scratch, self._limits = pid, f"/proc/{pid}", scratch, limits
        self._threads = 1
        self._hour: object = None
        self._ticks = self._ticks_before_hour = 0
        self._ticks_at_search = -1

    def excess(self, hour: object, *, thorough: bool) -> str | None:
        """The limit that the machine has passed. A thorough look also finds files that it deleted and still holds."""
        limits = self._limits
        if hour != self._hour:
            self._hour, self._ticks_before_hour = hour, self._ticks
        if fields := _status(self._process):
            self._ticks, self._threads = int(fields[11]) + int(fields[12]), int(fields[17])
        if self._threads > limits.threads:
            return f"it started over {limits.threads} threads"
        if self._ticks - self._ticks_before_hour > limits.cpu_seconds * os.sysconf("SC_CLK_TCK"):
            return f"it used over {limits.cpu_seconds} s of processor time in one hour"
        if not thorough:
            return scratch_excess(self._scratch, limits)
        if self._ticks == self._ticks_at_search:
            return None  # it has been asleep
        self._ticks_at_search = self._ticks
        if self._threads > FAIR_THREADS:
            self._hold_to_its_share()
        return scratch_excess(self._scratch, limits, self._deleted_bytes())

    def _hold_to_its_share(self) -> None:
        """The kernel shares by the thread, so many busy ones could make another machine late."""
        with suppress(OSError):
            threads = os.listdir(f"{self._process}/task")
            busy = sum(_status(f"{self._process}/task/{thread}")[:1] == [b"R"] for thread in threads)
            if busy > FAIR_THREADS:
                niceness = os.getpriority(os.PRIO_PROCESS, 0) + math.ceil(math.log(busy / FAIR_THREADS, _NICE_STEP))
                if niceness > os.getpriority(os.PRIO_PGRP, self._pid):
                    os.setpriority(os.PRIO_PGRP, self._pid, niceness)

    def _deleted_bytes(self) -> int:
        try:
            # Through its newest thread, since the first one shows nothing once it has ended.
            thread = f"{self._process}/task/{os.listdir(f'{self._process}/task')[-1]}"
            mapped, sizes = self._mapped(thread), {}
            for descriptor in os.listdir(f"{thread}/fd"):
                with suppress(OSError):
                    link = f"{thread}/fd/{descriptor}"
                    if (status := os.stat(link)).st_nlink == 0 and os.readlink(link).startswith(f"{self._scratch}/"):
                        sizes[status.st_ino] = status.st_size
            # A file that is only mapped can't be measured, so it counts as the largest that it could be.
            unmeasured = mapped - sizes.keys()
            unmeasured = unmeasured and unmeasured & self._mapped(thread)
        except (OSError, IndexError):
            return 0
        return sum(sizes.values()) + len(unmeasured) * (self._limits.scratch_mb << 20)

    def _mapped(self, thread: str) -> set[int]:
        maps, inside = Path(thread, "maps").read_bytes(), os.fsencode(self._scratch) + b"/"
        if inside not in maps:
            return set()
        return {int(line.split()[4]) for line in maps.split(b"\n") if inside in line and line.endswith(b" (deleted)")}
