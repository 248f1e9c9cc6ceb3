"""Sequential Monte Carlo p-values: sampling stops once the decision at alpha is clear."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from helpers.compute.progress import PROGRESS_DELAY_SECONDS, create_progress_bar
from helpers.compute.threads import in_threads
from helpers.nulls.model import CompositeTest, MonteCarloTest, NullTest

# An exceedance is a null statistic that is at least the observed one. The maximum number of draws
# is chosen so that a p-value of alpha would give this many.
TARGET_EXCEEDANCES = 50
# With no exceedance in this fraction of the draws, the rest cannot plausibly change the decision.
INTERIM_FRACTION = 0.4
# Sampling also stops if the observed statistic is this many standard deviations above the mean of
# the first draws. They number at least 1 / alpha - 1, so its rank among them is significant too.
OUTLIER_Z_SCORE = 10
MIN_OUTLIER_DRAWS = 39
# In a smaller network, draws are cheap, and a rare one can repeat the observed sample.
MIN_OUTLIER_NODES = 50
# A larger alpha gets as many draws as this one.
MAX_PLANNING_ALPHA = 0.05
MAX_DRAWS = 250_000
# Draws are in single precision. One within this relative distance ties, and is an exceedance.
TIE_TOLERANCE = 1e-5
VALUES_PER_BATCH = 2**18
# Over all threads. A value takes about ten bytes while it is processed.
MAX_VALUES_IN_MEMORY = 2**26
BATCHES_PER_THREAD = 8
# With fewer values in a draw, starting threads costs more than it saves.
MIN_VALUES_FOR_THREADS = 15_000


@dataclass(frozen=True)
class MonteCarloResult:
    """The fields of a `SplitTest` that come from sampling."""

    p_value: float
    draws: int
    resolution: float
    statistic: float
    null_statistics: np.ndarray = field(compare=False)
    test: str = ""


def run_test(test: NullTest, node_count: int, alpha: float, workers: int) -> MonteCarloResult:
    """Return the result of `test`, sampled until it is clear on which side of `alpha` p lies."""
    if isinstance(test, MonteCarloTest):
        return _run_single_test(test, node_count, alpha, workers)
    if test.combination == "bonferroni":
        return run_bonferroni_test(test, node_count, alpha, workers)
    return run_intersection_union_test(test, node_count, alpha, workers)


def is_significant(test: NullTest, node_count: int, alpha: float) -> bool:
    """Return whether the p-value of `run_test` is at most `alpha`, skipping needless tests."""
    if isinstance(test, CompositeTest) and test.combination == "intersection-union":
        # The last test is the least likely to reject.
        return all(is_significant(part, node_count, alpha) for part in reversed(test.tests))
    return run_test(test, node_count, alpha, workers=1).p_value <= alpha


def _run_single_test(
    test: MonteCarloTest, node_count: int, alpha: float, workers: int
) -> MonteCarloResult:
    """Return the result of one test, with its draws computed in batches across threads."""
    batch_size = max(VALUES_PER_BATCH // test.values_per_draw, 1)
    thread_count = 1
    if test.values_per_draw >= MIN_VALUES_FOR_THREADS:
        thread_count = max(min(workers, MAX_VALUES_IN_MEMORY // test.values_per_draw), 1)

    def compute_statistics(random_input: np.ndarray) -> np.ndarray:
        return test.statistic(test.transform(random_input), node_count)

    def sample_statistics(draw_count: int) -> np.ndarray:
        offsets = range(0, draw_count, batch_size)
        batches = [test.sample_null(min(batch_size, draw_count - offset)) for offset in offsets]
        statistics = np.concatenate(in_threads(compute_statistics, batches, thread_count))
        progress_bar.update(draw_count)
        return statistics + test.margin

    observed = float(test.statistic(test.observed[None], node_count)[0])
    # A sequential test has no known total.
    description = f"Testing {node_count:,} nodes ({test.name})"
    with create_progress_bar(
        description, unit=" draws", delay=PROGRESS_DELAY_SECONDS
    ) as progress_bar:
        result = compute_sequential_p_value(
            observed,
            sample_statistics,
            alpha,
            batch_size,
            BATCHES_PER_THREAD * thread_count,
            stop_for_outlier=node_count >= MIN_OUTLIER_NODES,
        )
    return replace(result, test=test.name)


def run_bonferroni_test(
    composite: CompositeTest, node_count: int, alpha: float, workers: int
) -> MonteCarloResult:
    """Return the result with the smallest p-value, multiplied by the number of tests."""
    test_count = len(composite.tests)
    results = []
    for test in composite.tests:
        result = run_test(test, node_count, alpha / test_count, workers)
        results.append(result)
        if result.p_value == result.resolution:
            break  # no other test could give a smaller p-value
    decisive = min(results, key=lambda result: result.p_value)
    return replace(
        decisive,
        p_value=min(test_count * decisive.p_value, 1),
        draws=sum(result.draws for result in results),
        resolution=test_count * decisive.resolution,
    )


def run_intersection_union_test(
    composite: CompositeTest, node_count: int, alpha: float, workers: int
) -> MonteCarloResult:
    """Return the result with the largest p-value, or the first if all are at their resolution."""
    results = []
    for test in composite.tests:
        result = run_test(test, node_count, alpha, workers)
        results.append(result)
        if result.p_value == 1:
            break  # no other test could give a larger p-value
    resolved = [result for result in results if result.p_value > result.resolution]
    decisive = max(resolved, key=lambda result: result.p_value, default=results[0])
    return replace(decisive, draws=sum(result.draws for result in results))


def compute_sequential_p_value(
    observed: float,
    sample_statistics: Callable[[int], np.ndarray],
    alpha: float,
    batch_size: int,
    max_batches: int = 1,
    *,
    stop_for_outlier: bool = False,
) -> MonteCarloResult:
    """Return the estimated probability that a null statistic is at least `observed`.

    `sample_statistics(draw_count)` returns that many null statistics. `draw_count` is part of one
    batch, or up to `max_batches` whole ones. The batches are the same for any `max_batches`, and so
    is the result. `stop_for_outlier` adds the check of OUTLIER_Z_SCORE.
    """
    max_draws = min(math.ceil(TARGET_EXCEEDANCES / min(alpha, MAX_PLANNING_ALPHA)), MAX_DRAWS) - 1
    interim_draws = round(INTERIM_FRACTION * (max_draws + 1)) - 1
    max_exceedances = max(round(alpha * (max_draws + 1)), TARGET_EXCEEDANCES)
    resolution = 1 / (interim_draws + 1)
    outlier_draws = max(math.ceil(1 / alpha) - 1, MIN_OUTLIER_DRAWS) if stop_for_outlier else 0
    draw_count = 0
    exceedance_count = 0
    samples: list[np.ndarray] = []

    def build_result(p_value: float) -> MonteCarloResult:
        null_statistics = np.concatenate(samples)[:draw_count]
        return MonteCarloResult(p_value, draw_count, resolution, observed, null_statistics)

    while draw_count < max_draws:
        checkpoint = interim_draws if draw_count < interim_draws else max_draws
        request = max(max_exceedances - exceedance_count, draw_count // 2, 10)
        request = min(request, max_batches * batch_size, checkpoint - draw_count)
        if request > batch_size:
            request -= request % batch_size
        samples.append(sample_statistics(request))
        is_outlier_check_due = draw_count < outlier_draws <= draw_count + request
        if is_outlier_check_due and _is_outlier(observed, np.concatenate(samples)[:outlier_draws]):
            draw_count = outlier_draws
            return build_result(resolution)
        is_exceedance = samples[-1] >= observed * (1 - TIE_TOLERANCE)
        running_counts = exceedance_count + np.cumsum(is_exceedance)
        if running_counts[-1] >= max_exceedances:
            draw_count += int(np.searchsorted(running_counts, max_exceedances)) + 1
            return build_result(max_exceedances / draw_count)
        draw_count += request
        exceedance_count = int(running_counts[-1])
        if draw_count == interim_draws and exceedance_count == 0:
            return build_result(resolution)

    # Under the null, every exceedance count from 0 to max_draws is equally likely. Stopping at the
    # interim check is the most extreme outcome. Add to it the probability of each count up to the
    # observed one, without having stopped.
    counts = np.arange(exceedance_count)
    stop_probabilities = np.cumprod((max_draws - interim_draws - counts) / (max_draws - counts))
    p_value = resolution + float((1 - stop_probabilities).sum()) / (max_draws + 1)
    return build_result(round(p_value, 9))


def _is_outlier(observed: float, null_statistics: np.ndarray) -> bool:
    """Return whether `observed` exceeds every null statistic, with at least OUTLIER_Z_SCORE."""
    null_sd = null_statistics.std()
    if null_sd == 0 or null_statistics.max() >= observed * (1 - TIE_TOLERANCE):
        return False
    return bool((observed - null_statistics.mean()) / null_sd >= OUTLIER_Z_SCORE)
