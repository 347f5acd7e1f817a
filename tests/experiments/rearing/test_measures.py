"""Tests of the cell metrics on receptive fields with known properties."""

import numpy as np
import pytest
import torch

from stereodev.config.cells import CellSettings
from stereodev.experiments.rearing.measures import (
    compute_tuning_curves,
    make_response_function,
    measure_cells,
)
from stereodev.models.modules import flatten_weights
from stereodev.report.rearing_cells import extract_receptive_fields
from tests.training.fixtures import create_cells_factory

DISPARITIES = np.arange(-3, 4)
POSITIONS = np.arange(16) - 7.5


def make_gabor_pair(wavelength, shift=0):
    """Return a quadrature pair of Gabor filters, as an array of shape (2, pixel_count)."""
    gabor = np.exp(-((POSITIONS - shift) ** 2) / 8 + 2j * np.pi * (POSITIONS - shift) / wavelength)
    return np.stack([gabor.real, gabor.imag])


def measure_single_cell(left, right):
    factory = create_cells_factory(62, CellSettings(count=1))
    cell = factory.initialize_module(0)
    cell.fields.data = torch.tensor(np.stack([left, right], axis=1))[None].float()
    weights = flatten_weights(cell)
    assert extract_receptive_fields(weights.numpy(), CellSettings(count=1))[
        0, :, 1
    ] == pytest.approx(right, abs=1e-6)
    metrics = measure_cells(make_response_function(cell), 62, DISPARITIES)
    return {name: values.item() for name, values in metrics.items()}


@pytest.mark.parametrize("shift", [-2, 0, 1])
def test_cell_metrics_match_closed_form_for_shifted_gabor_fields(shift):
    cell = measure_single_cell(make_gabor_pair(4), make_gabor_pair(4, shift))
    assert cell["preferred_disparity"] == shift
    assert cell["ocular_dominance"] == pytest.approx(0, abs=1e-3)
    assert cell["eye_match"] == pytest.approx(1, abs=1e-3)
    # At half a wavelength, the inputs cancel in proportion to the envelope overlap, exp(-2² / 16).
    trough = 1 - np.exp(-1 / 4)
    assert cell["tuning"] == pytest.approx((2 - trough) / (2 + trough), abs=1e-3)


@pytest.mark.parametrize(("gain", "dominance"), [(0, 1), (0.5, 0.6), (2, -0.6)])
def test_ocular_dominance_depends_on_squared_gain(gain, dominance):
    assert measure_single_cell(make_gabor_pair(4), gain * make_gabor_pair(4))[
        "ocular_dominance"
    ] == pytest.approx(dominance)


def test_metrics_detect_monocular_cell_and_mismatched_receptive_fields():
    assert measure_single_cell(make_gabor_pair(4), 0 * make_gabor_pair(4))[
        "tuning"
    ] == pytest.approx(0, abs=1e-6)
    assert measure_single_cell(make_gabor_pair(2.5), make_gabor_pair(12))["eye_match"] < 0


def test_tuning_curve_matches_monte_carlo_mean():
    factory = create_cells_factory(62, CellSettings())
    compute_response = make_response_function(factory.initialize_module(0))
    dots = np.random.default_rng(0).choice([-1.0, 1.0], (4000, 62))
    sampled = np.stack(
        [compute_response(dots, np.roll(dots, d, 1)).mean(1) for d in DISPARITIES], 1
    )
    assert compute_tuning_curves(compute_response, 62, DISPARITIES) == pytest.approx(
        sampled, rel=0.05
    )


def test_gabor_initialization_is_binocular_and_spans_disparities():
    factory = create_cells_factory(62, CellSettings(start="gabor"))
    cells = measure_cells(make_response_function(factory.initialize_module(0)), 62, DISPARITIES)
    assert np.abs(cells["ocular_dominance"]).max() < 0.01
    assert cells["eye_match"].min() > 0.9
    assert {-3, 3} < set(cells["preferred_disparity"])
