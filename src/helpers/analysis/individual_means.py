"""The cohort's means of the metrics of each subject's own modules, with confidence intervals."""

import pandas as pd
from scipy import stats

from helpers.analysis.tables import Tables
from helpers.metrics.modules import metric_names
from helpers.reliability.partition_metrics import THRESHOLDED_MODULARITY


def compute_individual_means(tables: Tables) -> pd.DataFrame:
    """Return a row per atlas, method and metric, with `mean`, `ci_low` and `ci_high`.

    The metrics are the numbers of modules and of singletons, and the global metrics. A subject's
    sessions are averaged first, and the 95% interval is Student's, over subjects.
    """
    metrics = [*metric_names(nodal=False, further=True), THRESHOLDED_MODULARITY]
    counts = _average_sessions(tables.modules_per_partition, ["n_modules", "n_singletons"])
    subject_means = counts.join(_average_sessions(tables.metrics, metrics))
    values = subject_means.rename_axis(columns="metric").stack()
    groups = values.groupby(["atlas", "method", "metric"], sort=False)
    margins = groups.sem() * stats.t.ppf(0.975, groups.count() - 1)
    means = groups.mean()
    table = pd.DataFrame({"mean": means, "ci_low": means - margins, "ci_high": means + margins})
    return table.reset_index()


def _average_sessions(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    rows = table[table["level"] == "individual"]
    return rows.groupby(["atlas", "method", "subject"], sort=False)[columns].mean()
