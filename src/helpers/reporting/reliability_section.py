"""The section of a cohort's report that shows test-retest reliability."""

from collections.abc import Mapping

import pandas as pd

from helpers.analysis.atlas_results import AtlasResults
from helpers.analysis.cohort import CohortResults
from helpers.analysis.reliability_tables import select_paper_rows
from helpers.io.manifest import DEFAULT_ATLAS
from helpers.plots.partitions import plot_group_partitions, plot_subject_partitions
from helpers.plots.reliability import (
    plot_group_iccs,
    plot_group_similarity,
    plot_individual_iccs,
    plot_individual_similarity,
)
from helpers.plots.titles import build_titles, format_analysis_name
from helpers.reliability.verdicts import SAMPLING_NOISE
from helpers.reporting.cohort_context import (
    build_nuisance_titles,
    list_retest_atlases,
    select_analysis_rows,
    select_atlas_rows,
    select_best_analysis,
    select_lead_rows,
)
from helpers.reporting.context import Renderer, create_painter
from helpers.reporting.document import Block, Picture, Table, Text
from helpers.reporting.tables import format_estimates, pivot_cells


def build_reliability_blocks(results: CohortResults, render: Renderer) -> list[Block]:
    """Return the tables of ICCs and of shifts, and Figures 2 to 7 of Wen et al. (2022)."""
    if "icc" not in results.tables:
        return [Text(render("reliability_hint"), is_hint=True)]
    titles = build_titles(is_structural=results.settings.is_structural)
    blocks: list[Block] = []
    for atlas in list_retest_atlases(results):
        blocks += _build_tables(results, atlas, render, titles)
    blocks += _build_individual_figures(results, render, titles)
    if results.design.frameworks:
        blocks += _build_group_figures(results, render, titles)
    return blocks


def _build_individual_figures(
    results: CohortResults, render: Renderer, titles: Mapping[str, str]
) -> list[Block]:
    blocks: list[Block] = [
        Picture(
            plot_individual_similarity(_select_plotted_rows(results, "similarity")),
            "fig2_similarity",
            caption=render("similarity_caption"),
            alt="Line and box plots of NMI and Rand index for each algorithm.",
        )
    ]
    for atlas in list_retest_atlases(results):
        if atlas.inputs.anatomy is not None:
            subject = results.summary.median_subjects[atlas.name]
            blocks.append(
                Picture(
                    plot_subject_partitions(
                        atlas.study, subject, create_painter(atlas.inputs.anatomy)
                    ),
                    f"fig3_subject{atlas.suffix}",
                    caption=render("subject_caption", atlas=atlas),
                    alt="One subject's modules on the brain, in two sessions, for each algorithm.",
                )
            )
    iccs = _select_plotted_rows(results, "icc")
    blocks.append(
        Picture(
            plot_individual_iccs(
                iccs,
                _select_plotted_rows(results, "icc_nodes"),
                titles=titles,
            ),
            "fig4_individual_icc",
            caption=render("individual_icc_caption"),
            alt="A panel of ICCs per metric, for each algorithm.",
        )
    )
    return blocks


def _build_tables(
    results: CohortResults, atlas: AtlasResults, render: Renderer, titles: Mapping[str, str]
) -> list[Block]:
    tables = results.tables
    best = select_best_analysis(tables.icc_comparisons, atlas)
    iccs = select_atlas_rows(tables.icc, atlas)
    shown_iccs = pd.concat(
        [select_analysis_rows(iccs, best), iccs[iccs["framework"].isin(["", "given"])]]
    )
    adjustments = build_nuisance_titles(results) | {SAMPLING_NOISE: "sampling noise"}
    adjusted = select_analysis_rows(tables.icc_adjusted, best)
    adjusted_grid = pivot_cells(
        format_estimates(adjusted, "icc_unclipped"),
        adjusted["metric"],
        "Without " + adjusted["adjusted_for"].map(adjustments),
        titles,
    )
    tables_by_caption = {
        "mean_iccs_caption": _format_mean_iccs(select_atlas_rows(tables.icc_comparisons, atlas)),
        "icc_caption": _format_iccs(shown_iccs[~shown_iccs.index.duplicated()], titles),
        "adjusted_icc_caption": adjusted_grid,
        "shifts_caption": _format_shifts(select_lead_rows(tables.session_shifts, atlas), titles),
        "identification_caption": _format_identification(
            select_atlas_rows(tables.personal, atlas), titles
        ),
    }
    return [
        Table(table, caption=render(caption, atlas=atlas))
        for caption, table in tables_by_caption.items()
    ]


def _build_group_figures(
    results: CohortResults, render: Renderer, titles: Mapping[str, str]
) -> list[Block]:
    blocks: list[Block] = [
        Picture(
            plot_group_similarity(_select_plotted_rows(results, "similarity")),
            "fig5_group_similarity",
            caption=render("group_similarity_caption"),
            alt="Dot plots of NMI and Rand index for each framework and algorithm.",
        )
    ]
    for atlas in list_retest_atlases(results):
        if atlas.inputs.anatomy is not None:
            blocks.append(
                Picture(
                    plot_group_partitions(atlas.study, create_painter(atlas.inputs.anatomy)),
                    f"fig6_groups{atlas.suffix}",
                    caption=render("group_partitions_caption", atlas=atlas),
                    alt="The group's modules on the brain, in two sessions, for each group method.",
                )
            )
    blocks.append(
        Picture(
            plot_group_iccs(_select_plotted_rows(results, "icc"), titles),
            "fig7_group_icc",
            caption=render("group_icc_caption"),
            alt="Dot plots of ICCs with intervals, for each metric, framework and algorithm.",
        )
    )
    return blocks


def _format_mean_iccs(comparisons: pd.DataFrame) -> pd.DataFrame:
    """Return a row per analysis, the best supported first."""
    names = _name_analyses(comparisons)
    means = format_estimates(comparisons, "mean_icc", interval_prefix="mean_icc_")
    differences = format_estimates(comparisons, "difference", "z.2f", "simultaneous_")
    differences.iloc[0] = "reference"
    table = pd.DataFrame(
        {"Analysis": names, "Mean ICC": means, f"Difference from {names.iloc[0]}": differences}
    )
    # A row per line keeps this table of up to 18 analyses short.
    table = table.replace("\n(.*)", r" (\1)", regex=True)
    order = comparisons.sort_values("mean_icc_ci_low", ascending=False, kind="stable").index
    return table.loc[order]


def _format_iccs(iccs: pd.DataFrame, titles: Mapping[str, str]) -> pd.DataFrame:
    """Return a row per analysis, and a column per metric."""
    cells = []
    for row in iccs.to_dict("records"):
        if row["band"] == "undefined":
            text = f"undefined\n{row['n_subjects']} subjects"
        else:
            text = (
                f"{row['icc_unclipped']:z.2f} {row['band']}\n"
                f"{row['ci_low']:z.2f} to {row['ci_high']:z.2f}\nA,1: {row['icc_agreement']:z.2f}"
            )
        cells.append(text.replace("-", "−"))
    return pivot_cells(pd.Series(cells), _name_analyses(iccs), iccs["metric"], titles)


def _format_shifts(shifts: pd.DataFrame, titles: Mapping[str, str]) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            "sessions": shifts["session_a"] + " to " + shifts["session_b"],
            "metric": shifts["metric"].map(titles),
            "first mean": shifts["mean_a"],
            "second mean": shifts["mean_b"],
            "shift": format_estimates(shifts, "shift", "z.2g"),
            "p_value": shifts["p_value"],
        }
    )
    by_sessions = table.iloc[pd.factorize(table["sessions"])[0].argsort(stable=True)]
    return by_sessions.set_index(["sessions", "metric"])


def _format_identification(rows: pd.DataFrame, titles: Mapping[str, str]) -> pd.DataFrame:
    within = format_estimates(rows, "nmi_within_subject", interval_prefix="nmi_within_subject_")
    return pd.DataFrame(
        {
            "method": rows["method"].map(titles),
            "NMI within subjects": within,
            "NMI between subjects": rows["nmi_between_subjects"].map("{:.2f}".format),
            "identification accuracy": format_estimates(rows, "found_again", ".0%", "found_again_"),
        }
    )


def _name_analyses(rows: pd.DataFrame) -> pd.Series:
    names = map(format_analysis_name, rows["method"], rows["framework"], strict=True)
    return pd.Series(list(names), rows.index, name="analysis")


def _select_plotted_rows(results: CohortResults, table_name: str) -> pd.DataFrame:
    """Return the rows of the paper's analyses. An atlas that the user did not name has no label."""
    rows = select_paper_rows(results.tables[table_name], results.design.methods)
    return rows.replace({"atlas": {DEFAULT_ATLAS: ""}})
