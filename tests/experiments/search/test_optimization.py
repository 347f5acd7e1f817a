"""Tests of optimisation, selection, confirmation and simplification in the search."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats

from stereodev.experiments.robustness.confirmation import evaluate_claims_as_family
from stereodev.experiments.search.confirmation import compute_held_out_scores, confirm_candidates
from stereodev.experiments.search.goals import OptimizationTask
from stereodev.experiments.search.optimization import run_optimization_round
from stereodev.experiments.search.outcome import build_outcome_table, format_outcome_config
from stereodev.experiments.search.simplification import (
    select_best_confirmation,
    simplify_best_candidate,
)
from stereodev.experiments.search.space import run_map_trials
from stereodev.experiments.validation.validator import validate_config
from tests.experiments.search.helpers import (
    CUSTOM_CONFIG,
    FakeTrainer,
    make_search,
    run_full_search,
)

TASK = OptimizationTask("own1", "conjugate gradient")
SPACE = {
    "filters.temperature": {"from": 0.0001, "to": 1, "log": True},
    "filters.phase_span": {"from": 1, "to": 6},
    "network.sharing": ["locations", "groups"],
    "network.init_scale": {"from": 0.01, "to": 10, "log": True},
}
SMALL_SEARCH = {"settings": 16, "rounds": 5, "trials": 10, "confirmation_seeds": 40, "space": SPACE}


def compute_localized_error_offset(config, model):
    """Return the offset of the error of `model` at the parameters of `config`.

    The offset of model A is negative only near `init_scale` = 1 and `phase_span` = 5. The offset of
    other models is 0.
    """
    squared_distance = (
        np.log10(config.network.init_scale) ** 2 + (config.filters.phase_span - 5) ** 2 / 3
    )
    return (0.03 - 0.16 * np.exp(-2 * squared_distance)) * (model == "A")


@pytest.fixture(scope="module")
def completed_search():
    search = make_search(FakeTrainer(compute_localized_error_offset), **SMALL_SEARCH)
    return search, run_full_search(search)


def test_search_confirms_injected_effect_on_held_out_seeds(completed_search):
    search, confirmations = completed_search
    (row,) = confirmations.to_dict("records")
    assert row["confirmed"]
    assert (
        compute_localized_error_offset(search.build_config(json.loads(row["setting"])), "A") < -0.07
    )
    *earlier_calls, (_, models, held_out_seeds) = search.compute_scores.calls
    assert models == ["ND", "A", "ND-restart"]
    assert not set(held_out_seeds) & {seed for *_, seeds in earlier_calls for seed in seeds}
    assert row["restart_ci_high"] < 0


def test_simplification_keeps_only_effective_factors(completed_search):
    search, confirmations = completed_search
    task, parameters = simplify_best_candidate(search, "own1", confirmations)
    assert parameters.keys() == {"filters.phase_span", "network.init_scale"}
    simplified_confirmations = confirm_candidates(
        search, [compute_held_out_scores(search, task, parameters, "confirm again")]
    )
    (outcome,) = build_outcome_table(search, confirmations, simplified_confirmations).itertuples()
    assert (outcome.confirmed, outcome.simplified) == (True, True)
    written_config = validate_config(yaml.safe_load(format_outcome_config(search, outcome)))
    assert written_config.network == search.build_config(parameters).network
    assert written_config.filters == search.build_config(parameters).filters
    assert written_config.hypotheses == search.config.hypotheses

    # If the simplified parameter set is not confirmed, the original candidate is reported.
    (outcome,) = build_outcome_table(
        search, confirmations, simplified_confirmations.assign(confirmed=False)
    ).itertuples()
    assert (outcome.confirmed, outcome.simplified) == (True, False)
    assert "filters.temperature" in outcome.changes


def test_optimization_round_is_independent_of_history_sharding():
    # Model A has a higher error at every parameter set, so sampling noise cannot trigger the
    # stopping rule before round 1.
    search = make_search(FakeTrainer(lambda _, model: 0.3 * (model == "A")), **SMALL_SEARCH)
    unsharded, shards = (
        [run_map_trials(search, range(16))],
        [run_map_trials(search, [i]) for i in range(16)],
    )
    first_round = run_optimization_round(search, TASK, 1, unsharded)
    assert len(first_round) == SMALL_SEARCH["trials"]
    pd.testing.assert_frame_equal(
        first_round, run_optimization_round(search, TASK, 1, shards), check_exact=True
    )


@pytest.mark.parametrize("error", [0.45, np.nan])
def test_search_rejects_candidates_with_failing_baseline(error):
    def compute_baseline_error_offset(config, model):
        return error * (model == "ND") if config.network.init_scale > 1 else 0

    confirmations = run_full_search(
        make_search(FakeTrainer(compute_baseline_error_offset), **SMALL_SEARCH | {"rounds": 1})
    )
    assert json.loads(confirmations["setting"][0])["network.init_scale"] <= 1
    assert not confirmations["confirmed"].any()

    search = make_search(FakeTrainer(compute_baseline_error_offset), **SMALL_SEARCH)
    forced = confirm_candidates(
        search, [compute_held_out_scores(search, TASK, {"network.init_scale": 2}, "")]
    )
    assert not forced[["confirmed", "learns"]].any(axis=None)


def test_best_confirmation_prefers_networks_that_learn():
    rows = [("conjugate gradient", True, "inconclusive"), ("gradient descent", False, "supported")]
    table = pd.DataFrame(rows, columns=["method", "learns", "verdict"])
    assert select_best_confirmation("own1", table.assign(goal="own1", confirmed=False))[
        "learns"
    ].all()


def test_search_selects_no_candidate_if_all_violate_constraint():
    search = make_search(FakeTrainer(lambda *_: 0.5), **SMALL_SEARCH | {"settings": 4, "rounds": 1})
    confirmations = run_full_search(search)
    assert confirmations.empty
    (outcome,) = build_outcome_table(search, confirmations, confirmations).itertuples()
    assert "NOT CONFIRMED" in format_outcome_config(search, outcome)


def test_confirmation_controls_false_positive_rate():
    """Check that under the null hypothesis at most α / 2 = 0.1 of the searches are confirmed.

    The test fails if 5 or more of the 15 searches are confirmed. If confirmation reused the seeds
    of the selection, the rate would be 1 - 0.9**6 = 0.47, and the test would fail with probability
    0.9.
    """
    config = CUSTOM_CONFIG | {"statistics": {"alpha": 0.2}}
    search_settings = {"settings": 6, "rounds": 0, "confirmation_seeds": 6, "space": SPACE}
    confirmed = [
        run_full_search(make_search(FakeTrainer(), config, seed=seed, **search_settings))[
            "confirmed"
        ].any()
        for seed in range(15)
    ]
    assert stats.binomtest(sum(confirmed), len(confirmed), 0.1, "greater").pvalue > 0.05


def test_family_correction_includes_equivalence_claims():
    search = make_search(config=CUSTOM_CONFIG | {"hypotheses": [{"model": "A", "matches": "ND"}]})
    differences = 0.03 + 0.022 * np.array([-1, 1] * 5)
    runs = [("ND", seed, 0.5) for seed in range(10)]
    runs += [("A", seed, 0.5 + change) for seed, change in enumerate(differences)]
    scores = pd.DataFrame(runs, columns=["model", "seed", "test_rmse"])
    study = scores.assign(dataset="solid", test="normal", guess_rmse=1), search.claims
    p = stats.ttest_1samp(differences, 0.05).pvalue
    (single,) = evaluate_claims_as_family([study], search.base_config.statistics)
    assert (single["verdict"][0], single["p_holm"][0]) == ("supported", pytest.approx(p))
    first_of_three, *_ = evaluate_claims_as_family([study] * 3, search.base_config.statistics)
    assert first_of_three["p_holm"][0] == pytest.approx(3 * p)
    assert first_of_three["verdict"][0] == "inconclusive"
