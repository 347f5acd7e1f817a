"""A NumPy and SciPy implementation of the paper's network, used by tests and benchmarks."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from stereodev.data.datasets import open_dataset
from stereodev.models.paper import compute_group_locations, initialize_weights
from stereodev.transforms.energy import encode_splits
from stereodev.transforms.filter_masks import create_filter_mask


class ReferenceResult(NamedTuple):
    train_rmse: float
    test_rmse: float
    validation_curve: list[float]


def load_encoded_splits(config, dataset, seed):
    """Return the features and disparities of each split of a synthetic `dataset`."""
    return encode_splits(open_dataset(dataset, config, {}).load_splits(seed), config.filters)


def build_input_matrix(features, mask, network):
    """Return the masked `features` as a matrix of shape (input_count + 1, groups * items).

    The last row contains ones for the bias. The features of locations that share weights are
    summed.
    """
    location_count, item_count = features.shape[2:]
    locations = compute_group_locations(network, location_count)
    features = features.reshape(-1, location_count, item_count)
    mask = mask.reshape(-1, location_count)
    if network.sharing == "groups":
        inputs = (features * mask[..., None])[:, locations.T]
    else:
        connectivity = np.eye(location_count, dtype=np.float32)[locations].sum(1)
        inputs = (connectivity * mask[:, None]) @ features
    inputs = inputs.reshape(-1, network.groups * item_count)
    return np.vstack([inputs, np.ones(inputs.shape[1])])


def run_forward_pass(weights, inputs, labels, unit_count):
    """Return the hidden activations, their sums over groups, and the residuals from `labels`."""
    incoming = weights[: -unit_count - 1].reshape(unit_count, -1)
    outgoing = weights[-unit_count - 1 : -1]
    # This is faster than scipy.special.expit, which isn't vectorised.
    hidden = 1 / (1 + np.exp(-np.maximum(incoming @ inputs, -500)))
    hidden = hidden.reshape(unit_count, -1, len(labels))
    pooled = hidden.sum(1)
    return hidden, pooled, outgoing @ pooled + weights[-1] - labels


def compute_loss_and_gradient(weights, inputs, labels, unit_count):
    """Return the summed squared error and its gradient with respect to `weights`."""
    hidden, pooled, residual = run_forward_pass(weights, inputs, labels, unit_count)
    delta = hidden * (1 - hidden) * np.outer(weights[-unit_count - 1 : -1], residual)[:, None]
    incoming = (delta.reshape(unit_count, -1) @ inputs.T).ravel()
    gradient = np.concatenate([incoming, pooled @ residual, [residual.sum()]])
    return residual @ residual, 2 * gradient


def train_reference_network(splits, schedule, network, seed, validate=False):
    """Train one network on `splits` with SciPy's conjugate gradient method, and return its errors.

    If `validate` is true, also record the validation RMSE at every iteration.
    """
    shape = splits["train"].features.shape[:3]
    weights, curve = initialize_weights(network, shape, seed).astype(float), []

    def build_arguments(split, mask):
        features, labels = splits[split]
        return build_input_matrix(features, mask, network), labels, network.units

    def compute_rmse(weights, arguments):
        return np.sqrt(np.mean(run_forward_pass(weights, *arguments)[2] ** 2))

    for phase in schedule:
        mask, iterates = create_filter_mask(phase.bands, shape, seed), [weights]
        fit = minimize(
            compute_loss_and_gradient,
            weights,
            build_arguments("train", mask),
            method="CG",
            jac=True,
            callback=iterates.append,
            options={"maxiter": phase.iterations},
        )
        weights = fit.x
        if validate:
            arguments = build_arguments("validation", mask)
            curve += [compute_rmse(iterate, arguments) for iterate in iterates]
    train_rmse = np.sqrt(fit.fun / len(splits["train"].disparity))
    return ReferenceResult(train_rmse, compute_rmse(weights, build_arguments("test", mask)), curve)
