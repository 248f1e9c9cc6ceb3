"""What the templates of a cohort's report are given."""

from typing import Any

import pandas as pd

from helpers.analysis.atlas_results import AtlasResults
from helpers.analysis.cohort import CohortResults
from helpers.reliability.covariates import MEAN_CONNECTIVITY, MEAN_FD
from helpers.reliability.groups import FRAMEWORKS
from helpers.reliability.intraclass import icc_band
from helpers.reporting.context import build_shared_context
from helpers.reporting.notes import describe_change

MOTION_MODEL = f"{MEAN_CONNECTIVITY},{MEAN_FD}"
# These notes bear on how the results are read, so the summary repeats them.
WARNING_CODES = ("cut_to_one_length", "unequal_lengths", "scan_lengths_unknown", "duplicated_scans")


def build_cohort_context(results: CohortResults) -> dict[str, Any]:
    """Return the variables of the templates. `results.tables` includes the notes."""
    data = results.inputs.data
    changes = [*results.changes, *(change for file in data.files for change in file.changes)]
    warnings = [describe_change(change) for change in changes if change.code in WARNING_CODES]
    adjusted_iccs = results.tables.get("icc_adjusted", pd.DataFrame(columns=["adjusted_for"]))
    return build_shared_context(results.settings, results.design) | {
        "results": results,
        "tables": results.tables,
        "retest_atlases": list_retest_atlases(results),
        "change_codes": {change.code for change in changes},
        "warnings": list(dict.fromkeys(warnings)),
        "framework_descriptions": [FRAMEWORKS[name] for name in results.design.frameworks],
        "model_titles": build_model_titles(results),
        "nuisance_titles": build_nuisance_titles(results),
        "has_motion_adjusted_iccs": MOTION_MODEL in set(adjusted_iccs["adjusted_for"]),
        "icc_band": icc_band,
        "list_excluded_names": list_excluded_names,
        "list_invalid_nodes": list_invalid_nodes,
        "list_subjects": list_subjects,
        "select_analysis_rows": select_analysis_rows,
        "select_best_analysis": select_best_analysis,
        "select_lead_rows": select_lead_rows,
    }


def build_model_titles(results: CohortResults) -> dict[str, str]:
    """Return a title for each value of `adjusted_for` in the table of contrasts."""
    first_title = "Unadjusted"
    if results.settings.covariates:
        first_title = "Adjusted for the covariates"
    elif results.comparison and results.comparison.is_adjusted_for_session:
        first_title = "Adjusted for the session"
    opening = "Adjusted" if first_title == "Unadjusted" else "Also adjusted"
    titles = [first_title]
    titles += [f"{opening} for {title}" for title in build_nuisance_titles(results).values()]
    models = [model.adjusted_for for model in results.summary.models]
    return dict(zip(models, titles, strict=False))


def list_invalid_nodes(results: CohortResults, atlas: AtlasResults) -> list[str]:
    """Return the nodes that were left out for their values, and not by the parameter `exclude`."""
    return [
        exclusion.name
        for exclusion in results.inputs.data.exclusions
        if exclusion.atlas == atlas.name and exclusion.reason.code == "node_invalid_in_scans"
    ]


def list_subjects(atlas: AtlasResults) -> list[str]:
    """Return the subjects of any analysis, also those who are in the contrasts only."""
    unpaired_subjects = [scan.subject for scan in atlas.inputs.data.unpaired_scans]
    return list(dict.fromkeys([*atlas.study.cohort.subjects, *unpaired_subjects]))


def list_excluded_names(results: CohortResults, atlas: AtlasResults, entity: str) -> list[str]:
    """Return the subjects or sessions that have files, but are in no analysis under `atlas`."""
    return [
        exclusion.name
        for exclusion in results.inputs.data.exclusions
        if exclusion.entity == entity
        and exclusion.atlas in ("", atlas.name)
        and exclusion.reason.code not in ("row_without_scan", "in_contrasts_only")
    ]


def list_retest_atlases(results: CohortResults) -> list[AtlasResults]:
    """Return the atlases whose studies have two or more sessions."""
    return [atlas for atlas in results.atlases if len(atlas.study.cohort.sessions) > 1]


def select_atlas_rows(table: pd.DataFrame, atlas: AtlasResults) -> pd.DataFrame:
    """Return the rows of `table` for one atlas."""
    return table[table["atlas"] == atlas.name]


def select_best_analysis(comparisons: pd.DataFrame, atlas: AtlasResults) -> pd.Series:
    """Return the row of the table `icc_comparisons` that is best supported under `atlas`."""
    return select_atlas_rows(comparisons, atlas).query("is_best_supported").iloc[0]


def select_analysis_rows(table: pd.DataFrame, analysis: pd.Series) -> pd.DataFrame:
    """Return the rows of `table` with the atlas, method and framework of the row `analysis`."""
    keys = ["atlas", "method", "framework"]
    return table[(table[keys] == analysis[keys]).all(axis="columns")]


def select_lead_rows(table: pd.DataFrame, atlas: AtlasResults, method: str = "") -> pd.DataFrame:
    """Return one atlas's rows for each subject's own modules, by default the first method's."""
    method = method or atlas.study.design.methods[0]
    rows = table[(table["atlas"] == atlas.name) & (table["method"] == method)]
    return rows[rows["level"] == "individual"] if "level" in rows else rows


def build_nuisance_titles(results: CohortResults) -> dict[str, str]:
    """Return a phrase for each set of nuisance regressors, in the order of the models."""
    mean_weight = "the mean weight" if results.settings.is_structural else "the mean correlation"
    return {MEAN_CONNECTIVITY: mean_weight, MOTION_MODEL: f"{mean_weight} and head motion"}
