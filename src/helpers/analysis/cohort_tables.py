"""Assemble the tables of a cohort from the results under each atlas."""

from collections.abc import Sequence

import pandas as pd

from helpers.analysis.atlas_results import AtlasResults
from helpers.analysis.cohort_inputs import AtlasInputs, CohortInputs
from helpers.analysis.cohort_modules import (
    build_sweep_partitions,
)
from helpers.analysis.reliability_tables import build_reliability_tables
from helpers.analysis.scan_tables import (
    average_motion,
    build_connectivity_table,
    build_observation_table,
    build_scan_table,
)
from helpers.analysis.settings import CohortSettings
from helpers.analysis.tables import Tables
from helpers.inference.contrasts import build_contrast_table
from helpers.inference.group_summary import build_group_summary
from helpers.inference.permutation_tables import build_permutation_tables
from helpers.inference.sweep import build_sweep_table
from helpers.plots.titles import build_titles
from helpers.reliability.comparisons import motion_table
from helpers.reliability.tables import (
    label_table,
    nodal_metric_table,
    partition_table,
)

MIN_SUBJECTS_WITH_MOTION = 3


def build_cohort_tables(
    atlases: Sequence[AtlasResults], inputs: CohortInputs, settings: CohortSettings
) -> Tables:
    """Return every table of results, by the name of its file."""
    studies = [atlas.study for atlas in atlases]
    participants = inputs.data.participants
    scan_tables = [build_scan_table(study, participants) for study in studies]
    tables = Tables(
        metrics=pd.concat(scan_tables, ignore_index=True),
        modules_per_partition=pd.concat(map(partition_table, studies), ignore_index=True),
    )
    if not inputs.attrition.empty:
        tables["exclusions"] = inputs.attrition
    for atlas in atlases:
        tables[f"partitions{atlas.suffix}"] = label_table(atlas.study)
        tables[f"node_metrics{atlas.suffix}"] = nodal_metric_table(atlas.study)
        for name, table in atlas.modules.tables.items():
            tables[f"{name}{atlas.suffix}"] = table
        if len(atlas.studies) > 1:
            tables[f"sweep_partitions{atlas.suffix}"] = build_sweep_partitions(atlas.studies)
        if atlas.tree is not None:
            node_index = pd.Index(atlas.study.cohort.nodes, name="node")
            tables[f"group_levels{atlas.suffix}"] = atlas.tree.levels.set_axis(node_index)
    splits = {atlas.name: atlas.tree.splits for atlas in atlases if atlas.tree}
    if splits:
        stacked_splits = pd.concat(splits, names=["atlas"])
        tables["splits"] = stacked_splits.reset_index("atlas").reset_index(drop=True)
    fit_tables = [atlas.held_out.table for atlas in atlases if atlas.held_out.table is not None]
    if fit_tables:
        tables["held_out_fit"] = pd.concat(fit_tables, ignore_index=True)

    tables |= _build_retest_tables(atlases, inputs, settings)
    subject_motion = average_motion(studies, participants)
    if len(subject_motion) >= MIN_SUBJECTS_WITH_MOTION:
        motion_tables = [motion_table(study, subject_motion) for study in studies]
        tables["motion"] = pd.concat(motion_tables, ignore_index=True)
    tables |= _build_contrast_tables(atlases, inputs, settings)
    if len(atlases[0].studies) > 1:
        sweeps = [
            build_sweep_table(atlas.studies, atlas.sweep_observations, inputs.model)
            for atlas in atlases
        ]
        tables["sweep"] = pd.concat(sweeps, ignore_index=True)
    return tables


def _build_retest_tables(
    atlases: Sequence[AtlasResults], inputs: CohortInputs, settings: CohortSettings
) -> dict[str, pd.DataFrame]:
    """Return the tables on reliability; none with a single session."""
    has_equal_lengths = {
        atlas.name: _has_equal_lengths(atlas.inputs, settings) for atlas in atlases
    }
    return build_reliability_tables(
        [atlas.study for atlas in atlases],
        inputs.data.participants.mean_fd,
        has_equal_lengths=has_equal_lengths,
        titles=build_titles(is_structural=settings.is_structural),
    )


def _build_contrast_tables(
    atlases: Sequence[AtlasResults], inputs: CohortInputs, settings: CohortSettings
) -> dict[str, pd.DataFrame]:
    """Return the contrasts, and the measurements to which they are fitted; none without a model."""
    model = inputs.model
    if model is None:
        return {}
    participants = inputs.data.participants
    observations = [atlas.observations for atlas in atlases]
    module_names = {atlas.name: atlas.modules.names[atlas.contrast_partition] for atlas in atlases}
    permutation_tables = build_permutation_tables(
        observations,
        model,
        participants.mean_fd,
        settings.permutations,
        settings.seed,
        module_names,
        workers=settings.worker_count,
    )
    return {
        "contrasts": build_contrast_table(observations, model, participants.mean_fd),
        "group_summary": build_group_summary(observations, model, participants.mean_fd),
        **permutation_tables,
        "contrast_metrics": pd.concat(
            map(build_observation_table, observations), ignore_index=True
        ),
        "module_connectivity": pd.concat(
            map(build_connectivity_table, observations), ignore_index=True
        ),
    }


def _has_equal_lengths(atlas: AtlasInputs, settings: CohortSettings) -> bool:
    """Return whether scan length is known not to differ. Connectomes have no scan length."""
    return settings.is_structural or atlas.data.frame_count is not None
