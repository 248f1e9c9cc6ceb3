"""The tables of a cohort that rest on permutation, for all atlases together."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import pandas as pd

from helpers.inference.local_contrasts import build_module_contrasts, build_node_contrasts
from helpers.inference.model import Model
from helpers.inference.node_switches import build_node_switches
from helpers.inference.partition_test import build_partition_test
from helpers.reliability.observations import Observations


def build_permutation_tables(
    observations_by_atlas: Sequence[Observations],
    model: Model,
    mean_fd: pd.Series,
    permutation_count: int,
    seed: int,
    module_names: Mapping[str, Sequence[str]] | None = None,
    *,
    workers: int | None = 1,
) -> dict[str, pd.DataFrame]:
    """Return those of the four tables that have rows, by name. Each atlas is corrected separately.

    Args:
        mean_fd: As for `build_contrast_table`.
        module_names: For the name of each atlas, the names of its contrasted modules.
        workers: The number of threads for the tests of nodes. The result does not depend on it.
    """
    parts = defaultdict(list)
    for observations in observations_by_atlas:
        names = (module_names or {}).get(observations.atlas, ())
        arguments = observations, model, mean_fd, permutation_count, seed
        tables = {
            "module_contrasts": build_module_contrasts(*arguments, names),
            "node_contrasts": build_node_contrasts(*arguments, workers=workers),
            "partition_test": build_partition_test(*arguments),
            "node_switches": build_node_switches(*arguments, names, workers=workers),
        }
        for name, table in tables.items():
            if not table.empty:
                parts[name].append(table)
    return {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}
