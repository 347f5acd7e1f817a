import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from stereodev.config.schedules import BUILT_IN_SCHEDULES
from stereodev.config.statistics import StatisticsSettings
from stereodev.experiments.learning.claims import evaluate_claims
from stereodev.stats.comparisons import apply_holm_correction, compare_models, run_paired_test
from stereodev.stats.summary import combine_verdicts, format_verdict_summary
from tests.stats.references import compute_reference_holm
from tests.stats.synthetic_runs import make_synthetic_runs

STATISTICS = StatisticsSettings()


def evaluate_runs(runs):
    return evaluate_claims(compare_models(runs, STATISTICS), STATISTICS).set_index("claim")


@given(st.integers(0, 999), st.integers(2, 60), st.sampled_from([0.01, 0.05, 0.2]))
def test_paired_test_matches_scipy(seed, n, alpha):
    model, baseline = np.random.default_rng(seed).random((2, n))
    actual, paired = run_paired_test(model, baseline, alpha), stats.ttest_rel(model, baseline)
    expected = {
        "difference": model.mean() - baseline.mean(),
        "t": paired.statistic,
        "p": paired.pvalue,
        "ci_low": paired.confidence_interval(1 - alpha).low,
        "ci_high": paired.confidence_interval(1 - alpha).high,
        "p_unpaired": stats.ttest_ind(model, baseline, equal_var=True).pvalue,
        "effect_size": paired.statistic / np.sqrt(n),
    }
    assert {name: actual[name] for name in expected} == pytest.approx(expected)


def test_compare_models_applies_holm_within_each_family():
    table = compare_models(
        make_synthetic_runs(np.random.default_rng(0), gains={"C2M": 0.01}), STATISTICS
    )
    assert (table["family"] == "paper").sum() == 19
    for _, family in table.groupby("family"):
        assert np.array_equal(family["p_holm"], compute_reference_holm(family["p"]))


@settings(max_examples=15, deadline=None)
@given(st.lists(st.floats(0, 1) | st.sampled_from([0.01, np.nan]), max_size=12))
def test_holm_correction_matches_statsmodels_and_skips_nan(values):
    p = pd.Series(values, dtype=float)
    corrected, is_tested = apply_holm_correction(p), p.notna()
    assert corrected.notna().equals(is_tested)
    if is_tested.any():
        assert np.array_equal(corrected[is_tested], compute_reference_holm(p[is_tested]))


def test_verdicts_are_independent_of_custom_models_and_datasets():
    rng = np.random.default_rng(1)
    runs = make_synthetic_runs(rng, gains={"C2M": 0.012})
    extra_runs = [
        make_synthetic_runs(rng, models=["custom"]),
        make_synthetic_runs(rng, datasets=["natural"]),
    ]
    extra_runs.append(make_synthetic_runs(rng, models=["custom"], datasets=["natural"]))
    pd.testing.assert_frame_equal(
        evaluate_runs(pd.concat([runs, *extra_runs])), evaluate_runs(runs)
    )


def test_verdicts_match_sign_of_effect():
    rng = np.random.default_rng(2)
    supported = evaluate_runs(make_synthetic_runs(rng, gains={"C2M": 0.1, "F2M": 0.1}))
    assert set(supported["verdict"]) == {"supported"}
    assert "p < 0.002 is met" in supported.loc["C2M beats ND on solid", "evidence"]
    contradicted = evaluate_runs(
        make_synthetic_runs(rng, gains={"C2M": -0.1, "F2M": -0.1, "RD": 0.1})
    )
    assert set(contradicted["verdict"]) == {"contradicted"}
    assert "is not met" in contradicted.loc["C2M beats ND on solid", "evidence"]


def test_equivalence_claim_is_inconclusive_with_high_variance():
    runs = make_synthetic_runs(np.random.default_rng(3), seed_count=4)
    runs.loc[runs["model"] == "RD", "test_rmse"] += np.tile([-0.2, 0.2], 6)
    claim = evaluate_runs(runs).loc["RD gains nothing over ND on solid"]
    assert claim["p_holm"] > 0.5
    assert claim["verdict"] == "inconclusive"


def test_evaluate_claims_marks_missing_runs_as_not_tested():
    rng = np.random.default_rng(4)
    assert set(evaluate_runs(make_synthetic_runs(rng, seed_count=1))["verdict"]) == {"not tested"}
    assert set(evaluate_runs(make_synthetic_runs(rng, models=["F2M"]))["verdict"]) == {"not tested"}
    partial_claims = evaluate_runs(
        make_synthetic_runs(rng, models=["ND", "C2M"], datasets=["noisy"])
    )
    assert list(partial_claims.index[partial_claims["verdict"] != "not tested"]) == [
        "C2M beats ND on noisy"
    ]
    assert "Needs C2M and RD on solid" in format_verdict_summary(
        partial_claims.reset_index(), per_claim=True
    )
    assert re.search(
        r"contradicted +Orderly stages beat seeing .* \(1 contradicted, 5 not tested\)",
        format_verdict_summary(partial_claims.reset_index()),
    )


def test_diverged_seeds_are_counted_and_excluded_pairwise():
    runs = make_synthetic_runs(np.random.default_rng(5))
    masked_rmse = runs["test_rmse"].mask((runs["model"] == "C2M") & (runs["seed"] == 0))
    claim = evaluate_runs(runs.assign(test_rmse=masked_rmse)).loc["C2M beats ND on solid"]
    reference = evaluate_runs(runs[runs["seed"] > 0]).loc["C2M beats ND on solid"]
    assert (claim["n"], claim["difference"]) == (11, reference["difference"])
    assert "1 of 12 seeds diverged" in claim["evidence"]


def test_compare_models_tests_every_model_against_both_controls():
    table = compare_models(
        make_synthetic_runs(np.random.default_rng(6), datasets=["noisy"]), STATISTICS
    )
    models = {name: set(group) for name, group in table.groupby("baseline")["model"]}
    assert models["ND"] == set(BUILT_IN_SCHEDULES) - {"ND"}
    assert models["ND-restart"] == set(BUILT_IN_SCHEDULES) - {"ND", "ND-restart"}


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        (["supported", "supported"], "supported"),
        (["supported", "not tested"], "inconclusive"),
        (["supported", "contradicted"], "contradicted"),
        (["not tested"], "not tested"),
    ],
)
def test_combine_verdicts_returns_conjunction(verdicts, expected):
    assert combine_verdicts(verdicts) == expected
