"""The analysis of a cohort: validated inputs in, tables and records out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from helpers.analysis.atlas_results import ALPHA, AtlasResults, analyse_atlas
from helpers.analysis.cohort_inputs import CohortInputs
from helpers.analysis.cohort_summary import CohortSummary, summarise_cohort
from helpers.analysis.cohort_tables import build_cohort_tables
from helpers.analysis.comparison import Comparison, describe_comparison
from helpers.analysis.settings import CohortSettings
from helpers.analysis.tables import Tables
from helpers.compute.processes import Mapper, create_local_mapper
from helpers.compute.progress import show_elapsed_time
from helpers.io.records import Change
from helpers.reliability.design import Design
from helpers.reliability.passes import choose_worker_count

MAX_SUFFIX_LENGTH = 40


@dataclass(frozen=True)
class CohortResults:
    """Everything that the report on a cohort shows."""

    settings: CohortSettings
    design: Design
    inputs: CohortInputs
    atlases: tuple[AtlasResults, ...]
    tables: Tables
    summary: CohortSummary
    changes: tuple[Change, ...]

    @cached_property
    def comparison(self) -> Comparison | None:
        """The answer to the question that `compare` asks; None without a model."""
        if self.inputs.model is None:
            return None
        observations = [atlas.observations for atlas in self.atlases]
        return describe_comparison(self.tables, observations, self.inputs.model, ALPHA)


def select_study_mapper(inputs: CohortInputs, settings: CohortSettings, mapper: Mapper) -> Mapper:
    """Return `mapper` if the user chose the workers, and else one that allows for the memory."""
    if settings.scheduler or settings.worker_count is not None:
        return mapper
    node_count = max(len(atlas.data.cohort.nodes) for atlas in inputs.atlases)
    return create_local_mapper(choose_worker_count(node_count))


def compute_cohort_results(
    inputs: CohortInputs,
    settings: CohortSettings,
    mapper: Mapper,
    resume_directory: Path | None = None,
) -> CohortResults:
    """Return the study under each atlas, and their tables.

    An interrupted run resumes from the partitions in `resume_directory`.
    """
    suffixes = build_file_suffixes([atlas.data.cohort.name for atlas in inputs.atlases])
    atlases = [
        analyse_atlas(atlas, suffix, settings, mapper, resume_directory)
        for atlas, suffix in zip(inputs.atlases, suffixes, strict=True)
    ]
    with show_elapsed_time("Resampling and tabulating"):
        tables = build_cohort_tables(atlases, inputs, settings)
    design = atlases[0].study.design
    return CohortResults(
        settings=settings,
        design=design,
        inputs=inputs,
        atlases=tuple(atlases),
        tables=tables,
        summary=summarise_cohort(tables, design, ALPHA),
        changes=_list_changes(inputs, settings),
    )


def build_file_suffixes(atlas_names: Sequence[str]) -> list[str]:
    """Return a safe and distinct file name suffix for each atlas. A single atlas has none.

    >>> build_file_suffixes(["AAL", "../aal", "Shen 268"])
    ['_1_AAL', '_2_aal', '_3_Shen_268']
    """
    if len(atlas_names) == 1:
        return [""]
    suffixes = [
        re.sub(r"[^A-Za-z0-9]+", "_", f"_{name}")[:MAX_SUFFIX_LENGTH] for name in atlas_names
    ]
    if len({suffix.lower() for suffix in suffixes}) == len(suffixes):
        return suffixes
    return [f"_{number}{suffix}" for number, suffix in enumerate(suffixes, start=1)]


def _list_changes(inputs: CohortInputs, settings: CohortSettings) -> tuple[Change, ...]:
    changes = list(inputs.data.changes)
    for atlas in inputs.atlases:
        changes += atlas.changes
        sessions = atlas.data.cohort.sessions
        if len(sessions) > 1:
            changes.append(Change("baseline_session", sessions=sessions))
        if atlas.data.untestable_reason:
            changes.append(Change("group_untested", reason=atlas.data.untestable_reason))
    changes += [Change("column_coded", coding=coding) for coding in inputs.variables.codings]
    if settings.kind in ("correlation", "fisher_z"):
        changes.append(Change("scan_lengths_unknown"))
    return tuple(changes)
