import numpy as np
import pandas as pd
import pytest

from helpers import noise_series, planted_series, split_test
from helpers.nulls import spatial_surrogates
from helpers.nulls.timeseries import build_timeseries_test, prewhiten_run, validate_time_series
from helpers.significance.sampling import run_test


def test_prewhitening_removes_the_lag_one_autocorrelation(rng):
    residuals = prewhiten_run(noise_series(20, rng, frames=2000, memory=0.8))
    autocorrelation = np.corrcoef(residuals[1:].ravel(), residuals[:-1].ravel())[0, 1]
    assert autocorrelation == pytest.approx(0, abs=0.02)


def test_block_sign_flip_test_alone_is_calibrated_for_few_nodes(rng):
    p_values = []
    for _ in range(200):
        data = validate_time_series(noise_series(8, rng, common=1.0))
        sign_flip_test, _ = build_timeseries_test(data, rng).tests
        p_values.append(run_test(sign_flip_test, 8, alpha=0.05, workers=1).p_value)
    # Without the correction for degrees of freedom, the rate is about 20%.
    assert np.mean(np.array(p_values) <= 0.05) <= 0.1


def test_node_may_be_constant_within_a_block(rng):
    series = planted_series([15, 15], 1, rng)
    series[:60, 3] = 0
    result = split_test(series, null="timeseries")
    assert result.p_value == result.resolution


def test_connectivity_matrices_are_refused(rng):
    series = noise_series(30, rng)
    matrix = np.corrcoef(series.T)
    with_missing_diagonal = np.where(np.eye(30), np.nan, matrix)
    for data in [pd.DataFrame(matrix), np.triu(matrix), with_missing_diagonal, [series, matrix]]:
        with pytest.raises(ValueError, match=r"connectivity matrix.*null='correlation'"):
            split_test(data, null="timeseries")


def test_series_with_as_many_frames_as_nodes_are_tested(rng):
    assert split_test(1e6 + noise_series(30, rng, frames=30), null="timeseries").draws > 0


@pytest.mark.parametrize(
    ("shape", "message"), [((10, 30), "frames"), ((200, 4), "too small"), ((200,), "shape")]
)
def test_invalid_shapes_are_refused(shape, message, rng):
    with pytest.raises(ValueError, match=message):
        split_test(rng.normal(size=shape), null="timeseries")


def test_later_tests_are_not_fitted_once_a_p_value_is_one(monkeypatch):
    rng = np.random.default_rng(0)
    fit_calls = []
    fit_decay = spatial_surrogates.fit_spatial_decay

    def fit_and_record(*arguments):
        fit_calls.append(arguments)
        return fit_decay(*arguments)

    monkeypatch.setattr(spatial_surrogates, "fit_spatial_decay", fit_and_record)
    coordinates = rng.uniform(-60, 60, (40, 3))
    result = split_test(rng.normal(size=(2000, 40)), null="timeseries", coordinates=coordinates)
    assert (result.p_value, result.test) == (1, "spatial surrogate")
    assert len(fit_calls) == 1
