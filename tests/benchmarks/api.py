"""Benchmark the run times of `draw_items`, `binocular_energy` and `TrainedNetwork.predict`."""

from timeit import repeat

import numpy as np

from stereodev.experiments.validation.validator import validate_config
from stereodev.learning import binocular_energy, draw_items
from stereodev.models.paper import initialize_weights
from stereodev.models.trained_network import TrainedNetwork
from tests.benchmarks.measuring import print_header, print_row

ITEM_COUNTS = (250, 2500, 25_000)


def compute_reference_energy(left, right):
    """Return the default filters' energies |l + r exp(iδφ)|², computed with plain NumPy."""
    x = (np.arange(62) - np.arange(35)[:, None, None] * 62 / 35 + 31) % 62 - 31
    octave = 2.0 ** np.arange(3)[:, None]
    omega, sigma = 0.0625 * octave, 5 / octave
    gabors = np.exp(-(x**2) / (2 * sigma**2) + 2j * np.pi * omega * x) / (
        np.sqrt(2 * np.pi) * sigma
    )
    eyes = (((eye - 0.5) @ gabors.reshape(-1, 62).T).reshape(-1, 35, 3, 1) for eye in (left, right))
    return np.abs(next(eyes) + next(eyes) * np.exp(1j * np.linspace(0, -np.pi / 2, 10))) ** 2


def measure_milliseconds(function, *arguments):
    """Return the minimum wall time over five calls of `function(*arguments)`, in milliseconds."""
    return 1e3 * min(repeat(lambda: function(*arguments), number=1, repeat=5))


def main():
    print_header("Items", "`draw_items`", "`binocular_energy`", "Plain NumPy", "Ratio", "`predict`")
    for item_count in ITEM_COUNTS:
        config = validate_config({"stimuli": {"train_items": item_count}})
        left, right, _ = draw_items("noisy", config.stimuli, 0)["train"]
        shape = config.filters.shape
        weights = initialize_weights(config.network, shape, 0)[None]
        mask = np.ones((1, *shape), bool)
        network = TrainedNetwork(
            "noisy", "ND", 0, weights, mask, 62, config.filters, config.network
        )
        np.testing.assert_allclose(
            binocular_energy(left, right), compute_reference_energy(left, right), atol=1e-12
        )

        energy_ms = measure_milliseconds(binocular_energy, left, right)
        reference_ms = measure_milliseconds(compute_reference_energy, left, right)
        draw_ms = measure_milliseconds(draw_items, "noisy", config.stimuli, 0)
        predict_ms = measure_milliseconds(network.predict, left, right)
        times = [f"{ms:.1f} ms" for ms in (draw_ms, energy_ms, reference_ms, predict_ms)]
        print_row(f"{item_count:,}", *times[:3], f"{reference_ms / energy_ms:.1f}", times[3])
