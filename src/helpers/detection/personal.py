"""Personal modules: start from a group's template, and let one subject's data move its borders.

The idea is that of individual parcellation (Wang et al. 2015; Salehi et al. 2018). The criterion is
the homogeneity that the modules are predicted to have in the subject's next scan.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from helpers.detection.affinities import (
    MIN_MODULE_SIZE,
    compute_affinities,
    compute_block_means,
    maximise_homogeneity,
    reconstruct_correlations,
)
from helpers.detection.shrinkage import (
    LABEL_BETWEEN_VARIANCE,
    ModuleFit,
    compute_node_weights,
    compute_signal_fraction,
    estimate_within_variance,
    fit_modules,
    is_too_short,
    measure_deviation,
    shrink_correlations,
)
from helpers.detection.templates import (
    NO_MODULE,
    GroupStatistics,
    Template,
    find_shared_rows,
    reindex_template,
    validate_correlations,
    validate_frame_count,
)
from helpers.networks.names import align_labels, attach_names, get_label_names, get_network_names

# A module keeps this fraction of its size. Shrinking it to a tight core would raise the homogeneity
# without describing the subject any better.
MIN_SIZE_FRACTION = 0.5
# At least this fraction of a group's within-subject variance is taken to fall with the scan length.
MIN_SAMPLING_FRACTION = 0.25


def personal_modules(correlation: Any, template: Any, *, frame_count: int | None = None) -> Any:
    """Return one subject's module for each node, shape (N,), numbered as the template's.

    No module loses more than half its size. From noise, or from a very short scan, the result is
    the template.

    Args:
        correlation: A full, signed r matrix, shape (N, N).
        template: From `module_template`. Or a label for each node, such as Yeo's systems, with -1
            for a node that has none. Named nodes are matched by name, and either side may lack
            some. A node without a module in the template gets one from the scan.
        frame_count: The length of the scan. Its noise is estimated from `correlation`, and the
            length refines that estimate.

    Example:
        >>> subject = np.kron(np.eye(2), np.full((10, 10), 0.5))
        >>> personal_modules(subject, [0] * 9 + [1] * 11)
        array([0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1])
    """
    matrix = validate_correlations(correlation)
    node_names = get_network_names(correlation)
    assigner = ModuleAssigner(template, len(matrix), node_names)
    labels = assigner.assign_modules(matrix, validate_frame_count(frame_count))
    return attach_names(labels, node_names)


@dataclass(frozen=True)
class ScanModel:
    """What a scan is shrunk towards, and by how much.

    Attributes:
        group_mean: Shape (N, N), complete also where the template has no correlations.
        modules: The template's module indices, shape (N,), with a module for every node.
        node_weights: The subject's weight for each node, shape (N,).
        module_labels: The template's label for each module index.
    """

    group_mean: np.ndarray
    modules: np.ndarray
    node_weights: np.ndarray
    module_labels: np.ndarray

    def assign_modules(self, correlations: np.ndarray) -> np.ndarray:
        """Return the labels, shape (N,), for an r matrix with a zero diagonal."""
        modules = self.modules
        if self.node_weights.any():
            estimate = shrink_correlations(
                correlations, self.group_mean, modules, self.node_weights
            )
            min_sizes = np.maximum(
                np.ceil(MIN_SIZE_FRACTION * np.bincount(modules)), MIN_MODULE_SIZE
            )
            modules = maximise_homogeneity(estimate, modules, min_sizes)
        return np.asarray(self.module_labels[modules])


class ModuleAssigner:
    """`personal_modules` for many scans of the same nodes, as r matrices with a zero diagonal."""

    def __init__(self, template: Any, node_count: int, node_names: Any = None) -> None:
        labels, self.group = _align_template(template, node_count, node_names)
        self.modules, _ = pd.factorize(pd.Series(labels).mask(labels == NO_MODULE), sort=True)
        is_assigned = self.modules >= 0
        if not is_assigned.any():
            raise ValueError("template gives no node a module: every label is -1 or missing.")
        # The labels are taken from the input, so that the result keeps their values and dtype.
        _, first_members = np.unique(self.modules[is_assigned], return_index=True)
        self.module_labels = labels[is_assigned][first_members]
        # With every node's module and correlations, the prior is the same for all scans.
        self.complete_prior = None
        group = self.group
        if group and is_assigned.all() and not np.isnan(group.mean_correlations).any():
            group_mean = group.mean_correlations
            self.complete_prior = group_mean, fit_modules(group_mean, self.modules)

    def assign_modules(
        self, correlations: np.ndarray, frame_count: int | None = None
    ) -> np.ndarray:
        """Return the scan's labels, shape (N,)."""
        return self.fit_scan(correlations, frame_count).assign_modules(correlations)

    def fit_scan(self, correlations: np.ndarray, frame_count: int | None = None) -> ScanModel:
        """Return the prior and the weights for a scan."""
        modules = self.modules
        if modules.min() < 0:
            nearest_modules = compute_affinities(correlations, modules).argmax(axis=1)
            modules = np.where(modules < 0, nearest_modules, modules)
        group_mean, group_fit = self.complete_prior or self._build_prior(correlations, modules)
        if is_too_short(correlations, frame_count):
            return ScanModel(group_mean, modules, np.zeros(len(modules)), self.module_labels)
        deviation = measure_deviation(fit_modules(correlations, modules), group_fit)
        between_variance = LABEL_BETWEEN_VARIANCE
        if self.group is not None and self.group.between_variance is not None:
            between_variance = self.group.between_variance
        within_variance = estimate_within_variance(deviation, between_variance)
        within_variance = self._adjust_for_length(within_variance, frame_count)
        weights = compute_node_weights(deviation.total_variances, between_variance, within_variance)
        # The modules that the scan chose itself are no evidence that it has the template's.
        known = np.flatnonzero(self.modules >= 0)
        if len(known) < len(modules):
            correlations = correlations[np.ix_(known, known)]
        weights *= compute_signal_fraction(correlations, modules[known], deviation.within_variance)
        return ScanModel(group_mean, modules, weights, self.module_labels)

    def _build_prior(
        self, correlations: np.ndarray, modules: np.ndarray
    ) -> tuple[np.ndarray, ModuleFit]:
        """Return the group's mean and its fit. An unknown edge gets the mean of its block."""
        group_mean = np.nan if self.group is None else self.group.mean_correlations
        is_unknown = np.isnan(group_mean)
        block_means = compute_block_means(np.where(is_unknown, correlations, group_mean), modules)
        completed = np.where(is_unknown, block_means[np.ix_(modules, modules)], group_mean)
        np.fill_diagonal(completed, 0)
        return completed, fit_modules(completed, modules)

    def _adjust_for_length(self, variance: float, frame_count: int | None) -> float:
        """Return the within-subject `variance` that a matrix shows, given the scan's length."""
        if frame_count is None:
            return variance
        group = self.group
        if group is not None and group.frame_count and group.within_variance:
            length_ratio = group.frame_count / frame_count
            # The matrix's estimate includes stable traits, which dominate it in a long scan. The
            # length's ignores a change of repetition time. So take their geometric mean.
            predicted = max(group.within_variance, variance) * length_ratio
            variance = float(np.sqrt(variance * min(variance, predicted)))
            variance = max(variance, MIN_SAMPLING_FRACTION * group.within_variance * length_ratio)
        # Independent frames give the least sampling variance that Fisher's z can have.
        return max(variance, 1 / (frame_count - 3))


def _align_template(
    template: Any, node_count: int, node_names: Any
) -> tuple[np.ndarray, GroupStatistics | None]:
    """Return the labels and any statistics of `template`, in the order of the scan's nodes."""
    group = None
    if isinstance(template, Template):
        rows = _find_template_rows(template.labels, node_names)
        template = replace(template, group=template.group or _reconstruct_group(template))
        template = reindex_template(template, rows, None)
        labels, group = template.labels, template.group
    else:
        rows = _find_template_rows(template, node_names)
        labels = align_labels(template, get_label_names(template))
        if (rows < 0).any():
            labels = labels.astype(np.int64 if labels.dtype.kind in "iu" else object)
            labels = np.append(labels, NO_MODULE)
        labels = labels[rows] if labels.ndim == 1 else labels
    if labels.shape != (node_count,):
        raise ValueError(
            f"template has labels of shape {labels.shape}; expected one for each of "
            f"{node_count} nodes."
        )
    return labels, group


def _reconstruct_group(template: Template) -> GroupStatistics | None:
    """Return the mean r that the affinities of format 1 imply, or None for plain labels."""
    labels = np.asarray(template.labels)
    known = np.flatnonzero((labels != NO_MODULE) & np.isfinite(template.affinities).all(axis=1))
    if len(known) == 0:
        return None
    mean_correlations = np.full((len(labels), len(labels)), np.nan)
    mean_correlations[np.ix_(known, known)] = reconstruct_correlations(
        template.affinities[known], labels[known]
    )
    return GroupStatistics(
        mean_correlations,
        scan_count=0,
        between_variance=None,
        within_variance=None,
        frame_count=None,
    )


def _find_template_rows(labels: Any, node_names: Any) -> np.ndarray:
    """Return the row of `labels` for each of the scan's nodes, or -1 for a node that they lack."""
    label_names = get_label_names(labels)
    if label_names is None:
        return np.arange(np.size(labels))
    if node_names is not None and (rows := find_shared_rows(label_names, node_names)) is not None:
        return rows
    return align_labels(pd.Series(range(len(label_names)), label_names), node_names)
