from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from stereodev.config.schedules import BUILT_IN_SCHEDULES
from stereodev.data.batch import EncodedBatch
from stereodev.experiments.validation.validator import validate_config
from stereodev.learning import draw_items
from stereodev.models.paper import initialize_weights
from stereodev.models.trained_network import TrainedNetwork
from stereodev.training.full_batch import FullBatchOptimisation
from stereodev.transforms.filter_masks import create_filter_mask
from stereodev.transforms.schedules import resolve_schedules
from tests.reference import (
    build_input_matrix,
    compute_loss_and_gradient,
    load_encoded_splits,
    train_reference_network,
)

DEFAULT_CONFIG = validate_config({})


@cache
def get_splits(seed, dataset="solid"):
    return load_encoded_splits(DEFAULT_CONFIG, dataset, seed)


def train_model(data, model="C2M", **raw_config):
    config = validate_config(raw_config)
    optimisation = FullBatchOptimisation(data, config.network, config.training)
    return optimisation.train_schedule(resolve_schedules(config)[model])


def test_cached_schedule_prefixes_do_not_change_results():
    config = validate_config({"schedules": {"longer": [{"iterations": 11, "bands": ["low"]}]}})
    arguments = {seed: get_splits(seed, "planar") for seed in (0, 1)}, config.network
    shared = FullBatchOptimisation(*arguments, config.training)
    for schedule in resolve_schedules(config).values():
        expected = FullBatchOptimisation(*arguments, config.training).train_schedule(schedule)
        np.testing.assert_equal(vars(shared.train_schedule(schedule)), vars(expected))


@pytest.mark.parametrize("model", ["C2M", "F2M", "RD", "C-CF-CMF"])
@pytest.mark.parametrize("sharing", ["locations", "groups"])
def test_masked_filters_do_not_affect_phase_weights(model, sharing):
    expected = train_model({0: get_splits(0)}, model, network={"sharing": sharing}).weights
    for phase_index in (0, 1):
        mask = create_filter_mask(BUILT_IN_SCHEDULES[model][phase_index].bands, (3, 10, 35), 0)[
            ..., None
        ]
        corrupted = {
            name: EncodedBatch(np.where(mask, features, np.float32(7)), labels)
            for name, (features, labels) in get_splits(0).items()
        }
        weights = train_model({0: corrupted}, model, network={"sharing": sharing}).weights
        assert (weights[0, phase_index] == expected[0, phase_index]).all()
        assert (weights[0, phase_index + 1] != expected[0, phase_index + 1]).any()


@settings(max_examples=20)
@given(
    st.sampled_from(list(BUILT_IN_SCHEDULES)),
    st.sampled_from(["polak-ribiere", "polak-ribiere-plus"]),
    st.sampled_from([0.001, 0.1, 1, 30]),
    st.sampled_from(["solid", "noisy", "planar"]),
)
def test_conjugate_gradient_never_increases_training_error(model, optimiser, scale, dataset):
    data = {seed: get_splits(seed, dataset) for seed in range(3)}
    result = train_model(
        data, model, network={"init_scale": scale}, training={"optimiser": optimiser}
    )
    is_within_phase = np.diff(result.curve_iteration[0]) == 1
    assert is_within_phase.sum() == 35
    assert (np.diff(result.train_curve)[:, is_within_phase] <= 0).all()
    assert (result.scores["rmse"].train < result.train_curve[:, 0]).all()


@pytest.mark.parametrize(
    "raw_config",
    [
        {},
        {"network": {"sharing": "groups"}},
        {"network": {"groups": 3, "units": 5, "init_scale": 2}},
        {"training": {"optimiser": "momentum"}},
    ],
)
@pytest.mark.parametrize("model", ["RD", "F2M"])
def test_seed_result_is_bitwise_independent_of_batch(model, raw_config):
    data = {seed: get_splits(seed) for seed in (4, 2, 0, 3, 1)}
    batched = train_model(data, model, **raw_config).to_columns()
    for row, seed in enumerate(batched["seed"]):
        single = train_model({seed: data[seed]}, model, **raw_config).to_columns()
        for name, values in single.items():
            np.testing.assert_array_equal(values[0], batched[name][row], name)


@pytest.mark.parametrize(
    ("dataset", "max_rmse"), [("solid", 0.19), ("noisy", 0.52), ("planar", 0.18)]
)
def test_nd_model_mean_test_rmse_is_below_bound(dataset, max_rmse):
    data = {seed: load_encoded_splits(DEFAULT_CONFIG, dataset, seed) for seed in range(40)}
    assert train_model(data, "ND").to_columns()["test_rmse"].mean() <= max_rmse


def test_training_error_does_not_exceed_scipy_reference():
    data = {seed: get_splits(seed, "noisy") for seed in range(8)}
    schedule = resolve_schedules(DEFAULT_CONFIG)["C2M"]
    reference_errors = [
        train_reference_network(splits, schedule, DEFAULT_CONFIG.network, seed).train_rmse
        for seed, splits in data.items()
    ]
    assert train_model(data).to_columns()["train_rmse"].mean() <= np.mean(reference_errors)


def test_momentum_matches_update_equation():
    features, labels = get_splits(0)["train"]
    inputs = build_input_matrix(features, np.ones((3, 10, 35)), DEFAULT_CONFIG.network)
    weights, velocity = initialize_weights(DEFAULT_CONFIG.network, (3, 10, 35), 0).astype(float), 0
    for _ in range(6):
        _, gradient = compute_loss_and_gradient(weights, inputs, labels, 4)
        velocity = 0.5 * velocity - 0.002 * gradient / 250
        weights += velocity
    training = {"optimiser": "momentum", "momentum": 0.5, "learning_rate": 0.002, "iterations": 6}
    result = train_model({0: get_splits(0)}, "ND", training=training)
    np.testing.assert_allclose(result.weights[0, 0], weights, atol=1e-6)


@pytest.mark.parametrize("model", ["RD", "F2M"])
def test_stored_weights_reproduce_stored_errors(model):
    result, config = train_model({1: get_splits(1)}, model), DEFAULT_CONFIG
    splits = draw_items("solid", config.stimuli, 1)
    weights, mask = result.weights[0], result.input_mask[0]
    network = TrainedNetwork("solid", model, 1, weights, mask, 62, config.filters, config.network)

    def assert_rmse(split, phase_index, expected):
        left, right, disparity = splits[split]
        rmse = np.sqrt(np.mean((network.predict(left, right, phase_index) - disparity) ** 2))
        assert rmse == pytest.approx(expected, rel=1e-4)

    for phase_index, curve_index in enumerate([10, 21, 37]):
        assert_rmse("train", phase_index, result.train_curve[0, curve_index])
        assert_rmse("validation", phase_index, result.validation_curve[0, curve_index])
    assert_rmse("test", -1, result.scores["rmse"].test[0])
    predictions = network.predict(splits["test"].left, splits["test"].right)
    np.testing.assert_allclose(predictions, result.test_predictions[0], atol=1e-4)


def test_early_stopping_error_equals_error_of_truncated_training():
    splits = get_splits(0, "noisy")
    features, labels = splits["train"]
    data = {0: splits | {"train": EncodedBatch(features[..., :12].copy(), labels[:12])}}
    full = train_model(data, "ND-restart", training={"iterations": [60, 60, 60]})
    iteration = int(full.early_stopping_iteration[0])
    assert 0 < iteration < 60  # twelve items are overfitted within the first phase
    expected = train_model(data, "ND", training={"iterations": iteration}).scores["rmse"].test[0]
    assert full.scores["rmse"].early_stopping_test[0] == pytest.approx(expected, rel=1e-5)


def test_held_out_labels_do_not_affect_weights():
    corrupted = {
        name: EncodedBatch(features, labels + (name != "train"))
        for name, (features, labels) in get_splits(0).items()
    }
    assert (train_model({0: corrupted}).weights == train_model({0: get_splits(0)}).weights).all()


def test_excessive_learning_rate_is_flagged_as_diverged():
    training = {"optimiser": "momentum", "learning_rate": 1e3}
    assert train_model({0: get_splits(0)}, training=training).diverged


def test_diverged_run_does_not_affect_other_runs_in_batch():
    corrupted = {
        name: EncodedBatch(features * np.nan, labels)
        for name, (features, labels) in get_splits(1).items()
    }
    columns = train_model({0: get_splits(0), 1: corrupted}).to_columns()
    assert columns["diverged"].tolist() == [False, True]
    assert np.isnan(columns["test_rmse"][1])
    assert columns["test_rmse"][0] == train_model({0: get_splits(0)}).to_columns()["test_rmse"][0]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="requires a CUDA device")
@pytest.mark.parametrize("model", ["ND", "RD", "C2M"])
def test_cuda_training_matches_cpu(model):
    data = {seed: get_splits(seed) for seed in range(4)}
    cpu, cuda = (
        train_model(data, model, training={"iterations": [2, 2, 2], "device": device}).to_columns()
        for device in ("cpu", "cuda")
    )
    np.testing.assert_allclose(cuda["test_rmse"], cpu["test_rmse"], rtol=1e-3)
