"""Where groups or sessions differ: the contrasts of each pair of modules, and of each node."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from helpers.inference.contrasts import (
    build_adjusted_designs,
    describe_analysis,
    tabulate_contrasts,
)
from helpers.inference.max_statistic import compute_corrected_p_values
from helpers.inference.model import Model
from helpers.reliability.observations import Observations

NODAL_METRICS = ("participation", "within_module_degree")


def build_module_contrasts(
    observations: Observations,
    model: Model,
    mean_fd: pd.Series,
    permutation_count: int,
    seed: int,
    module_names: Sequence[str] = (),
) -> pd.DataFrame:
    """Return a row per adjustment, pair of modules (or module with itself) and term.

    The outcome is the pair's mean signed weight. A singleton is no module, and has no rows. The
    table is empty if there are only singletons.
    """
    modules = list_contrast_modules(observations)
    first, second = modules[np.array(np.triu_indices(len(modules)))]
    labels = pd.DataFrame({"metric": "connectivity", "module_a": first, "module_b": second})
    values = observations.module_connectivity[:, first, second]
    labels = add_module_names(labels, module_names)
    return _build_table(observations, labels, values, model, mean_fd, permutation_count, seed)


def build_node_contrasts(
    observations: Observations,
    model: Model,
    mean_fd: pd.Series,
    permutation_count: int,
    seed: int,
    *,
    workers: int | None = 1,
) -> pd.DataFrame:
    """Return a row per adjustment, nodal metric, node and term. Both metrics form one family."""
    metrics = observations.metrics[observations.contrast_analysis]
    index = pd.MultiIndex.from_product([NODAL_METRICS, observations.nodes])
    labels = index.to_frame(index=False, name=["metric", "node"])
    values = np.hstack([metrics[metric] for metric in NODAL_METRICS])
    return _build_table(
        observations, labels, values, model, mean_fd, permutation_count, seed, workers
    )


def list_contrast_modules(observations: Observations) -> np.ndarray:
    """Return the numbers of the contrasted modules, which have at least two nodes."""
    labels = observations.labels[observations.contrast_analysis]
    return np.flatnonzero(np.bincount(labels[labels >= 0]) > 1)


def add_module_names(table: pd.DataFrame, module_names: Sequence[str]) -> pd.DataFrame:
    """Return `table` with any names of `module_a` and `module_b`, as `name_a` and `name_b`."""
    if not module_names:
        return table
    names = dict(enumerate(module_names))
    return table.assign(name_a=table["module_a"].map(names), name_b=table["module_b"].map(names))


def _build_table(
    observations: Observations,
    labels: pd.DataFrame,
    scan_values: np.ndarray,
    model: Model,
    mean_fd: pd.Series,
    permutation_count: int,
    seed: int,
    workers: int | None = 1,
) -> pd.DataFrame:
    """Return the contrasts of `scan_values` (scans, outcomes). `labels` has a row per outcome.

    The rows of one adjustment are one family, for `p_corrected` and for `p_fdr`.
    """
    if labels.empty:
        return pd.DataFrame()
    analysis = describe_analysis(observations.contrast_analysis)
    analysis_columns = dict(zip(("level", "method", "framework"), analysis, strict=True))
    labels = pd.DataFrame({"atlas": observations.atlas, **analysis_columns, **labels})
    tables = []
    for adjusted_for, design in build_adjusted_designs(observations, model, mean_fd).items():
        outcomes = design.average_scans(scan_values)
        table = tabulate_contrasts(design, outcomes)
        corrected = compute_corrected_p_values(design, outcomes, permutation_count, seed, workers)
        is_tested = table["p_value"].notna()
        # A correction never lowers a p-value.
        table["p_corrected"] = np.maximum(corrected.combined.T.ravel(), table["p_value"])
        table["p_permutation"] = np.where(is_tested, corrected.permutation.T.ravel(), np.nan)
        table["p_fdr"] = np.nan
        table.loc[is_tested, "p_fdr"] = false_discovery_control(table.loc[is_tested, "p_value"])
        row_labels = labels.iloc[table.pop("outcome")].reset_index(drop=True)
        tables.append(row_labels.assign(adjusted_for=adjusted_for).join(table))
    return pd.concat(tables, ignore_index=True)
