"""A disk cache of finished studies, which the chapters share."""

import os
from collections.abc import Mapping

import numpy as np

from helpers.compute.cache import load_or_compute
from helpers.compute.processes import create_local_mapper
from helpers.io.templates import parse_template, serialise_template
from helpers.locations import get_cache_directory
from helpers.reliability.cohort import Cohort
from helpers.reliability.design import Design
from helpers.reliability.results import AnalysisResult, Study
from helpers.reliability.study import run_study

# Below this product of scans and nodes, starting worker processes costs more than it saves.
MIN_PARALLEL_SIZE = 3000


def shared_study(cohort: Cohort, design: Design) -> Study:
    """Return the result of `run_study`, computed once and cached in ``REALMODULES_CACHE``."""
    is_small = len(cohort.scans) * len(cohort.nodes) < MIN_PARALLEL_SIZE
    mapper = create_local_mapper(1 if is_small else None)
    cache_directory = get_cache_directory("studies", os.environ.get("REALMODULES_CACHE"))
    scan_keys = [(scan.subject, scan.session, scan.fingerprint) for scan in cohort.scans]

    def compute_arrays() -> dict[str, np.ndarray]:
        return serialise_study(run_study(cohort, design, mapper=mapper))

    arrays = load_or_compute(cache_directory, repr((design, scan_keys)), compute_arrays, wait=True)
    return _deserialise_study(arrays, cohort, design)


def serialise_study(study: Study) -> dict[str, np.ndarray]:
    """Return every array of `study` under a flat name, as an .npz file needs."""
    arrays = {
        "level": study.level,
        "sampling_noise": study.sampling_noise,
        "mean_network": study.mean_network,
    }
    if study.unnamed_template is not None:
        arrays["template"] = np.frombuffer(
            serialise_template(study.unnamed_template).encode(), np.uint8
        )
    for index, result in enumerate(study.results.values()):
        arrays["metric_names"] = np.array(list(result.metrics))
        arrays[f"labels_{index}"] = result.labels
        arrays[f"settled_{index}"] = result.settled
        for metric, values in result.metrics.items():
            arrays[f"metric_{index}_{metric}"] = values
    return arrays


def _deserialise_study(arrays: Mapping[str, np.ndarray], cohort: Cohort, design: Design) -> Study:
    """Return the study that `serialise_study` stored, if it was run without a given template."""
    metrics = arrays["metric_names"].tolist()
    results = {
        analysis: AnalysisResult(
            labels=arrays[f"labels_{index}"],
            settled=arrays[f"settled_{index}"],
            metrics={metric: arrays[f"metric_{index}_{metric}"] for metric in metrics},
        )
        for index, analysis in enumerate(design.analyses)
    }
    template = None
    if design.personal:
        template = parse_template(arrays["template"].tobytes())
    return Study(
        cohort=cohort,
        design=design,
        results=results,
        level=arrays["level"],
        sampling_noise=arrays["sampling_noise"],
        mean_network=arrays["mean_network"],
        unnamed_template=template,
    )
