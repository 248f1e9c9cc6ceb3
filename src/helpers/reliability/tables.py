"""A study as tidy tables. Each starts with the columns atlas, level, method and framework."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from helpers.compute.rng import create_rng
from helpers.metrics.matching import count_modules
from helpers.metrics.similarity import compute_nmi_per_row, compute_rand_per_row
from helpers.reliability.intraclass import (
    compute_icc,
    compute_mean_icc_interval,
    compute_resampled_icc,
    icc_band,
)
from helpers.reliability.partition_metrics import THRESHOLDED_MODULARITY
from helpers.reliability.results import Study

ANALYSIS_COLUMNS = ["atlas", "level", "method", "framework"]
BOOTSTRAP_RESAMPLE_COUNT = 1000


def build_analysis_columns(study: Study, method: str, framework: str) -> dict[str, Any]:
    """Return the cells that identify an analysis at the start of a row."""
    return {
        "atlas": study.cohort.name,
        "level": "group" if framework else "individual",
        "method": method,
        "framework": framework,
    }


class _SessionPartitions(NamedTuple):
    """The partitions of one subject or of the group, under one analysis.

    Attributes:
        keys: The analysis columns and `subject`, which is empty for the group.
        labels: Shape (sessions, nodes).
        settled: Shape (sessions,).
    """

    keys: dict[str, Any]
    labels: np.ndarray
    settled: np.ndarray


def _iterate_partitions(study: Study) -> Iterator[_SessionPartitions]:
    for analysis, result in study.results.items():
        keys = build_analysis_columns(study, *analysis)
        labels = study.labels(*analysis)
        if analysis.is_group:
            yield _SessionPartitions(keys | {"subject": ""}, labels, result.settled)
            continue
        for index, subject in enumerate(study.cohort.subjects):
            yield _SessionPartitions(
                keys | {"subject": subject}, labels[index], result.settled[index]
            )


def partition_table(study: Study) -> pd.DataFrame:
    """Return a row per partition: its module and singleton counts, and whether it converged."""
    sessions = study.cohort.sessions
    rows = []
    for keys, labels, settled in _iterate_partitions(study):
        for index, session in enumerate(sessions):
            module_count, singleton_count = count_modules(labels[index])
            cells = {
                "session": session,
                "n_modules": module_count,
                "n_singletons": singleton_count,
                "settled": settled[index],
            }
            rows.append(keys | cells)
    return pd.DataFrame(rows)


def label_table(study: Study) -> pd.DataFrame:
    """Return a row per partition, in the order of `partition_table`, and a column per node."""
    labels = np.concatenate([partitions.labels for partitions in _iterate_partitions(study)])
    keys = partition_table(study)[[*ANALYSIS_COLUMNS, "subject", "session"]]
    return pd.concat([keys, pd.DataFrame(labels, columns=list(study.cohort.nodes))], axis=1)


def similarity_table(study: Study) -> pd.DataFrame:
    """Return the NMI and Rand index of each pair of sessions, for each subject and each group."""
    session_pairs = list(combinations(enumerate(study.cohort.sessions), 2))
    rows = []
    for keys, labels, _ in _iterate_partitions(study):
        for (index_a, session_a), (index_b, session_b) in session_pairs:
            cells = {
                "session_a": session_a,
                "session_b": session_b,
                "nmi": compute_nmi_per_row(labels[index_a], labels[[index_b]])[0],
                "rand": compute_rand_per_row(labels[index_a], labels[[index_b]])[0],
            }
            rows.append(keys | cells)
    return pd.DataFrame(rows)


def _build_scan_keys(study: Study) -> pd.DataFrame:
    """Return a row per scan and analysis, with the columns that identify them."""
    return pd.DataFrame(
        build_analysis_columns(study, *analysis)
        | {"subject": scan.subject, "session": scan.session}
        for scan, analysis in product(study.cohort.scans, study.analyses)
    )


def _stack_metrics(study: Study, metrics: list[str]) -> np.ndarray:
    """Return shape (subjects, sessions, analyses * metrics), and a last axis of nodes if nodal."""
    pairs = product(study.analyses, metrics)
    return np.stack([study.values(metric, *analysis) for analysis, metric in pairs], axis=2)


def metric_table(study: Study) -> pd.DataFrame:
    """Return a row per scan and analysis, with a column per global metric."""
    metrics = study.metrics(nodal=False)
    if study.design.further:
        metrics.append(THRESHOLDED_MODULARITY)
    values = _stack_metrics(study, metrics).reshape(-1, len(metrics))
    return _build_scan_keys(study).join(pd.DataFrame(values, columns=metrics))


def nodal_metric_table(study: Study) -> pd.DataFrame:
    """Return a row per scan, analysis and nodal metric, with a column per node."""
    metrics = study.metrics(nodal=True)
    nodes = list(study.cohort.nodes)
    keys = _build_scan_keys(study).merge(pd.DataFrame({"metric": metrics}), how="cross")
    values = _stack_metrics(study, metrics).reshape(-1, len(nodes))
    return pd.concat([keys, pd.DataFrame(values, columns=nodes, copy=False)], axis=1)


def _count_complete_subjects(values: np.ndarray) -> Any:
    """Return how many subjects have a value in every session, for each node if there are nodes."""
    return (~np.isnan(values).any(axis=1)).sum(axis=0)


def mask_sparse_nodes(values: np.ndarray) -> np.ndarray:
    """Return `values` with NaN for each node that is undefined for most subjects.

    Such a node's ICC would be too uncertain to average. `values` has shape (subjects, sessions,
    nodes); a global metric, of shape (subjects, sessions), is returned unchanged.
    """
    if values.ndim == 2:
        return values
    return np.where(2 * _count_complete_subjects(values) >= len(values), values, np.nan)


def _compute_icc_columns(values: np.ndarray) -> dict[str, Any]:
    result = compute_icc(mask_sparse_nodes(values))
    return {
        "icc": np.maximum(result.value, 0),
        "icc_unclipped": result.value,
        "ci_low": result.low,
        "ci_high": result.high,
        "n_subjects": _count_complete_subjects(values),
    }


def _compute_mean_icc_columns(nodal_values: np.ndarray) -> dict[str, Any]:
    node_iccs = pd.DataFrame(_compute_icc_columns(nodal_values))
    means = node_iccs.mean()
    ci_low, ci_high = compute_mean_icc_interval(mask_sparse_nodes(nodal_values))
    return {
        "icc": means["icc"],
        "icc_unclipped": means["icc_unclipped"],
        "ci_low": ci_low,
        "ci_high": ci_high,
        "n_subjects": node_iccs["n_subjects"].max(),
        "n_nodes": node_iccs["icc"].count(),
    }


def nodal_icc_table(study: Study) -> pd.DataFrame:
    """Return each node's ICC, which is NaN where the metric is undefined for most subjects."""
    tables = []
    for analysis, metric in product(study.analyses, study.metrics(nodal=True)):
        keys = build_analysis_columns(study, *analysis) | {
            "metric": metric,
            "node": study.cohort.nodes,
        }
        tables.append(pd.DataFrame(keys | _compute_icc_columns(study.values(metric, *analysis))))
    return pd.concat(tables, ignore_index=True)


def icc_table(study: Study) -> pd.DataFrame:
    """Return ICC(3,1), with a row per analysis and metric.

    `icc` is clipped at 0, as in the paper. For a nodal metric it is the mean of the clipped ICCs
    of the `n_nodes` nodes that have one. `band` is that of `icc`, and the interval is that of
    `icc_unclipped`.
    """
    rows = []
    for analysis, metric in product(study.analyses, study.metrics()):
        values = study.values(metric, *analysis)
        if values.ndim == 2:
            cells = _compute_icc_columns(values) | {"n_nodes": pd.NA}
        else:
            cells = _compute_mean_icc_columns(values)
        rows.append(build_analysis_columns(study, *analysis) | {"metric": metric} | cells)
    table = pd.DataFrame(rows).astype({"n_nodes": "Int64"})
    return table.assign(band=icc_band(table["icc"]))


@lru_cache(maxsize=1)
def sample_bootstrap_counts(subject_count: int, seed: int) -> np.ndarray:
    """Return how often each subject is drawn in each bootstrap resample, (resamples, subjects)."""
    probabilities = np.full(subject_count, 1 / subject_count)
    rng = create_rng(seed)
    counts = rng.multinomial(subject_count, probabilities, BOOTSTRAP_RESAMPLE_COUNT)
    counts.flags.writeable = False  # every caller gets this array
    return counts


def bootstrap_icc(
    study: Study, metric: str, method: str, framework: str = "", *, clip: bool = True
) -> np.ndarray:
    """Return the `icc` of `icc_table` for 1,000 resamples of the subjects, shape (1000,).

    With `clip` false it is `icc_unclipped`. Every call draws the same resamples, so differences
    between analyses are paired.
    """
    values = mask_sparse_nodes(study.values(metric, method, framework))
    counts = sample_bootstrap_counts(len(values), study.design.seed)
    iccs = pd.DataFrame(compute_resampled_icc(values, counts))
    if clip:
        iccs = iccs.clip(lower=0)
    return iccs.mean(axis=1).to_numpy()
