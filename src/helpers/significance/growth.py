"""Grow a tree of tested splits, by Chang's recursion or with the test as the only criterion."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from threadpoolctl import threadpool_limits

from helpers.compute.progress import PROGRESS_DELAY_SECONDS, create_progress_bar, show_elapsed_time
from helpers.compute.rng import create_rng
from helpers.compute.threads import in_threads
from helpers.detection.spectral import bisect
from helpers.networks.edges import from_edge_vector
from helpers.networks.graph import Graph, to_graph
from helpers.networks.labels import normalise_labels
from helpers.nulls.expected import residual_network
from helpers.nulls.model import MIN_NODES, NullTest
from helpers.significance.refinement import (
    MIN_MODULE_SIZE,
    compute_homogeneity,
    link_modules,
    refine_partition,
)
from helpers.significance.similarities import (
    add_proximity,
    compute_connectome_similarities,
    compute_similarities,
)
from helpers.significance.splits import FORMULA_TESTS, SplitTest, SubnetworkTester

ROOT = "all"
# The second round refines at the tested number of modules. A third gains little.
REFINEMENT_ROUNDS = 2

type Halves = tuple[np.ndarray, np.ndarray]


class PartSplit(NamedTuple):
    """The sorted node indices of a part's halves, and the part's test at the level `alpha`."""

    halves: Halves
    result: SplitTest
    alpha: float

    @property
    def is_significant(self) -> bool:
        """Whether the test rejects the null."""
        return self.result.p_value <= self.alpha


@dataclass
class Tree:
    """Each part's node indices, each tested part's split, and each leaf's stop reason."""

    parts: dict[str, np.ndarray]
    splits: dict[str, PartSplit] = field(default_factory=dict)
    stop_reasons: dict[str, str] = field(default_factory=dict)

    def add_splits(self, splits: dict[str, PartSplit | str]) -> list[str]:
        """Return the halves of the significant splits, after adding each split or stop reason."""
        next_parts: list[str] = []
        for part, split in splits.items():
            if isinstance(split, str):
                self.stop_reasons[part] = split
                continue
            self.splits[part] = split
            child_names = get_child_names(part)
            halves = sorted(split.halves, key=len, reverse=True)
            self.parts.update(zip(child_names, halves, strict=True))
            if split.is_significant:
                next_parts.extend(child_names)
            else:
                self.stop_reasons[part] = "split not significant"
        return next_parts

    def compute_labels(self) -> np.ndarray:
        """Return the leaf of each of the root's nodes, from 0 with the largest first."""
        labels = np.empty(len(self.parts[ROOT]), int)
        for index, part in enumerate(self.stop_reasons):
            labels[np.searchsorted(self.parts[ROOT], self.parts[part])] = index
        return normalise_labels(labels)


def grow_tree(tester: SubnetworkTester, alpha: float, seed: int) -> Tree:
    """Return the tree of tested splits, by the procedure that belongs to the tester's null."""
    if tester.null_name in FORMULA_TESTS:
        # The paper does not correct for multiple tests.
        return ModularityGrower(tester, alpha, seed).grow(is_corrected=tester.null_name != "gamma")
    return SignificanceGrower(tester, alpha, seed).grow_and_refine()


class TreeGrower(ABC):
    """Splits parts breadth first, until no split is significant."""

    def __init__(self, tester: SubnetworkTester, alpha: float, seed: int) -> None:
        self.tester = tester
        self.alpha = alpha
        self.seed = seed
        self.root_nodes = _select_root_nodes(tester)

    @cached_property
    def root_test(self) -> NullTest:
        """The test of the whole network, with the random stream that `split_test` gives it."""
        return self.tester.build_test(self.root_nodes, create_rng(self.seed))

    @abstractmethod
    def split_part(self, nodes: np.ndarray, alpha: float, workers: int) -> PartSplit | str:
        """Return the split of `nodes` with its test, or the reason why there is none to test."""

    def grow(self, *, is_corrected: bool = True, description: str = "Testing splits") -> Tree:
        """Return the tree that `split_part` gives. `description` labels the progress bar.

        If `is_corrected`, a part's level is alpha times its fraction of the nodes. The first false
        splits of a tree lie in disjoint parts, so their levels sum to at most alpha.
        """
        tree = Tree({ROOT: self.root_nodes})
        parts = [ROOT]
        with create_progress_bar(
            description, unit=" parts", delay=PROGRESS_DELAY_SECONDS
        ) as progress_bar:

            def split_and_count(nodes: np.ndarray, workers: int) -> PartSplit | str:
                fraction = len(nodes) / len(self.root_nodes) if is_corrected else 1
                split = self.tester.find_stop_reason(nodes) or self.split_part(
                    nodes, self.alpha * fraction, workers
                )
                progress_bar.update()
                return split

            while parts:
                # The parts of one depth share the threads, since a small test cannot use several.
                workers_per_part = max(self.tester.workers // len(parts), 1)
                splits = in_threads(
                    partial(split_and_count, workers=workers_per_part),
                    [tree.parts[part] for part in parts],
                    self.tester.workers,
                )
                parts = tree.add_splits(dict(zip(parts, splits, strict=True)))
        return tree


class ModularityGrower(TreeGrower):
    """Chang's recursion, for the formulas: a split must also raise the whole network's Q."""

    @cached_property
    def graph(self) -> Graph:
        """The modularity matrix of the whole network."""
        return build_residual_graph(from_edge_vector(self.root_test.observed, len(self.root_nodes)))

    def split_part(self, nodes: np.ndarray, alpha: float, workers: int) -> PartSplit | str:
        """Return the split that most raises the whole network's Q, or a stop reason."""
        is_second_half = bisect(self.graph, np.searchsorted(self.root_nodes, nodes), 0.0)
        if not is_second_half.any():
            return "no split raises Q"
        # A formula reads only the subnetwork of `nodes`, and no fitted test.
        result = self.tester.run_test(nodes, self.root_test, alpha, workers)
        return PartSplit((nodes[~is_second_half], nodes[is_second_half]), result, alpha)


class SignificanceGrower(TreeGrower):
    """For the Monte Carlo nulls: each part is a network of its own, and only its test stops it.

    A test concerns a part's nodes, not one cut through them. So the cuts may be chosen freely, and
    each set of nodes is tested once at each level, however many trees it appears in.
    """

    def __init__(self, tester: SubnetworkTester, alpha: float, seed: int) -> None:
        super().__init__(tester, alpha, seed)
        self.coordinates = tester.select_options(self.root_nodes).get("coordinates")
        # The keys are the bytes of a part's sorted node indices.
        self._planned_halves: dict[bytes, Halves] = {}
        self._bisections: dict[bytes, Halves] = {}
        self._results: dict[tuple[bytes, float], SplitTest] = {}

    def grow_and_refine(self) -> Tree:
        """Return a tree whose leaves were refined, and whose final parts were all tested."""
        root_split = self.split_part(self.root_nodes, self.alpha, self.tester.workers)
        if isinstance(root_split, str) or not root_split.is_significant:
            return self.grow()
        # Concurrent tests have one BLAS thread each, so serial ones need that for equal rounding.
        with threadpool_limits(1, "blas"):
            return self._refine_leaves()

    def _refine_leaves(self) -> Tree:
        """Return the tree that results from refining, linking and testing provisional modules.

        These come from a liberal tree, without correction or coordinates. It is cheap, and errs
        towards too many modules, which the corrected tests then merge: siblings whose union is not
        significant become one leaf, and a significant leaf is bisected. If the last round's tests
        change its modules, the most homogeneous tree of any round is returned.
        """
        screener = self
        if self.coordinates is not None:
            screener = SignificanceGrower(self.tester.omit_coordinates(), self.alpha, self.seed)
        labels = screener.grow(is_corrected=False, description="Screening splits").compute_labels()
        if labels.max() == 0:
            labels = self.grow().compute_labels()

        rng = create_rng(self.seed, 0)
        trees = []
        for round_number in range(1, REFINEMENT_ROUNDS + 1):
            with show_elapsed_time(f"Refining modules, round {round_number}"):
                similarities = self._compute_similarities(screener, labels)
                refined_labels = refine_partition(similarities, labels, rng)
            linkage_similarities = add_proximity(similarities, self.coordinates, refined_labels)
            self._plan_splits(link_modules(linkage_similarities, refined_labels))
            tree = self.grow(description=f"Testing splits, round {round_number}")
            labels = tree.compute_labels()
            trees.append(tree)
        if np.array_equal(labels, refined_labels):
            return trees[-1]
        return max(trees, key=lambda tree: compute_homogeneity(similarities, tree.compute_labels()))

    def _compute_similarities(self, screener: SignificanceGrower, labels: np.ndarray) -> np.ndarray:
        """Return the root's similarities, shape (N, N), fitted with the provisional `labels`."""
        if self.tester.null_name == "structural":
            network = self.tester.data.select_nodes(self.root_nodes).network
            return compute_connectome_similarities(network, self.coordinates, labels)
        return compute_similarities(screener.root_test.observed, self.coordinates, labels)

    def split_part(self, nodes: np.ndarray, alpha: float, workers: int) -> PartSplit | str:
        """Return the planned split of `nodes`, or else their bisection, or a stop reason."""
        if len(nodes) < 2 * MIN_MODULE_SIZE:
            return "too small to test"
        key = nodes.tobytes()
        test = None
        halves = self._planned_halves.get(key) or self._bisections.get(key)
        if halves is None:
            test = self._build_test(nodes)
            halves = self._bisections[key] = _bisect_tested_matrix(nodes, test)
        smaller_size = min(map(len, halves))
        if smaller_size == 0:
            return "no split raises Q"
        if smaller_size < MIN_MODULE_SIZE:
            return f"split leaves fewer than {MIN_MODULE_SIZE} nodes"
        if (key, alpha) not in self._results:
            test = test or self._build_test(nodes)
            self._results[key, alpha] = self.tester.run_test(nodes, test, alpha, workers)
        return PartSplit(halves, self._results[key, alpha], alpha)

    def _build_test(self, nodes: np.ndarray) -> NullTest:
        """Return the test of `nodes`. Its random stream depends only on them and on the seed."""
        if len(nodes) == len(self.root_nodes):
            return self.root_test
        indices_in_root = np.searchsorted(self.root_nodes, nodes)
        return self.tester.build_test(nodes, create_rng(self.seed, *indices_in_root.tolist()))

    def _plan_splits(self, merges: Sequence[Halves]) -> None:
        """Make `grow` reverse these merges, whose indices refer to the root's nodes."""
        self._planned_halves = {}
        for first, second in merges:
            nodes = self.root_nodes[np.union1d(first, second)]
            halves = (self.root_nodes[first], self.root_nodes[second])
            self._planned_halves[nodes.tobytes()] = halves


def _select_root_nodes(tester: SubnetworkTester) -> np.ndarray:
    """Return the nodes that the null tests, without a connectome's components of two nodes.

    Such a pair is no module, but it would make any part that it joined significant.
    """
    nodes = tester.data.node_indices
    if tester.null_name != "structural":
        return nodes
    _, components = connected_components(tester.data.network > 0, directed=False)
    retained_nodes = np.flatnonzero(np.bincount(components)[components] >= MIN_MODULE_SIZE)
    return retained_nodes if len(retained_nodes) >= MIN_NODES else nodes


def _bisect_tested_matrix(nodes: np.ndarray, test: NullTest) -> Halves:
    """Return the halves of `nodes` that maximise Q in the matrix of `test`. One may be empty."""
    # Hubs or an uneven global signal would bias a bisection of the measured matrix.
    graph = build_residual_graph(from_edge_vector(test.observed, len(nodes)))
    is_second_half = bisect(graph, np.arange(len(nodes)), 0.0)
    return nodes[~is_second_half], nodes[is_second_half]


def build_residual_graph(network: object) -> Graph:
    """Return the graph whose weights are the network's modularity matrix B."""
    return to_graph(np.ascontiguousarray(residual_network(network)))


def get_child_names(part: str) -> tuple[str, str]:
    """Return the names of a part's larger and smaller half."""
    prefix = "" if part == ROOT else part
    return prefix + "a", prefix + "b"
