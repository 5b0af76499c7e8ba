"""Independent jobs, on this machine's cores or on a Dask cluster, with the same results.

The function must be importable by name, and jobs and results must pickle. A job carries its own seed.
"""

import gc
import os
import signal
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from itertools import islice
from math import ceil
from multiprocessing import get_context, parent_process
from typing import TypeVar

from app import __version__
from app.system.errors import BadInput, CheckFailed

Job = TypeVar("Job")
JobResult = TypeVar("JobResult")

CONNECT_SECONDS = 10
WORKER_SECONDS = 60


def local_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_jobs(
    function: Callable[[Job], JobResult],
    jobs: Sequence[Job],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Generator[tuple[int, JobResult], None, None]:
    """Each job's index and result, as it finishes. A job's exception is raised here, and the rest are dropped."""
    workers = min(workers or local_cores(), len(jobs))
    if scheduler is not None and jobs:
        yield from _on_cluster(function, jobs, scheduler)
    elif workers > 1:
        yield from _on_cores(function, jobs, workers)
    else:
        yield from enumerate(map(function, jobs))


def run_waiting_jobs(
    function: Callable[[Job], JobResult], jobs: Sequence[Job], *, at_once: int, scheduler: str | None = None
) -> Generator[tuple[int, JobResult], None, None]:
    """As `run_jobs`, for jobs that mostly wait: up to `at_once` of them, in threads, however few the cores."""
    if not jobs:
        return
    if scheduler is not None:
        yield from _on_cluster(partial(_off_its_core, function), jobs, scheduler, at_once)
        return
    # In rounds of one size, so that the last is not a few jobs alone.
    threads = ThreadPoolExecutor(ceil(len(jobs) / ceil(len(jobs) / at_once)), "job")
    try:
        indices = {threads.submit(function, job): index for index, job in enumerate(jobs)}
        for future in as_completed(indices):
            yield indices.pop(future), future.result()
    finally:
        threads.shutdown(cancel_futures=True)


def _off_its_core(function: Callable[[Job], JobResult], job: Job) -> JobResult:
    import distributed

    distributed.secede()  # so that the worker takes another job meanwhile
    return function(job)


def _start_worker() -> None:
    """Ctrl-C is the parent's to handle, and a worker must not outlive a parent that was killed."""
    gc.set_threshold(50_000)  # as in the `league` command: jobs make many objects, and few cycles
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        parent = parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _on_cores(
    function: Callable[[Job], JobResult], jobs: Sequence[Job], workers: int
) -> Generator[tuple[int, JobResult], None, None]:
    # Spawned, not forked: the caller may have threads and database connections.
    pool = ProcessPoolExecutor(workers, get_context("spawn"), _start_worker)
    try:
        indices = {pool.submit(function, job): index for index, job in enumerate(jobs)}
        for future in as_completed(indices):
            yield indices.pop(future), future.result()
    except BrokenProcessPool:
        raise CheckFailed("A worker process died, perhaps for lack of memory. Try fewer --workers.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _on_this_release(release: str, function: Callable[[Job], JobResult], packed: Callable[[], Job]) -> JobResult:
    if release != __version__:
        raise BadInput(f"--scheduler: a worker has release {__version__} of the league. Install {release} on each.")
    return function(packed())


def _same(job: Job) -> Job:
    return job


def _on_cluster(
    function: Callable[[Job], JobResult], jobs: Sequence[Job], address: str, at_once: int | None = None
) -> Generator[tuple[int, JobResult], None, None]:
    try:
        import distributed
    except ImportError:
        raise BadInput("--scheduler needs Dask: in the checkout, pip install '.[cluster]'.") from None
    if not address.strip():
        raise BadInput("--scheduler: give the address of a Dask scheduler, such as tcp://HOST:8786.")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise BadInput(f"--scheduler: no Dask scheduler answers at {address!r} ({error}).") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise BadInput(f"--scheduler: {address} has no workers. Start some with `dask worker {address}`.") from None
        run = partial(_on_this_release, __version__, function)
        waiting, indices = enumerate(jobs), {}
        running = distributed.as_completed(loop=client.loop)

        def submit(count: int | None) -> None:
            for index, job in islice(waiting, count):
                # Wrapped, because Dask looks inside tuples, lists and dataclasses for tasks, and rebuilds them.
                indices[future := client.submit(run, partial(_same, job), pure=False)] = index
                running.add(future)

        submit(at_once)
        for future in running:
            result = future.result()
            submit(1)
            yield indices.pop(future), result
