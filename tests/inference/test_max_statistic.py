from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from helpers.inference import max_statistic
from helpers.inference.design import build_design_matrix
from helpers.inference.max_statistic import TStatistic, compute_corrected_p_values
from helpers.inference.mixed_model import split_outcomes
from helpers.inference.model import Model
from helpers.inference.regression import fit_contrasts
from helpers.inference.variables import code_variables


def create_design(table, compare="group", **options):
    """Return the design for `table`, which has a row per scan. Its row is the default subject."""
    table = pd.DataFrame({"subject": table.index, "session": "1", **table})
    table = table.astype({"subject": str}).set_index(["subject", "session"])
    cluster_by = options.get("cluster_by", "")
    variables = code_variables(table, table.columns.difference([cluster_by]), cluster_by=cluster_by)
    sessions = sorted(table.index.unique("session"))
    return build_design_matrix(Model(variables, compare, **options), table.index, sessions)


def create_groups(*sizes):
    return pd.DataFrame({"group": np.repeat(list("abc")[: len(sizes)], sizes)})


def create_visits(*sizes):
    table = create_groups(*sizes).rename_axis("subject").reset_index()
    return table.merge(pd.DataFrame({"session": ["1", "2"]}), how="cross")


@pytest.mark.filterwarnings("ignore:Precision loss")  # SciPy's, if a group has one value
@pytest.mark.parametrize("is_paired", [False, True])
def test_permutation_equals_scipys_exact_test_with_ties(is_paired):
    sizes = (7, 7) if is_paired else (4, 6)
    rng = np.random.default_rng(0)
    first, second = (rng.integers(6, size=(size, 3)).astype(float) for size in sizes)
    second[:, 0] += 3
    if is_paired:
        design = create_design(create_visits(7), "session")
        outcomes = np.stack([first, second], axis=1).reshape(14, 3)
    else:
        design, outcomes = create_design(create_groups(*sizes)), np.vstack([first, second])

    def compute_t(a, b, axis=-1):
        if is_paired:
            return abs(stats.ttest_rel(a, b, axis=axis).statistic)
        return abs(stats.ttest_ind(a, b, axis=axis, equal_var=False).statistic)

    # SciPy enumerates every arrangement, and applies it to all three outcomes.
    exact = stats.permutation_test(
        (first.T, second.T),
        compute_t,
        permutation_type="samples" if is_paired else "independent",
        axis=-1,
    )
    maxima = exact.null_distribution.max(axis=1, keepdims=True)
    expected = np.mean(maxima >= exact.statistic - 1e-9, axis=0)
    actual = compute_corrected_p_values(design, outcomes, 40_000, 0).permutation[0]
    assert np.all(abs(actual - expected) < 4 * np.sqrt(expected * (1 - expected) / 40_000) + 1e-4)


def test_statistics_are_those_of_the_parametric_test():
    rng = np.random.default_rng(1)
    table = create_groups(9, 8, 13).assign(
        age=rng.normal(40, 5, 30), family=[f"f{index % 14}" for index in range(30)]
    )
    outcomes = rng.normal(size=(30, 4))
    for cluster_by in "", "family":
        columns = table if cluster_by else table.drop(columns="family")
        design = create_design(columns, covariates=["age"], cluster_by=cluster_by)
        (problem,) = split_outcomes(design, outcomes)
        expected = abs(fit_contrasts(design, outcomes).statistics[:3])
        np.testing.assert_allclose(TStatistic(problem).compute_observed(), expected, atol=1e-4)


def test_no_effect_is_significant_among_twenty_arrangements():
    outcomes = np.array([[0, 0.1, 0.2, 50, 50.1, 50.3]]).T
    p_values = compute_corrected_p_values(create_design(create_groups(3, 3)), outcomes, 4000, 0)
    assert p_values.combined[0, 0] == pytest.approx(2 / 20, abs=0.02)


def test_constant_and_unknown_outcomes_leave_the_others_unchanged():
    design = create_design(create_groups(10, 10))
    outcomes = np.random.default_rng(2).normal(size=(20, 3))
    padded = np.column_stack([outcomes, np.full(20, 0.3), np.full(20, np.nan)])
    actual = compute_corrected_p_values(design, padded, 300, 0).combined
    expected = compute_corrected_p_values(design, outcomes, 300, 0).combined
    np.testing.assert_array_equal(actual[:, :3], expected)
    assert np.isnan(actual[:, 3:]).all()


def test_an_effect_is_found_despite_missing_values_and_any_unit():
    outcomes = np.random.default_rng(3).normal(size=(40, 5))
    outcomes[20:, 2] += 2
    outcomes[:4, 2] = np.nan
    design = create_design(create_groups(20, 20))
    p_values = compute_corrected_p_values(design, 1e6 + 1e-2 * outcomes, 300, 0).combined
    assert np.flatnonzero(p_values < 0.05).tolist() == [2]


def test_only_the_deviating_group_and_the_omnibus_test_are_significant():
    design = create_design(create_groups(20, 20, 20))
    outcomes = np.random.default_rng(4).normal(size=(60, 6))
    outcomes[40:, 1] += 2
    p_values = compute_corrected_p_values(design, outcomes, 300, 0).combined
    assert design.term_names[0] == "b minus a"
    assert np.argwhere(p_values < 0.05).tolist() == [[1, 1], [2, 1], [3, 1]]
    first_pair = replace(design, terms=design.terms[:1])
    assert np.all(compute_corrected_p_values(first_pair, outcomes, 300, 0).combined <= p_values[0])


def measure_error_rates(design, sample_outcomes):
    """Return the family-wise error of the combined test, and of permutation alone."""
    rng = np.random.default_rng(5)
    rejections = []
    for seed in range(150):
        p_values = compute_corrected_p_values(design, sample_outcomes(rng), 99, seed)
        rejections.append([p_values.combined.min() <= 0.05, p_values.permutation.min() <= 0.05])
    return np.mean(rejections, axis=0)


# 150 samples of a 5% test exceed this in under 1% of runs. The benchmark has the precise rates.
MAX_ERROR_RATE = 0.1


def test_a_small_skewed_group_with_more_variance_needs_the_bootstrap():
    deviations = np.repeat([1, 2.4], [48, 12])[:, None]
    combined, permutation = measure_error_rates(
        create_design(create_groups(48, 12)),
        lambda rng: deviations * (rng.gamma(3, size=(60, 40)) - 3),
    )
    assert combined < MAX_ERROR_RATE < permutation


def test_a_variance_that_rises_with_a_skewed_score_needs_the_bootstrap():
    scores = stats.lognorm.ppf(np.linspace(0.02, 0.98, 60), 0.4)
    combined, permutation = measure_error_rates(
        create_design(pd.DataFrame({"group": scores})),
        lambda rng: scores[:, None] * (rng.gamma(3, size=(60, 40)) - 3),
    )
    assert combined < MAX_ERROR_RATE < permutation


def test_sites_that_are_confounded_with_the_groups_cause_no_false_positives():
    sites = np.repeat([0, 1, 0, 1], [24, 6, 6, 24])
    table = create_groups(30, 30).assign(site=np.take(["x", "y"], sites))
    combined, _ = measure_error_rates(
        create_design(table, covariates=["site"]),
        lambda rng: (1 + sites[:, None]) * rng.normal(1, size=(60, 20)),
    )
    assert combined < MAX_ERROR_RATE


def test_siblings_cause_no_false_positives():
    families = np.repeat(np.arange(24), np.resize([2, 3], 24))
    table = create_groups(30, 30).assign(family=[f"f{family}" for family in families])
    combined, _ = measure_error_rates(
        create_design(table, cluster_by="family"),
        lambda rng: rng.normal(size=(24, 20))[families] + 0.5 * rng.normal(size=(60, 20)),
    )
    assert combined < MAX_ERROR_RATE


def test_a_common_change_is_no_interaction_with_dropout():
    table = create_visits(16, 16).drop(index=[1, 5, 9, 41]).reset_index(drop=True)
    design = create_design(table, interaction="session")
    rng = np.random.default_rng(6)
    outcomes = rng.normal(size=(32, 8))[table["subject"]] + 0.5 * rng.normal(size=(60, 8))
    outcomes[table["session"] == "2", :2] += 2
    outcomes[(table["session"] == "2") & (table["group"] == "b"), 0] += 2
    p_values = compute_corrected_p_values(design, outcomes, 300, 0).combined
    assert np.flatnonzero(p_values[0] < 0.05).tolist() == [0]
    assert np.flatnonzero(p_values[1] < 0.05).tolist() == [0, 1]


def test_p_values_do_not_depend_on_the_batches_or_the_threads(monkeypatch):
    design = create_design(create_groups(12, 9, 10))
    outcomes = np.random.default_rng(6).exponential(size=(31, 70))
    outcomes[:12] += np.linspace(0, 2, 70)
    expected = compute_corrected_p_values(design, outcomes, 200, 0)
    monkeypatch.setattr(max_statistic, "MAX_BATCH_ELEMENTS", 1)
    actual = compute_corrected_p_values(design, outcomes, 200, 0, workers=2)
    np.testing.assert_array_equal(actual.permutation, expected.permutation)
    np.testing.assert_array_equal(actual.bootstrap, expected.bootstrap)
