"""Predict a subject's correlations in another scan, by shrinking one scan towards a group's mean.

Every matrix holds Pearson's r with a zero diagonal, shape (N, N). book/personal.md gives the
formulas, and benchmarks/personal.py measures them.
"""

from dataclasses import dataclass

import numpy as np

from helpers.detection.affinities import build_membership

# The variance between subjects starts from this typical value, which counts as this many scans.
PRIOR_BETWEEN_VARIANCE = 0.02
PRIOR_SCAN_COUNT = 5
# Plain labels and format 1 have no variance between subjects. A subject differs from the mean that
# they imply by what is individual, and also by the group's finer structure.
LABEL_BETWEEN_VARIANCE = 0.055
# A scan's deviation beyond this multiple of the variance between subjects counts as noise.
MAX_BETWEEN_RATIO = 2.0
# A node is an outlier if its squared deviation exceeds this multiple of the expected one. This
# share of the excess is added to its variance between subjects.
OUTLIER_RATIO = 4.0
OUTLIER_SHARE = 0.5
# The weight is linear in the reliability between these points, and constant beyond them.
WEIGHT_RELIABILITIES = (0.1, 0.75)
WEIGHTS = (0.0, 0.9)
# Scales the second-order term. With 0.5 the estimate approximates the geometric mean of the
# matrices, and with 1 their harmonic mean.
CURVATURE = 0.85
# A scan has no weight unless its modules' contrast exceeds this many standard errors of noise.
MIN_CONTRAST_Z = 4.0
# Nor has it unless its edges correlate this much with the pattern of the modules. In a long scan,
# unequal loadings on a global signal alone give a significant contrast.
MIN_PATTERN_CORRELATION = 0.08
# A scan with fewer frames has no weight. Their number shows in the rank of a submatrix.
MIN_FRAME_COUNT = 32
RANK_NODE_COUNT = 64
# Just above rounding error, because a band-pass filter leaves small eigenvalues in a longer scan.
RANK_TOLERANCE = 1e-12
MAX_CORRELATION = 0.999
MIN_VARIANCE = 1e-9
# A matrix that is not positive definite can make the second-order term exceed the diagonal.
MIN_DIAGONAL = 0.1


@dataclass(frozen=True)
class ModuleFit:
    """The regression of each node's signal on the modules' mean signals.

    Each value in both arrays has a sampling variance of about 1 / (independent frames).

    Attributes:
        fisher_z: Of each node with each module's other nodes, shape (N, modules).
        residual_correlations: Shape (N, N).
    """

    fisher_z: np.ndarray
    residual_correlations: np.ndarray


@dataclass(frozen=True)
class Deviation:
    """How far a scan lies from the group's mean.

    Attributes:
        total_variances: Each node's mean squared deviation in `ModuleFit.fisher_z`, shape (N,).
        within_variance: The mean squared deviation of the residual correlations. They hardly
            depend on a node's module, so this estimates the noise in `total_variances`.
    """

    total_variances: np.ndarray
    within_variance: float


def fit_modules(correlations: np.ndarray, labels: np.ndarray) -> ModuleFit:
    """Return the regression of each node on the modules of `labels`, shape (N,)."""
    membership = build_membership(labels)
    other_member_covariances = correlations @ membership
    covariances = other_member_covariances + membership
    module_covariances = membership.T @ covariances
    variances = module_covariances.diagonal() - membership * (2 * covariances - 1)
    node_correlations = other_member_covariances / np.sqrt(np.maximum(variances, MIN_VARIANCE))
    fisher_z = np.arctanh(node_correlations.clip(-MAX_CORRELATION, MAX_CORRELATION))

    coefficients = covariances @ np.linalg.pinv(module_covariances, hermitian=True)
    residuals = correlations - coefficients @ covariances.T
    residual_variances = 1 + residuals.diagonal()
    if residual_variances.mean() < MIN_VARIANCE:
        # With fewer frames than modules no residual remains. One frame more gives r = ±1.
        return ModuleFit(fisher_z, 1 - np.eye(len(labels)))
    scales = np.maximum(residual_variances, MIN_VARIANCE) ** -0.5
    residuals *= scales
    residuals *= scales[:, None]
    np.fill_diagonal(residuals, 0)
    return ModuleFit(fisher_z, residuals.clip(-1, 1, out=residuals))


def measure_deviation(scan: ModuleFit, group: ModuleFit) -> Deviation:
    """Return the deviation of `scan` from `group`."""
    differences = scan.fisher_z - group.fisher_z
    total_variances = np.mean(differences**2, axis=1)
    node_count = len(differences)
    residual_norm = np.linalg.norm(scan.residual_correlations - group.residual_correlations)
    within_variance = float(residual_norm**2 / (node_count * (node_count - 1)))
    return Deviation(total_variances, max(within_variance, MIN_VARIANCE))


def estimate_between_variance(
    total_variance: float, within_variance: float, module_count: int, degrees_of_freedom: int
) -> float:
    """Return the variance between subjects: the total without the noise, shrunk towards a prior."""
    # The residuals lose a frame to each module, so their variance is 1 / (frames - modules).
    noise_variance = within_variance / (1 + module_count * within_variance)
    estimates = max(total_variance - noise_variance, 0), PRIOR_BETWEEN_VARIANCE
    return float(np.average(estimates, weights=(degrees_of_freedom, PRIOR_SCAN_COUNT)))


def estimate_within_variance(deviation: Deviation, between_variance: float) -> float:
    """Return the variance of one scan's noise.

    In a short, unfiltered scan the modules' slow signals are noisier than the residuals show.
    """
    unexplained = deviation.total_variances.mean() - MAX_BETWEEN_RATIO * between_variance
    return max(deviation.within_variance, float(unexplained))


def compute_node_weights(
    total_variances: np.ndarray, between_variance: float, within_variance: float
) -> np.ndarray:
    """Return the subject's weight against the group's for each node, shape (N,), from 0 to 1.

    A node that deviates far beyond the noise gets more weight, also in a uniform group.
    """
    outlier_threshold = OUTLIER_RATIO * (between_variance + within_variance)
    excess_variances = np.maximum(total_variances - outlier_threshold, 0)
    between_variances = between_variance + OUTLIER_SHARE * excess_variances
    reliabilities = between_variances / (between_variances + within_variance)
    return np.asarray(np.interp(reliabilities, WEIGHT_RELIABILITIES, WEIGHTS))


def compute_signal_fraction(
    correlations: np.ndarray, labels: np.ndarray, within_variance: float
) -> float:
    """Return a factor for the weights: 0 if the scan lacks the modules, and near 1 if it has them.

    It is the positive-part James-Stein factor of the mean r within modules minus that between them.
    """
    sizes = np.bincount(labels)
    edge_count = len(labels) * (len(labels) - 1)
    within_count = int(sizes @ (sizes - 1))
    between_count = edge_count - within_count
    if min(within_count, between_count) == 0:
        return 0.0
    membership = build_membership(labels)
    block_sums = membership.T @ correlations @ membership
    within_sum = block_sums.trace()
    contrast = within_sum / within_count - (block_sums.sum() - within_sum) / between_count
    mean = block_sums.sum() / edge_count
    edge_variance = np.linalg.norm(correlations) ** 2 / edge_count - mean**2
    pattern_variance = within_count * between_count / edge_count**2
    if contrast**2 * pattern_variance < MIN_PATTERN_CORRELATION**2 * edge_variance:
        return 0.0
    # The counts hold each pair twice.
    z_score = contrast / np.sqrt(2 * within_variance * (1 / within_count + 1 / between_count))
    return float(1 - (MIN_CONTRAST_Z / max(z_score, MIN_CONTRAST_Z)) ** 2)


def is_too_short(correlations: np.ndarray, frame_count: int | None) -> bool:
    """Return whether the scan has fewer than `MIN_FRAME_COUNT` frames, as stated or by its rank."""
    if frame_count is not None and frame_count < MIN_FRAME_COUNT:
        return True
    submatrix = correlations[:RANK_NODE_COUNT, :RANK_NODE_COUNT]
    node_count = len(submatrix)
    rank = np.linalg.matrix_rank(submatrix + np.eye(node_count), RANK_TOLERANCE, hermitian=True)
    # Centring costs one dimension. In a small network, so does each regression on its own nodes.
    return bool(rank + 1 < min(MIN_FRAME_COUNT, 0.75 * node_count))


def shrink_correlations(
    correlations: np.ndarray, group_mean: np.ndarray, labels: np.ndarray, node_weights: np.ndarray
) -> np.ndarray:
    """Return the scan's `correlations` shrunk towards `group_mean`, shape (N, N).

    To first order this is G + w (R - G). The second-order term discounts the signals that are much
    stronger in this scan than in the group, as interpolation along a geodesic does. It is computed
    in a subspace of twice as many dimensions as modules, so it needs no eigendecomposition.
    """
    deviations = correlations - group_mean
    # The result keeps the precision of the input.
    dtype = deviations.dtype
    node_weights = node_weights.astype(dtype)
    membership = build_membership(labels).astype(dtype)
    basis, _ = np.linalg.qr(np.hstack([membership, deviations @ membership]))
    projected = deviations @ basis
    group_weight = 1 - node_weights.mean()
    # One identity restores the unit diagonal, and the other is a ridge.
    metric = basis.T @ (group_mean @ basis + group_weight * projected + 2 * basis)
    coefficients = CURVATURE * group_weight * projected @ np.linalg.pinv(metric, hermitian=True)
    deviations -= coefficients @ projected.T
    deviations *= np.maximum.outer(node_weights, node_weights)
    estimate = np.add(deviations, group_mean, out=deviations)
    scales = np.maximum(1 + estimate.diagonal(), MIN_DIAGONAL) ** -0.5
    estimate *= scales
    estimate *= scales[:, None]
    np.fill_diagonal(estimate, 0)
    return np.asarray(estimate)
