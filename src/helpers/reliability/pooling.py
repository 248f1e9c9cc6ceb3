"""Run a study, and also measure every scan with partitions that are pooled over all sessions."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from helpers.compute.processes import Mapper
from helpers.detection.template_learning import build_template
from helpers.detection.templates import Template
from helpers.reliability.cohort import Cohort, Scan, sort_sessions
from helpers.reliability.design import GIVEN_TEMPLATE, Analysis, Design
from helpers.reliability.observations import Observations
from helpers.reliability.passes import ScanPasses
from helpers.reliability.results import Study
from helpers.reliability.study import SessionModules, assemble_study, derive_session_modules
from helpers.reliability.tasks import (
    NetworkSums,
    SharedModules,
    detect_group_partitions,
)


def run_pooled_study(
    cohort: Cohort,
    design: Design,
    *,
    unpaired_scans: Sequence[Scan] = (),
    sessions: Sequence[str] = (),
    mapper: Mapper | None = None,
    resume: Path | None = None,
    template: Template | None = None,
) -> tuple[Study, Observations]:
    """Return the result of `run_study`, and the measurements on which contrasts are fitted.

    A group partition or a template fits the scans from which it was derived better than others.
    Derived from the baseline, it would make every later session differ. So for the observations
    both are derived from all scans, unless the user gave the template.

    Args:
        cohort: As for `run_study`, like `design`, `mapper`, `resume` and `template`.
        unpaired_scans: Further scans of the same nodes and length, for the observations only.
        sessions: Every session in order. By default the cohort's, and then the others.
    """
    if not sessions:
        other_sessions = {scan.session for scan in unpaired_scans} - set(cohort.sessions)
        sessions = [*cohort.sessions, *sort_sessions(other_sessions)]
    passes = ScanPasses(cohort, design, mapper, unpaired_scans)
    learns_template = design.personal and template is None
    passes.detect_modules(resume, sessions if learns_template else ())
    session_modules = derive_session_modules(passes, template)
    keys = [(scan.subject, scan.session) for scan in passes.scans]
    rows = sorted(range(len(keys)), key=lambda row: (keys[row][0], sessions.index(keys[row][1])))

    pooled_modules = _pool_modules(passes, session_modules, " ".join(sessions), rows)
    session_arrays, pooled_arrays = passes.measure_modules(
        session_modules.get_modules_by_group(), dict.fromkeys(passes.sums, pooled_modules)
    )
    study = assemble_study(passes, session_modules, session_arrays)
    own_labels = passes.detections.labels | pooled_arrays.labels
    scan_labels = {analysis: labels[rows] for analysis, labels in own_labels.items()}
    scan_metrics = passes.detections.metrics | pooled_arrays.metrics
    observations = Observations(
        atlas=cohort.name,
        nodes=cohort.nodes,
        sessions=tuple(sessions),
        index=pd.MultiIndex.from_tuples([keys[row] for row in rows], names=["subject", "session"]),
        mean_connectivity=passes.mean_connectivity[rows],
        labels={**scan_labels, **pooled_modules.labels},
        # `pop` releases each array once it is copied.
        metrics={
            analysis: {metric: metrics.pop(metric)[rows] for metric in study.metrics()}
            for analysis, metrics in scan_metrics.items()
        },
        contrast_analysis=_select_contrast_analysis(pooled_modules.labels),
        module_connectivity=np.array([pooled_arrays.module_connectivity[row] for row in rows]),
    )
    return study, observations


def _pool_modules(
    passes: ScanPasses, session_modules: SessionModules, stream_name: str, rows: Sequence[int]
) -> SharedModules:
    """Return the modules of all scans, which are at `rows` in order.

    `stream_name` selects the random streams. That of a single session gives the study's partitions.
    """
    design = passes.design
    sums = NetworkSums()
    for group_sums in passes.sums.values():
        sums.add_sums(group_sums)
    # With one group of scans, these are already those of all scans.
    partitions = dict(session_modules.partitions[passes.cohort.sessions[0]])
    template = session_modules.template
    has_several_groups = len(passes.sums) > 1
    if has_several_groups and design.personal and GIVEN_TEMPLATE not in partitions:
        template = build_template(sums.template, design.seed)

    if not partitions:
        # The contrasts need one partition.
        design = replace(design, methods=design.methods[:1], frameworks=["ave"])
    if design.frameworks and (has_several_groups or not partitions):
        scan_labels = passes.detections.labels
        tasks = [
            (stream_name, method, design, sums.weights, scan_labels[Analysis(method)][rows])
            for method in design.methods
        ]
        for method_partitions in passes.mapper(detect_group_partitions, tasks, "Pooling"):
            partitions |= method_partitions
    labels = {analysis: partition.labels for analysis, partition in partitions.items()}
    return SharedModules(labels, template, labels[_select_contrast_analysis(labels)])


def _select_contrast_analysis(group_analyses: Collection[Analysis]) -> Analysis:
    """Return the analysis of a template that the user gave, or else the first one."""
    return GIVEN_TEMPLATE if GIVEN_TEMPLATE in group_analyses else next(iter(group_analyses))
