"""Map tasks over the workers of a Dask scheduler."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

from helpers.compute.processes import Mapper, create_local_mapper, show_progress

CONNECT_TIMEOUT_SECONDS = 5
WORKER_TIMEOUT_SECONDS = 60
# How often a pending task checks that the scheduler still has a worker.
POLL_INTERVAL_SECONDS = 5
# Limits the memory that finished but unread results occupy.
MAX_PENDING_TASKS = 500


def open_mapper(address: str, local_workers: int | None) -> AbstractContextManager[Mapper]:
    """Return a context with a mapper over the scheduler at `address`, or if empty, this machine."""
    if address:
        return open_cluster_mapper(address)
    return nullcontext(create_local_mapper(local_workers))


@contextmanager
def open_cluster_mapper(address: str) -> Iterator[Mapper]:
    """Yield a mapper over the workers of the Dask scheduler at `address`.

    The workers need this package, and the input files at the same paths.
    """
    try:
        from distributed import Client
        from distributed.comm import CommClosedError
    except ImportError:
        raise ValueError(
            f'scheduler={address!r} needs Dask. In the checkout, run: pip install ".[cluster]"'
        ) from None
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"No Dask scheduler answered at {address}: {error}") from None
    with client:
        _wait_for_worker(client)
        try:
            yield partial(_map_on_cluster, client)
        except Exception as error:
            # The type of Dask's exception depends on the call during which the connection is lost.
            is_connection_error = isinstance(error, CancelledError | CommClosedError)
            if client.status == "running" and not is_connection_error:
                raise
            raise ValueError(
                f"The scheduler at {address} was lost. Start it again, and rerun: a study resumes "
                "where it stopped."
            ) from None


def _map_on_cluster(
    client: Any, function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]], description: str
) -> Iterator[Any]:
    return show_progress(_run_tasks(client, function, tasks), len(tasks), description)


def _run_tasks(
    client: Any, function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]]
) -> Iterator[Any]:
    """Yield the result of each task in order. Dask reruns the tasks of a worker that exits."""
    futures: deque[Any] = deque()
    for arguments in tasks:
        futures.append(client.submit(partial(_run_task, function, arguments), pure=False))
        if len(futures) > MAX_PENDING_TASKS:
            yield _wait_for_result(futures.popleft())
    while futures:
        yield _wait_for_result(futures.popleft())


@dataclass(frozen=True)
class _TaskResult:
    """Makes Dask pickle `value` whole. Its own encoding turns named tuples into plain ones."""

    value: Any


def _run_task(function: Callable[..., Any], arguments: tuple[Any, ...]) -> _TaskResult:
    return _TaskResult(function(*arguments))


def _wait_for_result(future: Any) -> Any:
    """Return the result of `future`. Dask's own call would block for ever without a worker."""
    while not future.done():
        try:
            future.exception(timeout=POLL_INTERVAL_SECONDS)
        except TimeoutError:
            _wait_for_worker(future.client)
    return future.result().value


def _wait_for_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKER_TIMEOUT_SECONDS)
    except TimeoutError:
        raise ValueError(
            f"The scheduler at {client.scheduler.address} has no workers. Start some, and rerun: "
            "a study resumes where it stopped."
        ) from None
