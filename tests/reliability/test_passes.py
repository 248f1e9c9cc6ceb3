import pytest

from helpers import cohort_study, planted_series
from helpers.analysis import cohort
from helpers.compute.processes import create_local_mapper
from helpers.reliability import passes


@pytest.fixture
def many_cores(monkeypatch):
    monkeypatch.setattr(passes, "resolve_worker_count", lambda _: 32)


@pytest.mark.parametrize(("node_count", "expected"), [(1000, 32), (2000, 18), (5000, 3)])
def test_default_workers_share_nine_gigabytes(many_cores, node_count, expected):
    assert passes.choose_worker_count(node_count) == expected


@pytest.mark.parametrize(("workers", "expected"), [(None, [3]), (1, [])])
def test_only_the_default_of_a_cohort_is_limited(many_cores, rng, monkeypatch, workers, expected):
    worker_counts = []

    def record_worker_count(worker_count):
        worker_counts.append(worker_count)
        return create_local_mapper(1)

    monkeypatch.setattr(cohort, "create_local_mapper", record_worker_count)
    monkeypatch.setattr(passes, "MAX_TOTAL_WORKER_BYTES", 3 * 120 * 20**2)
    scans = {subject: planted_series([10, 10], 1, rng) for subject in "abcd"}
    cohort_study(scans, kind="timeseries", methods=["spectral"], workers=workers)
    assert worker_counts == expected
