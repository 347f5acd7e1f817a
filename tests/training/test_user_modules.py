"""Tests that user-defined modules train as in a plain torch loop and are stored completely."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch

import stereodev
from stereodev.errors import InputError
from stereodev.learning import draw_items
from stereodev.models.modules import seed_torch
from stereodev.training.devices import limit_torch_threads
from tests.training import unusual_modules as modules
from tests.training.fixtures import create_user_factory, sample_training_rows

BATCH_SIZE, STEP_COUNT = 8, 4
TRAINING = {"autograd": {"steps": STEP_COUNT, "batch_items": BATCH_SIZE}}
MODULES = [
    modules.MaxNorm,
    modules.ClampedView,
    modules.ComplexBuffer,
    modules.ComplexParameter,
    modules.Unfreezing,
    modules.Freezing,
    modules.Lazy,
    modules.LateBuffer,
    modules.NonPersistentBuffer,
    modules.TrainReturnsNone,
    modules.CachedForEvaluation,
    modules.Hooked,
    modules.Recurrent,
    modules.BuiltOnFirstCall,
    modules.ContainerState,
]


def run_study(module_class, phase_lengths=(1, 3), **changes):
    settings = {
        "seeds": 1,
        "datasets": ["pink"],
        "models": ["A"],
        "schedules": {"A": [{"iterations": length} for length in phase_lengths]},
        "stimuli": {
            "min_disparity": -3,
            "train_items": 40,
            "validation_items": 12,
            "test_items": 12,
        },
        "network": {"kind": module_class},
        "training": TRAINING,
    }
    return stereodev.run(progress=False, **settings | changes)


@cache
def get_shared_study(module_class):
    """Return a study of `module_class` with the default settings. Tests must not modify it."""
    return run_study(module_class)


def compute_reference_predictions(module_class, config, iteration_count, left, right):
    module = create_user_factory(module_class, config.stimuli.retina).initialize_module(0)
    optimiser = torch.optim.Adam(module.parameters(), config.training.autograd.learning_rate)
    # The seed initialises lazy layers. The thread count affects rounding, which Adam can amplify.
    with seed_torch(0, "training", "0"), limit_torch_threads():
        for iteration in range(iteration_count):
            items = sample_training_rows(config, 0, iteration)
            batches = (torch.tensor(array).float().split(BATCH_SIZE) for array in items)
            for *eyes, disparity in zip(*batches, strict=True):
                optimiser.zero_grad()
                loss = torch.nn.functional.mse_loss(module(*eyes), disparity)
                if loss.requires_grad:
                    loss.backward()
                optimiser.step()
    module.eval()
    return module(torch.tensor(left).float(), torch.tensor(right).float()).detach().numpy()


@pytest.mark.parametrize("module_class", MODULES)
def test_each_phase_equals_plain_torch_loop(module_class):
    study = get_shared_study(module_class)
    network = study.network("pink", "A")
    left, right, disparity = draw_items("pink", study.config.stimuli, 0)["test"]
    for phase_index, iteration_count in enumerate([1, 4]):
        expected = compute_reference_predictions(
            module_class, study.config, iteration_count, left, right
        )
        assert network.predict(left, right, stage=phase_index) == pytest.approx(expected, abs=1e-5)
    assert study.runs["test_rmse"][0] == pytest.approx(
        np.sqrt(np.mean((expected - disparity) ** 2))
    )


@pytest.mark.parametrize("module_class", [*MODULES, modules.Growing])
@pytest.mark.usefixtures("lazy_tables")
def test_resumed_network_equals_uninterrupted_run(module_class):
    short, uninterrupted = run_study(module_class, [2]), run_study(module_class, [2, 1])
    items = sample_training_rows(short.config, 0, 2)
    resumed, expected = (
        short.network("pink", "A").resumed(*items),
        uninterrupted.network("pink", "A"),
    )
    assert np.array_equal(resumed.predict(*items[:2]), expected.predict(*items[:2]))
    assert not np.array_equal(resumed.weights[0], resumed.weights[1])


@pytest.mark.parametrize("module_class", [modules.Hooked, modules.Unfreezing, modules.Lazy])
def test_reared_network_equals_plain_torch_loop(module_class):
    rearing = {"seeds": 1, "conditions": ["misaligned"], "onsets": [1], "durations": [1], "life": 3}
    study = run_study(module_class, parts=["rearing"], rearing=rearing)
    left, right, _ = draw_items("pink", study.config.stimuli, 0)["test"]
    expected = compute_reference_predictions(module_class, study.config, 3, left, right)
    assert study.reared().predict(left, right) == pytest.approx(expected, abs=1e-5)
    assert study.rearing["test_rmse"].nunique() == 2


def test_parameters_created_in_forward_are_trained_and_stored():
    network = get_shared_study(modules.Growing).network("pink", "A")
    first, last = network.module(0), network.module(1)
    assert (len(first.offsets), len(last.offsets)) == (1, 3)
    assert not torch.equal(first.shortcut.weight, last.shortcut.weight)
    assert (last.offsets != 0).all()


def test_hidden_returns_recurrent_layer_sequence():
    network = get_shared_study(modules.Recurrent).network("pink", "A")
    left, right = np.random.default_rng(0).random((2, 5, 62))
    activity, read_out = network.hidden(left, right, layer="memory"), network.module().read_out
    assert activity.shape == (5, 3, 8)
    estimates = read_out(torch.tensor(activity[:, -1]))[:, 0].detach().numpy()
    assert estimates == pytest.approx(network.predict(left, right), abs=1e-6)


def test_hidden_rejects_uncalled_layer():
    network = get_shared_study(modules.Lazy).network("pink", "A")
    with pytest.raises(ValueError, match="layer 'unused'"):
        network.hidden(*np.ones((2, 5, 62)), layer="unused")


def test_unserializable_state_is_rejected():
    with pytest.raises(InputError, match=r"ObjectState gives other estimates.*a buffer"):
        run_study(modules.ObjectState)


def test_unseeded_training_noise_is_rejected():
    with pytest.raises(
        InputError, match=r"UnseededNoise gives other outputs.*any noise with torch"
    ):
        run_study(modules.UnseededNoise)


def test_sgd_trains_sparse_gradients():
    training = {"autograd": TRAINING["autograd"] | {"optimiser": "sgd"}}
    network = run_study(modules.SparseEmbedding, training=training).network("pink", "A")
    assert not torch.equal(network.module(0).offsets.weight, network.module(1).offsets.weight)


def test_serialized_state_is_reproducible():
    first, second = get_shared_study(modules.Lazy).networks, run_study(modules.Lazy).networks
    pd.testing.assert_frame_equal(first, second, check_exact=True)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("module_class", [c for c in MODULES if c is not modules.ClampedView])
def test_cuda_trained_module_predicts_and_resumes_on_cpu(module_class):
    study = run_study(module_class, training=TRAINING | {"device": "cuda"})
    network = study.network("pink", "A")
    left, right, _ = draw_items("pink", study.config.stimuli, 0)["test"]
    stored = study.networks["test_predictions"][0]
    assert network.predict(left, right) == pytest.approx(stored, abs=1e-2)
    assert len(network.resumed(*sample_training_rows(study.config, 0, 4)).weights) == 3


@pytest.mark.parametrize(("kind", "weight_count"), [("cells", 993), (modules.Energy, 161)])
@pytest.mark.usefixtures("lazy_tables")
def test_weights_have_one_row_per_phase(kind, weight_count):
    study = run_study(kind)
    network = study.network("pink", "A")
    assert network.weights.shape == (2, weight_count)
    resumed = network.resumed(*sample_training_rows(study.config, 0, 4))
    assert resumed.weights.shape == (3, weight_count)


def test_growing_module_has_one_weight_vector_per_phase():
    first, last = get_shared_study(modules.Growing).network("pink", "A").weights
    assert len(last) == len(first) + 2
