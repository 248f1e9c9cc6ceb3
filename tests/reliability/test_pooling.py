from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

from helpers import Design, group_modules, module_metrics
from helpers.analysis.shared_studies import serialise_study
from helpers.compute.processes import create_local_mapper
from helpers.detection.templates import build_label_template
from helpers.reliability import passes
from helpers.reliability.design import GIVEN_TEMPLATE, Analysis
from helpers.reliability.pooling import run_pooled_study

DESIGN = Design(["spectral", "louvain"], runs=5, density=0.2, personal=True, further=True)


def run_serially(cohort, design=DESIGN, **options):
    return run_pooled_study(cohort, design, mapper=create_local_mapper(1), **options)


def collect_observations(cohort, design=DESIGN, **options):
    return run_serially(cohort, design, **options)[1]


@pytest.fixture(scope="module")
def cohort(small_cortex):
    return small_cortex.cohort(0)


@pytest.fixture(scope="module")
def observations(cohort):
    return collect_observations(cohort)


@pytest.mark.parametrize("has_template", [False, True])
def test_the_study_is_that_of_the_paired_scans_alone(cohort, run_serial_study, has_template):
    template = build_label_template(np.arange(40) % 3, None) if has_template else None
    paired = replace(cohort, scans=cohort.scans[4:])
    actual, _ = run_serially(paired, unpaired_scans=cohort.scans[1:3], template=template)
    expected = run_serial_study(paired, DESIGN, template=template)
    assert actual.analyses == expected.analyses
    assert actual.analyses == DESIGN.analyses + [GIVEN_TEMPLATE] * has_template
    assert_equal(serialise_study(actual), serialise_study(expected))


def test_each_scan_is_loaded_twice(cohort):
    load_counts = Counter()

    def load_and_count(scan):
        load_counts[scan.subject, scan.session] += 1
        return scan.load()

    scans = [replace(scan, load=partial(load_and_count, scan)) for scan in cohort.scans]
    run_serially(replace(cohort, scans=tuple(scans[2:])), unpaired_scans=scans[:1])
    assert list(load_counts.values()) == [2] * 11


def test_one_partition_of_all_scans_measures_every_session(cohort, observations):
    networks = [scan.compute_network() for scan in cohort.scans]
    for framework in "ave", "simmax":
        analysis = Analysis("spectral", framework)
        labels = group_modules(networks, "spectral", framework, density=0.2)
        assert_array_equal(observations.labels[analysis], labels)
        expected = [module_metrics(network, labels).participation for network in networks]
        assert_allclose(observations.metrics[analysis]["participation"], expected)


def test_module_connectivity_is_the_signed_mean_of_each_block(cohort, observations):
    assert observations.contrast_analysis == ("spectral", "ave")
    labels = observations.labels[observations.contrast_analysis]
    network = cohort.scans[3].compute_signed_network()
    within = network[np.ix_(labels == 1, labels == 1)]
    expected = [
        network[np.ix_(labels == 1, labels == 0)].mean(),
        within[np.triu_indices(len(within), 1)].mean(),
    ]
    assert_allclose(observations.module_connectivity[3, 1, :2], expected)


def test_unpaired_scans_are_measured_like_the_others(cohort, observations):
    paired = replace(cohort, scans=cohort.scans[4:])
    actual = collect_observations(paired, unpaired_scans=cohort.scans[3::-1])
    assert actual.index.equals(observations.index)
    assert_equal(actual.labels, observations.labels)
    assert_equal(actual.metrics, observations.metrics)
    assert_equal(actual.mean_connectivity, observations.mean_connectivity)


def test_no_partition_depends_on_which_session_is_the_baseline(cohort, observations):
    actual = collect_observations(replace(cohort, session_order=["2", "1"]))
    rows = actual.index.get_indexer(observations.index)
    personal, average = Analysis("personal"), Analysis("spectral", "ave")
    assert_array_equal(actual.labels[personal][rows], observations.labels[personal])
    assert_array_equal(actual.labels[average], observations.labels[average])


@pytest.mark.parametrize("frameworks", [["ave", "consensus"], []])
def test_one_session_has_the_partitions_of_the_study(cohort, run_serial_study, frameworks):
    baseline = replace(cohort, scans=cohort.get_session_scans(0))
    design = Design(["louvain"], ["ave"], runs=5, density=0.2)
    expected = run_serial_study(baseline, design)
    actual = collect_observations(baseline, replace(design, frameworks=frameworks))
    analysis = actual.contrast_analysis
    assert_array_equal(actual.labels[analysis], expected.labels("louvain", "ave")[0])
    assert_array_equal(
        actual.metrics[analysis]["modularity"], expected.values("modularity", *analysis)[:, 0]
    )


def test_a_given_template_defines_the_contrasted_modules(cohort):
    template = build_label_template(np.arange(40) % 3, None)
    complete = replace(cohort, scans=cohort.scans[2:])
    study, actual = run_serially(complete, unpaired_scans=cohort.scans[:1], template=template)
    assert actual.contrast_analysis == GIVEN_TEMPLATE
    assert actual.module_connectivity.shape == (11, 3, 3)
    expected = module_metrics(cohort.scans[0].compute_network(), template.labels).intra_fc
    assert actual.metrics[GIVEN_TEMPLATE]["intra_fc"][0] == pytest.approx(expected)
    assert_array_equal(actual.labels[Analysis("personal")][1], study.labels("personal")[0, 0])


def test_larger_tasks_give_the_same_results(cohort, observations, monkeypatch):
    monkeypatch.setattr(passes, "TARGET_TASK_COUNT", 2)  # six scans in each, instead of four
    actual = collect_observations(cohort)
    assert_equal(actual.labels, observations.labels)
    assert_equal(actual.metrics, observations.metrics)
