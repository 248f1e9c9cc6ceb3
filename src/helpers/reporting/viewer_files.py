"""The files with which a reader opens a report's partitions in a brain viewer."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from helpers.analysis.atlas_results import AtlasResults
from helpers.analysis.cohort import CohortResults
from helpers.analysis.network import NetworkResults
from helpers.analysis.node_tables import Anatomy
from helpers.reporting.module_files import serialise_legend, serialise_node_file, serialise_volume


def list_network_module_files(results: NetworkResults) -> dict[str, bytes]:
    """Return the viewer files, by name, of `select_network_partitions`."""
    table = results.tables.partitions[select_network_partitions(results)]
    return _serialise_partitions(table, results.module_names, results.inputs.anatomy, "")


def select_network_partitions(results: NetworkResults) -> list[str]:
    """Return the columns of `partitions` that hold the leading modules and the significant ones."""
    columns = dict.fromkeys([results.lead_method, "significant"])
    return [column for column in columns if column in results.module_names]


def list_cohort_module_files(results: CohortResults) -> dict[str, bytes]:
    """Return the viewer files, by name, of `select_main_partitions` under each atlas."""
    files: dict[str, bytes] = {}
    for atlas in results.atlases:
        table = atlas.modules.tables["group_modules"][select_main_partitions(atlas)]
        files |= _serialise_partitions(
            table, atlas.modules.names, atlas.inputs.anatomy, atlas.suffix
        )
    return files


def select_main_partitions(atlas: AtlasResults) -> list[str]:
    """Return the columns of `group_modules` without the group partitions after the first.

    Those that are recommended or contrasted are included too.
    """
    group_columns = [
        f"{method}_{framework}" for method, framework in atlas.study.design.analyses if framework
    ]
    omitted_columns = set(group_columns[1:]) - {atlas.contrast_partition}
    if (row := atlas.held_out.recommended) is not None:
        omitted_columns.discard(f"{row['method']}_{row['framework']}")
    return [column for column in atlas.modules.names if column not in omitted_columns]


def _serialise_partitions(
    partitions: pd.DataFrame,
    names: Mapping[str, Sequence[str]],
    anatomy: Anatomy | None,
    suffix: str,
) -> dict[str, bytes]:
    """Return the files of each column of `partitions`. There are none without `anatomy`."""
    if anatomy is None:
        return {}
    files = {}
    for partition, column in partitions.items():
        stem = f"{partition}{suffix}"
        modules = column.to_numpy()
        nodes = list(partitions.index)
        files[f"{stem}.node"] = serialise_node_file(modules, anatomy.coordinates, nodes)
        if anatomy.volume is not None and anatomy.volume_labels is not None:
            numbers, sizes = np.unique(modules, return_counts=True)
            # The reports' figures draw singletons in grey.
            colours = dict(zip(numbers, np.where(sizes > 1, numbers, -1), strict=True))
            module_names = dict(enumerate(names[str(partition)]))
            files[f"{stem}_dseg.tsv"] = serialise_legend(colours, module_names)
            files[f"{stem}_dseg.nii.gz"] = serialise_volume(
                modules, anatomy.volume, anatomy.volume_labels
            )
    return files
