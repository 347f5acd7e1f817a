import numpy as np
import pytest
from scipy import stats

from stereodev.evaluation.anatomy import (
    build_anatomy_table,
    compute_explained_variance,
    compute_mean_correlation,
)
from stereodev.experiments.learning.experiment import iterate_evaluation_inputs, train_networks
from stereodev.experiments.validation.validator import validate_config


def test_anatomy_table_reports_initial_weights_for_masked_bands():
    config = validate_config(
        {"datasets": ["planar"], "models": ["C2M"], "training": {"iterations": [6, 6, 6]}}
    )
    networks = train_networks(config, [0], {}).to_pandas()
    evaluations = list(iterate_evaluation_inputs(networks, config, {}))
    table = build_anatomy_table(evaluations).pivot(index="phase", columns="measure", values="value")
    low, medium, high = (table[f"weight on band {band}"] for band in ("low", "medium", "high"))
    assert low[0] == pytest.approx(0.1 / 3**0.5, rel=0.2)  # the RMS of a uniform distribution
    assert low[0] < low[1]
    assert medium[0] == medium[1] != medium[2]
    assert high[0] == high[2] != high[3]

    (network,), test_batches = evaluations[0]
    hidden = network.hidden(test_batches["planar"].left, test_batches["planar"].right)
    assert table["saturation"][3] == pytest.approx(np.mean((hidden < 0.05) | (hidden > 0.95)))


def test_explained_variance_matches_one_way_anova():
    disparity = np.repeat([0.0, 1, 2, 3], 10)
    activations = np.sin(disparity) + np.random.default_rng(0).normal(0, 0.5, 40)
    f_statistic = stats.f_oneway(*activations.reshape(4, 10)).statistic
    expected = 3 * f_statistic / (3 * f_statistic + 36)
    assert compute_explained_variance(activations[None], disparity) == pytest.approx(expected)
    assert compute_explained_variance(np.ones((1, 40)), disparity) == 0


def test_mean_correlation_ignores_sign_and_constant_units():
    x, y = np.array([[1.0, -1, 1, -1], [1, 1, -1, -1]])
    assert compute_mean_correlation(np.array([x, -2 * x, 0 * x])) == pytest.approx(1)
    assert compute_mean_correlation(np.array([x, y])) == pytest.approx(0)
