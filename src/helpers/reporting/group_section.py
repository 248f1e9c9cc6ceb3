"""The section of a cohort's report that shows the group's modules and their test."""

import numpy as np

from helpers.analysis.atlas_results import AtlasResults
from helpers.analysis.cohort import CohortResults
from helpers.plots.report_figures import create_matrix_painter, plot_named_partitions
from helpers.reporting.context import Renderer, create_painter
from helpers.reporting.document import Block, Picture, Text
from helpers.reporting.module_section import format_partition_title
from helpers.reporting.tree_section import build_tree_blocks
from helpers.reporting.viewer_files import select_main_partitions


def build_group_blocks(results: CohortResults, render: Renderer) -> list[Block]:
    """Return, for each atlas, the group's partitions and the tree of its mean network."""
    blocks: list[Block] = []
    for atlas in results.atlases:
        blocks += _build_partition_blocks(results, atlas, render)
        blocks.append(Text(render("atlas_verdict", atlas=atlas)))
        if atlas.tree is not None and not atlas.tree.splits.empty:
            blocks += build_tree_blocks(
                atlas.tree,
                atlas.modules.names["significant"],
                atlas.inputs.anatomy,
                "group_",
                atlas.suffix,
            )
    if all(atlas.inputs.anatomy is None for atlas in results.atlases):
        blocks.append(Text(render("anatomy_hint"), is_hint=True))
    return blocks


def _build_partition_blocks(
    results: CohortResults, atlas: AtlasResults, render: Renderer
) -> list[Block]:
    titles = {column: format_partition_title(column) for column in select_main_partitions(atlas)}
    table = results.tables[f"group_modules{atlas.suffix}"]
    if not titles:
        return []
    partitions = {title: np.asarray(table[column]) for column, title in titles.items()}
    names = {title: atlas.modules.names[column] for column, title in titles.items()}
    if atlas.inputs.anatomy is None:
        is_structural = results.settings.is_structural
        painter = create_matrix_painter(atlas.study.mean_network, is_structural=is_structural)
    else:
        painter = create_painter(atlas.inputs.anatomy)
    picture = Picture(
        plot_named_partitions(partitions, names, painter),
        f"group_modules{atlas.suffix}",
        caption=render("modules_caption", atlas=atlas),
        alt="The group's partitions, coloured by module.",
    )
    return [picture]
