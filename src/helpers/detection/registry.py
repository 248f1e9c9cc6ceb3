"""The registry of community detection algorithms.

To add an algorithm, write a function from a matrix to labels and add one line to `ALGORITHMS`.
"""

import inspect
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from helpers.arguments import validate_choice, validate_integer, validate_positive
from helpers.compute.progress import PROGRESS_DELAY_SECONDS, create_progress_bar
from helpers.compute.rng import create_rng
from helpers.compute.threads import in_threads, resolve_worker_count
from helpers.detection.infomap import run_infomap
from helpers.detection.louvain import run_louvain
from helpers.detection.signed_louvain import run_signed_louvain
from helpers.detection.spectral import run_spectral
from helpers.detection.tabu import run_tabu
from helpers.networks.graph import to_graph
from helpers.networks.labels import normalise_labels, relabel_by_size
from helpers.networks.names import attach_names, get_network_names
from helpers.networks.validation import validate_network

MAX_RUNS = 10_000
MAX_RESOLUTION = 1000
# The number of graph entries times runs below which starting threads costs more than it saves.
MIN_THREADED_WORK = 500_000
# From this many nodes, the runs take long enough to be made in chunks, with a progress bar.
MIN_PROGRESS_NODES = 3000
# Each chunk converts the matrix again, so it must last far longer than that takes.
CHUNK_SECONDS = 30
# A thread's buffers take up to this many times the matrix. All threads share MAX_THREAD_BYTES.
MATRICES_PER_THREAD = 3
MAX_THREAD_BYTES = 8 * 10**9

Method = str | Callable[..., Any]


@dataclass(frozen=True)
class Algorithm:
    """An entry of the registry.

    Attributes:
        function: Returns the labels of a matrix, like a user's function in `search_modules`.
        description: The name and the citation, for a methods paragraph.
        is_batched: Whether `function` instead takes a matrix, a resolution, an array of seeds and
            a number of threads, and returns labels of shape (seeds, nodes). It must then treat the
            diagonal as weight inside a node.
        is_stochastic: Whether the result depends on the seed. If not, the algorithm runs only once.
        has_resolution: Whether a resolution other than 1 is accepted.
        signed: The batched function for a matrix with negative weights, if there is one.
    """

    function: Callable[..., Any]
    description: str = ""
    is_batched: bool = False
    is_stochastic: bool = True
    has_resolution: bool = True
    signed: Callable[..., Any] | None = None


def _run_graph_kernel(
    kernel: Any, matrix: np.ndarray, resolution: float, seeds: np.ndarray, workers: int
) -> np.ndarray:
    """Return the labels of ``kernel(graph, null_weight, seeds)``, shape (seeds, nodes)."""
    graph = to_graph(matrix)
    run_batch = partial(kernel, graph, resolution / float(graph.strength.sum()))
    if workers == 1 or int(graph.starts[-1]) * len(seeds) < MIN_THREADED_WORK:
        return np.asarray(run_batch(seeds))
    seed_batches = np.array_split(seeds, min(workers, len(seeds)))
    return np.vstack(in_threads(run_batch, seed_batches, workers))


ALGORITHMS = {
    "louvain": Algorithm(
        partial(_run_graph_kernel, run_louvain),
        "the Louvain algorithm (Blondel et al. 2008)",
        is_batched=True,
        signed=run_signed_louvain,
    ),
    "tabu": Algorithm(
        partial(_run_graph_kernel, run_tabu), "Tabu search (Arenas et al. 2008)", is_batched=True
    ),
    "spectral": Algorithm(
        run_spectral,
        "spectral bisection with Kernighan-Lin refinement (Newman 2006)",
        is_batched=True,
        is_stochastic=False,
    ),
    "infomap": Algorithm(
        run_infomap,
        "two-level Infomap (Rosvall and Bergstrom 2008)",
        is_batched=True,
        has_resolution=False,
    ),
}


class AlgorithmRunner:
    """An algorithm with validated settings. Call it to run the algorithm `runs` times."""

    def __init__(
        self, method: Method, runs: int, resolution: float = 1.0, workers: int | None = 1
    ) -> None:
        if callable(method):
            self.name = getattr(method, "__name__", type(method).__name__)
            self.algorithm = Algorithm(method, has_resolution=_has_parameter(method, "resolution"))
        else:
            self.name = validate_choice(method, "method", ALGORITHMS)
            self.algorithm = ALGORITHMS[method]
        self.runs = validate_integer(runs, "runs", minimum=1, maximum=MAX_RUNS)
        self.resolution = validate_positive(resolution, "resolution", maximum=MAX_RESOLUTION)
        self.workers = resolve_worker_count(workers)
        if resolution != 1 and not self.algorithm.has_resolution:
            raise ValueError(
                f"method {self.name!r} has no resolution, so resolution must be 1, not "
                f"{resolution:g}."
            )

    def __call__(
        self, matrix: np.ndarray, rng: np.random.Generator, resolution: float | None = None
    ) -> np.ndarray:
        """Return normalised labels for a validated matrix, shape (runs, nodes)."""
        has_edges = any(row[:node].any() for node, row in enumerate(matrix))
        if not has_edges:
            return np.tile(np.arange(len(matrix)), (self.runs, 1))
        if resolution is None:
            resolution = self.resolution
        run = self._run_batched if self.algorithm.is_batched else self._run_each_seed
        if self.algorithm.is_stochastic:
            return run(matrix, resolution, rng.bit_generator.random_raw(self.runs))
        return run(matrix, resolution, np.zeros(1, int)).repeat(self.runs, axis=0)

    def _run_batched(self, matrix: np.ndarray, resolution: float, seeds: np.ndarray) -> np.ndarray:
        function = self.algorithm.function
        if matrix.min() < 0:
            if self.algorithm.signed is None:
                signed_methods = [repr(name) for name, entry in ALGORITHMS.items() if entry.signed]
                raise ValueError(
                    f"method {self.name!r} takes no negative weights. Set them to zero, or use "
                    f"{' or '.join(signed_methods)}."
                )
            function = self.algorithm.signed
        thread_count = min(self.workers, MAX_THREAD_BYTES // (MATRICES_PER_THREAD * matrix.nbytes))
        if len(matrix) < MIN_PROGRESS_NODES:
            return relabel_by_size(function(matrix, resolution, seeds, thread_count))

        partitions: list[np.ndarray] = []
        runs_per_thread = 1
        with create_progress_bar(
            self.name, total=len(seeds), delay=PROGRESS_DELAY_SECONDS
        ) as progress_bar:
            while len(partitions) < len(seeds):
                chunk = seeds[len(partitions) :][: runs_per_thread * thread_count]
                start_time = time.perf_counter()
                partitions.extend(function(matrix, resolution, chunk, thread_count))
                progress_bar.update(len(chunk))
                seconds = time.perf_counter() - start_time
                runs_per_thread = math.ceil(runs_per_thread * CHUNK_SECONDS / seconds)
        return relabel_by_size(np.array(partitions))

    def _run_each_seed(
        self, matrix: np.ndarray, resolution: float, seeds: np.ndarray
    ) -> np.ndarray:
        function = self.algorithm.function
        partitions = []
        for seed in seeds:
            options: dict[str, Any] = {}
            if _has_parameter(function, "seed"):
                options["seed"] = int(seed) % 2**31
            if _has_parameter(function, "resolution"):
                options["resolution"] = resolution
            partitions.append(normalise_labels(function(matrix.copy(), **options), len(matrix)))
        return np.array(partitions)


def _has_parameter(function: Callable[..., Any], name: str) -> bool:
    return name in inspect.signature(function).parameters


def search_modules(
    network: Any,
    method: Method,
    *,
    runs: int = 50,
    resolution: float = 1.0,
    signed: bool = False,
    seed: int = 0,
    workers: int | None = None,
) -> Any:
    """Return the partitions from several runs of a community detection algorithm.

    Args:
        network: Shape (nodes, nodes), symmetric, with no negative weight. It is not thresholded
            here; use `keep_strongest` for that. A node without edges is a singleton.
        method: ``"louvain"``, ``"tabu"`` or ``"spectral"``, which maximise Newman's modularity,
            or ``"infomap"``. Spectral is deterministic: it runs once and fills every row.
            Or your own function from a matrix to labels, which is called once for each run. It
            also receives ``seed`` and ``resolution``, if it has parameters of those names.
        runs: The number of independent runs.
        resolution: The weight of the null term. A value above 1 gives smaller modules. Infomap
            has none, and refuses any value but 1.
        signed: Accept negative weights, and maximise the Q* of Rubinov and Sporns (2011). For
            Louvain, or your own function.
        seed: The same seed gives the same labels, with any number of workers.
        workers: The number of threads; by default, one for each core.

    Returns:
        Labels, shape (runs, nodes). In each row they count from 0, with the largest module first.

    Example:
        >>> two_triangles = np.kron(np.eye(2), np.ones((3, 3)))
        >>> search_modules(two_triangles, "louvain", runs=2)
        array([[0, 0, 0, 1, 1, 1],
               [0, 0, 0, 1, 1, 1]])
    """
    runner = AlgorithmRunner(method, runs, resolution, workers)
    matrix = validate_network(network, min_nodes=1, signed=signed, allow_view=True)
    return attach_names(runner(matrix, create_rng(seed)), get_network_names(network))
