"""Tests of the search space, its validation and the trials that sample it."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from stereodev.config.limits import MAX_SEEDS
from stereodev.config.search import FactorDomain
from stereodev.errors import InputError
from stereodev.experiments.factors import apply_parameters
from stereodev.experiments.learning.experiment import run_seeds
from stereodev.experiments.robustness.parameter_sets import (
    FIRST_CONFIRMATION_SEED,
    list_sweep_configs,
)
from stereodev.experiments.search.feasibility import find_costliest_parameters
from stereodev.experiments.search.goals import (
    build_goals,
    get_goal_file_name,
    list_optimization_tasks,
    restrict_search_space,
)
from stereodev.experiments.search.space import (
    decode_value,
    encode_value,
    run_map_trials,
    sample_sobol,
)
from stereodev.experiments.validation.validator import validate_config
from tests.experiments.search.helpers import FakeTrainer, make_search


def test_sobol_sample_is_uniform_and_prefix_stable():
    search = make_search(config={})
    sample = sample_sobol(search, range(1024))
    assert sample_sobol(search, range(32, 40)) == sample[32:40]
    assert sample_sobol(make_search(config={}, seed=1), range(4)) != sample[:4]
    scales = np.log([parameters["network.init_scale"] for parameters in sample])
    assert stats.kstest(scales, "uniform", (np.log(0.01), np.log(300))).statistic < 0.01
    sizes = np.unique(
        [parameters["network.group_size"] for parameters in sample], return_counts=True
    )
    assert list(sizes[0]) == [5, 6, 7, 8, 9]
    assert np.ptp(sizes[1]) <= 2
    assert sum(parameters["stimuli.shared_items"] for parameters in sample) == 256
    find_costliest_parameters(search.config)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.integers(1, 500), st.integers(1, 500), st.floats(0, 1), st.booleans(), st.booleans())
def test_decode_value_stays_in_range_and_inverts_encode_value(
    low, width, unit_coordinate, log, is_integer
):
    values = FactorDomain.model_validate({"from": low, "to": low + width, "log": log})
    value = decode_value(values, unit_coordinate, is_integer)
    assert low <= value <= low + width
    assert isinstance(value, int) == is_integer
    assert decode_value(values, encode_value(values, value), is_integer) == pytest.approx(
        value, rel=5e-3
    )


def test_derived_factors_update_lists_and_preserve_other_values():
    config = validate_config({})
    derived_factors = {"filters.highest_frequency": 0.4, "filters.band_ratio": 2.5}
    changed = apply_parameters(config, derived_factors | {"filters.sigma_cycles": 0.2}).filters
    assert (changed.frequencies, changed.sigmas) == ((0.064, 0.16, 0.4), (3.12, 1.25, 0.5))
    halved = apply_parameters(config, {"filters.highest_frequency": 0.125}).filters
    assert halved.sigmas == (10, 5, 2.5)
    longer = {"training.total_iterations": 70}
    assert apply_parameters(config, longer).training.iterations == (20, 20, 30)
    shorter_start = longer | {"training.first_share": 0.1}
    assert apply_parameters(config, shorter_start).training.iterations == (7, 20, 43)
    swept = list_sweep_configs(
        validate_config({"sweep": {"factors": {"training.total_iterations": [7, 70]}}})
    )
    assert [swept_config.training.iterations for swept_config in swept] == [(2, 2, 3), (20, 20, 30)]


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ({"space": {"filters.temperature": {"from": 1, "to": 0.1}}}, "temperature: .*is empty"),
        ({"space": {"filters.temperature": []}}, "temperature: give choices"),
        ({"space": {"filters.temperature": {"from": 1}}}, "temperature: give choices"),
        ({"space": {"filters.temperature": {"from": 0, "to": 1, "log": True}}}, "above 0"),
        ({"space": {"filters.temprature": [1]}}, "Did you mean 'filters.temperature'"),
        ({"space": {"filters.phase_sign": {"from": 1, "to": 2}}}, "phase_sign = 1.0: .*unknown"),
        ({"space": {"network.units": {"from": 2.2, "to": 2.8}}}, "units = 2.2: .*integer"),
        ({"space": {"filters.sigmas": [[1, 1, 1]], "filters.sigma_cycles": [1]}}, "only one"),
        ({"space": {"filters.band_ratio": ["wide"]}}, "band_ratio: should be a number"),
        ({"space": {"schedules.B.1.blur": [1]}}, "schedules.B.1.blur = 1"),
        (
            {
                "space": {
                    "filters.locations": [8, 35],
                    "filters.temperature": [1, 2],
                    "network.group_size": {"from": 2, "to": 9},
                }
            },
            "^search.space: at filters.locations = 8 with network.group_size = 9.0: [^\n]*$",
        ),
        (
            {"space": {"training": {"first_share": [0.1, 0.6], "second_share": [0.1, 0.6]}}},
            "first_share = 0.6 with training.second_share = 0.6: .*leave none",
        ),
        ({"datasets": ["solid", "natural"], "space": {"stimuli.retina": [62]}}, "can't vary"),
        ({"hypotheses": ["beat_nd"]}, "Did you mean 'beats_nd'"),
        ({"datasets": ["pink"]}, "no hypothesis can be tested"),
        ({"settings": 100_000, "seeds": 100}, "exceed the limit"),
    ],
)
def test_validation_rejects_invalid_search_settings(search, message):
    with pytest.raises(InputError, match=message):
        find_costliest_parameters(validate_config({"search": search}))


def test_config_defines_goals_tasks_and_task_spaces():
    config = validate_config({"hypotheses": [{"model": "RD", "matches": "ND", "id": "custom"}]})
    sizes = {goal: len(claims) for goal, claims in build_goals(config).items()}
    assert sizes == {"custom": 3, "beats_nd": 6, "random": 3, "beats_rd": 6, "order": 4, "all": 19}
    assert len(list_optimization_tasks(config)) == 12
    space = restrict_search_space(config.search.space, "conjugate gradient")
    assert space["training.optimiser"].choices == ["polak-ribiere-plus", "polak-ribiere"]
    assert not space.keys() & {"stimuli.shared_items", "training.learning_rate"}
    assert get_goal_file_name("../a {b}") == "search-..%2Fa%20%7Bb%7D.yaml"


def test_trial_matches_study_at_same_parameters():
    config = {"datasets": ["planar"], "models": ["ND", "C2M", "ND-restart"]}
    search = make_search(config=config, seeds=3, space={"training.total_iterations": [6]})
    (row,) = run_map_trials(search, [0]).to_dict("records")
    study = apply_parameters(search.config, json.loads(row["setting"]))
    errors = run_seeds(study, search.draw_seeds(3, "map", 0)).groupby("model")["test_rmse"].mean()
    assert (row["model_rmse"], row["baseline_rmse"]) == pytest.approx(errors[["C2M", "ND"]], 1e-12)


def test_trials_train_only_required_models_on_distinct_seeds():
    trainer = FakeTrainer()
    run_map_trials(make_search(trainer, config={}, hypotheses=["order"]), range(8))
    assert {(dataset, *models) for dataset, models, _ in trainer.calls} == {
        ("solid", "C2M", "F2M", "C-CF-CMF", "F-CF-CMF")
    }
    first_seeds = {seeds[0] for *_, seeds in trainer.calls}
    assert len(first_seeds) == 8
    assert all(
        FIRST_CONFIRMATION_SEED + MAX_SEEDS < first_seed < 2**63 for first_seed in first_seeds
    )
