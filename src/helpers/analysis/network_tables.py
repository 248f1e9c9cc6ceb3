"""The tables of the analysis of one network."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from helpers.metrics.matching import count_modules
from helpers.metrics.modules import metric_names
from helpers.metrics.roles import node_roles
from helpers.metrics.similarity import nmi
from helpers.reliability.design import Analysis, Design
from helpers.reliability.partition_metrics import THRESHOLDED_MODULARITY, PartitionMeasurer


def build_node_table(
    network: np.ndarray, labels: pd.Series, confidence: np.ndarray, modules: pd.DataFrame
) -> pd.DataFrame:
    """Return a row per node with its module, that module's name, its confidence and its role.

    `modules` has the columns `name` and `system`, and is indexed by module.
    """
    table = labels.to_frame("module").join(modules[["name", "system"]], on="module")
    table["confidence"] = confidence
    return table.join(node_roles(network, labels.to_numpy()).set_axis(labels.index))


def build_module_table(nodes: pd.DataFrame) -> pd.DataFrame:
    """Return a row per module of two or more nodes, without `confidence` if there is none."""
    nodes = nodes.assign(is_hub=nodes["role"].str.endswith("hub"))
    table = nodes.groupby("module").agg(
        name=("name", "first"),
        n_nodes=("role", "size"),
        confidence=("confidence", "mean"),
        hubs=("is_hub", "sum"),
    )
    if table["confidence"].isna().all():
        table = table.drop(columns="confidence")
    return table[table["n_nodes"] > 1]


def build_agreement_table(partitions: pd.DataFrame) -> pd.DataFrame:
    """Return the NMI between each two columns of `partitions`."""
    labels = partitions.to_numpy().T
    values = [[nmi(first, second) for first in labels] for second in labels]
    return pd.DataFrame(values, pd.Index(partitions.columns, name="method"), partitions.columns)


def build_metric_tables(
    network: np.ndarray, partitions: pd.DataFrame, design: Design, unsettled: Collection[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the global metrics and the nodal metrics of each column of `partitions`.

    `unsettled` names the methods whose consensus did not converge.
    """
    labels_by_analysis = {
        Analysis(str(method)): labels.to_numpy() for method, labels in partitions.items()
    }
    paper_metrics = metric_names(nodal=False)
    extra_metrics = [
        name for name in metric_names(nodal=False, further=True) if name not in paper_metrics
    ]
    rows = []
    nodal_tables = {}
    metrics = PartitionMeasurer(network, design).measure_partitions(labels_by_analysis)
    for analysis, values in metrics.items():
        method = analysis.method
        labels = labels_by_analysis[analysis]
        module_count, singleton_count = count_modules(labels)
        row = {"method": method, "n_modules": module_count, "n_singletons": singleton_count}
        row |= {name: values[name] for name in paper_metrics}
        row["settled"] = method not in unsettled
        row |= {name: values[name] for name in [*extra_metrics, THRESHOLDED_MODULARITY]}
        rows.append(row)
        nodal_values = {name: values[name] for name in metric_names(nodal=True, further=True)}
        nodal_tables[method] = pd.DataFrame({"module": labels, **nodal_values}, partitions.index)
    return pd.DataFrame(rows), pd.concat(nodal_tables, names=["method"])


def build_sweep_table(
    network: np.ndarray, designs: Sequence[Design], partitions: Sequence[np.ndarray]
) -> pd.DataFrame:
    """Return a row per design. `nmi` compares its partition with the first design's."""
    rows = []
    for design, labels in zip(designs, partitions, strict=True):
        measurer = PartitionMeasurer(network, design)
        (values,) = measurer.measure_partitions({Analysis(design.methods[0]): labels}).values()
        rows.append(
            {
                "density": design.density,
                "resolution": design.resolution,
                "n_modules": count_modules(labels)[0],
                "nmi": nmi(labels, partitions[0]),
                "modularity": values["modularity"],
                "segregation": values["segregation"],
            }
        )
    return pd.DataFrame(rows)


def build_sweep_partitions(
    node_index: pd.Index, designs: Sequence[Design], partitions: Sequence[np.ndarray]
) -> pd.DataFrame:
    """Return a row per design, with its density and resolution, and then a column per node."""
    settings = pd.DataFrame(
        {"method": design.methods[0], "density": design.density, "resolution": design.resolution}
        for design in designs
    )
    return pd.concat([settings, pd.DataFrame(partitions, columns=list(node_index))], axis=1)
