"""The sections of a cohort's report on its metrics: their means, head motion, and the sweep."""

from helpers.analysis.cohort import CohortResults
from helpers.plots.contrasts import plot_sweep
from helpers.plots.titles import build_titles
from helpers.reporting.cohort_context import select_atlas_rows
from helpers.reporting.context import Renderer
from helpers.reporting.document import Block, Picture, Table, Text
from helpers.reporting.tables import format_estimates, pivot_cells

COUNT_METRICS = ("n_modules", "n_singletons")


def build_individual_blocks(results: CohortResults, render: Renderer) -> list[Block]:
    """Return, for each atlas, the mean of each metric under each individual method."""
    titles = build_titles(is_structural=results.settings.is_structural)
    blocks: list[Block] = []
    for atlas in results.atlases:
        rows = select_atlas_rows(results.summary.individual_means, atlas)
        is_count = rows["metric"].isin(COUNT_METRICS)
        cells = format_estimates(rows, "mean", "z.3f")
        cells = cells.mask(is_count, format_estimates(rows, "mean", "z.1f"))
        grid = pivot_cells(cells, rows["metric"], rows["method"], titles)
        blocks.append(Table(grid, caption=render("means_caption", atlas=atlas)))
    return [*blocks, Text(render("convergence"))]


def build_motion_blocks(results: CohortResults, render: Renderer) -> list[Block]:
    """Return, for each atlas, each metric's correlation with head motion."""
    if "motion" not in results.tables:
        return [Text(render("motion_hint"), is_hint=True)]
    titles = build_titles(is_structural=results.settings.is_structural)
    blocks: list[Block] = [Text(render("explanation"))]
    for atlas in results.atlases:
        rows = select_atlas_rows(results.tables.motion, atlas).query("level == 'individual'")
        grid = pivot_cells(format_estimates(rows, "r"), rows["metric"], rows["method"], titles)
        blocks.append(Table(grid, caption=render("correlations_caption", atlas=atlas)))
    return blocks


def build_sweep_blocks(results: CohortResults, render: Renderer) -> list[Block]:
    """Return, for each atlas, the results under each density and resolution."""
    if "sweep" not in results.tables:
        return []
    titles = build_titles(is_structural=results.settings.is_structural)
    return [
        Picture(
            plot_sweep(select_atlas_rows(results.tables.sweep, atlas), titles),
            f"sweep{atlas.suffix}",
            caption=render("sweep_caption", atlas=atlas),
            alt="Dot plots of each result under each setting, with intervals.",
        )
        for atlas in results.atlases
    ]
