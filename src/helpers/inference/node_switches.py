"""Which nodes belong to one module in one group or session, and to another in the other."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from helpers.inference.design import DesignMatrix
from helpers.inference.estimability import explain_inestimable_terms
from helpers.inference.local_contrasts import add_module_names, list_contrast_modules
from helpers.inference.max_statistic import compute_corrected_p_values
from helpers.inference.model import Model
from helpers.inference.partition_test import build_pair_design, select_scan_partitions
from helpers.reliability.observations import Observations


def build_node_switches(
    observations: Observations,
    model: Model,
    mean_fd: pd.Series,
    permutation_count: int,
    seed: int,
    module_names: Sequence[str] = (),
    *,
    workers: int | None = 1,
) -> pd.DataFrame:
    """Return a row per pair of groups or sessions and node; none with fewer than two modules."""
    adjusted_for, design = build_pair_design(observations, model, mean_fd)
    modules = list_contrast_modules(observations)
    if not design.terms or len(modules) < 2:
        return pd.DataFrame()
    _, partitions = select_scan_partitions(observations)
    membership = observations.labels[observations.contrast_analysis][:, None] == modules
    table = find_switches(design, partitions, membership, permutation_count, seed, workers)
    table["node"] = np.take(observations.nodes, table["node"])
    table[["module_a", "module_b"]] = modules[table[["module_a", "module_b"]]]
    labels = {"atlas": observations.atlas, "adjusted_for": adjusted_for}
    return add_module_names(pd.DataFrame({**labels, **table}), module_names)


def find_switches(
    design: DesignMatrix,
    partitions: np.ndarray,
    membership: np.ndarray,
    permutation_count: int,
    seed: int,
    workers: int | None = 1,
) -> pd.DataFrame:
    """Return a row per estimable term and node, with the module that each of two cells prefers.

    A node's preference is its affinity to its best module minus that to its second best, both
    chosen from all scans. Noise weakens all preferences, so each cell's are tested relative to
    their mean strength. `p_corrected` is 1 unless the cells prefer different modules. The family
    is the whole table.

    Args:
        partitions: Shape (scans, nodes).
        membership: As for `compute_affinities`. Nodes and modules are returned as its indices.
    """
    affinity_sum = sum(compute_affinities(labels, membership) for labels in partitions)
    best, second_best = np.argsort(-np.asarray(affinity_sum), axis=1, kind="stable")[:, :2].T
    nodes = np.arange(len(best))
    scan_preferences = np.empty(partitions.shape)
    for scan, labels in enumerate(partitions):
        affinities = compute_affinities(labels, membership)
        scan_preferences[scan] = affinities[nodes, best] - affinities[nodes, second_best]

    preferences = design.average_scans(scan_preferences)
    cells = np.where(design.is_complete, design.cells, -1)
    cell_means = pd.DataFrame(preferences).groupby(cells).mean()
    strengths = cell_means.abs().mean(axis=1).loc[cells].to_numpy()
    rescaled = preferences / np.where(strengths > 0, strengths, 1)[:, None]
    p_values = compute_corrected_p_values(
        design, rescaled, permutation_count, seed, workers
    ).combined
    reasons = explain_inestimable_terms(design.select_rows(design.is_complete))
    tables = []
    for term, term_p_values in zip(design.terms, p_values, strict=True):
        mean_a, mean_b = cell_means.reindex(term.cells).to_numpy()
        columns = {
            "term": term.name,
            "node": nodes,
            "module_a": np.where(mean_a >= 0, best, second_best),
            "module_b": np.where(mean_b >= 0, best, second_best),
            "preference_a": np.abs(mean_a),
            "preference_b": np.abs(mean_b),
            "p_corrected": np.where(mean_a * mean_b < 0, np.fmin(term_p_values, 1), 1),
        }
        tables.append(pd.DataFrame(columns))
    is_estimable = np.repeat([not reason for reason in reasons], len(nodes))
    return pd.concat(tables)[is_estimable].reset_index(drop=True)


def compute_affinities(labels: np.ndarray, membership: np.ndarray) -> np.ndarray:
    """Return the Dice overlap of each node's own module with each of the group's, (nodes, modules).

    Args:
        labels: One scan's partition, from 0; shape (nodes,).
        membership: Whether each node is in each of the group's modules, shape (nodes, modules).
    """
    sizes = np.bincount(labels)
    overlaps = np.zeros((len(sizes), membership.shape[1]))
    np.add.at(overlaps, labels, membership)
    return np.asarray(2 * overlaps / np.add.outer(sizes, membership.sum(axis=0)))[labels]
