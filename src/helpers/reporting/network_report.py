"""Lay out the results for one network as a report."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from helpers.analysis.network import NetworkResults
from helpers.plots.contrasts import plot_sweep
from helpers.plots.report_figures import (
    plot_matrix_and_roles,
    plot_named_partitions,
    plot_node_modules,
    plot_partition_stripes,
)
from helpers.plots.titles import build_titles
from helpers.reporting.context import Renderer, build_shared_context, create_painter, format_methods
from helpers.reporting.document import Block, Picture, Report, Section, Table, Text
from helpers.reporting.formatting import format_count
from helpers.reporting.input_section import build_record_blocks
from helpers.reporting.module_section import build_network_name_table
from helpers.reporting.record_tables import collect_network_tables
from helpers.reporting.tables import format_cells
from helpers.reporting.templating import render_markdown
from helpers.reporting.tree_section import build_tree_blocks
from helpers.reporting.viewer_files import list_network_module_files

# The paragraphs of the methods text, by their macros.
METHODS_TITLES = {
    "data_methods": "Data",
    "module_methods": "Modules",
    "test_methods": "Significance test",
    "sweep_methods": "Sensitivity analysis",
}


def build_network_report(results: NetworkResults) -> Report:
    """Return the report, whose pictures are not yet rendered."""
    tables = collect_network_tables(results)
    context = build_shared_context(results.settings, results.design)
    render = partial(render_markdown, "network", results=results, tables=tables, **context)
    introduction = [] if results.settings.path else [Text(render("introduction"), is_hint=True)]
    records = build_record_blocks(tables.notes, results.exclusions, results.settings)
    sections = {
        "modules": Section("The modules", _build_module_blocks(results, render)),
        "significance": Section(
            "Could noise have produced them?", _build_test_blocks(results, render)
        ),
        "partitions": Section("All the partitions", _build_partition_blocks(results, render)),
        "sweep": Section("Other densities and resolutions", _build_sweep_blocks(results, render)),
        "nodes": Section("Each node's module", _build_node_blocks(results, render)),
        "inputs": Section("What was read", [*introduction, Text(render("inputs")), *records]),
    }
    connectivity = "structural" if results.settings.is_structural else "functional"
    return Report(
        title=f"Network modules in {results.inputs.name}",
        subtitle=f"{format_count(len(tables.nodes), 'node')} · {connectivity} connectivity",
        tables=tables,
        summary_blocks=_build_summary_blocks(results, render),
        sections=sections,
        methods=format_methods(
            {title: render(macro) for macro, title in METHODS_TITLES.items()}, results.design
        ),
        other_files=list_network_module_files(results),
    )


def _build_summary_blocks(results: NetworkResults, render: Renderer) -> list[Block]:
    summary = Text(render("summary"))
    if results.inputs.anatomy is None:
        return [summary]
    picture = Picture(
        plot_node_modules(results.tables.nodes, create_painter(results.inputs.anatomy)),
        "modules_on_brain",
        caption=render("modules_on_brain_caption"),
        alt="Views of the brain, coloured by module.",
    )
    return [summary, picture]


def _build_module_blocks(results: NetworkResults, render: Renderer) -> list[Block]:
    nodes = results.tables.nodes
    blocks: list[Block] = [
        Table(results.modules, {"confidence": ".0%"}, caption=render("modules_caption"))
    ]
    if results.inputs.anatomy is None:
        blocks.append(Text(render("brain_hint"), is_hint=True))
    title = f"{build_titles()[results.lead_method]} modules"
    is_structural = results.settings.is_structural
    blocks.append(
        Picture(
            plot_matrix_and_roles(results.matrix, nodes, title, is_structural=is_structural),
            "matrix_and_roles",
            caption=render("matrix_and_roles_caption"),
            alt="The matrix of weights, sorted by module, and any node roles as a scatter plot.",
        )
    )
    return blocks


def _build_node_blocks(results: NetworkResults, render: Renderer) -> list[Block]:
    nodes = results.tables.nodes.sort_values("module", kind="stable")
    table = nodes.filter(["module", "name", "confidence", "role"]).dropna(axis="columns", how="all")
    table = table.rename(columns={"name": "module name"})
    return [Table(table, {"confidence": ".0%"}, caption=render("nodes_caption"))]


def _build_test_blocks(results: NetworkResults, render: Renderer) -> list[Block]:
    tree = results.tree
    if tree is None:
        return [Text(render("verdict"))]
    names = results.module_names["significant"]
    modules = tree.modules.query("n_nodes > 1").set_index("module")
    modules.insert(0, "name", pd.Series(names))
    return [
        *build_tree_blocks(tree, names, results.inputs.anatomy),
        Table(modules, caption=render("significant_modules_caption")),
    ]


def _build_partition_blocks(results: NetworkResults, render: Renderer) -> list[Block]:
    tables = results.tables
    titles = build_titles(is_structural=results.settings.is_structural)
    partitions = {
        titles[method]: tables.partitions[method].to_numpy() for method in tables.partitions
    }
    names = {titles[method]: results.module_names[method] for method in tables.partitions}
    agreement = tables.agreement.rename(index=titles, columns=titles).rename_axis("NMI")
    blocks: list[Block] = [
        Picture(
            plot_partition_stripes(partitions, tables.nodes["module"].to_numpy()),
            "partitions",
            caption=render("partitions_caption"),
            alt="One row of coloured stripes for each partition of the same nodes.",
        ),
        Table(agreement, {"*": ".2f"}, caption=render("agreement_caption")),
        Table(_format_metrics(tables.metrics, titles), caption=render("metrics_caption")),
    ]
    if results.inputs.anatomy is not None:
        blocks.append(
            Picture(
                plot_named_partitions(partitions, names, create_painter(results.inputs.anatomy)),
                "brain",
                caption=render("brain_caption"),
                alt="Views of the brain coloured by module, for each partition.",
            )
        )
    return [*blocks, build_network_name_table(results)]


def _format_metrics(metrics: pd.DataFrame, titles: Mapping[str, str]) -> pd.DataFrame:
    """Return a row per metric, and a column per partition."""
    metrics = metrics.set_index("method").rename(index=titles, columns=titles)
    cells = format_cells(metrics, {titles["modularity"]: "z.3f"})
    return cells.set_index("Method").T.rename_axis("metric")


def _build_sweep_blocks(results: NetworkResults, render: Renderer) -> list[Block]:
    if "sweep" not in results.tables:
        return []
    rows = results.tables.sweep.melt(["density", "resolution"], var_name="metric")
    rows = rows.assign(quantity="", term="", ci_low=np.nan, ci_high=np.nan)
    picture = Picture(
        plot_sweep(rows),
        "sweep",
        caption=render("sweep_caption"),
        alt="The number of modules, their NMI, modularity and segregation under each setting.",
    )
    return [picture]
