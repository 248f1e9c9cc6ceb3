"""The two passes of a study over its scans, and the arrays that they fill.

The workers load each scan twice: to detect its modules, and again to measure it with the modules
that it shares with other scans. Only a few networks are therefore in memory at a time.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from helpers.compute.processes import Mapper, create_local_mapper
from helpers.compute.threads import resolve_worker_count
from helpers.reliability.cohort import Cohort, Scan, validate_study_size
from helpers.reliability.design import Analysis, Design
from helpers.reliability.tasks import (
    LABEL_DTYPE,
    NetworkSums,
    ScanMeasurement,
    SharedModules,
    detect_scans,
    measure_scans,
)

# A task sends whole matrices between processes, so a large cohort has larger tasks. Their size does
# not depend on the workers, so networks are summed in one order for any number of them.
MIN_SCANS_PER_TASK = 4
MAX_SCANS_PER_TASK = 16
TARGET_TASK_COUNT = 50
# A worker holds about 15 matrices of float64, which is 3 GB at the limit of 5,000 nodes.
WORKER_BYTES_PER_ENTRY = 15 * 8
MAX_TOTAL_WORKER_BYTES = 9 * 10**9


class ScanGroup(NamedTuple):
    """The scans of one session, of the subjects who have every session or else of the others."""

    session: str
    is_paired: bool = True


class ScanArrays:
    """Measurements in arrays with a row per scan. A row that was never stored is undefined.

    Attributes:
        labels: For each analysis in which a scan has its own partition, shape (scans, nodes).
        settled: Whether the consensus of each of those converged, shape (scans,).
        metrics: For each analysis and metric, shape (scans,), or (scans, nodes) if nodal.
        module_connectivity: For each scan, as in `ScanMeasurement`.
    """

    def __init__(self, scan_count: int) -> None:
        self._scan_count = scan_count
        self.labels: dict[Analysis, np.ndarray] = {}
        self.settled: dict[Analysis, np.ndarray] = {}
        self.metrics: dict[Analysis, dict[str, np.ndarray]] = {}
        self.module_connectivity: list[Any] = [None] * scan_count

    def store_measurement(self, row: int, measurement: ScanMeasurement) -> None:
        """Copy `measurement` to `row`."""
        for analysis, partition in measurement.partitions.items():
            self._store_value(self.labels, analysis, row, partition.labels, LABEL_DTYPE)
            self._store_value(self.settled, analysis, row, partition.settled, bool)
        for analysis, scan_metrics in measurement.metrics.items():
            arrays = self.metrics.setdefault(analysis, {})
            for metric, value in scan_metrics.items():
                self._store_value(arrays, metric, row, value, float)
        self.module_connectivity[row] = measurement.module_connectivity

    def _store_value(
        self, arrays: dict[Any, np.ndarray], key: Any, row: int, value: Any, dtype: type
    ) -> None:
        if key not in arrays:
            arrays[key] = np.empty((self._scan_count, *np.shape(value)), dtype)
        arrays[key][row] = value


@dataclass(frozen=True)
class _Batch:
    """The scans of one task, and their rows."""

    group: ScanGroup
    rows: tuple[int, ...]
    scans: tuple[Scan, ...]


class ScanPasses:
    """Runs the passes over a cohort's scans and any unpaired ones, whose rows come last.

    Attributes:
        detections: Each scan's own partitions and their metrics. `detect_modules` fills this and
            the attributes below.
        mean_connectivity: The mean of each signed network, shape (scans,).
        sampling_noise: The result of `estimate_sampling_noise`, shape (scans,).
        sums: The sums of each group's networks.
    """

    def __init__(
        self,
        cohort: Cohort,
        design: Design,
        mapper: Mapper | None,
        unpaired_scans: Sequence[Scan] = (),
    ) -> None:
        validate_study_size(len(cohort.nodes))
        self.cohort = cohort
        self.design = design
        self.mapper = mapper or create_local_mapper(choose_worker_count(len(cohort.nodes)))
        self.scans = (*cohort.scans, *unpaired_scans)
        self._batches = _split_into_batches(self.scans, len(cohort.scans))
        self.detections = ScanArrays(len(self.scans))
        self.mean_connectivity = np.empty(len(self.scans))
        self.sampling_noise = np.empty(len(self.scans))
        self.sums = {batch.group: NetworkSums() for batch in self._batches}

    def detect_modules(
        self, cache_directory: Path | None, template_sessions: Collection[str]
    ) -> None:
        """Detect and measure each scan's own modules, and sum each group's networks.

        Only the sums of `template_sessions` include what a template is learned from.
        """
        tasks = [
            (batch.scans, self.design, cache_directory, batch.group.session in template_sessions)
            for batch in self._batches
        ]
        outputs = self.mapper(detect_scans, tasks, "Detecting")
        for batch, (detections, sums) in zip(self._batches, outputs, strict=True):
            self.sums[batch.group].add_sums(sums)
            for row, detection in zip(batch.rows, detections, strict=True):
                self.detections.store_measurement(row, detection)
                self.mean_connectivity[row] = detection.mean_connectivity
                self.sampling_noise[row] = detection.sampling_noise

    def measure_modules(self, *mappings: Mapping[ScanGroup, SharedModules]) -> list[ScanArrays]:
        """Return the measurements under each of `mappings`, all from one pass over the scans.

        A mapping gives the modules with which each group is measured, and may omit groups.
        """
        results = [ScanArrays(len(self.scans)) for _ in mappings]
        batches = []
        tasks = []
        for batch in self._batches:
            if any(batch.group in mapping for mapping in mappings):
                modules = [mapping.get(batch.group, SharedModules()) for mapping in mappings]
                batches.append(batch)
                tasks.append((batch.scans, self.design, modules))
        outputs = self.mapper(measure_scans, tasks, "Measuring")
        for batch, batch_measurements in zip(batches, outputs, strict=True):
            for row, measurements in zip(batch.rows, batch_measurements, strict=True):
                for arrays, measurement in zip(results, measurements, strict=True):
                    arrays.store_measurement(row, measurement)
        return results


def choose_worker_count(node_count: int) -> int:
    """Return the default number of local workers: one for each core, if their memory allows it."""
    max_worker_count = MAX_TOTAL_WORKER_BYTES // (WORKER_BYTES_PER_ENTRY * node_count**2)
    return min(resolve_worker_count(None), max_worker_count)


def _split_into_batches(scans: Sequence[Scan], paired_count: int) -> list[_Batch]:
    """Return batches that each lie within one group. The first `paired_count` scans are paired."""
    rows_by_group = defaultdict(list)
    for row, scan in enumerate(scans):
        rows_by_group[ScanGroup(scan.session, row < paired_count)].append(row)
    batch_size = max(paired_count // TARGET_TASK_COUNT, MIN_SCANS_PER_TASK)
    batch_size = min(batch_size, MAX_SCANS_PER_TASK)
    return [
        _Batch(group, rows, tuple(scans[row] for row in rows))
        for group, group_rows in rows_by_group.items()
        for rows in batched(group_rows, batch_size, strict=False)
    ]
