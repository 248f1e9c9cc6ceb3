"""The blocks in which both reports show a tree of tested splits."""

from collections.abc import Sequence

from helpers.analysis.node_tables import Anatomy
from helpers.plots.report_figures import plot_levels, plot_tree
from helpers.reporting.context import create_painter
from helpers.reporting.document import Block, Picture, Table
from helpers.reporting.tables import build_split_table
from helpers.reporting.templating import render_markdown
from helpers.significance.tree import SignificantModules


def build_tree_blocks(
    tree: SignificantModules,
    names: Sequence[str],
    anatomy: Anatomy | None,
    prefix: str = "",
    suffix: str = "",
) -> list[Block]:
    """Return the dendrogram, the partition at each depth, and the table of splits.

    `names` are those of the final modules. The figures' file names start with `prefix` and
    end in `suffix`.
    """
    blocks: list[Block] = [
        Picture(
            plot_tree(tree, names),
            f"{prefix}tree{suffix}",
            caption=render_markdown("shared", "tree_caption"),
            alt="A tree of the tested splits, each with its p-value.",
        )
    ]
    if tree.splits["accepted"].any():
        name = f"{prefix}levels{suffix}"
        painter = create_painter(anatomy) if anatomy else None
        blocks.append(
            Picture(
                plot_levels(tree.levels, painter),
                name,
                caption=render_markdown("shared", "levels_caption", table_name=f"{name}.csv"),
                alt="The modules at each depth of the tree, from the coarsest to the finest.",
            )
        )
    caption = render_markdown("shared", "splits_caption")
    return [*blocks, Table(build_split_table(tree.splits), caption=caption)]
