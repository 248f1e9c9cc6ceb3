"""The analysis of a cohort under one atlas: its studies, its tree and their held-out fit."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from helpers.analysis.cohort_inputs import AtlasInputs
from helpers.analysis.cohort_modules import (
    CohortModules,
    describe_cohort_modules,
)
from helpers.analysis.held_out_fit import HeldOutFit, compute_held_out_fit
from helpers.analysis.recommendation import is_tree_recommended
from helpers.analysis.settings import CohortSettings
from helpers.compute.processes import Mapper
from helpers.detection.templates import Template
from helpers.nulls.model import validate_matrix
from helpers.reliability.design import GIVEN_TEMPLATE
from helpers.reliability.observations import Observations
from helpers.reliability.pooling import run_pooled_study
from helpers.reliability.results import Study
from helpers.reliability.study import run_study
from helpers.significance.tree import SignificantModules, significant_modules

ALPHA = 0.05
# Marks a group partition that is derived from the scans of all sessions.
POOLED_SUFFIX = "_pooled"


@dataclass(frozen=True)
class AtlasResults:
    """The study under one atlas.

    Attributes:
        suffix: What the names of this atlas's own tables and files end in.
        studies: The main study, then one for each further density and resolution.
        sweep_observations: The measurements for the contrasts, for each of `studies`. Empty
            without `compare`.
        contrast_partition: The column of the table `group_modules` whose modules are contrasted.
        tree: The tested splits of the first session's mean network, if it can be tested.
    """

    name: str
    suffix: str
    inputs: AtlasInputs
    studies: tuple[Study, ...]
    sweep_observations: tuple[Observations, ...]
    contrast_partition: str
    tree: SignificantModules | None
    held_out: HeldOutFit
    modules: CohortModules

    @property
    def study(self) -> Study:
        """The study at the first density and resolution."""
        return self.studies[0]

    @property
    def observations(self) -> Observations:
        """The measurements for the contrasts of `study`. They exist only with `compare`."""
        if not self.sweep_observations:
            raise ValueError(f"Atlas {self.name!r} has no observations, because compare is empty.")
        return self.sweep_observations[0]

    @property
    def learned_template(self) -> Template | None:
        """The template for all the atlas's nodes, unless the user gave one."""
        if self.modules.template is None or self.inputs.template is not None:
            return None
        return self.modules.template.on(self.inputs.data.nodes.all_nodes)

    @property
    def recommends_tree(self) -> bool:
        """Whether the significant modules are the group's modules to use."""
        if self.held_out.table is None:
            return is_tree_recommended(self.tree, is_group_mean=True)
        recommended = self.held_out.recommended
        return recommended is not None and recommended["method"] == "significant"


def analyse_atlas(
    atlas: AtlasInputs,
    suffix: str,
    settings: CohortSettings,
    mapper: Mapper,
    resume_directory: Path | None,
) -> AtlasResults:
    """Return the results under `atlas`. The other arguments are as for `compute_cohort_results`."""
    studies, observations = _run_studies(atlas, settings, mapper, resume_directory)
    study = studies[0]
    find_tree = partial(_find_tree, atlas=atlas, settings=settings)
    tree = find_tree(study)
    held_out = compute_held_out_fit(
        studies,
        tree,
        find_tree,
        mapper,
        coordinates=atlas.anatomy.coordinates if atlas.anatomy else None,
        is_structural=settings.is_structural,
    )
    contrast_partition = ""
    pooled_partitions = {}
    if observations:
        contrast_partition = _get_partition_name(study, observations[0])
        if contrast_partition.endswith(POOLED_SUFFIX):
            labels = observations[0].labels[observations[0].contrast_analysis]
            pooled_partitions[contrast_partition] = labels.astype(int)
    return AtlasResults(
        name=study.cohort.name,
        suffix=suffix,
        inputs=atlas,
        studies=tuple(studies),
        sweep_observations=tuple(observations),
        contrast_partition=contrast_partition,
        tree=tree,
        held_out=held_out,
        modules=describe_cohort_modules(study, tree, atlas.anatomy, pooled_partitions),
    )


def _run_studies(
    atlas: AtlasInputs, settings: CohortSettings, mapper: Mapper, resume_directory: Path | None
) -> tuple[list[Study], list[Observations]]:
    """Return the study of each design, and with `compare` also the observations of each."""
    data = atlas.data
    studies: list[Study] = []
    all_observations = []
    for design in settings.build_designs():
        options: dict[str, Any] = {"mapper": mapper, "resume": resume_directory}
        if atlas.template and not studies:
            options["template"] = atlas.template.template
        if settings.compare:
            options |= {"unpaired_scans": data.unpaired_scans, "sessions": data.sessions}
            study, observations = run_pooled_study(data.cohort, design, **options)
            all_observations.append(observations)
        else:
            study = run_study(data.cohort, design, **options)
        studies.append(study)
    return studies, all_observations


def _find_tree(
    study: Study, atlas: AtlasInputs, settings: CohortSettings
) -> SignificantModules | None:
    """Return the tested splits of the first session's mean network, or None if it has no test."""
    if atlas.data.untestable_reason is not None:
        return None
    network: Any = study.mean_network
    if not settings.is_structural:
        # Each scan is known to be signed, although their mean may have no negative value.
        network = validate_matrix(np.tanh(study.mean_network))
    return significant_modules(
        network,
        null="structural" if settings.is_structural else "correlation",
        coordinates=atlas.anatomy.coordinates if atlas.anatomy else None,
        alpha=ALPHA,
        seed=study.design.seed,
        workers=settings.worker_count,
    )


def _get_partition_name(study: Study, observations: Observations) -> str:
    """Return the column of the table `group_modules` whose modules are contrasted."""
    analysis = observations.contrast_analysis
    if analysis == GIVEN_TEMPLATE:
        return "template"
    name = f"{analysis.method}_{analysis.framework}"
    if len(observations.sessions) == 1 and analysis in study.analyses:
        return name
    return name + POOLED_SUFFIX
