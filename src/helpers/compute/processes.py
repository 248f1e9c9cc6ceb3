"""Map tasks over processes on this machine."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from joblib import Parallel, delayed, parallel_config
from joblib.externals.loky import process_executor

from helpers.compute.progress import create_progress_bar
from helpers.compute.threads import resolve_worker_count

# mapper(function, tasks, description) calls the function on each tuple of arguments, and yields the
# results in order. The description labels the progress bar.
Mapper = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]], str], Iterator[Any]]
PARENT_POLL_INTERVAL_SECONDS = 0.5


def create_local_mapper(workers: int | None = None) -> Mapper:
    """Return a mapper over single-threaded local processes, by default one for each core."""
    return partial(_map_locally, resolve_worker_count(workers))


def show_progress(results: Iterable[Any], total: int, description: str) -> Iterator[Any]:
    """Yield `results`, with a progress bar on the terminal that started the process, if any.

    The bar does not use ``sys.stderr``, so it never appears in a notebook's output.
    """
    yield from create_progress_bar(description, iterable=results, total=total)


def _map_locally(
    worker_count: int,
    function: Callable[..., Any],
    tasks: Sequence[tuple[Any, ...]],
    description: str,
) -> Iterator[Any]:
    with parallel_config(
        "loky", inner_max_num_threads=1, initializer=_initialise_worker, initargs=(os.getpid(),)
    ):
        pool = Parallel(worker_count, return_as="generator", batch_size=1, max_nbytes=None)
    results = pool(delayed(function)(*arguments) for arguments in tasks)
    return show_progress(results, len(tasks), description)


def _initialise_worker(parent_pid: int) -> None:
    """Disable loky's memory limit, and make this worker exit if its parent is killed."""
    # loky restarts a worker that has grown by 300 MB, with a warning, and has no public setting for
    # it. The scan cache and a few large matrices exceed that without any leak.
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf
    if os.name == "posix":
        threading.Thread(target=_exit_when_orphaned, args=(parent_pid,), daemon=True).start()


def _exit_when_orphaned(parent_pid: int) -> None:
    while os.getppid() == parent_pid:
        time.sleep(PARENT_POLL_INTERVAL_SECONDS)
    os._exit(1)
