"""Learn a template from a stream of scans: the group's modules, its mean and its variances."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from helpers.compute.progress import show_elapsed_time
from helpers.detection.affinities import (
    MIN_MODULE_SIZE,
    compute_affinities,
    compute_block_means,
    maximise_homogeneity,
)
from helpers.detection.consensus import detect_modules
from helpers.detection.shrinkage import estimate_between_variance, fit_modules, measure_deviation
from helpers.detection.templates import (
    CORRELATION_SCALE,
    GroupStatistics,
    Template,
    validate_correlations,
    validate_frame_count,
)
from helpers.networks.labels import normalise_labels
from helpers.networks.names import align_networks, attach_names

# Each node keeps this fraction of its edges for community detection.
NEIGHBOUR_FRACTION = 0.1
# Finer than the usual resolution, because similar modules are merged afterwards.
TEMPLATE_RESOLUTION = 2.5
# Two modules are merged if their mean weight to each other reaches this fraction of that within.
MERGE_RATIO = 2 / 3
# The variances need the modules, which are known only after the last scan. So a sample of the scans
# is retained, on evenly spaced nodes.
MAX_SAMPLE_SCANS = 100
MAX_SAMPLE_NODES = 300


@dataclass
class TemplateSums:
    """What `build_template` needs of a group's scans. Its size is bounded.

    Attributes:
        correlations: The sum of the r matrices, shape (N, N), or 0 before the first.
        scan_count: The number of scans.
        samples: For the scans with the smallest keys, in that order: the r matrix on the nodes of
            `select_sample_nodes`, and the length of the scan or None.
    """

    correlations: Any = 0.0
    scan_count: int = 0
    samples: dict[Any, tuple[np.ndarray, int | None]] = field(default_factory=dict)

    def add_scan(self, key: Any, correlations: np.ndarray, frame_count: int | None = None) -> None:
        """Add an r matrix with a zero diagonal, shape (N, N), under a unique and sortable `key`."""
        nodes = select_sample_nodes(len(correlations))
        sample = correlations[np.ix_(nodes, nodes)]
        self.add_sums(TemplateSums(correlations, 1, {key: (sample, frame_count)}))

    def add_sums(self, other: TemplateSums) -> None:
        """Add the scans of `other` to these."""
        self.correlations += other.correlations
        self.scan_count += other.scan_count
        samples = self.samples | other.samples
        self.samples = {key: samples[key] for key in sorted(samples)[:MAX_SAMPLE_SCANS]}


def module_template(
    correlations: Iterable[Any], *, frame_count: int | None = None, seed: int = 0
) -> Template:
    """Return the modules of a group, from which `personal_modules` starts.

    Args:
        correlations: Each subject's full, signed r matrix, shape (N, N). They are read one at a
            time, and named nodes are aligned to the first. To judge reliability, omit the retests.
        frame_count: The typical length of these scans. With it, `personal_modules` gives more
            weight to a scan that it knows to be longer.
        seed: The seed of the community detection.

    Example:
        >>> two_blocks = np.kron(np.eye(2), np.full((4, 4), 0.5))
        >>> template = module_template([two_blocks, 0.8 * two_blocks])
        >>> template
        Template(8 nodes, module sizes [4, 4])
        >>> template.labels
        array([0, 0, 0, 0, 1, 1, 1, 1])
    """
    frame_count = validate_frame_count(frame_count)
    node_names: list[Any] = []
    sums = TemplateSums()
    for index, matrix in enumerate(align_networks(correlations, node_names, validate_correlations)):
        sums.add_scan(index, matrix, frame_count)
    template = build_template(sums, seed)
    return replace(template, labels=attach_names(template.labels, node_names or None))


def build_template(
    sums: TemplateSums, seed: int, resolution: float = TEMPLATE_RESOLUTION
) -> Template:
    """Return the template of the scans in `sums`, without node names."""
    # Rounded as a file stores it, so that a saved template gives the same personal modules.
    mean = np.round(sums.correlations / sums.scan_count * CORRELATION_SCALE) / CORRELATION_SCALE
    with show_elapsed_time("Learning the template"):
        labels = _detect_group_modules(compute_matrix_sqrt(mean), resolution, seed)
        labels = normalise_labels(maximise_homogeneity(mean, labels))
    samples = [sample for sample, _ in sums.samples.values()]
    between_variance, within_variance = _estimate_variances(samples, labels)
    frame_counts = [count for _, count in sums.samples.values() if count is not None]
    group = GroupStatistics(
        mean_correlations=mean,
        scan_count=sums.scan_count,
        between_variance=between_variance,
        within_variance=within_variance,
        frame_count=round(np.median(frame_counts)) if frame_counts else None,
    )
    return Template(labels, compute_affinities(mean, labels), group=group)


def select_sample_nodes(node_count: int) -> np.ndarray:
    """Return the indices of at most `MAX_SAMPLE_NODES` evenly spaced nodes."""
    sample_size = min(node_count, MAX_SAMPLE_NODES)
    return np.arange(sample_size) * node_count // sample_size


def compute_matrix_sqrt(correlations: np.ndarray) -> np.ndarray:
    """Return the matrix square root of a correlation matrix, shape (N, N).

    The diagonals of the input and the result are zero. The root attenuates the few large
    components, such as the global signal, relative to the finer structure.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(correlations)
    # Adding 1 to each eigenvalue restores the unit diagonal.
    matrix_sqrt = eigenvectors * np.sqrt(np.maximum(eigenvalues + 1, 0)) @ eigenvectors.T
    np.fill_diagonal(matrix_sqrt, 0)
    return np.asarray(matrix_sqrt)


def _detect_group_modules(weights: np.ndarray, resolution: float, seed: int) -> np.ndarray:
    """Return Louvain's modules on each node's strongest `weights`, with similar ones merged."""
    node_count = len(weights)
    is_diagonal = np.eye(node_count, dtype=bool)
    neighbour_count = max(round(NEIGHBOUR_FRACTION * node_count), MIN_MODULE_SIZE)
    neighbour_order = np.argsort(np.where(is_diagonal, np.inf, -weights), axis=1, kind="stable")
    adjacency = np.zeros((node_count, node_count))
    np.put_along_axis(adjacency, neighbour_order[:, :neighbour_count], 1, axis=1)
    network = (adjacency + adjacency.T) * np.maximum(weights, 0)
    labels = detect_modules(network, "louvain", resolution=resolution, seed=seed, workers=1)
    mean_weight = weights.sum() / (node_count * (node_count - 1))
    return _merge_modules(labels, np.where(is_diagonal, 0, weights - mean_weight))


def _merge_modules(labels: np.ndarray, centred_weights: np.ndarray) -> np.ndarray:
    """Return `labels` after merging each tiny module into its nearest, and then similar pairs."""
    while labels.max() > 0:
        between = compute_block_means(centred_weights, labels)
        within = np.maximum(between.diagonal(), 1e-12)
        np.fill_diagonal(between, -np.inf)
        ratios = 2 * between / np.add.outer(within, within)
        smallest_module = labels.max()
        if np.sum(labels == smallest_module) < MIN_MODULE_SIZE:
            source = smallest_module
            target = between[smallest_module].argmax()
        elif ratios.max() >= MERGE_RATIO:
            source, target = np.unravel_index(ratios.argmax(), ratios.shape)
        else:
            break
        labels = normalise_labels(np.where(labels == source, target, labels))
    return labels


def _estimate_variances(
    samples: list[np.ndarray], labels: np.ndarray
) -> tuple[float, float] | tuple[None, None]:
    """Return the variances between and within subjects. A single scan has neither."""
    if len(samples) < 2:
        return None, None
    sample_labels = normalise_labels(labels[select_sample_nodes(len(labels))])
    group_fit = fit_modules(sum(samples[1:], samples[0]) / len(samples), sample_labels)
    deviations = [measure_deviation(fit_modules(r, sample_labels), group_fit) for r in samples]
    degrees_of_freedom = len(samples) - 1
    total = sum(deviation.total_variances.mean() for deviation in deviations) / degrees_of_freedom
    within = sum(deviation.within_variance for deviation in deviations) / degrees_of_freedom
    return estimate_between_variance(
        total, within, sample_labels.max() + 1, degrees_of_freedom
    ), within
