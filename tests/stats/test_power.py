"""Tests of the error rates of the paired t-test, and of the power analysis that predicts them."""

import numpy as np
import pytest
from statsmodels.stats.power import TTestPower

from stereodev.config.statistics import StatisticsSettings
from stereodev.stats.claim_definitions import PAPER_CLAIMS
from stereodev.stats.comparisons import compare_models, compute_comparisons, run_paired_test
from stereodev.stats.power import (
    build_power_table,
    compute_detectable_effect_size,
    compute_power,
    compute_required_seeds,
)
from tests.stats.synthetic_runs import make_synthetic_runs

STATISTICS = StatisticsSettings()


def simulate_rejection_rate(effect, seed_count, study_count=2000):
    """Return the fraction of `study_count` simulated studies in which the t-test gives p < 0.05.

    Each study has `seed_count` paired differences, whose true mean is `effect`.
    """
    rng = np.random.default_rng(0)
    baselines = rng.gamma(20, 0.02, (study_count, seed_count))
    models = baselines + rng.normal(effect, 0.03, baselines.shape)
    tests = [run_paired_test(*pair, 0.05) for pair in zip(models, baselines, strict=True)]
    assert all((test["p"] < 0.05) == (test["ci_low"] * test["ci_high"] > 0) for test in tests)
    return np.mean([test["p"] < 0.05 for test in tests])


def test_paired_test_has_nominal_type_one_error_rate():
    assert simulate_rejection_rate(0, 30) == pytest.approx(0.05, abs=0.015)


def test_holm_correction_controls_familywise_error_rate():
    # Each data set is an independent replicate of the paper's comparisons on `solid`.
    datasets = [f"replicate{index}" for index in range(200)]
    requested = [
        claim.comparison._replace(dataset=dataset, family=dataset)
        for dataset in datasets
        for claim in PAPER_CLAIMS
        if claim.comparison.dataset == "solid"
    ]
    runs = make_synthetic_runs(np.random.default_rng(0), datasets=datasets)
    table = compute_comparisons(runs, requested, STATISTICS)
    has_false_positive = table.groupby("family")["p_holm"].min() < 0.05
    assert 0.01 <= np.mean(has_false_positive) <= 0.08


def test_rejection_rate_matches_predicted_power():
    size = compute_detectable_effect_size(12, 0.05, 0.8)
    assert simulate_rejection_rate(-0.03 * size, 12) == pytest.approx(0.8, abs=0.025)
    assert simulate_rejection_rate(0.01, 30) == pytest.approx(
        compute_power(1 / 3, 30, 0.05), abs=0.03
    )


@pytest.mark.parametrize("size", [0.05, 0.3, 0.8, 1.5])
@pytest.mark.parametrize("alpha", [0.05, 0.05 / 19])
def test_required_seeds_match_statsmodels(size, alpha):
    expected = np.ceil(
        TTestPower().solve_power(size, alpha=alpha / 2, power=0.8, alternative="larger")
    )
    assert compute_required_seeds(np.array([size]), np.array([alpha]), 0.8) == expected


def test_power_table_is_consistent_and_accepts_one_seed():
    rng, statistics = np.random.default_rng(1), StatisticsSettings(effect=0.02)
    table = build_power_table(
        compare_models(make_synthetic_runs(rng, seed_count=18), statistics), statistics
    )
    is_sufficient = table["seeds_needed"] <= 18
    assert 0 < is_sufficient.sum() < len(table)
    assert (is_sufficient == (table["detectable"] <= table["effect"])).all()
    assert (table["seeds_needed_holm"] > table["seeds_needed"]).all()
    single_seed_table = build_power_table(
        compare_models(make_synthetic_runs(rng, seed_count=1), statistics), statistics
    )
    assert single_seed_table["detectable"].isna().all()


def test_required_seeds_are_missing_above_limit():
    rng, statistics = np.random.default_rng(1), StatisticsSettings(effect=1e-12)
    table = build_power_table(
        compare_models(make_synthetic_runs(rng, seed_count=5), statistics), statistics
    )
    assert table[["seeds_needed", "seeds_needed_holm"]].isna().all(axis=None)
    assert np.isnan(
        compute_required_seeds(np.array([0, np.nan, 1e-300]), np.full(3, 0.05), 0.8)
    ).all()
