"""Tests of the tables of the robustness sweep, on synthetic runs."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest

from stereodev.config.schedules import BUILT_IN_SCHEDULES
from stereodev.config.statistics import StatisticsSettings
from stereodev.experiments.robustness.band_order import get_band_order, run_order_contrasts
from stereodev.experiments.robustness.confirmation import confirm_selections
from stereodev.experiments.robustness.parameter_sets import build_band_order_schedules
from stereodev.experiments.robustness.tables import (
    build_parameter_table,
    compute_factor_effects,
    compute_verdict_fractions,
    evaluate_sweep_claims,
    select_best_parameter_sets,
)
from stereodev.report.findings import describe_robustness
from stereodev.stats.claim_definitions import PAPER_HYPOTHESES
from tests.stats.synthetic_runs import make_synthetic_runs

STATISTICS = StatisticsSettings()
MAIN_HYPOTHESIS = PAPER_HYPOTHESES["beats_nd"]
GAINS = {"C2M": 0.1, "F2M": 0.1}


@pytest.fixture(scope="module")
def claims():
    """Return the verdicts of a synthetic sweep with four parameter sets.

    C2M and F2M have lower errors than ND only if `length` is 35. In the parameter set with index 1,
    the errors are at chance level.
    """
    rng = np.random.default_rng(0)
    parameter_table = build_parameter_table(
        ["length", "scale"], list(product([35, 210], [0.1, 1.0]))
    )
    scores = {}
    for row in parameter_table.itertuples():
        runs = make_synthetic_runs(rng, gains=GAINS if row.length == 35 else None)
        runs["guess_rmse"] = 0.45 if row.setting == 1 else 1
        scores[row.setting] = runs
    return evaluate_sweep_claims(scores, parameter_table["length"], STATISTICS).merge(
        parameter_table
    )


def test_verdict_fractions_separate_speed_from_final_accuracy(claims):
    fractions = compute_verdict_fractions(claims)
    assert np.allclose(
        fractions[["supported", "contradicted", "inconclusive", "not_tested"]].sum(axis=1), 1
    )
    subset = fractions[fractions["claim"] == MAIN_HYPOTHESIS].set_index(["control", "reading"])
    for control in ("paper", "ND-restart"):
        expected = {"all settings": 0.25, "learns faster": 0.5, "ends better": 0}
        assert subset.loc[control, "supported"].to_dict() == expected
    assert subset.loc[("paper", "all settings"), "barely_learns"] == 0.25
    assert subset.loc[("paper", "all settings"), "supported_where_learning"] == pytest.approx(1 / 3)


def test_sweep_verdicts_are_independent_of_custom_models():
    runs = make_synthetic_runs(
        np.random.default_rng(3), gains={"C2M": 0.01}, models=[*BUILT_IN_SCHEDULES, "custom"]
    )

    def evaluate_runs(runs):
        return evaluate_sweep_claims({0: runs}, pd.Series([35]), STATISTICS)

    pd.testing.assert_frame_equal(
        evaluate_runs(runs), evaluate_runs(runs[runs["model"] != "custom"])
    )


def test_findings_report_parameter_set_counts(claims):
    rows = [(MAIN_HYPOTHESIS, "contradicted", False), ("C2M beats ND on solid", "supported", True)]
    confirmation = pd.DataFrame(rows, columns=["chosen_for", "verdict", "confirmed"])
    sentence = next(describe_robustness(claims, confirmation))
    assert re.findall(r"\d of \d", sentence) == ["1 of 4", "1 of 2", "0 of 2", "1 of 1"]
    assert "gives 1 contradicted." in sentence
    assert "Of its 24 tests, some get no verdict (networks at chance in 6)." in sentence


def test_factor_effects_identify_injected_factor(claims):
    table = compute_factor_effects(claims, ["length", "scale"])
    subset = table[table["claim"] == "C2M beats ND on noisy"].set_index("factor")
    assert subset.loc["length", "variance_share"] > 0.95
    assert subset.loc["length", "lowest_at"] == "35"
    assert subset.loc["scale", "variance_share"] < 0.05


def test_confirmation_depends_on_held_out_scores(claims):
    name, index, subset = select_best_parameter_sets(claims, 0.1)[0]
    assert (name, index, len(subset)) == ("beats_nd", 0, 6)
    selections, rng = [(name, index, [claim.id for claim in subset])], np.random.default_rng(1)
    for gains, confirmed in ((GAINS, True), ({"C2M": 0.1}, False), (None, False)):
        table = confirm_selections(
            selections, {0: make_synthetic_runs(rng, gains=gains)}, STATISTICS
        )
        assert set(table["confirmed"]) == {confirmed}


@pytest.mark.parametrize("effective_factor", ["first band", "order"])
def test_order_contrasts_separate_first_band_from_order(effective_factor):
    orders = {
        name: get_band_order(schedule) for name, schedule in build_band_order_schedules().items()
    }
    assert sorted(map(len, orders.values())) == [0, 1, 1, 1, 3, 3, 3, 3, 3, 3]
    gains = {
        "first band": {"C2M": 0.05, "C-CF-CMF": 0.05},
        "order": {"C2M": 0.05, "C-CF-CMF": -0.05},
    }[effective_factor]
    runs = make_synthetic_runs(
        np.random.default_rng(2), gains=gains, models=orders, datasets=["solid"]
    )
    tests = run_order_contrasts(runs, orders, STATISTICS)
    assert set(tests.loc[tests["p_holm"] < 0.05, "factor"]) == {effective_factor}
    assert (tests["verdict"] != "inconclusive").equals(tests["p_holm"] < 0.05)
    at_chance = run_order_contrasts(runs.assign(guess_rmse=0.5), orders, STATISTICS)
    assert set(at_chance["verdict"]) == {"inconclusive"}
    assert tests["first_band_share"][0] == pytest.approx(
        float(effective_factor != "order"), abs=0.05
    )
