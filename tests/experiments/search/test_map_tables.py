"""Tests of the tables that are derived from the Sobol' sample of the search."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from stereodev.experiments.search.best_comparison import compare_tuned_models
from stereodev.experiments.search.map_tables import (
    analyze_variance,
    compute_map_factor_effects,
    compute_map_fractions,
    evaluate_map_claims,
    extract_parameter_table,
)
from stereodev.experiments.search.space import run_map_trials
from tests.experiments.search.helpers import FakeTrainer, make_search

SPACE = {
    "filters.phase_sign": ["negative", "positive"],
    "filters.temperature": {"from": 0.001, "to": 1},
    "network.sharing": ["locations", "groups"],
}


def compute_xor_offset(config, model):
    has_gain = (config.filters.phase_sign == "positive") != (config.network.sharing == "groups")
    return (-0.2 if has_gain else 0.2) * (model == "A")


def test_map_tables_recover_injected_fractions_and_interaction():
    search = make_search(FakeTrainer(compute_xor_offset), space=SPACE, seeds=10)
    trials = run_map_trials(search, range(64))
    verdicts, parameter_table = evaluate_map_claims(search, trials), extract_parameter_table(trials)
    fractions = compute_map_fractions(search, verdicts, parameter_table).iloc[0]
    assert (fractions["settings"], fractions["supported"], fractions["contradicted"]) == (
        64,
        0.5,
        0.5,
    )
    interval = stats.binomtest(32, 64).proportion_ci(method="wilson")
    assert (fractions["supported_low"], fractions["supported_high"]) == pytest.approx(interval)

    factors = compute_map_factor_effects(search, verdicts, parameter_table)
    (significant,) = factors[factors["whole"] & (factors["p_holm"] < 0.05)].to_dict("records")
    assert (significant["factor"], significant["with"]) == ("filters.phase_sign", "network.sharing")
    assert significant["variance_share"] == pytest.approx(1)
    assert significant["best_at"] in ("positive and locations", "negative and groups")


def test_analyze_variance_matches_statsmodels():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice(list("xyz"), (90, 2)), columns=["a", "b"])
    table["y"] = rng.normal(size=90) + (table["a"] == "x") * (table["b"] == "z")
    levels = {name: pd.Categorical(table[name]) for name in "ab"}
    p = {row[:2]: row[3] for row in analyze_variance(table["y"].to_numpy(), levels)}
    assert p["a", ""] == pytest.approx(anova_lm(ols("y ~ a", table).fit())["PR(>F)"]["a"])
    assert p["a", "b"] == pytest.approx(anova_lm(ols("y ~ a * b", table).fit())["PR(>F)"]["a:b"])


def test_tuned_comparison_uses_best_parameters_of_each_model():
    def get_error_offset(config, model):
        return {"locations": {"ND": -0.3, "A": -0.1}, "groups": {"ND": 0, "A": -0.2}}[
            config.network.sharing
        ][model]

    search = make_search(FakeTrainer(get_error_offset), space=SPACE)
    (row,) = compare_tuned_models(search, [run_map_trials(search, range(8))]).to_dict("records")
    assert row["difference"] == pytest.approx(0.1, abs=0.02)
    assert "groups" in row["model_setting"]
    assert "locations" in row["baseline_setting"]
