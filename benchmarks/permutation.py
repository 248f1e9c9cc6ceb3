"""Family-wise error, power and speed of the permutation tables, on samples of real scans.

It needs the cohorts "adhd" and "schaefer".
"""

import time
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from benchmarks.inputs import simulate_series
from benchmarks.timing import print_table
from helpers import Design, cni_children, load_cohort
from helpers.compute.processes import create_local_mapper
from helpers.inference.design import build_design_matrix
from helpers.inference.local_contrasts import NODAL_METRICS, list_contrast_modules
from helpers.inference.max_statistic import compute_corrected_p_values
from helpers.inference.model import Model
from helpers.inference.node_switches import find_switches
from helpers.inference.partition_test import (
    compare_partitions,
    select_pair_terms,
    select_scan_partitions,
)
from helpers.inference.permutation_tables import build_permutation_tables
from helpers.inference.regression import fit_contrasts
from helpers.inference.variables import code_variables
from helpers.metrics.pairwise_nmi import compute_chance_nmi, compute_pairwise_nmi
from helpers.reliability.cohort import Cohort, Scan
from helpers.reliability.observations import Observations
from helpers.reliability.pooling import run_pooled_study

ALPHA = 0.05
PERMUTATION_COUNT = 199
NULL_SAMPLE_COUNT = 300
# Repeated measures are slower to fit.
REPEATED_SAMPLE_COUNT = 200
POWER_SAMPLE_COUNT = 100
DESIGN = Design(["louvain"], ["ave"], runs=10)
# Each subject of a pool has these scans. CNI has no second scan, so its "retest" is a copy.
VERSIONS = ("original", "retest", "short", "noisy", "swapped")
SWAPPED_NODE_COUNT = 4
RATE_COLUMNS = (
    "Modules",
    "Nodes",
    "Nodes, permutation alone",
    "Nodes, FDR",
    "Partitions",
    "Switches",
)


@dataclass(frozen=True)
class Pool:
    """The measurements of every subject's `VERSIONS`, and the nodes that "swapped" exchanges."""

    observations: Observations
    swapped_nodes: np.ndarray

    @property
    def subject_count(self):
        return len(self.observations.index) // len(VERSIONS)

    @cached_property
    def partitions(self):
        return select_scan_partitions(self.observations)[1]

    @cached_property
    def nmi_matrices(self):
        return compute_pairwise_nmi(self.partitions), compute_chance_nmi(self.partitions)

    def compare_scans(self, design, rows, seed):
        """Return the corrected p-values of the partition test, and of the nodes' switches."""
        design = select_pair_terms(design)
        matrices = [matrix[np.ix_(rows, rows)] for matrix in self.nmi_matrices]
        labels = self.observations.labels[self.observations.contrast_analysis]
        membership = labels[:, None] == list_contrast_modules(self.observations)
        test = compare_partitions(design, *matrices, PERMUTATION_COUNT, seed)
        switches = find_switches(design, self.partitions[rows], membership, PERMUTATION_COUNT, seed)
        return test["p_corrected"].to_numpy(), switches["p_corrected"].to_numpy()

    def collect_outcomes(self):
        """Return each table's outcomes, shape (scans, outcomes), with mean 0 in each version."""
        observations = self.observations
        modules = list_contrast_modules(observations)
        first, second = modules[np.array(np.triu_indices(len(modules)))]
        metrics = observations.metrics[observations.contrast_analysis]
        outcomes = {
            "Modules": observations.module_connectivity[:, first, second],
            "Nodes": np.hstack([metrics[name] for name in NODAL_METRICS]),
        }
        for name, values in outcomes.items():
            table = pd.DataFrame(values, observations.index)
            outcomes[name] = (table - table.groupby(level="session").transform("mean")).to_numpy()
        return outcomes


def measure_series(series_by_scan):
    """Return the observations of time series (frames, nodes), given by (subject, session)."""
    scans = [
        Scan(subject, session, partial(list, [series]), subject + session, is_series=True)
        for (subject, session), series in series_by_scan.items()
    ]
    nodes = tuple(map(str, range(next(iter(series_by_scan.values())).shape[1])))
    cohort = Cohort("pool", nodes, tuple(scans))
    _, observations = run_pooled_study(cohort, DESIGN, mapper=create_local_mapper(1))
    return observations


@cache
def build_pool(cohort):
    """Return the pool of "CNI" (128 frames, 90 nodes) or "HCP" (600 frames, 100 nodes)."""
    if cohort == "CNI":
        first_scans = second_scans = [series[:128, :90] for series in cni_children()[0].values()]
    else:
        runs = [scan.load()[0][:600] for scan in load_cohort("schaefer").scans]
        first_scans, second_scans = runs[::2], runs[1::2]
    originals = measure_series({(f"{i:03}", "1"): x for i, x in enumerate(first_scans)})
    labels = originals.labels[originals.contrast_analysis]
    swapped = np.array([np.flatnonzero(labels == k)[: SWAPPED_NODE_COUNT // 2] for k in (0, 1)])
    node_order = np.arange(len(labels))
    node_order[swapped] = swapped[::-1]

    rng = np.random.default_rng(0)
    series_by_scan = {}
    for subject, (series, retest) in enumerate(zip(first_scans, second_scans, strict=True)):
        noisy = series + series.std(axis=0) * rng.normal(size=series.shape)
        versions = series, retest, series[: len(series) // 3], noisy, series[:, node_order]
        for session, version in enumerate(versions):
            series_by_scan[f"{subject:03}", str(session)] = version
    return Pool(measure_series(series_by_scan), swapped.ravel())


# A scenario returns a row per scan. `source` and `version` select it from the pool, and `scale`
# multiplies its outcomes.


def sample_groups(sizes, pool, rng, version="original"):
    """Return independent subjects. The last group has scans of `version`."""
    groups = np.repeat(list("abc")[: len(sizes)], sizes)
    columns = {
        "subject": np.arange(len(groups)),
        "session": "1",
        "source": rng.choice(pool.subject_count, len(groups), replace=False),
        "version": np.where(groups == groups[-1], version, "original"),
        "scale": 1.0,
        "group": groups,
    }
    return pd.DataFrame(columns)


def sample_scaled_groups(sizes, pool, rng):
    """Return groups whose last has 2.4 times the SD. Replacement makes the scans independent."""
    scans = sample_groups(sizes, pool, rng)
    scans["source"] = rng.integers(pool.subject_count, size=len(scans))
    return scans.assign(scale=np.where(scans["group"] == scans["group"].max(), 2.4, 1))


def sample_slope(pool, rng):
    """Return 60 subjects with a skewed score, to which their SD is proportional."""
    scans = sample_scaled_groups((30, 30), pool, rng)
    scores = rng.lognormal(sigma=0.5, size=len(scans))
    return scans.assign(group=scores, scale=scores)


def sample_sites(pool, rng):
    """Return four sites with different scans, where 20%, 40%, 60% and 80% are patients."""
    scans = sample_groups((40, 40), pool, rng)
    site_versions = ["original", "short", "noisy", "swapped"]
    sites = np.repeat([0, 1, 2, 3, 0, 1, 2, 3], [16, 12, 8, 4, 4, 8, 12, 16])
    return scans.assign(version=np.take(site_versions, sites), site=np.take(site_versions, sites))


def sample_visits(sizes, pool, rng):
    """Return both days of each subject in random order. Who is low at baseline often drops out."""
    baseline = sample_groups(sizes, pool, rng)
    is_reversed = rng.random(len(baseline)) < 0.5
    baseline["version"] = np.where(is_reversed, "retest", "original")
    follow_up = baseline.assign(session="2", version=np.where(is_reversed, "original", "retest"))
    connectivity = pool.observations.module_connectivity[get_pool_rows(baseline), 0, 0]
    dropout_rates = np.where(connectivity < np.median(connectivity), 0.4, 0.1)
    follow_up = follow_up[rng.random(len(baseline)) > dropout_rates]
    return pd.concat([baseline, follow_up]).sort_values(["subject", "session"])


def sample_families(sizes, pool, rng, is_concordant=True):
    """Return families of one or two. The two days of one person stand in for siblings."""
    first = sample_groups(sizes, pool, rng)
    first["family"] = "f" + first["subject"].astype(str)
    scans = pd.concat([first, first[rng.random(len(first)) < 0.7].assign(version="retest")])
    if not is_concordant:
        scans["group"] = rng.permutation(scans["group"].to_numpy())
    return scans.assign(subject=np.arange(len(scans)))


def get_pool_rows(scans):
    return (len(VERSIONS) * scans["source"] + scans["version"].map(VERSIONS.index)).to_numpy()


def build_design(scans, **options):
    """Return the design matrix of a scenario's `scans`. `options` are those of `Model`."""
    columns = scans.filter(["subject", "session", "group", "site", "family"])
    return _build_design(
        tuple(columns), tuple(columns.itertuples(index=False, name=None)), **options
    )


@cache
def _build_design(names, rows, compare="group", **options):
    table = pd.DataFrame(rows, columns=names).astype({"subject": str})
    table = table.set_index(["subject", "session"])
    cluster_by = options.get("cluster_by", "")
    variables = code_variables(table, table.columns.difference([cluster_by]), cluster_by=cluster_by)
    sessions = sorted(table.index.unique("session"))
    return build_design_matrix(Model(variables, compare, **options), table.index, sessions)


# The cohort, the sampler and the options of the model.
NULL_SCENARIOS = {
    "Shuffled labels, 30 and 30": ("CNI", partial(sample_groups, (30, 30)), {}),
    "Shuffled labels, 48 and 12": ("CNI", partial(sample_groups, (48, 12)), {}),
    "Shuffled labels, 30, 8 and 20": ("HCP", partial(sample_groups, (30, 8, 20)), {}),
    "48 and 12, the 12 with 2.4 × SD": ("CNI", partial(sample_scaled_groups, (48, 12)), {}),
    "12 and 48, the 48 with 2.4 × SD": ("CNI", partial(sample_scaled_groups, (12, 48)), {}),
    "48 and 12, the 12 with noise": ("HCP", partial(sample_groups, (48, 12), version="noisy"), {}),
    "40 and 40 short scans": ("HCP", partial(sample_groups, (40, 40), version="short"), {}),
    "4 confounded sites, 80": ("CNI", sample_sites, {"covariates": ("site",)}),
    "Two visits, 30, dropout": ("HCP", partial(sample_visits, (15, 15)), {"compare": "session"}),
    "Group by time, 28 and 14, dropout": (
        "HCP",
        partial(sample_visits, (28, 14)),
        {"interaction": "session"},
    ),
    "Siblings, 28 and 12 families": (
        "HCP",
        partial(sample_families, (28, 12)),
        {"cluster_by": "family"},
    ),
    "Siblings in either group, 40 families": (
        "HCP",
        partial(sample_families, (20, 20), is_concordant=False),
        {"cluster_by": "family"},
    ),
    "Skewed score, 60, SD ∝ score": ("CNI", sample_slope, {}),
}


def measure_error_rates(name):
    """Return the fraction of samples with any rejection, for each table."""
    cohort, sample_scans, options = NULL_SCENARIOS[name]
    pool = build_pool(cohort)
    sample_count = REPEATED_SAMPLE_COUNT if "session" in options.values() else NULL_SAMPLE_COUNT
    pool_outcomes = pool.collect_outcomes()
    rng = np.random.default_rng(1)
    rows = []
    for seed in range(sample_count):
        scans = sample_scans(pool, rng)
        design = build_design(scans, **options)
        row = {}
        for table, values in pool_outcomes.items():
            outcomes = design.average_scans(values[get_pool_rows(scans)] * scans[["scale"]].values)
            corrected = compute_corrected_p_values(design, outcomes, PERMUTATION_COUNT, seed)
            row[table] = np.nanmin(corrected.combined)
        # These two are for the last table, which is the nodes'.
        row["Nodes, permutation alone"] = np.nanmin(corrected.permutation)
        if not design.is_repeated:  # where the parametric fits are slow
            p_values = fit_contrasts(design, outcomes).compute_p_values()
            row["Nodes, FDR"] = false_discovery_control(p_values[np.isfinite(p_values)]).min()
        if (scans["scale"] == 1).all():  # a scale does not apply to partitions
            p_values = pool.compare_scans(design, get_pool_rows(scans), seed)
            row["Partitions"], row["Switches"] = map(np.min, p_values)
        rows.append(row)
    rates = (pd.DataFrame(rows) <= ALPHA).mean().map("{:.1%}".format)
    return {"Design": name, "Scans": cohort, **rates.reindex(RATE_COLUMNS, fill_value="–")}


def measure_power(cohort, sizes):
    """Return how often effects are found, and found elsewhere.

    One random pair of modules differs by 1 SD, and one group has the "swapped" nodes.
    """
    pool = build_pool(cohort)
    values = pool.collect_outcomes()["Modules"]
    rng = np.random.default_rng(2)
    rows = []
    for seed in range(POWER_SAMPLE_COUNT):
        scans = sample_groups(sizes, pool, rng)
        design = build_design(scans)
        outcomes = values[get_pool_rows(scans)]
        pair = rng.integers(values.shape[1])
        outcomes[sizes[0] :, pair] += values[:: len(VERSIONS), pair].std()
        corrected = compute_corrected_p_values(design, outcomes, PERMUTATION_COUNT, seed)

        scans = sample_groups(sizes, pool, rng, "swapped")
        (p_value,), switch_p_values = pool.compare_scans(design, get_pool_rows(scans), seed)
        has_switched = switch_p_values <= ALPHA
        rows.append(
            {
                "The pair": corrected.combined[0, pair] <= ALPHA,
                "By permutation alone": corrected.permutation[0, pair] <= ALPHA,
                "Any other pair": np.delete(corrected.combined, pair).min() <= ALPHA,
                "Partitions differ": p_value <= ALPHA,
                "Each swapped node": has_switched[pool.swapped_nodes].mean(),
                "Any other node": np.delete(has_switched, pool.swapped_nodes).any(),
            }
        )
    rates = pd.DataFrame(rows).mean().map("{:.0%}".format)
    return {"Groups": f"{sizes[0]} and {sizes[1]}", "Scans": cohort, **rates}


def measure_time(subject_count, node_count):
    """Return the CPU time of all tables for simulated scans, with 3 covariates and 3 models."""
    rng = np.random.default_rng(3)
    series = simulate_series(node_count, frames=200 * subject_count)
    scans = np.split(series, subject_count)
    observations = measure_series({(f"{i:03}", "1"): scan for i, scan in enumerate(scans)})
    columns = {
        "group": np.resize(["a", "b"], subject_count),
        "site": rng.choice(list("wxyz"), subject_count),
        "sex": rng.choice(["F", "M"], subject_count),
        "age": rng.uniform(20, 60, subject_count),
    }
    variables = code_variables(pd.DataFrame(columns, observations.index), columns)
    model = Model(variables, "group", ["site", "sex", "age"])
    mean_fd = pd.Series(rng.uniform(0.05, 0.3, subject_count), observations.index)
    start = time.process_time()
    build_permutation_tables([observations], model, mean_fd, 5000, 0)
    seconds = time.process_time() - start
    return {"Subjects": subject_count, "Nodes": node_count, "CPU time": f"{seconds:.0f} s"}


def run():
    print_table("Samples with any false positive at 5%", map(measure_error_rates, NULL_SCENARIOS))
    print_table(
        "Power",
        (measure_power(name, sizes) for name in ("CNI", "HCP") for sizes in [(30, 30), (48, 12)]),
    )
    print_table("5,000 permutations", [measure_time(400, 200), measure_time(40, 1000)])
