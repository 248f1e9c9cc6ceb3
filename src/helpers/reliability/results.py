"""The results of a study: the partitions and metrics of every scan under every analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from helpers.detection.templates import Template
from helpers.metrics.modules import metric_names
from helpers.networks.alignment import format_names
from helpers.reliability.cohort import Cohort
from helpers.reliability.covariates import regress_out
from helpers.reliability.design import Analysis, Design
from helpers.reliability.partition_metrics import PartitionMeasurer


@dataclass(frozen=True)
class AnalysisResult:
    """The results of one analysis for a whole cohort.

    Attributes:
        labels: Shape (subjects, sessions, nodes), or (sessions, nodes) for a group analysis.
        settled: Whether each partition's consensus converged; `labels` without its last axis.
        metrics: By name, shape (subjects, sessions), or (subjects, sessions, nodes) if nodal.
    """

    labels: np.ndarray
    settled: np.ndarray
    metrics: Mapping[str, np.ndarray]


@dataclass(frozen=True, repr=False)
class Study:
    """The results of `run_study`.

    Its methods take a `framework` for the group's modules, or none for each subject's own.

    Attributes:
        results: The arrays of each (method, framework).
        level: Each scan's mean connectivity, with its sign, shape (subjects, sessions).
        sampling_noise: An index of each scan's sampling noise, shape (subjects, sessions).
        mean_network: The signed mean network of the first session, shape (nodes, nodes).
        unnamed_template: The template that was given or learned, in node order, or None.
    """

    cohort: Cohort
    design: Design
    results: Mapping[Analysis, AnalysisResult]
    level: np.ndarray
    sampling_noise: np.ndarray
    mean_network: np.ndarray
    unnamed_template: Template | None = None

    def __repr__(self) -> str:
        return (
            f"<Study with {len(self.analyses)} analyses\n"
            f"  cohort: {self.cohort!r}\n"
            f"  design: {self.design!r}\n"
            f"  metrics: {', '.join(self.metrics())}>"
        )

    @property
    def analyses(self) -> list[Analysis]:
        """Each (method, framework): the design's, and then that of a template that was given."""
        return list(self.results)

    @property
    def has_template(self) -> bool:
        """Whether a template was given or learned."""
        return self.unnamed_template is not None

    @property
    def template(self) -> Template:
        """The template that was given or learned, with the node names."""
        if self.unnamed_template is None:
            raise ValueError(
                "This study has no template: design.personal is false, and none was given."
            )
        labels = pd.Series(np.array(self.unnamed_template.labels), self.cohort.nodes)
        return replace(self.unnamed_template, labels=labels)

    def metrics(self, nodal: bool | None = None) -> list[str]:
        """Return the names of the metrics in its tables: the `nodal` ones, the others, or all."""
        return metric_names(nodal=nodal, further=self.design.further)

    def labels(self, method: str, framework: str = "") -> np.ndarray:
        """Return module labels, shape (subjects, sessions, nodes); a group's, (sessions, nodes)."""
        return self._get_result(method, framework).labels.astype(int)

    def values(self, metric: str, method: str, framework: str = "") -> np.ndarray:
        """Return a metric, shape (subjects, sessions), or if nodal (subjects, sessions, nodes)."""
        metrics = self._get_result(method, framework).metrics
        if metric not in metrics:
            raise ValueError(
                f"This study has no metric {metric!r}, only {format_names(metrics, len(metrics))}."
            )
        return metrics[metric]

    def session_values(self, values: pd.Series) -> np.ndarray:
        """Return `values`, indexed by (subject, session), with shape (subjects, sessions).

        A scan that `values` lacks is NaN.
        """
        keys = [(scan.subject, scan.session) for scan in self.cohort.scans]
        return values.reindex(keys).to_numpy(float, na_value=np.nan).reshape(self.level.shape)

    def without(self, covariates: np.ndarray) -> Study:
        """Return the study with `covariates` regressed out of every metric in its tables.

        `covariates` has shape (subjects, sessions, regressors).
        """
        results = {}
        for analysis, result in self.results.items():
            metrics = dict(result.metrics)
            for metric in self.metrics():
                metrics[metric] = regress_out(metrics[metric], covariates)
            results[analysis] = replace(result, metrics=metrics)
        return replace(self, results=results)

    def with_labels(self, method: str, labels: Sequence[np.ndarray]) -> Study:
        """Return the study with the labels of `method` replaced, and its metrics recomputed.

        `labels` has shape (scans, nodes), in the order of ``cohort.scans``.
        """
        analysis = Analysis(method)
        previous = self._get_result(method)
        scan_metrics = []
        for scan, scan_labels in zip(self.cohort.scans, labels, strict=True):
            network = self.design.weights(scan.compute_signed_network())
            measurer = PartitionMeasurer(network, self.design)
            scan_metrics.append(measurer.measure_partitions({analysis: scan_labels})[analysis])
        metrics = {
            metric: np.reshape([row[metric] for row in scan_metrics], values.shape)
            for metric, values in previous.metrics.items()
        }
        new_labels = np.array(labels).reshape(previous.labels.shape)
        result = replace(previous, labels=new_labels, metrics=metrics)
        return replace(self, results={**self.results, analysis: result})

    def _get_result(self, method: str, framework: str = "") -> AnalysisResult:
        analysis = Analysis(method, framework)
        if analysis not in self.results:
            raise ValueError(
                f"This study has no analysis with method {method!r} and framework {framework!r}, "
                f"only {', '.join(str(tuple(known)) for known in self.results)}."
            )
        return self.results[analysis]
