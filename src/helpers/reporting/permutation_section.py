"""The section of a cohort's report that shows where the groups or sessions differ."""

import pandas as pd

from helpers.analysis.atlas_results import ALPHA, AtlasResults
from helpers.analysis.cohort import CohortResults
from helpers.plots.local_contrasts import (
    MAX_PLOTTED_MODULES,
    plot_module_contrasts,
    plot_node_contrasts,
)
from helpers.plots.number_format import format_p_value
from helpers.plots.titles import TITLES
from helpers.reporting.cohort_context import select_atlas_rows
from helpers.reporting.context import Renderer, create_painter
from helpers.reporting.document import Block, Picture, Table, Text
from helpers.reporting.tables import format_estimates

MAX_PLOTTED_TERMS = 4
MAX_LISTED_ROWS = 15


def build_permutation_blocks(results: CohortResults, render: Renderer) -> list[Block]:
    """Return each atlas's module pairs, nodes and partition tests, for the first model."""
    if "node_contrasts" not in results.tables:
        return []
    blocks: list[Block] = []
    for atlas in results.atlases:
        blocks.append(Text(render("introduction", atlas=atlas)))
        blocks += _build_local_blocks("module_contrasts", results, atlas, render)
        blocks += _build_local_blocks("node_contrasts", results, atlas, render)
        blocks += _build_partition_blocks(results, atlas, render)
    return blocks


def _select_rows(name: str, results: CohortResults, atlas: AtlasResults) -> pd.DataFrame:
    """Return one atlas's rows of a table under the first model. The table may be absent."""
    absent_table = pd.DataFrame(columns=["atlas", "adjusted_for", "term", "p_corrected"])
    rows = select_atlas_rows(results.tables.get(name, absent_table), atlas)
    return rows[rows["adjusted_for"] == results.summary.models[0].adjusted_for]


def _build_local_blocks(
    name: str, results: CohortResults, atlas: AtlasResults, render: Renderer
) -> list[Block]:
    """Return the figure of `module_contrasts` or `node_contrasts`, and its significant rows."""
    rows = _select_rows(name, results, atlas)
    if rows.empty or rows["estimate"].isna().all():
        return []
    assert results.comparison is not None
    estimated_rows = rows.dropna(subset="estimate")
    terms = list(estimated_rows["term"].unique())
    primary_terms = [term for term in terms if term in set(results.comparison.primary_rows["term"])]
    plotted_terms = (primary_terms or terms)[:MAX_PLOTTED_TERMS]
    plotted_rows = rows[rows["term"].isin(plotted_terms)]
    if name == "module_contrasts":
        figure = plot_module_contrasts(plotted_rows, ALPHA)
        alt = "A heatmap of the standardised effect for each pair of modules."
    else:
        anatomy = atlas.inputs.anatomy
        painter = create_painter(anatomy) if anatomy else None
        figure = plot_node_contrasts(plotted_rows, painter, ALPHA)
        alt = "The standardised effect at each node, for participation and within-module degree."
    caption = render(
        f"{name}_caption",
        atlas=atlas,
        table_name=name,
        omitted_term_count=len(terms) - len(plotted_terms),
        max_module_count=MAX_PLOTTED_MODULES,
    )
    blocks: list[Block] = [Picture(figure, name + atlas.suffix, caption=caption, alt=alt)]

    significant = estimated_rows[estimated_rows["p_corrected"] < ALPHA]
    if not significant.empty:
        caption = render(
            "significant_caption",
            atlas=atlas,
            table_name=name,
            row_count=len(significant),
            max_row_count=MAX_LISTED_ROWS,
        )
        table = _format_contrasts(significant.nsmallest(MAX_LISTED_ROWS, "p_value"))
        blocks.append(Table(table, caption=caption))
    return blocks


def _format_contrasts(rows: pd.DataFrame) -> pd.DataFrame:
    if "node" in rows:
        labels = {"Node": rows["node"], "Metric": rows["metric"].map(TITLES)}
    else:
        partners = ("and " + rows["name_b"]).where(rows["module_a"] != rows["module_b"], "within")
        labels = {"Modules": rows["name_a"] + "\n" + partners}
    columns = {
        "term": rows["term"],
        "Estimate, 95% CI": format_estimates(rows, "estimate"),
        "Standardised effect, 95% CI": format_estimates(
            rows, "effect_size", interval_prefix="effect_"
        ),
        "p_corrected": rows["p_corrected"],
        "FDR": rows["p_fdr"].map(format_p_value),
    }
    return pd.DataFrame(labels | columns)


def _build_partition_blocks(
    results: CohortResults, atlas: AtlasResults, render: Renderer
) -> list[Block]:
    tests = _select_rows("partition_test", results, atlas)
    if tests.empty:
        return []
    headings = {
        "term": "term",
        "nmi_within_a": "NMI within the reference",
        "nmi_within_b": "NMI within the other",
        "nmi": "NMI between",
        "null_mean": "Under permutation",
        "p_value": "p_value",
        "p_corrected": "p_corrected",
    }
    table = tests[list(headings)].rename(columns=headings)
    blocks: list[Block] = [
        Table(table, {"*": ".3f"}, caption=render("partition_caption", atlas=atlas))
    ]

    switches = _select_rows("node_switches", results, atlas)
    switches = switches[switches["p_corrected"] < ALPHA]
    if not switches.empty:
        headings = {
            "node": "node",
            "term": "term",
            "name_a": "Module in the reference",
            "name_b": "Module in the other",
            "p_corrected": "p_corrected",
        }
        table = switches.nsmallest(MAX_LISTED_ROWS, "p_corrected")[list(headings)]
        caption = render(
            "switches_caption", atlas=atlas, row_count=len(switches), max_row_count=MAX_LISTED_ROWS
        )
        blocks.append(Table(table.rename(columns=headings), caption=caption))
    return blocks
