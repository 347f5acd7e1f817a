import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from stereodev.config.cells import CellSettings
from stereodev.models.modules import flatten_weights
from stereodev.training.vectorized_state import bind_weights
from tests.training.fixtures import create_cells_factory

cell_settings = st.builds(
    CellSettings,
    count=st.integers(1, 5),
    width=st.integers(2, 9),
    positions=st.integers(1, 4),
    units=st.integers(1, 5),
    semisaturation=st.floats(0.001, 1),
    start=st.sampled_from(["random", "gabor"]),
)


def compute_reference_prediction(module, left, right):
    """Evaluate the module's equations for one pair, looping over cells, subunits and positions."""
    settings, weights = (
        module.settings,
        {k: v.double().numpy() for k, v in module.state_dict().items()},
    )
    stride = (len(left) - settings.width) // max(settings.positions - 1, 1)
    energy = np.zeros(settings.count)
    for cell in range(settings.count):
        for start in stride * np.arange(settings.positions):
            for left_field, right_field in weights["fields"][cell]:
                drive = sum(
                    left_field[x] * (left[start + x] - 0.5)
                    + right_field[x] * (right[start + x] - 0.5)
                    for x in range(settings.width)
                )
                energy[cell] += drive**2 / settings.positions
    response = energy / (settings.semisaturation + energy.sum())
    return weights["output_bias"][0] + sum(
        weights["output"][0, unit]
        * np.tanh(weights["hidden"][unit] @ response + weights["hidden_bias"][unit, 0])
        for unit in range(settings.units)
    )


@given(cell_settings, st.integers(12, 30), st.integers(0, 99))
def test_cells_match_reference_implementation(settings, retina, seed):
    rng, factory = np.random.default_rng(seed), create_cells_factory(retina, settings)
    weights = flatten_weights(factory.initialize_module(seed))
    module = bind_weights(factory, weights + torch.tensor(rng.normal(0, 0.2, len(weights))).float())
    left, right = rng.random((2, 3, retina), np.float32)
    expected = [
        compute_reference_prediction(module, *item) for item in zip(left, right, strict=True)
    ]
    estimates = module(torch.tensor(left), torch.tensor(right)).detach()
    assert estimates.numpy() == pytest.approx(expected, abs=1e-5)


def test_forward_does_not_modify_images():
    left, right = torch.rand(2, 4, 16)
    before = torch.stack([left, right])
    create_cells_factory(16, CellSettings(positions=1)).initialize_module(0)(left, right)
    assert torch.equal(torch.stack([left, right]), before)


def test_initialization_is_seeded_and_restores_torch_rng():
    factory, state = create_cells_factory(62, CellSettings()), torch.get_rng_state()
    first, repeated, other = (
        flatten_weights(factory.initialize_module(seed)) for seed in (1, 1, 2)
    )
    assert torch.equal(first, repeated)
    assert not torch.equal(first, other)
    assert torch.equal(torch.get_rng_state(), state)
