"""Test one bisection of a network, and draw networks from a null."""

import copy
import inspect
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from helpers.arguments import validate_choice, validate_integer, validate_positive
from helpers.compute.progress import show_elapsed_time
from helpers.compute.rng import create_rng
from helpers.compute.threads import resolve_worker_count
from helpers.networks.coordinates import validate_coordinates
from helpers.networks.edges import edge_vector
from helpers.networks.names import attach_names
from helpers.nulls.model import MIN_NODES, NullTest
from helpers.nulls.registry import NULLS
from helpers.significance.eigenvalues import eigenvalue_and_spread
from helpers.significance.gamma import compute_gamma_p_value, gamma_parameters
from helpers.significance.sampling import run_test
from helpers.significance.tracy_widom import compute_mean_ratio, gaussian_p_value

MIN_SAMPLED_ALPHA = 1e-4


@dataclass(frozen=True, repr=False)
class SplitTest:
    """The result of one test.

    Attributes:
        eigenvalue: The largest eigenvalue of the network's modularity matrix B.
        p_value: The probability under the null of a statistic at least as large.
        null: The null that was used.
        draws: The number of Monte Carlo draws; 0 for a formula.
        resolution: The smallest p-value that the draws could give; 0 for a formula. A p-value
            equal to it is an upper bound.
        test: The test that gave the p-value: ``"formula"``, ``"skewness"``, ``"bimodality"``,
            ``"block sign-flip"``, ``"spatial surrogate"``, ``"degree-preserving rewiring"`` or
            ``"weight permutation"``. The remaining attributes belong to it.
        statistic: The observed statistic.
        null_statistics: The statistic of each draw; empty for a formula.
        excess: The effect size: `statistic` over its mean under the null.
    """

    eigenvalue: float
    p_value: float
    null: str
    draws: int = 0
    resolution: float = 0.0
    test: str = "formula"
    statistic: float = 0.0
    null_statistics: np.ndarray = field(default_factory=lambda: np.empty(0), compare=False)
    excess: float = 0.0

    def __repr__(self) -> str:
        return (
            f"SplitTest(p_value={self.p_value:.3g}, null={self.null!r}, test={self.test!r}, "
            f"statistic={self.statistic:.4g}, excess={self.excess:.3g}, "
            f"eigenvalue={self.eigenvalue:.4g}, draws={self.draws}, "
            f"resolution={self.resolution:.3g})"
        )


def split_test(
    data: Any,
    *,
    null: str,
    coordinates: Any = None,
    alpha: float = 0.05,
    seed: int = 0,
    workers: int | None = None,
    **options: Any,
) -> SplitTest:
    """Return the test of whether noise could have produced this network's best bisection.

    Args:
        data: Nodes x nodes, symmetric, with at least 5 nodes. For ``"timeseries"``, frames x nodes
            with at least 20 frames, or a list of such runs. The first three nulls take at most
            4,096 nodes.
        null: The null model, which depends on how the network was measured.
            ``"timeseries"``: independent series and a global signal, however they were filtered.
            ``"correlation"``: the same when only the full, signed r matrix is known.
            ``"structural"``: non-negative weights, with the same degrees and node strengths.
            ``"gaussian"``: independent Gaussian edges.
            ``"gamma"``: those too, by the formula of Chang et al. (2012), to reproduce that paper.
        coordinates: Nodes x 3, in MNI millimetres. With them the first three nulls also preserve
            spatial autocorrelation, and the similarity of homotopic regions.
        alpha: The first three nulls give a sequential Monte Carlo p-value, sampled until it is
            clear on which side of `alpha` it lies. Its minimum is a twentieth of `alpha`.
        seed: For the Monte Carlo nulls. It gives the same result with any number of workers.
        workers: The number of threads for the Monte Carlo nulls; every core by default.
        **options: For a null that takes any.

    Example:
        >>> import networkx as nx
        >>> karate = nx.to_numpy_array(nx.karate_club_graph(), weight=None)
        >>> result = split_test(karate, null="gamma")
        >>> print(f"{result.eigenvalue:.2f}, p = {result.p_value:.0e}")
        5.39, p = 2e-12
    """
    tester = SubnetworkTester(data, null, coordinates, options, alpha=alpha, workers=workers)
    nodes = tester.data.node_indices
    return tester.run_test(nodes, tester.build_test(nodes, create_rng(seed)), alpha)


def null_networks(
    data: Any, *, null: str, draws: int, coordinates: Any = None, seed: int = 0, **options: Any
) -> Iterator[Any]:
    """Return an iterator over networks drawn from a null, as a reference for any measure.

    Args:
        data: As for `split_test`, like `null`, `coordinates` and `options`.
        draws: The number of networks.
        seed: The same seed gives the same networks.

    Yields:
        Nodes x nodes with a zero diagonal: signed correlations for the two functional nulls, and
        otherwise weights in the data's units. DataFrames, if the data name their nodes.

    Example:
        >>> import networkx as nx
        >>> karate = nx.to_numpy_array(nx.karate_club_graph(), weight=None)
        >>> (rewired,) = null_networks(karate, null="structural", draws=1)
        >>> np.array_equal(rewired.sum(axis=0), karate.sum(axis=0))
        True
    """
    tester = SubnetworkTester(data, null, coordinates, options)
    draw_count = validate_integer(draws, "draws")
    if tester.null.generate_networks is None:
        raise ValueError(f"null={null!r} cannot generate networks.")
    nodes = tester.data.node_indices
    subnetworks = tester.null.generate_networks(
        tester.data.select_nodes(nodes), create_rng(seed), **tester.select_options(nodes)
    )

    def restore_all_nodes(subnetwork: np.ndarray) -> Any:
        upper = np.triu(subnetwork, 1).astype(float, copy=False)
        if len(nodes) == len(tester.data.network):
            matrix = upper + upper.T
        else:
            matrix = np.zeros_like(tester.data.network)
            matrix[np.ix_(nodes, nodes)] = upper + upper.T
        return attach_names(matrix, tester.data.names, square=True)

    return map(restore_all_nodes, islice(subnetworks, draw_count))


def _test_by_gamma_formula(network: np.ndarray) -> SplitTest:
    """Return the test of B's largest eigenvalue against Chang's Gamma distribution."""
    eigenvalue, _ = eigenvalue_and_spread(network)
    sigma = edge_vector(network).std(ddof=1)
    shape, scale = gamma_parameters(len(network), sigma)
    return SplitTest(
        eigenvalue=eigenvalue,
        p_value=float(compute_gamma_p_value(eigenvalue, len(network), sigma)),
        null="gamma",
        statistic=eigenvalue,
        excess=eigenvalue / float(shape * scale),
    )


def _test_by_tracy_widom_formula(network: np.ndarray) -> SplitTest:
    """Return the test of B's largest eigenvalue over an edge's standard deviation."""
    eigenvalue, edge_sd = eigenvalue_and_spread(network)
    if edge_sd == 0:
        return SplitTest(eigenvalue=eigenvalue, p_value=1.0, null="gaussian")
    ratio = eigenvalue / edge_sd
    return SplitTest(
        eigenvalue=eigenvalue,
        p_value=float(gaussian_p_value(ratio, len(network))),
        null="gaussian",
        statistic=ratio,
        excess=ratio / compute_mean_ratio(len(network)),
    )


# The nulls with a closed-form p-value. All others are sampled.
FORMULA_TESTS = {"gamma": _test_by_gamma_formula, "gaussian": _test_by_tracy_widom_formula}


class SubnetworkTester:
    """Validated data and a null, for testing any subset of the nodes as a network of its own."""

    def __init__(
        self,
        data: Any,
        null: str,
        coordinates: Any,
        options: dict[str, Any],
        *,
        alpha: float = 0.05,
        workers: int | None = 1,
    ) -> None:
        self.null_name = validate_choice(null, "null", NULLS)
        self.null = NULLS[self.null_name]
        alpha = validate_positive(alpha, "alpha", maximum=1)
        if alpha < MIN_SAMPLED_ALPHA and null not in FORMULA_TESTS:
            raise ValueError(
                f"alpha must be at least {MIN_SAMPLED_ALPHA:g} for null={null!r}, not {alpha:g}."
            )
        self.data = self.null.validate(data)
        self.workers = resolve_worker_count(workers)
        node_count = len(self.data.network)

        self.options = dict(options)
        if coordinates is not None:
            self.options["coordinates"] = validate_coordinates(
                coordinates, node_count, self.data.names
            )
        _data, _rng, *known_options = inspect.signature(self.null.build_test).parameters
        if unknown_options := self.options.keys() - known_options:
            raise ValueError(f"null={null!r} has no option called {min(unknown_options)}.")

        if self.find_stop_reason(np.arange(node_count)):
            raise ValueError(
                f"The network is constant: every weight is {self.data.network[0, 1]:g}, so there "
                "is no variation to test."
            )

    def omit_coordinates(self) -> SubnetworkTester:
        """Return a tester of the same data that ignores spatial autocorrelation."""
        tester = copy.copy(self)
        tester.options = {
            name: self.options[name] for name in self.options if name != "coordinates"
        }
        return tester

    def find_stop_reason(self, nodes: np.ndarray) -> str | None:
        """Return why the subnetwork of `nodes` cannot be tested, or None if it can."""
        if len(nodes) < MIN_NODES:
            return "too small to test"
        edges = edge_vector(self.data.select_nodes(nodes).network)
        if np.ptp(edges) <= 1e-13 * np.abs(edges).max():
            return "all weights equal"
        return None

    def select_options(self, nodes: np.ndarray) -> dict[str, Any]:
        """Return the options, with any that has a row for each node reduced to `nodes`."""
        selected = {}
        for name, value in self.options.items():
            has_row_per_node = np.shape(value)[:1] == (len(self.data.network),)
            selected[name] = np.asarray(value)[nodes] if has_row_per_node else value
        return selected

    def build_test(self, nodes: np.ndarray, rng: np.random.Generator) -> NullTest:
        """Return the null's test, fitted to the subnetwork of `nodes`."""
        subnetwork = self.data.select_nodes(nodes)
        with show_elapsed_time(f"Fitting the null to {len(nodes):,} nodes"):
            return self.null.build_test(subnetwork, rng, **self.select_options(nodes))

    def run_test(
        self, nodes: np.ndarray, test: NullTest, alpha: float, workers: int | None = None
    ) -> SplitTest:
        """Return the result of `test` for `nodes`, precise enough for a decision at `alpha`."""
        network = self.data.select_nodes(nodes).network
        if self.null_name in FORMULA_TESTS:
            return FORMULA_TESTS[self.null_name](network)
        eigenvalue, _ = eigenvalue_and_spread(network)
        result = run_test(test, len(nodes), alpha, workers or self.workers)
        null_mean = float(result.null_statistics.mean())
        if null_mean != 0:
            excess = result.statistic / null_mean
        else:
            excess = math.inf if result.statistic else 1.0
        return SplitTest(eigenvalue=eigenvalue, null=self.null_name, excess=excess, **vars(result))
