"""Skewness and bimodality tests of a correlation matrix, valid for any temporal autocorrelation.

A filter, a drift or a spike can give independent nodes a pattern of any size, but the nodes'
loadings on it are Gaussian with mean 0. Modules differ: two of them make the loadings bimodal, and
more make strong positive correlations commoner than strong negative ones. With coordinates, the
eigenmodes of the fitted covariance are the independent units, and replace the nodes.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from helpers.compute.rng import sample_white_noise
from helpers.networks.edges import edge_vector, from_edge_vector
from helpers.nulls.expected import residual_network
from helpers.nulls.global_signal import is_global_signal_regressed, remove_global_signal
from helpers.nulls.model import CompositeTest, LazyTests, MonteCarloTest, NullTest
from helpers.nulls.sign_flips import build_sign_flip_test, sample_signs
from helpers.nulls.spatial_surrogates import SpatialModel
from helpers.nulls.statistics import (
    compute_bimodality_indices,
    compute_skewness_indices,
    find_leading_eigenpair,
)

SKEWNESS = "skewness"
BIMODALITY = "bimodality"
# Global signal loadings that differ between runs skew a mean matrix slightly, as does very slow
# noise with coordinates. With hundreds of nodes that would be significant. So without the block
# sign-flip test, the skewness index must exceed its null values by this margin. Their standard
# deviation is about 1 / N, so the margin costs small networks little power.
SKEWNESS_MARGIN = 0.007
# A spike shortens the tails of the leading eigenvector by more than its eigenvalue explains. So
# without the block sign-flip test, `_estimate_loadings` adds this margin to the eigenvalue.
EIGENVALUE_MARGIN = 1
TRIANGULAR_BLOCK_WIDTH = 128


def build_shape_test(
    correlations: np.ndarray,
    rng: np.random.Generator,
    coordinates: np.ndarray | None,
    *,
    has_time_series: bool,
) -> CompositeTest:
    """Return the Bonferroni combination of the skewness and bimodality tests.

    `correlations` has shape (N, N) and a diagonal of 1. `has_time_series` says that the block
    sign-flip test must also reject.
    """
    builder = _ShapeTestBuilder(correlations, rng, coordinates, has_time_series)
    tests = LazyTests(builder.build_skewness_test, builder.build_bimodality_test)
    return CompositeTest(observed=builder.edges, tests=tests, combination="bonferroni")


class _ShapeTestBuilder:
    """The two tests of `build_shape_test`, and the fits that they share."""

    def __init__(
        self,
        correlations: np.ndarray,
        rng: np.random.Generator,
        coordinates: np.ndarray | None,
        has_time_series: bool,
    ) -> None:
        self.correlations = correlations
        self.coordinates = coordinates
        self.has_time_series = has_time_series
        self.skewness_rng, self.bimodality_rng = rng.spawn(2)
        if coordinates is not None:
            (self.whitened_rng,) = rng.spawn(1)
        # Removing the global signal from only some nodes would itself skew the noise.
        self.edges = remove_global_signal(correlations, remove_negative_loadings=True)

    @cached_property
    def residual(self) -> np.ndarray:
        """The modularity matrix of `edges`, shape (N, N)."""
        residual = residual_network(from_edge_vector(self.edges, len(self.correlations)))
        if is_global_signal_regressed(self.correlations):
            residual = _remove_regression_artefact(residual)
        return np.asarray(residual)

    @cached_property
    def model(self) -> SpatialModel | None:
        """The spatial fit of `edges`, or None without coordinates."""
        return None if self.coordinates is None else SpatialModel(self.edges, self.coordinates)

    def build_skewness_test(self) -> NullTest:
        """Return the test that flips the signs of the nodes, or of the model's eigenmodes."""
        if self.model is None:
            test = build_sign_flip_test(
                edge_vector(self.residual)[None],
                len(self.correlations),
                self.skewness_rng,
                name=SKEWNESS,
                statistic=compute_skewness_indices,
            )
        else:
            mode_residuals = self.model.project_residuals(self.edges)
            test = _build_mode_skewness_test(self.model.modes, mode_residuals, self.skewness_rng)
        return test if self.has_time_series else replace(test, margin=SKEWNESS_MARGIN)

    def build_bimodality_test(self) -> NullTest:
        """Return the test of the leading eigenvector, with coordinates also after whitening."""
        eigenvalue_margin = 0 if self.has_time_series else EIGENVALUE_MARGIN
        loadings = _estimate_loadings(self.residual, eigenvalue_margin)
        if self.model is None:
            return _build_bimodality_test(loadings, self.bimodality_rng)
        # Two compact modules dominate the matrix as it is. Scattered ones may appear only after
        # spatial whitening.
        modes = self.model.modes
        whitened = modes @ self.model.project_residuals(self.edges, whiten_fully=True) @ modes.T
        whitened_loadings = _estimate_loadings(whitened, eigenvalue_margin)
        return CompositeTest(
            observed=self.edges,
            tests=[
                _build_bimodality_test(loadings, self.bimodality_rng, modes),
                _build_bimodality_test(whitened_loadings, self.whitened_rng),
            ],
            combination="bonferroni",
        )


def _remove_regression_artefact(residual: np.ndarray) -> np.ndarray:
    """Return `residual`, shape (N, N), without the pattern that global signal regression leaves.

    The pattern's eigenvalue is the variance of the loadings over their squared mean. The loadings
    are unknown, so this allows for a coefficient of variation of up to 1.
    """
    eigenvalue, eigenvector = find_leading_eigenpair(residual)
    artefact = min(eigenvalue, 1) * np.outer(eigenvector, eigenvector)
    return np.asarray(residual_network(residual - artefact))


def _estimate_loadings(matrix: np.ndarray, eigenvalue_margin: float) -> np.ndarray:
    """Return the loadings, shape (N,), of a one-factor model of `matrix`, in units of node noise.

    The leading eigenvector has shorter tails than the loadings, so it would test as bimodal. One
    factor undoes the effect of the zero diagonal, and the other that of standardising the series.
    """
    eigenvalue, eigenvector = find_leading_eigenpair(matrix)
    squares = eigenvector**2
    unexplained_variances = np.maximum(1 - (eigenvalue + eigenvalue_margin) * squares, 0.01)
    return np.asarray(
        eigenvector / (np.maximum(1 - squares, 0.01) * np.sqrt(unexplained_variances))
    )


def _build_bimodality_test(
    loadings: np.ndarray, rng: np.random.Generator, modes: np.ndarray | None = None
) -> MonteCarloTest:
    """Return the test of the bimodality index of `loadings`, shape (N,).

    Null samples are Gaussian vectors, or the loadings' components in `modes` with random signs.
    """
    node_count = len(loadings)
    test = MonteCarloTest(
        name=BIMODALITY,
        observed=loadings,
        sample_null=lambda draw_count: sample_white_noise(rng, draw_count, node_count),
        statistic=compute_bimodality_indices,
        values_per_draw=node_count,
    )
    if modes is None:
        return test
    components = (modes * (loadings @ modes)).T
    return replace(
        test,
        sample_null=lambda draw_count: sample_signs(rng, draw_count, node_count),
        transform=lambda signs: signs @ components,
    )


def _build_mode_skewness_test(
    modes: np.ndarray, mode_residuals: np.ndarray, rng: np.random.Generator
) -> MonteCarloTest:
    """Return the skewness test that flips the signs of eigenmodes. Arrays have shape (N, N)."""
    node_count = len(modes)
    modes = modes.astype(np.float32, order="C")
    # The modes are orthonormal, so a multiple of the identity changes only the diagonal of a draw.
    # It allows a Cholesky factor, with which a draw needs a triangular and a symmetric product.
    shift = find_leading_eigenpair(-mode_residuals)[0] + 0.01 * np.abs(mode_residuals).max() + 1e-12
    factor = np.linalg.cholesky(mode_residuals + shift * np.eye(node_count)).astype(np.float32)
    upper_indices = np.flatnonzero(~np.tri(node_count, dtype=bool))

    def flip_modes(signs: np.ndarray) -> np.ndarray:
        loadings = modes * signs
        _multiply_by_lower_triangle(loadings.reshape(-1, node_count), factor)
        return np.take((loadings @ loadings.mT).reshape(len(signs), -1), upper_indices, axis=1)

    return MonteCarloTest(
        name=SKEWNESS,
        observed=flip_modes(np.ones((1, 1, node_count), np.float32))[0],
        sample_null=lambda draw_count: sample_signs(rng, draw_count, 1, node_count),
        transform=flip_modes,
        statistic=compute_skewness_indices,
        values_per_draw=node_count * node_count,
    )


def _multiply_by_lower_triangle(matrix: np.ndarray, factor: np.ndarray) -> None:
    """Overwrite `matrix` with ``matrix @ factor``, skipping the zeros of the triangular `factor`.

    SciPy's wrapper of the BLAS routine for this product would hold the GIL.
    """
    for start in range(0, len(factor), TRIANGULAR_BLOCK_WIDTH):
        columns = slice(start, start + TRIANGULAR_BLOCK_WIDTH)
        matrix[:, columns] = matrix[:, start:] @ factor[start:, columns]
