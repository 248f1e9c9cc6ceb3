"""Spatial surrogates: simulated scans with a network's spatial autocorrelation and no modules.

A surrogate's correlations differ from the fitted decay only by sampling error.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from helpers.compute.kernels import compile_kernel
from helpers.compute.rng import sample_white_noise
from helpers.networks.edges import from_edge_vector
from helpers.nulls.decay import (
    build_design_matrix,
    build_incidence_matrix,
    fit_coefficients,
    list_node_pairs,
)
from helpers.nulls.global_signal import remove_global_signal, restore_global_signal
from helpers.nulls.model import MonteCarloTest
from helpers.nulls.statistics import compute_largest_eigenvalues

# Independent frames in a surrogate of the test. The errors that parcel shapes leave in the spatial
# fit are at most half of the sampling error at this length.
SURROGATE_FRAMES = 150
# An exponent of 0.5 leaves the strong eigenmodes no more noise than the median one. Large modules
# lie in those modes, so the sign-flip tests whiten half-way. They are valid for any exponent.
WHITENING_EXPONENT = 0.25
# The range of lengths of the surrogates that `generate_spatial_surrogates` yields.
MIN_SURROGATE_FRAMES = 3
MAX_SURROGATE_FRAMES = 5000


def fit_spatial_decay(edges: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
    """Return the correlations, shape (pairs,), expected from distance and from each node's gain."""
    node_count = len(coordinates)
    pairs = list_node_pairs(node_count)
    design = build_design_matrix(pairs, node_count, coordinates)
    coefficients = fit_coefficients(design, edges, node_count)
    coefficients[:node_count] = 0
    decay = design @ coefficients
    # Noise in one node attenuates all of its correlations by the same factor.
    gain_columns = build_incidence_matrix(pairs, node_count)
    gain_columns.data = np.repeat(decay, 2)
    design = sparse.hstack([gain_columns, design], format="csr")
    return np.asarray(design @ fit_coefficients(design, edges, 2 * node_count))


class SpatialModel:
    """The covariance that spatial autocorrelation explains in an edge vector of correlations.

    Attributes:
        fitted: The result of `fit_spatial_decay`, shape (pairs,).
        residuals: The correlations minus `fitted`.
        modes: The eigenvectors of the fitted covariance, as columns, shape (N, N). If distance
            explains everything, their time courses are independent.
        variances: Their eigenvalues, shape (N,).
        factor: ``factor.T @ factor`` is the fitted covariance.
    """

    def __init__(self, edges: np.ndarray, coordinates: np.ndarray) -> None:
        self.node_count = len(coordinates)
        self.fitted = fit_spatial_decay(edges, coordinates)
        self.residuals = edges - self.fitted
        covariance = from_edge_vector(self.fitted, self.node_count) + np.eye(self.node_count)
        variances, self.modes = np.linalg.eigh(covariance)
        self.variances = variances.clip(1e-6)
        self.factor = (self.modes * np.sqrt(self.variances)).T.astype(np.float32)

    def project_residuals(self, edges: np.ndarray, *, whiten_fully: bool = False) -> np.ndarray:
        """Return `edges` minus the fit in the basis of the whitened eigenmodes, shape (N, N)."""
        exponent = 0.5 if whiten_fully else WHITENING_EXPONENT
        scales = np.maximum(self.variances, np.median(self.variances)) ** exponent
        # Single precision halves the time, and is that of the draws.
        modes = (self.modes / scales).astype(np.float32)
        residuals = from_edge_vector(edges - self.fitted, self.node_count).astype(np.float32)
        return np.asarray(modes.T @ residuals @ modes, float)

    def simulate_covariances(self, noise: np.ndarray) -> np.ndarray:
        """Return unnormalised covariances, shape (draws, N, N), from noise (draws, frames, N)."""
        series = (noise.reshape(-1, self.node_count) @ self.factor).reshape(noise.shape)
        return np.asarray(series.swapaxes(1, 2) @ series)


def build_surrogate_test(model: SpatialModel, rng: np.random.Generator) -> MonteCarloTest:
    """Return the test of the residuals' largest eigenvalue against short spatial surrogates.

    Parcels are not points, so the fit has errors however long the scan is. This test keeps those
    errors from counting as modules.
    """
    node_count = model.node_count
    expected = _convert_to_correlations((model.factor.T @ model.factor)[None])

    def sample_noise(draw_count: int) -> np.ndarray:
        noise = sample_white_noise(rng, draw_count, SURROGATE_FRAMES * node_count)
        return noise.reshape(draw_count, SURROGATE_FRAMES, node_count)

    def compute_residuals(noise: np.ndarray) -> np.ndarray:
        return np.asarray(_convert_to_correlations(model.simulate_covariances(noise)) - expected)

    return MonteCarloTest(
        name="spatial surrogate",
        observed=model.residuals,
        sample_null=sample_noise,
        transform=compute_residuals,
        statistic=compute_largest_eigenvalues,
        values_per_draw=node_count * max(node_count, SURROGATE_FRAMES),
    )


def generate_spatial_surrogates(
    correlations: np.ndarray,
    coordinates: np.ndarray,
    rng: np.random.Generator,
    sampling_variance: float = 0.0,
) -> Iterator[np.ndarray]:
    """Yield correlation matrices, shape (N, N), with the decay and global signal of `correlations`.

    Their entries have `sampling_variance`, or if that is 0, the variance of the fit's residuals.
    """
    model = SpatialModel(remove_global_signal(correlations), coordinates)
    variance = sampling_variance or model.residuals.var()
    frame_count = round(1 / np.clip(variance, 1 / MAX_SURROGATE_FRAMES, 1 / MIN_SURROGATE_FRAMES))
    while True:
        noise = sample_white_noise(rng, frame_count, model.node_count)
        yield restore_global_signal(model.simulate_covariances(noise[None])[0], correlations)


@compile_kernel
def _convert_to_correlations(covariances: np.ndarray) -> np.ndarray:
    """Return edge vectors of correlations, shape (draws, pairs), from shape (draws, N, N)."""
    node_count = covariances.shape[1]
    edges = np.empty((len(covariances), node_count * (node_count - 1) // 2), np.float32)
    scales = np.empty(node_count, np.float32)
    for draw in range(len(covariances)):
        for node in range(node_count):
            scales[node] = 1 / np.sqrt(covariances[draw, node, node])
        offset = 0
        for row in range(node_count - 1):
            output = edges[draw, offset:]
            row_scale = scales[row]
            column_scales = scales[row + 1 :]
            row_covariances = covariances[draw, row, row + 1 :]
            for index in range(len(column_scales)):
                output[index] = row_scale * column_scales[index] * row_covariances[index]
            offset += len(column_scales)
    return edges
