"""The section of a cohort's report that compares the methods on held-out data."""

import pandas as pd

from helpers.analysis.cohort import CohortResults
from helpers.plots.held_out import MEASURE_TITLES, plot_held_out_fit
from helpers.plots.titles import format_analysis_name
from helpers.reporting.context import Renderer
from helpers.reporting.document import Block, Picture, Table, Text
from helpers.reporting.formatting import format_count


def build_held_out_blocks(results: CohortResults, render: Renderer) -> list[Block]:
    """Return each atlas's finding, figure and table, or the reason why it has none."""
    blocks: list[Block] = []
    for atlas in results.atlases:
        rows = atlas.held_out.table
        if rows is None:
            blocks.append(Text(render("absence", atlas=atlas)))
            continue
        row_titles = _build_row_titles(rows)
        blocks.append(Text(render("finding", atlas=atlas)))
        if len(rows) > 1:
            blocks.append(
                Picture(
                    plot_held_out_fit(rows, row_titles),
                    f"held_out_fit{atlas.suffix}",
                    caption=render("figure_caption", atlas=atlas),
                    alt="Each method's held-out fit minus the template's, with intervals.",
                )
            )
        caption = render("table_caption", atlas=atlas)
        blocks.append(Table(_build_display_table(rows, row_titles), {"*": "z.3f"}, caption=caption))
    return blocks


def _build_row_titles(rows: pd.DataFrame) -> list[str]:
    """Return each row's method, with those of its settings that differ between rows."""
    titles = []
    for row in rows.to_dict("records"):
        parts = [format_analysis_name(row["method"], row["framework"])]
        for setting in "density", "resolution":
            if rows[setting].nunique() > 1 and pd.notna(row[setting]):
                parts.append(f"{setting} {row[setting]:g}")
        titles.append(", ".join(parts))
    return titles


def _build_display_table(rows: pd.DataFrame, row_titles: list[str]) -> pd.DataFrame:
    module_counts = list(
        map(_format_module_count, rows["n_modules"], rows["n_singletons"], strict=True)
    )
    table = pd.DataFrame({"Method": row_titles, "Modules": module_counts})
    for measure, title in MEASURE_TITLES.items():
        if rows[measure].notna().any():
            table[title] = rows[measure]
            columns = [f"{measure}_{name}" for name in ("difference", "ci_low", "ci_high")]
            cells = [_format_difference(*values) for values in rows[columns].to_numpy()]
            table[f"Δ {title}"] = ["", *cells[1:]]
    table["Verdict"] = [
        verdict + "\nrecommended" * is_recommended + "\nbest setting" * is_best
        for verdict, is_recommended, is_best in zip(
            rows["verdict"], rows["recommended"], rows["best_setting"], strict=True
        )
    ]
    return table


def _format_module_count(module_count: float, singleton_count: float) -> str:
    text = f"{round(module_count, 1):g}"
    if singleton_count >= 0.5:
        text += f"\n+ {format_count(round(singleton_count), 'singleton')}"
    return text


def _format_difference(difference: float, ci_low: float, ci_high: float) -> str:
    if pd.isna(difference):
        return "–"
    text = f"{difference:+z.4f}"
    if pd.notna(ci_low):
        text += f"\n{ci_low:z.4f} to {ci_high:z.4f}"
    return text.replace("-", "−")
