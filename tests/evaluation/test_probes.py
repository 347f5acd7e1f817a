"""Test the probes on a network that was trained on the low-frequency band only."""

import numpy as np
import pytest

from stereodev.config.viewing import Phase
from stereodev.data.datasets import open_dataset
from stereodev.evaluation.probes import run_probes
from stereodev.experiments.validation.validator import validate_config
from stereodev.models.trained_network import TrainedNetwork
from stereodev.training.full_batch import FullBatchOptimisation
from tests.reference import load_encoded_splits

CONFIG = validate_config({})


@pytest.fixture(scope="module")
def training_result():
    data = {0: load_encoded_splits(CONFIG, "planar", 0)}
    optimisation = FullBatchOptimisation(data, CONFIG.network, CONFIG.training)
    return optimisation.train_schedule([Phase(bands=["low"], iterations=30)])


@pytest.fixture(scope="module")
def network(training_result):
    weights, mask = training_result.weights[0], training_result.input_mask[0]
    return TrainedNetwork("planar", "low", 0, weights, mask, 62, CONFIG.filters, CONFIG.network)


@pytest.fixture(scope="module")
def batches():
    datasets = ("solid", "planar")
    return {name: open_dataset(name, CONFIG, {}).load_splits(0)["test"] for name in datasets}


@pytest.fixture(scope="module")
def probe_values(network, batches):
    measurements = run_probes([network], batches, CONFIG)
    return {(probe, condition): value for _, probe, condition, value in measurements}


def test_transfer_probe_equals_test_rmse(probe_values, training_result, network, batches):
    expected = training_result.scores["rmse"].test[0]
    assert probe_values["transfer", "planar"] == pytest.approx(expected, rel=1e-4)
    left, right, disparity = batches["solid"].to_rows()
    expected = np.sqrt(np.mean((network.predict(left, right) - disparity) ** 2))
    assert probe_values["transfer", "solid"] == pytest.approx(expected)


def test_band_ablation_affects_only_visible_band(probe_values):
    for band in ("medium", "high"):
        assert probe_values["band removed", band] == probe_values["transfer", "planar"]
    assert probe_values["band removed", "low"] > 1


def test_dot_probe_recovers_disparity_and_inverts_for_anti_correlated_dots(probe_values):
    correlated = [probe_values["correlated dots", str(disparity)] for disparity in range(4)]
    np.testing.assert_allclose(correlated, range(4), atol=0.3)
    assert probe_values["anti-correlated dots", "0"] > probe_values["anti-correlated dots", "3"]
