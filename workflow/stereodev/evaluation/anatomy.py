"""Weight and hidden-unit statistics of the paper's network, initially and after each phase."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import pandas as pd
import torch

from stereodev.models.interfaces import EvaluationInputs
from stereodev.models.paper import (
    compute_net_input,
    gather_group_inputs,
    initialize_weights,
    split_weights,
)
from stereodev.models.trained_network import TrainedNetwork

COLUMNS = ["dataset", "model", "seed", "phase", "measure", "value"]
# Within this distance of 0 or 1, a logistic unit has under a fifth of its maximum slope.
SATURATION_MARGIN = 0.05
DISPARITY_BIN_COUNT = 4
MAX_SEED_COUNT = 30  # the table is descriptive, and no statistical test reads it


def build_anatomy_table(evaluations: Iterable[EvaluationInputs]) -> pd.DataFrame:
    """Return a table with one row per network, training phase and measure.

    The activations are computed on the test batches. Phase 0 denotes the initial weights.
    """
    rows = []
    nonempty = (evaluation for evaluation in evaluations if evaluation.models)
    for models, test_batches in islice(nonempty, MAX_SEED_COUNT):
        encoded: dict[str, np.ndarray] = {}  # by data set
        for model in models:
            if not isinstance(model, TrainedNetwork):  # other kinds have other layers
                continue
            batch = test_batches[model.dataset]
            if model.dataset not in encoded:
                encoded[model.dataset] = model.encode_images(batch.left, batch.right)
            measurements = _measure_anatomy(model, encoded[model.dataset], batch.disparity)
            rows += [(model.dataset, model.model, model.seed, *row) for row in measurements]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"seed": int, "phase": int, "value": float})


def _measure_anatomy(
    network: TrainedNetwork, encoded: np.ndarray, disparity: np.ndarray
) -> Iterator[tuple[int, str, float]]:
    """Yield `(phase, measure, value)` for the initial weights and the weights after each phase."""
    shape = network.filters.shape
    initial_weights = initialize_weights(network.network, shape, network.seed)
    for phase, weights in enumerate([initial_weights, *network.weights]):
        mask = torch.tensor(network.visible[max(phase - 1, 0)][None], dtype=torch.float32)
        inputs = gather_group_inputs([torch.from_numpy(encoded)], network.network, mask)
        incoming, _, _ = split_weights(torch.tensor(weights[None]), inputs.shape[2])
        hidden = compute_net_input(incoming, inputs).sigmoid_()[0, ..., : len(disparity)].numpy()
        band_rms = incoming[0, :, :-1].unflatten(1, (shape[0], -1)).square().mean((0, 2)).sqrt()
        for band, rms in zip(network.filters.band_names, band_rms.tolist(), strict=True):
            yield phase, f"weight on band {band}", rms
        yield phase, "saturation", compute_saturated_fraction(hidden)
        pooled = hidden.sum(0, dtype=float)  # the output unit's input, shape (units, items)
        yield phase, "tuning", compute_explained_variance(pooled, disparity)
        yield phase, "likeness", compute_mean_correlation(pooled)


def compute_saturated_fraction(activations: np.ndarray) -> float:
    """Return the fraction of `activations` within `SATURATION_MARGIN` of 0 or 1."""
    return float(np.mean(np.abs(activations - 0.5) > 0.5 - SATURATION_MARGIN))


def compute_explained_variance(activations: np.ndarray, disparity: np.ndarray) -> float:
    """Return the mean, over units, of the fraction of variance that binned `disparity` explains.

    `activations` has shape (units, items). A unit with constant activation contributes 0.
    """
    edges = np.histogram_bin_edges(disparity, DISPARITY_BIN_COUNT)[1:-1]
    _, bins, counts = np.unique(
        np.digitize(disparity, edges), return_inverse=True, return_counts=True
    )
    curves = activations @ np.eye(len(counts))[bins] / counts
    total = activations.var(axis=1)
    explained = curves[:, bins].var(axis=1)
    return float(np.divide(explained, total, out=np.zeros_like(total), where=total > 0).mean())


def compute_mean_correlation(activations: np.ndarray) -> float:
    """Return the mean absolute correlation between the non-constant rows of `activations`.

    A result of 1 means that all units are redundant. The result is NaN if fewer than two rows are
    non-constant.
    """
    varying = activations[activations.var(axis=1) > 0]
    if len(varying) < 2:
        return np.nan
    return float(np.abs(np.corrcoef(varying)[np.triu_indices(len(varying), 1)]).mean())
