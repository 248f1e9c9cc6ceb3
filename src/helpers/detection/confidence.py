"""The probability that each node keeps its module in another scan, estimated from one scan.

A random quarter of a scan differs from the whole by about as much as another scan would: twice the
sampling variance of one scan, and as much again for the change of state. Personal modules
also regress towards the template in another scan, so their subsamples are moved towards it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from helpers.arguments import validate_positive
from helpers.compute.progress import PROGRESS_DELAY_SECONDS, create_progress_bar
from helpers.compute.rng import create_rng
from helpers.detection.consensus import detect_modules
from helpers.detection.personal import ModuleAssigner, ScanModel
from helpers.detection.registry import AlgorithmRunner
from helpers.metrics.matching import match_modules
from helpers.networks.functional import compute_mean_fisher_z, standardise_runs, to_run_list
from helpers.networks.labels import normalise_labels
from helpers.networks.names import attach_names
from helpers.networks.thresholds import threshold_by_density

MIN_FRAMES = 48
BLOCK_COUNT = 12
BLOCKS_PER_SUBSAMPLE = 3
SUBSAMPLE_COUNT = 60
# Subsamples share blocks, so they agree more than scans do. Each node's agreement is therefore
# shrunk towards 0.5 by this fraction. These were fitted to the retests of SWU4 and 50 HCP adults.
SHRINKAGE_WITH_TEMPLATE = 0.04
SHRINKAGE_WITHOUT_TEMPLATE = 0.2
# Scales a subsample's difference from the whole scan, for personal modules.
RETEST_NOISE_SCALE = 0.85


@dataclass(frozen=True, repr=False)
class ModuleConfidence:
    """One scan's modules.

    Attributes:
        labels: The module of each node, shape (N,).
        confidence: For each node, the probability that another scan of this length assigns it to
            the same module, shape (N,). It is calibrated for a retest between a day and a year
            later, with the same scanner and preprocessing.
    """

    labels: Any
    confidence: Any

    def __repr__(self) -> str:
        confidence = np.asarray(self.confidence)
        return (
            f"ModuleConfidence({len(confidence):,} nodes in {len(set(self.labels))} modules, "
            f"mean confidence {confidence.mean():.2f}, "
            f"from {confidence.min():.2f} to {confidence.max():.2f})"
        )


def module_confidence(
    series: Any,
    *,
    template: Any = None,
    labels: Any = None,
    density: float = 0.1,
    resolution: float = 1.0,
    seed: int = 0,
) -> ModuleConfidence:
    """Return a scan's modules, with the confidence in each node's assignment.

    Without a template, "the same module" is the one that `match_modules` pairs with it.

    Args:
        series: Shape (frames, N) with at least 48 frames, or a list of one session's runs.
        template: As for `personal_modules`. Without it, the modules are the consensus of Louvain.
        labels: That consensus, if it has been computed already.
        density: For Louvain, as in `group_modules`.
        resolution: For Louvain, as in `group_modules`.
        seed: The seed of the subsamples and of the community detection.

    Example:
        >>> from helpers import planted_series
        >>> series = planted_series([10, 10], 1.5, np.random.default_rng(0))
        >>> module_confidence(series, template=[0] * 10 + [1] * 10)
        ModuleConfidence(20 nodes in 2 modules, mean confidence 0.98, from 0.98 to 0.98)
    """
    if template is not None and labels is not None:
        raise ValueError("Give template or labels, not both.")
    rng = create_rng(seed)
    input_runs = to_run_list(series)
    runs = standardise_runs(input_runs)
    node_names = getattr(input_runs[0], "columns", None)
    frame_count = sum(map(len, runs))
    if frame_count < MIN_FRAMES:
        raise ValueError(f"series has {frame_count} frames; a confidence needs {MIN_FRAMES}.")
    fisher_z = compute_mean_fisher_z(runs, weight_by_frames=True)

    if template is not None:
        shrinkage = SHRINKAGE_WITH_TEMPLATE
        assigner = ModuleAssigner(template, len(fisher_z), node_names)
        correlations = np.tanh(fisher_z)
        model = assigner.fit_scan(correlations, frame_count)
        labels = model.assign_modules(correlations)
        assign_modules = _create_retest_assigner(model, correlations)
    else:
        shrinkage = SHRINKAGE_WITHOUT_TEMPLATE
        run_louvain = AlgorithmRunner("louvain", 1, resolution, 1)
        density = validate_positive(density, "density", maximum=1)
        if labels is None:
            network = threshold_by_density(np.maximum(fisher_z, 0), density)
            labels = detect_modules(network, "louvain", resolution=resolution, seed=seed)
        labels = normalise_labels(labels, len(fisher_z), node_names)

        def assign_modules(correlations: np.ndarray) -> np.ndarray:
            network = threshold_by_density(np.arctanh(correlations.clip(0, 1 - 1e-9)), density)
            return match_modules(run_louvain(network, rng)[0], labels)

    subsamples = create_progress_bar(
        "Subsampling",
        iterable=_sample_correlations(runs, rng),
        total=SUBSAMPLE_COUNT,
        delay=PROGRESS_DELAY_SECONDS,
    )
    agreement = np.mean([assign_modules(matrix) == labels for matrix in subsamples], axis=0)
    confidence = agreement + shrinkage * (0.5 - agreement)
    return ModuleConfidence(attach_names(labels, node_names), attach_names(confidence, node_names))


def _create_retest_assigner(
    model: ScanModel, correlations: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """Return the function from a subsample's correlations to the labels of a simulated retest."""
    # A retest repeats only part of the scan's deviation. Halfway between the subject's weight and 1
    # calibrates the nodes that left their template module; the weight itself underrates them.
    retained_fraction = (1 + model.node_weights.mean()) / 2
    expected = model.group_mean + retained_fraction * (correlations - model.group_mean)
    # Single precision halves the time, and its error is far below the subsamples' noise.
    offset = (expected - RETEST_NOISE_SCALE * correlations).astype(np.float32)
    model = replace(model, group_mean=model.group_mean.astype(np.float32))

    def assign_modules(subsample: np.ndarray) -> np.ndarray:
        return model.assign_modules(offset + RETEST_NOISE_SCALE * subsample.astype(np.float32))

    return assign_modules


def _sample_correlations(
    runs: Sequence[np.ndarray], rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield the correlations of random quarters of a scan, shape (N, N), with a zero diagonal.

    Contiguous blocks are sampled, because successive frames are autocorrelated.
    """
    frames = np.vstack([run * np.sqrt(len(run)) for run in runs])
    blocks = np.array_split(frames, BLOCK_COUNT)
    for _ in range(SUBSAMPLE_COUNT):
        block_indices = rng.permutation(BLOCK_COUNT)[:BLOCKS_PER_SUBSAMPLE]
        subsample = np.vstack([blocks[index] for index in block_indices])
        subsample /= np.maximum(np.linalg.norm(subsample, axis=0), 1e-9)
        correlations = subsample.T @ subsample
        np.fill_diagonal(correlations, 0)
        yield correlations
