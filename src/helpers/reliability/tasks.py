"""The tasks of a study that run on workers. Each loads its own scans and returns records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from helpers.compute.cache import load_or_compute
from helpers.detection.consensus import Consensus
from helpers.detection.personal import ModuleAssigner
from helpers.detection.template_learning import TemplateSums
from helpers.detection.templates import Template
from helpers.metrics.connectivity import compute_module_connectivity
from helpers.reliability.cohort import Scan
from helpers.reliability.design import PERSONAL, Analysis, Design
from helpers.reliability.partition_metrics import PartitionMeasurer
from helpers.reliability.sampling_noise import estimate_sampling_noise

LABEL_DTYPE = np.int16


@dataclass(frozen=True)
class SharedModules:
    """The modules with which several scans are measured.

    Attributes:
        labels: For each group analysis, shape (nodes,).
        template: Any personal modules start from it.
        contrast_labels: The modules whose connectivity is measured, shape (nodes,), or None.
    """

    labels: Mapping[Analysis, np.ndarray] = field(default_factory=dict)
    template: Template | None = None
    contrast_labels: np.ndarray | None = None


@dataclass(frozen=True)
class ScanMeasurement:
    """The results of one task for one scan.

    Attributes:
        partitions: The scan's own partitions that the task computed.
        metrics: For each analysis, the value of each metric: a scalar, or shape (nodes,).
        module_connectivity: Shape (modules, modules), for `SharedModules.contrast_labels`.
    """

    partitions: Mapping[Analysis, Consensus]
    metrics: Mapping[Analysis, Mapping[str, Any]]
    module_connectivity: np.ndarray | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class ScanDetection(ScanMeasurement):
    """A scan's own partitions and their metrics, and the properties of its signed network."""

    mean_connectivity: float
    sampling_noise: float


@dataclass
class NetworkSums:
    """Sums over scans, each of shape (nodes, nodes), or 0 if the study does not need it.

    Attributes:
        signed: Of the signed networks.
        weights: Of the networks that are partitioned, for the framework ``"ave"``.
        template: For learning a template.
    """

    signed: Any = 0.0
    weights: Any = 0.0
    template: TemplateSums = field(default_factory=TemplateSums)

    def add_sums(self, other: NetworkSums) -> None:
        """Add the sums of `other` to these."""
        self.signed += other.signed
        self.weights += other.weights
        self.template.add_sums(other.template)


def detect_scans(
    scans: Sequence[Scan], design: Design, cache_directory: Path | None, learns_template: bool
) -> tuple[list[ScanDetection], NetworkSums]:
    """Return each scan's own partitions and metrics, and the sums that the group analyses need."""
    detections = []
    sums = NetworkSums()
    for scan in scans:
        scan_network = scan.load_network()
        signed_network = scan_network.signed
        network = design.weights(signed_network)
        measurer = PartitionMeasurer(network, design)
        partitions = _load_or_detect_partitions(scan, measurer.thresholded, design, cache_directory)
        labels = {analysis: partition.labels for analysis, partition in partitions.items()}
        node_count = len(network)
        detection = ScanDetection(
            partitions=partitions,
            metrics=measurer.measure_partitions(labels),
            mean_connectivity=signed_network.sum() / (node_count * (node_count - 1)),
            sampling_noise=estimate_sampling_noise(signed_network),
        )
        detections.append(detection)
        sums.signed += signed_network
        sums.weights += network
        if learns_template:
            key = (scan.subject, scan.session)
            sums.template.add_scan(key, scan_network.correlations, scan_network.frame_count)
    return detections, sums


def detect_group_partitions(
    session: str, method: str, design: Design, network_sum: np.ndarray, subject_labels: np.ndarray
) -> dict[Analysis, Consensus]:
    """Return a session's group partition under each framework.

    `network_sum` has shape (nodes, nodes), and `subject_labels` (subjects, nodes).
    """
    detector = design.detector(method)
    partitions = {}
    for framework in design.frameworks:
        rng = design.stream("", session, method, framework)
        if framework == "ave":
            partition = detector.detect(np.array(network_sum), rng)
        else:
            partition = detector.combine_partitions(subject_labels.astype(int), framework, rng)
        partitions[Analysis(method, framework)] = partition
    return partitions


def measure_scans(
    scans: Sequence[Scan], design: Design, shared_modules: Sequence[SharedModules]
) -> list[list[ScanMeasurement]]:
    """Return for each scan its measurement under each of `shared_modules`."""
    # Keyed by identity, so that a template which appears twice is applied once.
    assigners = {
        id(modules.template): ModuleAssigner(modules.template, len(modules.template.labels))
        for modules in shared_modules
        if modules.template is not None and design.personal
    }
    return [_measure_scan(scan, design, shared_modules, assigners) for scan in scans]


def _measure_scan(
    scan: Scan,
    design: Design,
    shared_modules: Sequence[SharedModules],
    assigners: Mapping[int, ModuleAssigner],
) -> list[ScanMeasurement]:
    scan_network = scan.load_network()
    personal_labels = {
        key: assigner.assign_modules(scan_network.correlations, scan_network.frame_count)
        for key, assigner in assigners.items()
    }
    measurer = PartitionMeasurer(design.weights(scan_network.signed), design)
    measurements = []
    for modules in shared_modules:
        own_labels = {}
        if id(modules.template) in personal_labels:
            own_labels[Analysis(PERSONAL)] = personal_labels[id(modules.template)]
        connectivity = None
        if modules.contrast_labels is not None:
            connectivity = compute_module_connectivity(scan_network.signed, modules.contrast_labels)
        measurement = ScanMeasurement(
            partitions={analysis: Consensus(labels) for analysis, labels in own_labels.items()},
            metrics=measurer.measure_partitions({**own_labels, **modules.labels}),
            module_connectivity=connectivity,
        )
        measurements.append(measurement)
    return measurements


def _load_or_detect_partitions(
    scan: Scan, thresholded: np.ndarray, design: Design, cache_directory: Path | None
) -> dict[Analysis, Consensus]:
    cache_key = repr((design, scan.subject, scan.session, scan.fingerprint))
    detect = partial(_detect_partitions, scan, thresholded, design)
    arrays = load_or_compute(cache_directory, cache_key, detect)
    return {
        Analysis(method): Consensus(arrays["labels"][index], bool(arrays["settled"][index]))
        for index, method in enumerate(design.methods)
    }


def _detect_partitions(
    scan: Scan, thresholded: np.ndarray, design: Design
) -> dict[str, np.ndarray]:
    """Return a scan's partitions as the cache stores them, with a row per method."""
    partitions = []
    for method in design.methods:
        rng = design.stream(scan.subject, scan.session, method)
        partitions.append(design.detector(method).detect_thresholded(thresholded, rng))
    return {
        "labels": np.array([partition.labels for partition in partitions], LABEL_DTYPE),
        "settled": np.array([partition.settled for partition in partitions]),
    }
