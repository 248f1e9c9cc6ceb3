"""The family-wise error of the contrasts, with random labels on the metrics of real scans.

A study draws subjects from a cohort with replacement and shuffles each subject's sessions, so that
every hypothesis is true. The groups, sites, dropout and families are simulated.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from benchmarks.timing import print_table
from helpers import Design, paired_cohort
from helpers.compute.processes import create_local_mapper
from helpers.inference.contrasts import collect_scan_metrics
from helpers.inference.design import build_design_matrix
from helpers.inference.model import Model
from helpers.inference.regression import fit_contrasts
from helpers.inference.variables import code_variables
from helpers.reliability.pooling import run_pooled_study

ALPHA = 0.05
STUDY_COUNT = 2000
# The offset of each site, in standard deviations, and the factor of its standard deviation.
SITE_OFFSETS = np.array([0, 0.5, 1, 1.5])
SITE_SCALES = np.array([1, 1, 1.5, 1.5])


@dataclass(frozen=True)
class Scenario:
    """A study in which no group differs and nothing changes.

    Attributes:
        sizes: The number of subjects in each group.
        scales: The factor of each group's standard deviation.
        session_counts: The number of sessions of each group. By default, 1.
        dropout: The share of each group that has only the first session. They are the subjects
            whose first value plus noise of the same variance is highest, for each metric.
        follow_up_scale: The factor of the standard deviation after the first session.
        has_sites: Whether the first group is mostly at two sites, and the second at two others.
        has_siblings: Whether the subjects are pairs, which are two scans of one person.
        is_naive: Ignore the sites and families, and leave out the subjects who dropped out.
    """

    sizes: tuple[int, ...]
    scales: tuple[float, ...] | float = 1
    compare: str = "group"
    interaction: str = ""
    session_counts: tuple[int, ...] | int = 1
    dropout: tuple[float, ...] | float = 0
    follow_up_scale: float = 1
    has_sites: bool = False
    has_siblings: bool = False
    is_naive: bool = False


TRIAL = Scenario((30, 30), interaction="session", session_counts=2)
SCENARIOS = {
    "30 and 30": Scenario((30, 30)),
    "40 and 20, SDs 1 and 2": Scenario((40, 20), (1, 2)),
    "48 and 12, SDs 1 and 2.4": Scenario((48, 12), (1, 2.4)),
    "40, 20 and 20, SDs 1, 2 and 1": Scenario((40, 20, 20), (1, 2, 1)),
    "6 groups of 6, SDs 1 to 2": Scenario((6,) * 6, (1, 1.2, 1.4, 1.6, 1.8, 2)),
    "40 and 40 at 4 confounded sites": Scenario((40, 40), has_sites=True),
    "20 and 20 pairs of siblings": Scenario((40, 40), has_siblings=True),
    "5 and 5 pairs of siblings": Scenario((10, 10), has_siblings=True),
    "Change in 40, 30% dropout": Scenario((40,), compare="session", session_counts=2, dropout=0.3),
    "Change in 12, three sessions": Scenario((12,), compare="session", session_counts=3),
    "30 and 30, 40% dropout in one": replace(TRIAL, interaction="", dropout=(0, 0.4)),
    "Group by time, 30 and 30": TRIAL,
    "Group by time, 40% dropout in one": replace(TRIAL, dropout=(0, 0.4)),
    "Group by time, that dropout, SDs 1 and 2": replace(TRIAL, dropout=(0, 0.4), scales=(1, 2)),
    "Group by time, that dropout, SD 1.5 at follow-up": replace(
        TRIAL, dropout=(0, 0.4), follow_up_scale=1.5
    ),
    "Group by time, 12 and 12, a third session in one": replace(
        TRIAL, sizes=(12, 12), session_counts=(2, 3)
    ),
}


def load_real_metrics(key):
    """Return the standardised metrics of a cohort, shape (subjects, sessions, metrics)."""
    cohort = paired_cohort(key)
    design = Design(["louvain", "spectral"], ["ave"], runs=5, further=True)
    _, observations = run_pooled_study(cohort, design, mapper=create_local_mapper(1))
    metrics = collect_scan_metrics(observations)
    standardised = ((metrics - metrics.mean()) / metrics.std()).to_numpy()
    return standardised.reshape(len(cohort.subjects), len(cohort.sessions), -1)


def simulate_metrics(metric_count, rng, subject_count=20_000):
    """Return independent normal metrics with an ICC of 0.5, shape (subjects, 3, metrics)."""
    traits = rng.normal(size=(subject_count, 1, metric_count))
    return (traits + rng.normal(size=(subject_count, 3, metric_count))) / np.sqrt(2)


def build_subject_table(scenario):
    """Return a row per subject. Those who drop out are the last of their group."""
    groups = np.repeat(np.arange(len(scenario.sizes)), scenario.sizes)
    quantiles = np.concatenate([(np.arange(size) + 0.5) / size for size in scenario.sizes])
    sites = np.digitize(quantiles, [0.4, 0.8, 0.9])

    def expand_groups(values):
        return np.broadcast_to(values, len(scenario.sizes))[groups]

    has_dropped_out = quantiles > 1 - expand_groups(scenario.dropout)
    columns = {
        "group": groups,
        "site": np.where(groups == 0, sites, 3 - sites) * scenario.has_sites,
        "family": np.arange(len(groups)) // 2,
        "scale": expand_groups(scenario.scales),
        "session_count": np.where(has_dropped_out, 1, expand_groups(scenario.session_counts)),
        "has_dropped_out": has_dropped_out,
    }
    return pd.DataFrame(columns).rename_axis("subject")


def sample_outcomes(scenario, subjects, metrics, study_count, rng):
    """Return the metrics of random studies, shape (subjects, sessions, studies x metrics)."""
    person_count = len(subjects) // 2 if scenario.has_siblings else len(subjects)
    persons = rng.integers(len(metrics), size=(person_count, 1, study_count))
    sessions = rng.random((person_count, metrics.shape[1], study_count)).argsort(axis=1)
    values = metrics[persons, sessions].reshape(person_count, metrics.shape[1], -1)
    if scenario.has_siblings:
        values = values[:, :2].reshape(len(subjects), 1, -1)
    if subjects["has_dropped_out"].any():
        for rows in subjects.groupby("group").indices.values():
            baselines = values[rows, :1]
            order = np.argsort(baselines + rng.normal(size=baselines.shape), axis=0)
            values[rows] = np.take_along_axis(values[rows], order, axis=0)
    values[:, 1:] *= scenario.follow_up_scale
    scales = subjects["scale"].to_numpy() * SITE_SCALES[subjects["site"]]
    return values * scales[:, None, None] + SITE_OFFSETS[subjects["site"], None, None]


def fit_random_studies(scenario, metrics, study_count, seed=1):
    """Return the `Contrasts` of random studies. The outcomes are ordered by study, then metric."""
    subjects = build_subject_table(scenario)
    outcomes = sample_outcomes(
        scenario, subjects, metrics, study_count, np.random.default_rng(seed)
    )
    if scenario.is_naive:
        subjects = subjects[~subjects["has_dropped_out"]]
    scans = subjects.loc[subjects.index.repeat(subjects["session_count"])]
    session_indices = scans.groupby(level="subject").cumcount().to_numpy()
    index = pd.MultiIndex.from_arrays(
        [scans.index.astype(str), session_indices.astype(str)], names=["subject", "session"]
    )
    factors = ["group", "site"]
    variables = code_variables(
        scans.set_axis(index), factors, categorical=factors, cluster_by="family"
    )
    model = Model(
        variables,
        scenario.compare,
        ["site"] if scenario.has_sites and not scenario.is_naive else [],
        interaction=scenario.interaction,
        cluster_by="family" if scenario.has_siblings and not scenario.is_naive else "",
    )
    design = build_design_matrix(model, index, index.unique("session"))
    return fit_contrasts(design, design.average_scans(outcomes[scans.index, session_indices]))


def measure_error_rates(scenario, metrics, study_count):
    """Return the share of tests with p < `ALPHA`, and of studies with one after Holm's method."""
    p_values = fit_random_studies(scenario, metrics, study_count).compute_p_values()
    families = p_values.T.reshape(study_count, -1)
    return np.mean(families < ALPHA), np.mean(families.min(axis=1) * families.shape[1] < ALPHA)


def build_row(name, metrics_by_source):
    scenario = SCENARIOS[name]
    row = {"Design": name}
    for source, metrics in metrics_by_source.items():
        row[source] = "–"
        if np.max(scenario.session_counts) <= metrics.shape[1]:
            test_rate, family_rate = measure_error_rates(scenario, metrics, STUDY_COUNT)
            row[source] = f"{family_rate:.1%} ({test_rate:.1%})"
    source, metrics = next(iter(metrics_by_source.items()))
    row[f"{source}, naive"] = "–"
    if scenario.has_sites or scenario.has_siblings or np.any(scenario.dropout):
        naive_scenario = replace(scenario, is_naive=True)
        test_rate, family_rate = measure_error_rates(naive_scenario, metrics, STUDY_COUNT)
        row[f"{source}, naive"] = f"{family_rate:.1%} ({test_rate:.1%})"
    return row


def build_bias_row(name, metrics):
    """Return the mean estimate of the first term, whose true value is 0."""
    row = {"Design": name}
    for heading, is_naive in ("realmodules", False), ("Completers only", True):
        scenario = replace(SCENARIOS[name], is_naive=is_naive)
        estimates = fit_random_studies(scenario, metrics, STUDY_COUNT // 4).estimates[0]
        row[heading] = f"{estimates.mean():z.2f}"
    return row


def print_family_wise_errors():
    metrics_by_source = {"HCP": load_real_metrics("schaefer"), "SWU4": load_real_metrics("swu4")}
    metric_count = metrics_by_source["SWU4"].shape[-1]
    metrics_by_source["Normal"] = simulate_metrics(metric_count, np.random.default_rng(0))
    print_table(
        f"Family-wise error over {metric_count} metrics (and error per test), at 5%",
        (build_row(name, metrics_by_source) for name in SCENARIOS),
    )
    names = [name for name, scenario in SCENARIOS.items() if np.any(scenario.dropout)]
    print_table(
        "Bias under dropout in HCP, in standard deviations",
        (build_bias_row(name, metrics_by_source["HCP"]) for name in names),
    )
