"""Measure many partitions of one scan's network."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from helpers.metrics.modules import compute_modularity, evaluate_metrics, sum_module_weights
from helpers.networks.thresholds import threshold_by_density
from helpers.reliability.design import Analysis, Design

# The column for modularity on the thresholded network, which is what the algorithms optimise.
THRESHOLDED_MODULARITY = "modularity_searched"


class PartitionMeasurer:
    """Measures each distinct partition of a network once, since analyses often agree."""

    def __init__(self, network: np.ndarray, design: Design) -> None:
        self._network = network
        self._design = design
        self._metrics_by_key: dict[bytes, dict[str, Any]] = {}

    @cached_property
    def thresholded(self) -> np.ndarray:
        """The network at the design's density, shape (nodes, nodes)."""
        return threshold_by_density(self._network, self._design.density, self._design.signed)

    def measure_partitions(
        self, labels_by_analysis: Mapping[Analysis, np.ndarray]
    ) -> dict[Analysis, dict[str, Any]]:
        """Return each analysis's metrics by name, given its labels of shape (nodes,)."""
        keys = {}
        new_partitions = {}
        for analysis, labels in labels_by_analysis.items():
            key = keys[analysis] = labels.astype(int).tobytes()
            if key not in self._metrics_by_key:
                new_partitions[key] = labels
        new_metrics = self._compute_metrics(list(new_partitions.values()))
        self._metrics_by_key.update(zip(new_partitions, new_metrics, strict=True))
        return {analysis: self._metrics_by_key[key] for analysis, key in keys.items()}

    def _compute_metrics(self, partitions: list[np.ndarray]) -> list[dict[str, Any]]:
        all_metrics = list(map(evaluate_metrics, sum_module_weights(self._network, partitions)))
        if self._design.further:
            all_weights = sum_module_weights(self.thresholded, partitions)
            for metrics, weights in zip(all_metrics, all_weights, strict=True):
                with np.errstate(invalid="ignore"):
                    metrics[THRESHOLDED_MODULARITY] = compute_modularity(weights)
        return all_metrics
