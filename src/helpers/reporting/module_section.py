"""The tables in which both reports name their modules, and give a cohort's module sizes."""

import pandas as pd

from helpers.analysis.atlas_results import POOLED_SUFFIX
from helpers.analysis.cohort import CohortResults
from helpers.analysis.module_names import OVERLAP_COLUMNS
from helpers.analysis.network import NetworkResults
from helpers.plots.titles import build_titles, format_analysis_name
from helpers.reliability.design import PERSONAL
from helpers.reporting.context import Renderer
from helpers.reporting.document import Block, Table
from helpers.reporting.templating import render_markdown
from helpers.reporting.viewer_files import select_main_partitions, select_network_partitions

# Smaller overlaps are only in module_names.csv.
MIN_SHOWN_OVERLAP = 0.1


def build_module_name_blocks(results: CohortResults, render: Renderer) -> list[Block]:
    """Return each atlas's table of the group's modules, and its table of personal module sizes."""
    blocks: list[Block] = []
    for atlas in results.atlases:
        tables = atlas.modules.tables
        partitions = {
            column: format_partition_title(column) for column in select_main_partitions(atlas)
        }
        if partitions:
            has_files = atlas.inputs.anatomy is not None
            blocks.append(
                _build_name_table(tables["module_names"], partitions, has_files, atlas.suffix)
            )
        if "module_sizes" in tables:
            sizes = tables["module_sizes"].groupby(["module", "name"], as_index=False)["n_nodes"]
            table = sizes.agg(mean="mean", SD="std", smallest="min", largest="max")
            blocks.append(Table(table, {"*": ".1f"}, caption=render("sizes_caption", atlas=atlas)))
    return blocks


def build_network_name_table(results: NetworkResults) -> Table:
    """Return the table of one network's leading modules, and of its significant modules."""
    titles = build_titles()
    partitions = {column: titles[column] for column in select_network_partitions(results)}
    has_files = results.inputs.anatomy is not None
    return _build_name_table(results.tables.module_names, partitions, has_files)


def _build_name_table(
    modules: pd.DataFrame, partitions: dict[str, str], has_files: bool, suffix: str = ""
) -> Table:
    """Return the modules of two or more nodes, with their largest overlaps.

    Args:
        modules: The table `module_names`.
        partitions: The title of each partition to show.
        has_files: Whether the report writes these partitions for a viewer.
        suffix: What the names of the atlas's files end in.
    """
    rows = pd.concat([modules[modules["partition"] == column] for column in partitions])
    rows = rows[rows["n_nodes"] > 1]
    table = rows[["partition", "module", "name", "n_nodes"]].replace({"partition": partitions})
    has_overlaps = set(OVERLAP_COLUMNS.values()) <= set(rows)
    if has_overlaps:
        overlaps = rows[list(OVERLAP_COLUMNS.values())].set_axis(list(OVERLAP_COLUMNS), axis=1)
        table["overlap"] = [_format_overlaps(row) for _, row in overlaps.iterrows()]
    caption = render_markdown(
        "module_names",
        "names_caption",
        has_overlaps=has_overlaps,
        has_personal_modules=PERSONAL in partitions,
        min_overlap=MIN_SHOWN_OVERLAP,
        suffix=suffix,
        node_files=[f"{column}{suffix}.node" for column in partitions if has_files],
    )
    return Table(table.set_index(["partition", "module"]), caption=caption)


def format_partition_title(column: str) -> str:
    """Return the title of a column of `group_modules`, such as ``louvain_ave_pooled``."""
    name = column.removesuffix(POOLED_SUFFIX)
    title = build_titles().get(name) or format_analysis_name(*name.rsplit("_", 1))
    return title if name == column else f"{title}, all sessions"


def _format_overlaps(overlaps: pd.Series) -> str:
    shown = overlaps[overlaps >= MIN_SHOWN_OVERLAP].sort_values(ascending=False, kind="stable")
    return ", ".join(f"{system} {overlap:.0%}" for system, overlap in shown.items())
