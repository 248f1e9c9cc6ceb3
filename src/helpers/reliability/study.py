"""Run a study: from a cohort to every partition and metric."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from helpers.compute.processes import Mapper
from helpers.detection.consensus import Consensus
from helpers.detection.template_learning import build_template
from helpers.detection.templates import Template
from helpers.reliability.cohort import Cohort
from helpers.reliability.design import GIVEN_TEMPLATE, Analysis, Design
from helpers.reliability.passes import ScanArrays, ScanGroup, ScanPasses
from helpers.reliability.results import AnalysisResult, Study
from helpers.reliability.tasks import LABEL_DTYPE, SharedModules, detect_group_partitions


def run_study(
    cohort: Cohort,
    design: Design | None = None,
    *,
    mapper: Mapper | None = None,
    resume: Path | None = None,
    template: Template | None = None,
) -> Study:
    """Return the partitions of each scan and of the group, and the metrics of each scan under them.

    Args:
        cohort: The scans.
        design: The settings.
        mapper: Where tasks run; by default on this machine. The result does not depend on it.
        resume: A cache directory for each scan's partitions, to resume an interrupted study.
        template: In the order of the cohort's nodes. Its labels are measured as a baseline, and any
            personal modules start from it. By default they start from the first session's template.
    """
    design = design or Design()
    passes = ScanPasses(cohort, design, mapper)
    learns_template = design.personal and template is None
    passes.detect_modules(resume, cohort.sessions[:1] if learns_template else ())
    modules = derive_session_modules(passes, template)
    (measurements,) = passes.measure_modules(modules.get_modules_by_group())
    return assemble_study(passes, modules, measurements)


@dataclass(frozen=True)
class SessionModules:
    """The modules that the scans of each session share.

    Attributes:
        partitions: For each session, the partition of each group analysis.
        template: The one that was given or learned, or None.
    """

    partitions: Mapping[str, Mapping[Analysis, Consensus]]
    template: Template | None

    def get_modules_by_group(self) -> dict[ScanGroup, SharedModules]:
        """Return the argument of `ScanPasses.measure_modules`. It is empty without any modules."""
        modules_by_group = {}
        for session, partitions in self.partitions.items():
            labels = {analysis: partition.labels for analysis, partition in partitions.items()}
            if labels or self.template is not None:
                modules_by_group[ScanGroup(session)] = SharedModules(labels, self.template)
        return modules_by_group


def derive_session_modules(passes: ScanPasses, template: Template | None) -> SessionModules:
    """Return each session's group partitions, and `template` or a learned one.

    `passes` must have detected the scans' own modules. Its unpaired scans are ignored.
    """
    design = passes.design
    sessions = passes.cohort.sessions
    tasks = []
    if design.frameworks:
        for (index, session), method in product(enumerate(sessions), design.methods):
            labels = _select_cohort_rows(passes.detections.labels[Analysis(method)], passes.cohort)
            network_sum = passes.sums[ScanGroup(session)].weights
            tasks.append((session, method, design, network_sum, labels[:, index]))
    outputs = passes.mapper(detect_group_partitions, tasks, "Grouping")
    partitions: dict[str, dict[Analysis, Consensus]] = {session: {} for session in sessions}
    for (session, *_), method_partitions in zip(tasks, outputs, strict=True):
        partitions[session] |= method_partitions

    if template is not None:
        for session in sessions:
            partitions[session][GIVEN_TEMPLATE] = Consensus(template.as_partition())
    elif design.personal:
        # From the first session alone, so that no retest informs it.
        template = build_template(passes.sums[ScanGroup(sessions[0])].template, design.seed)
    return SessionModules(partitions, template)


def assemble_study(passes: ScanPasses, modules: SessionModules, measurements: ScanArrays) -> Study:
    """Return the study, given the `measurements` of the scans with `modules`."""
    cohort = passes.cohort
    results = {}
    for arrays in passes.detections, measurements:
        for analysis, metrics in arrays.metrics.items():
            if analysis.is_group:
                partitions = [modules.partitions[session][analysis] for session in cohort.sessions]
                labels = np.array([partition.labels for partition in partitions], LABEL_DTYPE)
                settled = np.array([partition.settled for partition in partitions])
            else:
                labels = _select_cohort_rows(arrays.labels[analysis], cohort)
                settled = _select_cohort_rows(arrays.settled[analysis], cohort)
            values = {name: _select_cohort_rows(rows, cohort) for name, rows in metrics.items()}
            results[analysis] = AnalysisResult(labels, settled, values)
    return Study(
        cohort=cohort,
        design=passes.design,
        results=results,
        level=_select_cohort_rows(passes.mean_connectivity, cohort),
        sampling_noise=_select_cohort_rows(passes.sampling_noise, cohort),
        mean_network=passes.sums[ScanGroup(cohort.sessions[0])].signed / len(cohort.subjects),
        unnamed_template=modules.template,
    )


def _select_cohort_rows(values: np.ndarray, cohort: Cohort) -> np.ndarray:
    """Return a view of shape (subjects, sessions, ...), from `values` with a row per scan."""
    shape = (len(cohort.subjects), len(cohort.sessions), *values.shape[1:])
    return values[: len(cohort.scans)].reshape(shape)
