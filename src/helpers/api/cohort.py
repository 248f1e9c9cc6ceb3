"""The analysis of a cohort, as a function."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from helpers.analysis.cohort import compute_cohort_results, select_study_mapper
from helpers.analysis.cohort_inputs import load_cohort_inputs, load_manifest
from helpers.analysis.settings import CohortSettings
from helpers.analysis.tables import Tables
from helpers.compute.cluster import open_mapper
from helpers.detection.registry import ALGORITHMS
from helpers.reliability.groups import FRAMEWORKS
from helpers.reporting.record_tables import collect_cohort_tables


def cohort_study(
    scans: Any,
    *,
    kind: str,
    people: pd.DataFrame | None = None,
    compare: str = "",
    reference: str | int = "",
    interaction: str = "",
    covariates: Sequence[str] = (),
    cluster_by: str = "",
    permutations: int = 5000,
    categorical: Sequence[str] = (),
    continuous: Sequence[str] = (),
    missing_values: Sequence[Any] = (),
    sessions: Sequence[Any] = (),
    methods: Sequence[str] = tuple(ALGORITHMS),
    frameworks: Sequence[str] = tuple(FRAMEWORKS),
    density: Any = None,
    resolution: Any = 1.0,
    signed: bool = False,
    template: Any = None,
    exclude: Sequence[Any] = (),
    atlas_volume: Any = None,
    coordinates: Any = None,
    split_half: bool = False,
    frames: int | str = "auto",
    runs: int = 50,
    threshold: str = "soft",
    seed: int = 0,
    workers: int | None = None,
    select: Sequence[str] = (),
    time_axis: str = "auto",
    symmetrise: bool = False,
    variable: str | None = None,
    scheduler: str | None = None,
) -> Tables:
    """Return the tables of analyse_cohort.ipynb, whose parameters and checks this shares.

    Args:
        scans: A mapping from each (subject, session), or each subject, to series of shape
            (frames, N), a matrix, or a list of such runs. DataFrames are aligned by their column
            names. Or the path of a cohort's table or directory.
        kind: ``"timeseries"``, ``"correlation"``, ``"fisher_z"`` or ``"structural"``.
        people: For a mapping: the columns of the model, and ``mean_fd``. It is joined on
            its column ``subject`` or ``participant_id``, or else on its index.
        density: A number or a list, like `resolution`. None is ``auto``.
        template: A path, the result of `module_template`, or a label for each node.
        atlas_volume: A NIfTI atlas in MNI space, as a path or an image.
        coordinates: A path, a DataFrame, or an array of shape (N, 3). They serve the test of the
            group's modules.

    Returns:
        A dictionary of DataFrames, named as the report's files are. ``tables.icc`` also works.
        ``tables.notes`` says what was done to the data.

    Example:
        >>> import numpy as np
        >>> from helpers import planted_series
        >>> rng = np.random.default_rng(0)
        >>> scans = {subject: planted_series([15, 15], 1, rng) for subject in "abcd"}
        >>> tables = cohort_study(scans, kind="timeseries", methods=["louvain"], workers=1)
        >>> tables.group_modules["significant"].value_counts().tolist()
        [15, 15]
    """
    parameters = dict(locals())
    del parameters["scans"], parameters["people"]
    settings = CohortSettings.parse(parameters)
    with open_mapper(settings.scheduler, settings.worker_count) as mapper:
        inputs = load_cohort_inputs(load_manifest(scans, settings, people), settings, mapper)
        study_mapper = select_study_mapper(inputs, settings, mapper)
        results = compute_cohort_results(inputs, settings, study_mapper)
    return collect_cohort_tables(results)
