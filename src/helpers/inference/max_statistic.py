"""Family-wise corrected p-values, from the null distribution of the largest t statistic.

Permutation (Freedman-Lane; Winkler et al. 2014) is exact for groups that have one distribution.
It rejects too often if a skewed outcome, such as participation, varies more in a small group. A
bootstrap that retains each group's variance covers that case, so a result must pass both.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from scipy.linalg import orth

from helpers.arguments import validate_integer
from helpers.compute.rng import create_rng
from helpers.compute.threads import in_threads
from helpers.inference.clusters import build_membership, decompose_residual_blocks
from helpers.inference.design import DesignMatrix
from helpers.inference.estimability import explain_inestimable_term
from helpers.inference.least_squares import TOLERANCE, compute_residuals, solve_least_squares
from helpers.inference.mixed_model import Subproblem, split_outcomes
from helpers.inference.regression import RESIDUAL_TOLERANCE
from helpers.inference.resampling import (
    Resamples,
    find_bootstrap_strata,
    has_clusters,
    sample_bootstrap,
    sample_permutations,
)
from helpers.inference.sandwich import adjust_weights
from helpers.inference.terms import Term

Sampler = Callable[[np.ndarray, int, np.random.Generator], Resamples]

# Resampling is in single precision. Statistics within this relative distance are tied.
TIE_TOLERANCE = 2e-4
# For an outcome of unit variance. Perfectly separated groups then have a large, finite statistic.
MIN_VARIANCE = 1e-8
# Outcomes whose within-subject correlations round to one multiple of this are whitened together.
CORRELATION_STEP = 0.1
# Each term's statistics are divided by this quantile of their maximum.
BALANCING_QUANTILE = 0.95
# The smallest standard deviation along a continuous predictor, relative to the mean one.
MIN_TREND = 0.25
RESAMPLES_PER_BLOCK = 1000
# Of one batch of resampled outcomes, which should fit in the processor's cache.
MAX_BATCH_ELEMENTS = 2**17
# With fewer, NumPy's loops over a row are too short to be fast.
MIN_BATCH_COLUMNS = 16


@dataclass(frozen=True)
class CorrectedPValues:
    """P-values that are corrected over all terms and outcomes, each of shape (terms, outcomes).

    They are NaN for a constant outcome, and for a term that cannot be estimated.
    """

    permutation: np.ndarray
    bootstrap: np.ndarray

    @property
    def combined(self) -> np.ndarray:
        """The larger of the two, which is valid if either is."""
        return np.asarray(np.maximum(self.permutation, self.bootstrap))


def compute_corrected_p_values(
    design: DesignMatrix,
    outcomes: np.ndarray,
    permutation_count: int,
    seed: int,
    workers: int | None = 1,
) -> CorrectedPValues:
    """Return the two-sided, single-step p-values of `outcomes` (rows, outcomes), which may be NaN.

    An omnibus test has the smallest p-value of the terms that it implies, as in Tukey's range
    test, and so does not enlarge the family. The result does not depend on `workers`, the number of
    threads.
    """
    validate_integer(permutation_count, "permutation_count", minimum=1)
    observed = np.full((len(design.terms), outcomes.shape[1]), np.nan)
    permutation_maxima = np.zeros((len(design.terms), permutation_count))
    bootstrap_maxima = np.zeros_like(permutation_maxima)
    for problem in split_outcomes(design, outcomes, CORRELATION_STEP):
        if not problem.rows.any():
            continue
        statistic = TStatistic(problem, workers)
        terms = statistic.term_indices
        if not terms or not statistic.columns.size:
            continue
        observed[np.ix_(terms, statistic.columns)] = statistic.compute_observed()
        permutation_maxima[terms] = np.maximum(
            permutation_maxima[terms], statistic.sample_permutation_maxima(permutation_count, seed)
        )
        bootstrap_maxima[terms] = np.maximum(
            bootstrap_maxima[terms], statistic.sample_bootstrap_maxima(permutation_count, seed)
        )
    return CorrectedPValues(
        _compare_with_maxima(observed, permutation_maxima, design.terms),
        _compare_with_maxima(observed, bootstrap_maxima, design.terms),
    )


def count_exceedances(null_values: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Return how many `null_values` (resamples,) reach each of `thresholds`, ties included."""
    thresholds = thresholds - TIE_TOLERANCE * np.abs(thresholds)
    return len(null_values) - np.searchsorted(np.sort(null_values), thresholds)


class TStatistic:
    """The absolute t statistics of `fit_contrasts`, for many resamples of one subproblem.

    Attributes:
        term_indices: The terms that have one hypothesis and can be estimated.
        columns: The indices, among all outcomes, of those that vary.
    """

    def __init__(self, problem: Subproblem, workers: int | None = 1) -> None:
        self.workers = workers
        self.design = design = problem.design
        solution = solve_least_squares(design.values)
        self.blocks = decompose_residual_blocks(solution.basis, design.clusters)
        self.term_indices = [
            index
            for index, term in enumerate(design.terms)
            if len(term.contrast) == 1
            and not explain_inestimable_term(design, term, solution, self.blocks)
        ]
        weights = np.empty((len(self.term_indices), len(design.values)))
        adjusted = np.empty_like(weights)
        for row, index in enumerate(self.term_indices):
            term_weights = solution.compute_weights(design.terms[index].contrast)
            term_weights /= np.linalg.norm(term_weights)
            weights[row] = term_weights[0]
            adjusted[row] = adjust_weights(term_weights, design.terms[index], self.blocks)[0]

        self.slope_weights = weights[[design.terms[i].has_slope for i in self.term_indices]]

        # The null model has the covariates, and no effect of any tested term.
        residuals = compute_residuals(solution.basis, problem.outcomes)
        tested_basis = orth(weights.T, TOLERANCE)
        null_residuals = residuals + tested_basis @ (tested_basis.T @ problem.outcomes)
        deviations = np.sqrt(np.mean(null_residuals**2, axis=0))
        magnitudes = np.maximum(np.abs(problem.outcomes).max(axis=0), 1)
        varies = deviations > RESIDUAL_TOLERANCE * magnitudes
        self.columns = problem.columns[varies]
        self.residuals = residuals[:, varies] / deviations[varies]
        self.null_residuals = null_residuals[:, varies] / deviations[varies]

        self.basis = solution.basis.astype(np.float32)
        self.contrasts = (weights @ solution.basis).astype(np.float32)
        self.adjusted = adjusted.astype(np.float32)
        self.score_matrix = None
        if has_clusters(design.clusters) and self.term_indices:
            term_matrices = [self.blocks.membership * row for row in adjusted]
            self.score_matrix = sparse.vstack(term_matrices, "csr", np.float32)

    def compute_observed(self) -> np.ndarray:
        """Return the statistics of the data, shape (terms, columns)."""
        return np.sqrt(self._compute_squares(self.null_residuals.astype(np.float32)))

    def sample_permutation_maxima(self, count: int, seed: int) -> np.ndarray:
        """Return the largest statistic of the null model's permuted residuals, (terms, count)."""
        return self._sample_maxima(self.null_residuals, None, sample_permutations, count, seed)

    def sample_bootstrap_maxima(self, count: int, seed: int) -> np.ndarray:
        """Return the largest statistic of errors with each group's variance, shape (terms, count).

        Their shape is that of all groups' standardised residuals, because a small group's own
        rarely show its long tail.
        """
        errors = self.blocks.multiply_by_power(self.residuals.T, -0.5).T
        scales = _estimate_scales(errors, self.design.groups, self.slope_weights)
        errors = errors / scales
        for rows in find_bootstrap_strata(self.design.clusters):
            errors[rows] -= errors[rows].mean(axis=0)
        return self._sample_maxima(errors, scales.astype(np.float32), sample_bootstrap, count, seed)

    def _sample_maxima(
        self, errors: np.ndarray, scales: np.ndarray | None, sampler: Sampler, count: int, seed: int
    ) -> np.ndarray:
        """Return shape (terms, count). Subproblems with the same rows get the same resamples."""
        row_count, column_count = errors.shape
        # Selecting from both signs is faster than multiplying by them.
        signed_errors = np.vstack([errors, -errors]).astype(np.float32)
        slice_width = max(MAX_BATCH_ELEMENTS // row_count, MIN_BATCH_COLUMNS)
        column_slices = [
            slice(start, start + slice_width) for start in range(0, column_count, slice_width)
        ]
        rng = create_rng(seed)
        maxima = []
        for block_start in range(0, count, RESAMPLES_PER_BLOCK):
            block_size = min(RESAMPLES_PER_BLOCK, count - block_start)
            resamples = sampler(self.design.clusters, block_size, rng)
            indices = resamples.indices + row_count * (resamples.signs < 0)
            maximise = partial(self._maximise_squares, signed_errors, scales, indices)
            maxima.append(np.max(in_threads(maximise, column_slices, self.workers), axis=0))
        return np.sqrt(np.hstack(maxima))

    def _maximise_squares(
        self, errors: np.ndarray, scales: np.ndarray | None, indices: np.ndarray, columns: slice
    ) -> np.ndarray:
        """Return the largest t squared among `columns`, shape (terms, resamples).

        `indices` has shape (resamples, rows), and selects each resample's rows of `errors`.
        """
        errors = errors[:, columns].copy()
        scales = None if scales is None else scales[:, columns].copy()
        resample_count, row_count = indices.shape
        column_count = errors.shape[1]
        batch_size = max(MAX_BATCH_ELEMENTS // (row_count * column_count), 1)
        maxima = []
        for start in range(0, resample_count, batch_size):
            batch = errors.take(indices[start : start + batch_size].T, axis=0)
            if scales is not None:
                batch *= scales[:, None]
            squares = self._compute_squares(batch.reshape(row_count, -1))
            maxima.append(squares.reshape(len(squares), -1, column_count).max(axis=2))
        return np.hstack(maxima)

    def _compute_squares(self, values: np.ndarray) -> np.ndarray:
        """Return t squared, shape (terms, columns). Overwrites `values` (rows, columns)."""
        coefficients = self.basis.T @ values
        values -= self.basis @ coefficients
        if self.score_matrix is None:
            variances = self.adjusted**2 @ np.square(values, out=values)
        else:
            scores = (self.score_matrix @ values).reshape(len(self.adjusted), -1, values.shape[1])
            variances = np.einsum("tck,tck->tk", scores, scores)
        return np.asarray((self.contrasts @ coefficients) ** 2 / (variances + MIN_VARIANCE))


def _estimate_scales(
    errors: np.ndarray, groups: np.ndarray, slope_weights: np.ndarray
) -> np.ndarray:
    """Return the standard deviation of each of `errors` (rows, columns), in that shape.

    It is a factor for the row's group, times a linear function of `slope_weights` (slopes, rows).
    """
    basis = orth(np.column_stack([np.ones(len(errors)), *slope_weights]), TOLERANCE)
    magnitudes = np.abs(errors) + np.sqrt(MIN_VARIANCE)
    trends = np.maximum(basis @ (basis.T @ magnitudes) / magnitudes.mean(axis=0), MIN_TREND)
    membership = build_membership(groups)
    variances = membership @ (errors / trends) ** 2 / membership.sum(axis=1)[:, None]
    return np.asarray(trends * (membership.T @ np.sqrt(variances + MIN_VARIANCE)))


def _compare_with_maxima(
    observed: np.ndarray, maxima: np.ndarray, terms: tuple[Term, ...]
) -> np.ndarray:
    """Return p-values for `observed` (terms, outcomes), given each term's null `maxima`."""
    # The data count as one resample, so that no p-value is 0.
    maxima = np.column_stack([np.nan_to_num(observed).max(axis=1, initial=0), maxima])
    # Otherwise the heavy tail of a term with a small group would set the threshold for all.
    quantiles = np.quantile(maxima, BALANCING_QUANTILE, axis=1, keepdims=True)
    quantiles[quantiles == 0] = 1
    counts = count_exceedances(np.max(maxima / quantiles, axis=0), observed / quantiles)
    p_values = np.where(np.isnan(observed), np.nan, counts / maxima.shape[1])
    for index, omnibus in enumerate(terms):
        if len(omnibus.contrast) > 1:
            is_implied = [_is_implied(term, omnibus) for term in terms]
            p_values[index] = np.fmin.reduce(p_values[is_implied])
    return p_values


def _is_implied(term: Term, omnibus: Term) -> bool:
    """Return whether the hypothesis of `term` follows from that of `omnibus`."""
    residuals = compute_residuals(orth(omnibus.contrast.T), term.contrast.T)
    return bool(np.linalg.norm(residuals) < TOLERANCE * np.linalg.norm(term.contrast))
