"""The parts of a cohort's report that show its contrasts and describe its groups."""

from itertools import batched

import pandas as pd

from helpers.analysis.atlas_results import AtlasResults
from helpers.analysis.cohort import CohortResults
from helpers.inference.group_summary import ALL_SUBJECTS
from helpers.inference.model import SESSION
from helpers.inference.terms import format_level
from helpers.plots.contrasts import plot_contrasts
from helpers.plots.number_format import format_number, format_p_value
from helpers.plots.subjects import plot_subjects
from helpers.plots.titles import build_titles, format_analysis_name
from helpers.reliability.covariates import MEAN_CONNECTIVITY, MEAN_FD
from helpers.reporting.cohort_context import build_model_titles, select_atlas_rows, select_lead_rows
from helpers.reporting.context import Renderer
from helpers.reporting.document import Block, Picture, Table, Text
from helpers.reporting.tables import format_estimates

MAX_SIGNIFICANT_ROWS = 20
MAX_PLOTTED_TERMS = 6
# More columns would not fit on a printed page.
MAX_GROUPS_PER_TABLE = 5
ESTIMATE_HEADING = "Estimate, 95% CI"
EFFECT_HEADING = "Standardised effect, 95% CI"


def build_answer_blocks(results: CohortResults, render: Renderer) -> list[Block]:
    """Return the plot of the subjects behind the answer, and then the text that qualifies it."""
    if results.comparison is None:
        return []
    blocks: list[Block] = []
    finding = results.comparison.finding
    if finding is not None:
        titles = build_titles(is_structural=results.settings.is_structural)
        picture = Picture(
            plot_subjects(finding.points, finding.x_name, titles[finding.test["metric"]]),
            "groups",
            caption=render("subjects_caption"),
            alt="The metric of the answer, with a point for each subject.",
        )
        blocks.append(picture)
    return [*blocks, Text(render("details"))]


def build_contrast_blocks(results: CohortResults, render: Renderer) -> list[Block]:
    """Return each atlas's groups and contrasts, and then the significant contrasts."""
    if results.comparison is None:
        return [Text(render("contrasts_hint"), is_hint=True)]
    blocks: list[Block] = []
    for atlas in results.atlases:
        primary_rows = select_atlas_rows(results.comparison.primary_rows, atlas)
        group_table = _build_group_table(results, atlas, results.comparison.group_name)
        for columns in batched(group_table.columns, MAX_GROUPS_PER_TABLE, strict=False):
            blocks.append(
                Table(group_table[list(columns)], caption=render("groups_caption", atlas=atlas))
            )
        blocks += [
            Table(_build_lead_table(results, atlas), caption=render("lead_caption", atlas=atlas)),
            Table(
                _build_adjustment_table(select_lead_rows(primary_rows, atlas), results),
                caption=render("adjustment_caption", atlas=atlas),
            ),
            _build_forest_plot(primary_rows, results, atlas, render),
        ]

    significant = pd.concat(model.significant for model in results.summary.models)
    if not significant.empty:
        caption = render(
            "significant_caption", row_count=len(significant), max_row_count=MAX_SIGNIFICANT_ROWS
        )
        blocks.append(Table(_build_significant_table(significant, results), caption=caption))
    return blocks


def _build_forest_plot(
    rows: pd.DataFrame, results: CohortResults, atlas: AtlasResults, render: Renderer
) -> Picture:
    rows = rows[rows["framework"].isin(["", "given", *results.design.frameworks[:1]])]
    terms = rows.loc[rows["df_numerator"] == 1, "term"].unique()
    figure = plot_contrasts(
        rows[rows["term"].isin(terms[:MAX_PLOTTED_TERMS])],
        build_model_titles(results),
        build_titles(is_structural=results.settings.is_structural),
    )
    return Picture(
        figure,
        f"contrasts{atlas.suffix}",
        caption=render(
            "forest_caption", atlas=atlas, term_count=len(terms), max_term_count=MAX_PLOTTED_TERMS
        ),
        alt="For each term and metric, an estimate and its interval by analysis and model.",
    )


def _build_group_table(
    results: CohortResults, atlas: AtlasResults, group_name: str
) -> pd.DataFrame:
    """Return a row per variable, and a column per group and session."""
    is_structural = results.settings.is_structural
    metric_titles = build_titles(is_structural=is_structural)
    variable_titles = {
        MEAN_CONNECTIVITY: "Mean weight" if is_structural else "Mean correlation (Fisher's z)",
        MEAN_FD: "Mean framewise displacement (mm)",
    }
    rows = select_atlas_rows(results.tables.group_summary, atlas)
    rows = rows[rows["method"].isin(["", results.design.methods[0]]) & (rows["framework"] == "")]
    columns = {}
    for (group, session), group_rows in rows.groupby(["group", SESSION], sort=False):
        subject_count = group_rows["n_subjects"].max()
        cells = {"Subjects": format_number(subject_count)}
        for row in group_rows.to_dict("records"):
            titles = metric_titles if row["method"] else variable_titles
            title = titles.get(row["variable"], row["variable"])
            if row["category"]:
                cells[f"{title}: {row['category']}"] = f"{row['n_subjects']} ({row['mean']:.0%})"
                continue
            cell = f"{format_number(row['mean'])} ({format_number(row['sd'], 2)})"
            cell += f"\n{format_number(row['ci_low'])} to {format_number(row['ci_high'])}"
            if row["n_subjects"] < subject_count:
                cell += f"\nn = {row['n_subjects']}"
            cells[title] = cell if row["n_subjects"] else "–"
        labels = ["" if group == ALL_SUBJECTS and session else format_level(group_name, str(group))]
        labels.append(format_level(SESSION, str(session)) if session else "")
        columns[", ".join(filter(None, labels))] = cells
    return pd.DataFrame(columns).rename_axis("variable")


def _build_lead_table(results: CohortResults, atlas: AtlasResults) -> pd.DataFrame:
    """Return every term of the first model, in each subject's modules by the first method."""
    rows = select_lead_rows(results.tables.contrasts, atlas)
    rows = rows[rows["adjusted_for"] == results.summary.models[0].adjusted_for]
    table = _format_contrasts(rows, results).drop(columns=["model", "analysis"])
    return _index_by(table, ["term", "metric"])


def _build_adjustment_table(rows: pd.DataFrame, results: CohortResults) -> pd.DataFrame:
    """Return a row per term and metric, and a column per model."""
    table = _format_contrasts(rows, results)
    details = "\ncorrected p " + rows["p_corrected"].map(lambda p: format_p_value(p, sign=True))
    details += "\nn = " + rows["n_subjects"].astype(str)
    cells = table[ESTIMATE_HEADING].where(rows["df_numerator"] == 1, table["test"]) + details
    table["cell"] = cells.where(rows["not_estimable"] == "", table[ESTIMATE_HEADING])
    columns = {
        model: _index_by(model_rows, ["term", "metric"])["cell"]
        for model, model_rows in table.groupby("model", sort=False)
    }
    return pd.DataFrame(columns)


def _build_significant_table(rows: pd.DataFrame, results: CohortResults) -> pd.DataFrame:
    rows = rows.reset_index(drop=True).nsmallest(MAX_SIGNIFICANT_ROWS, "p_value").sort_index()
    table = _format_contrasts(rows, results).drop(columns=["test", "p_value"])
    if len(results.atlases) > 1:
        table["analysis"] += ", " + rows["atlas"]
    return _index_by(table, ["model", "term", "metric"])


def _index_by(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Return `table` indexed by `columns`, with the rows of each outer label together."""
    groups = table.groupby(columns[:-1], sort=False)
    return pd.concat(rows for _, rows in groups).set_index(columns)


def _format_contrasts(rows: pd.DataFrame, results: CohortResults) -> pd.DataFrame:
    """Return rows of the table of contrasts with titles for names, and text for numbers."""
    records = rows.to_dict("records")
    effects = format_estimates(rows, "effect_size", interval_prefix="effect_")
    columns = {
        "model": rows["adjusted_for"].map(build_model_titles(results)),
        "term": rows["term"],
        "analysis": [format_analysis_name(row["method"], row["framework"]) for row in records],
        "metric": rows["metric"].map(build_titles(is_structural=results.settings.is_structural)),
        ESTIMATE_HEADING: list(map(_format_estimate, records)),
        EFFECT_HEADING: effects,
        "test": list(map(_format_test, records)),
        "p_value": rows["p_value"].map(format_p_value),
        "p_corrected": rows["p_corrected"].map(format_p_value),
        "n_subjects": rows["n_subjects"],
    }
    return pd.DataFrame(columns)


def _format_estimate(row: dict) -> str:
    if row["not_estimable"]:
        return f"not estimable\n{row['not_estimable']}"
    if row["df_numerator"] > 1:
        return "–"
    estimate, low, high = (
        format_number(row[name], 2) for name in ("estimate", "ci_low", "ci_high")
    )
    return f"{estimate}\n{low} to {high}"


def _format_test(row: dict) -> str:
    if row["not_estimable"]:
        return "–"
    name = f"F({row['df_numerator']}, " if row["df_numerator"] > 1 else "t("
    return f"{name}{row['df']:.1f}) = {row['statistic']:z.2f}".replace("-", "−")
