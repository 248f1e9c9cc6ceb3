"""The null for time series: the tests of their correlation matrix, and a block sign-flip test.

A surrogate gives each node a random sign in each block of the scan. That preserves whatever happens
within a block, such as a spike, a drift or a filter's ringing. It destroys modules, which need the
blocks to agree. Each run has its own global signal, so runs may come from different subjects.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from helpers.networks.edges import edge_vector, from_edge_vector
from helpers.networks.functional import standardise_runs, to_run_list
from helpers.networks.validation import is_connectivity_matrix
from helpers.nulls.global_signal import remove_global_signal, restore_global_signal
from helpers.nulls.model import (
    CompositeTest,
    LazyTests,
    MonteCarloTest,
    NetworkData,
    check_node_limit,
    validate_matrix,
)
from helpers.nulls.shape_tests import build_shape_test
from helpers.nulls.sign_flips import build_sign_flip_test, sample_signs, sum_flipped_blocks
from helpers.nulls.spatial_surrogates import (
    SpatialModel,
    build_surrogate_test,
    generate_spatial_surrogates,
)
from helpers.nulls.statistics import compute_largest_eigenvalues

MIN_FRAMES = 20
# Fewer blocks allow fewer sign flips, and more have more boundaries for slow noise to cross.
BLOCK_COUNT = 4
# Any further runs are pooled with these, which saves time and memory.
MAX_RUN_GROUPS = 4


def validate_time_series(data: Any) -> NetworkData:
    """Return the mean correlations and the standardised runs of one or more (frames, N) arrays."""
    input_runs = to_run_list(data)
    if any(is_connectivity_matrix(run) for run in input_runs):
        raise ValueError(
            "null='timeseries' takes frames x nodes, but data is a connectivity matrix: a "
            "symmetric matrix, or one triangle of it. Pass the series, or use null='correlation'."
        )
    runs = tuple(standardise_runs(input_runs, min_frames=MIN_FRAMES))
    check_node_limit(runs[0].shape[1])
    mean_correlations = sum(run.T @ run for run in runs) / len(runs)
    names = getattr(input_runs[0], "columns", None)
    return replace(validate_matrix(mean_correlations), names=names, runs=runs)


def build_timeseries_test(
    data: NetworkData, rng: np.random.Generator, coordinates: np.ndarray | None = None
) -> CompositeTest:
    """Return the intersection-union of the block sign-flip, shape and any surrogate tests."""
    surrogate_rng, sign_flip_rng = rng.spawn(2)
    correlations = data.to_correlation_matrix()
    edges = remove_global_signal(correlations)
    runs = [prewhiten_run(run) for run in data.runs]
    build_block_test = partial(_build_block_test, runs, sign_flip_rng, coordinates)
    if coordinates is None:
        # Prewhitened frames are closer to independent, which gives the shape test more power.
        correlations = np.asarray(sum(_correlate_series(run) for run in runs) / len(runs))
    build_shape_tests = partial(
        build_shape_test, correlations, rng, coordinates, has_time_series=True
    )

    if coordinates is None:
        tests = LazyTests(build_block_test, build_shape_tests)
    else:
        model = SpatialModel(edges, coordinates)
        edges = model.residuals
        build_spatial_test = partial(build_surrogate_test, model, surrogate_rng)
        tests = LazyTests(build_spatial_test, build_block_test, build_shape_tests)
    return CompositeTest(observed=edges, tests=tests, combination="intersection-union")


def _build_block_test(
    runs: Sequence[np.ndarray], rng: np.random.Generator, coordinates: np.ndarray | None
) -> MonteCarloTest:
    """Return the block sign-flip test of prewhitened `runs`, each of shape (frames, N)."""
    node_count = runs[0].shape[1]
    blocks = _compute_block_edges(runs, _correlate_detrended_block)
    if coordinates is not None:
        model = SpatialModel(blocks.mean(axis=0), coordinates)
        blocks = np.array([edge_vector(model.project_residuals(block)) for block in blocks])
    test = build_sign_flip_test(
        blocks / len(blocks),
        node_count,
        rng,
        name="block sign-flip",
        statistic=compute_largest_eigenvalues,
    )
    return _correct_degrees_of_freedom(test, node_count) if coordinates is None else test


def generate_timeseries_networks(
    data: NetworkData, rng: np.random.Generator, coordinates: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """Yield the correlations of block sign-flip surrogates, shape (N, N).

    With coordinates, yield spatial surrogates with the sampling variance that the blocks show.
    """
    node_count = len(data.network)
    correlations = data.to_correlation_matrix()
    blocks = _compute_block_edges(data.runs, _correlate_block)
    if coordinates is not None:
        sampling_variance = blocks.var(axis=0, ddof=1).mean() / len(blocks)
        yield from generate_spatial_surrogates(correlations, coordinates, rng, sampling_variance)
    blocks = (blocks / len(blocks)).astype(np.float32)
    while True:
        signs = sample_signs(rng, 1, len(blocks), node_count)
        edges = sum_flipped_blocks(blocks, signs)[0]
        residual = from_edge_vector(edges, node_count) + np.eye(node_count)
        yield restore_global_signal(residual, correlations)


def prewhiten_run(run: np.ndarray) -> np.ndarray:
    """Return the residuals of an AR(1) model shared by all nodes, shape (frames - 1, N).

    Autocorrelation would make adjacent blocks dependent.
    """
    coefficient = np.vdot(run[1:], run[:-1]) / np.vdot(run, run)
    return np.asarray(run[1:] - coefficient * run[:-1])


def _correct_degrees_of_freedom(test: MonteCarloTest, node_count: int) -> MonteCarloTest:
    """Return `test` with its observed edges scaled to the variance that B leaves to a draw.

    Without their global signal, the observed blocks have row sums of about 0, so B retains all of
    their variance. Sign flips spread it over N(N - 1)/2 pairs, of which B removes N.
    """
    return replace(test, observed=test.observed * math.sqrt((node_count - 3) / (node_count - 1)))


def _compute_block_edges(
    runs: Sequence[np.ndarray], correlate: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Return `correlate` of each block of each group of runs, shape (blocks, pairs)."""
    group_count = min(len(runs), MAX_RUN_GROUPS)
    group_sums = []
    for group in range(group_count):
        group_sum: Any = 0.0
        for run in runs[group::group_count]:
            group_sum += np.array([correlate(block) for block in np.array_split(run, BLOCK_COUNT)])
        group_sums.append(group_sum)
    return np.vstack(group_sums) * group_count / len(runs)


def _correlate_detrended_block(block: np.ndarray) -> np.ndarray:
    """Return `_correlate_block` after removing each node's mean and linear trend."""
    trends = np.linalg.qr(np.vander(np.arange(len(block)), 2)).Q
    return _correlate_block(block - trends @ (trends.T @ block))


def _correlate_block(block: np.ndarray) -> np.ndarray:
    """Return a block's correlations without its global signal, shape (pairs,)."""
    return remove_global_signal(_correlate_series(block))


def _correlate_series(series: np.ndarray) -> np.ndarray:
    """Return the correlations, shape (N, N), of centred series of shape (frames, N)."""
    # A node may be constant within one block.
    normalised = series / np.maximum(np.linalg.norm(series, axis=0), 1e-9)
    correlations = normalised.T @ normalised
    np.fill_diagonal(correlations, 1)
    return np.asarray(correlations)
