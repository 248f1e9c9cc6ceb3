"""The input of a null model, and the Monte Carlo tests that it builds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from helpers.compute.progress import show_elapsed_time
from helpers.networks.names import get_network_names
from helpers.networks.validation import validate_network
from helpers.nulls.statistics import compute_eigenvalue_ratios

MIN_NODES = 5
# For the Monte Carlo nulls, whose memory grows as N², and with coordinates their time as N³.
MAX_SAMPLED_NODES = 4096


@dataclass(frozen=True)
class NetworkData:
    """A validated network, with the time series from which it was computed, if any.

    Attributes:
        network: Symmetric with a zero diagonal, shape (N, N).
        names: The name of each node, or None.
        node_indices: The nodes that the null tests.
        runs: Standardised time series, each of shape (frames, N).
    """

    network: np.ndarray
    names: Any
    node_indices: np.ndarray
    runs: tuple[np.ndarray, ...] = ()

    def select_nodes(self, indices: np.ndarray) -> NetworkData:
        """Return the subnetwork of the nodes at the sorted `indices`."""
        if len(indices) == len(self.network):
            return self
        return NetworkData(
            network=self.network[np.ix_(indices, indices)],
            names=None,
            node_indices=np.arange(len(indices)),
            runs=tuple(run[:, indices] for run in self.runs),
        )

    def to_correlation_matrix(self) -> np.ndarray:
        """Return the network with a diagonal of 1, shape (N, N)."""
        return self.network + np.eye(len(self.network))


def validate_matrix(network: Any, *, signed: bool = True) -> NetworkData:
    """Return the data for a null that takes a matrix. `signed` allows negative weights."""
    matrix = validate_network(network, min_nodes=MIN_NODES, signed=signed)
    return NetworkData(matrix, get_network_names(network), np.arange(len(matrix)))


def find_oversize_reason(node_count: int) -> str | None:
    """Return the reason and the remedy if `node_count` exceeds MAX_SAMPLED_NODES, or else None."""
    if node_count <= MAX_SAMPLED_NODES:
        return None
    return (
        f"The network has {node_count:,} nodes, and a Monte Carlo null takes at most "
        f"{MAX_SAMPLED_NODES:,}. Test a coarser parcellation, or a subset of the nodes."
    )


def check_node_limit(node_count: int) -> None:
    """Raise ValueError if `node_count` exceeds MAX_SAMPLED_NODES."""
    if reason := find_oversize_reason(node_count):
        raise ValueError(reason)


@dataclass(frozen=True, kw_only=True)
class MonteCarloTest:
    """An upper-tailed Monte Carlo test.

    Drawing has two steps, so that the result does not depend on the number of threads:
    `sample_null` consumes the generator in one thread, and `transform` may run in any.

    Attributes:
        name: The value of `SplitTest.test`.
        observed: The observed sample, usually an edge vector with weights of the order of 1.
        sample_null: Returns the random input for a given number of draws.
        transform: Converts that input to null samples, shape (draws, len(observed)).
        statistic: Returns a positive number for each sample, given the samples and the node count.
        values_per_draw: The number of values that one draw holds in memory.
        margin: The minimum effect size. It is added to the statistic of each draw.
    """

    name: str
    observed: np.ndarray
    sample_null: Callable[[int], Any]
    transform: Callable[[Any], np.ndarray] = np.asarray
    statistic: Callable[[np.ndarray, int], np.ndarray] = compute_eigenvalue_ratios
    values_per_draw: int
    margin: float = 0.0


@dataclass(frozen=True, kw_only=True)
class CompositeTest:
    """Several tests that give one p-value.

    Attributes:
        observed: The edge vector on which the network is bisected.
        tests: Each needs a generator of its own, because more threads sample further ahead.
        combination: With ``"intersection-union"`` every test must reject. The p-value is the
            largest, and is valid if any of the tests is. With ``"bonferroni"`` one rejection is
            enough. The p-value is the smallest times the number of tests.
    """

    observed: np.ndarray
    tests: Sequence[NullTest] | LazyTests
    combination: Literal["intersection-union", "bonferroni"]


type NullTest = MonteCarloTest | CompositeTest


class LazyTests:
    """Tests that are each built when first used, since an earlier result may be final."""

    def __init__(self, *builders: Callable[[], NullTest]) -> None:
        # A test replaces its builder, which releases the builder's inputs.
        self._entries: list[NullTest | Callable[[], NullTest]] = list(builders)

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: int) -> NullTest:
        entry = self._entries[index]
        if callable(entry):
            with show_elapsed_time("Fitting the null"):
                entry = self._entries[index] = entry()
        return entry

    def __iter__(self) -> Iterator[NullTest]:
        return (self[index] for index in range(len(self)))
