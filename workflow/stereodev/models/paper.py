"""The forward pass of the paper's network, vectorised over runs.

    estimate = c + Σ_groups Σ_units v[unit] · logistic(W[unit] · inputs[group])

A run's weights are one vector that concatenates W, v and c. W has shape (units, inputs + 1), and
its last column holds the biases. The inputs are ordered by band, then by offset, and then, with
`sharing: groups`, by location within the group.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from stereodev.config.training import NetworkSettings
from stereodev.data.batch import create_random_stream

# torch processes the last elements of a tensor with scalar code, which rounds differently from its
# SIMD code. Padding the item axis to a multiple of this value avoids the scalar code, so that a
# run's result doesn't depend on its index in the batch.
ITEM_ALIGNMENT = 32
MAX_ACTIVATION_COUNT = 30_000_000  # hidden activations of one run in one forward pass


class Subnetwork(NamedTuple):
    """The indices of the inputs and weights that are used when only some bands are visible."""

    input_indices: Tensor  # into axis 2 of the result of `gather_group_inputs`
    weight_indices: Tensor  # into the weight vector


def compute_group_locations(settings: NetworkSettings, location_count: int) -> np.ndarray:
    """Return the indices of each group's input locations, of shape (groups, group_size)."""
    last_start = location_count - settings.group_size
    starts = np.linspace(0, last_start, settings.groups).round().astype(int)
    return starts[:, None] + np.arange(settings.group_size)


def initialize_weights(settings: NetworkSettings, shape: Sequence[int], seed: int) -> np.ndarray:
    """Return the initial weight vector of `seed`, for a filter bank of the given `shape`.

    The weights are drawn uniformly from -`settings.init_scale` to `settings.init_scale`.
    """
    count = settings.count_parameters(shape)
    scale = settings.init_scale
    return create_random_stream(seed, "weights").uniform(-scale, scale, count).astype(np.float32)


def gather_group_inputs(
    features: Sequence[Tensor], settings: NetworkSettings, masks: Tensor | None = None
) -> Tensor:
    """Return the inputs of each group, of shape (runs, groups, inputs + 1, padded items).

    `features` holds an array of shape (bands, offsets, locations, items) for each run. The optional
    `masks` has shape (runs, bands, offsets, locations). The item axis is padded with zeros. If a
    unit shares its weights across locations, this function sums the features over those locations,
    so that training doesn't repeat the sum.
    """
    shape, item_count = features[0].shape[:3], features[0].shape[3]
    indices = _build_filter_indices(settings, shape).to(features[0].device)
    padded_count = -(-item_count // ITEM_ALIGNMENT) * ITEM_ALIGNMENT
    input_count = settings.count_inputs(shape)
    inputs = features[0].new_empty(len(features), settings.groups, input_count, padded_count)
    inputs[..., item_count:] = 0
    inputs[:, :, -1] = 1
    for run, responses in enumerate(features):
        mask = None if masks is None else masks[run].take(indices)
        # `embedding_bag` sums the selected rows, and is limited only by memory bandwidth.
        sums = embedding_bag(indices, responses.flatten(0, 2), mode="sum", per_sample_weights=mask)
        inputs[run, :, :-1, :item_count] = sums.view(settings.groups, -1, item_count)
    return inputs


@lru_cache(maxsize=8)
def _build_filter_indices(settings: NetworkSettings, shape: tuple[int, ...]) -> Tensor:
    """Return the indices of the filters that are summed into each input of each group.

    The result has one row for each pair of a group and an input.
    """
    filters = np.arange(prod(shape)).reshape(-1, shape[2])
    indices = filters[:, compute_group_locations(settings, shape[2])].swapaxes(0, 1)
    term_count = 1 if settings.sharing == "groups" else settings.group_size
    return torch.from_numpy(indices.reshape(-1, term_count).copy())


@lru_cache(maxsize=32)
def select_subnetwork(
    bands: tuple[int, ...], settings: NetworkSettings, shape: tuple[int, ...], device: str
) -> Subnetwork:
    """Return the indices of the inputs and weights that are used if only `bands` are visible."""
    count = settings.count_inputs(shape)
    by_band = torch.arange(count - 1).view(shape[0], -1)
    input_indices = torch.cat([by_band[list(bands)].flatten(), torch.tensor([count - 1])])
    incoming, outgoing, bias = split_weights(torch.arange(settings.count_parameters(shape)), count)
    weight_indices = torch.cat([incoming[:, input_indices].flatten(), outgoing, bias])
    return Subnetwork(input_indices.to(device), weight_indices.to(device))


def compute_matrix_product(a: Tensor, b: Tensor) -> Tensor:
    """Return `a @ b`. For thin matrices, NumPy's BLAS is up to three times as fast as torch's."""
    return torch.from_numpy(a.numpy() @ b.numpy()) if a.is_cpu else a @ b


def split_weights(weights: Tensor, input_count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Split the last axis of `weights` into views of W, v and c.

    Their shapes are (..., units, input_count), (..., units) and (..., 1).
    """
    unit_count = weights.shape[-1] // (input_count + 1)
    sizes = [unit_count * input_count, unit_count, 1]
    incoming, outgoing, bias = weights.split_with_sizes(sizes, dim=-1)
    return incoming.unflatten(-1, (unit_count, input_count)), outgoing, bias


def compute_net_input(incoming: Tensor, inputs: Tensor) -> Tensor:
    """Return the product of `incoming` (W) and `inputs`, of shape (runs, groups, units, items)."""
    return compute_matrix_product(incoming[:, None], inputs)


def estimate_disparities(weights: Tensor, inputs: Tensor) -> Tensor:
    """Return the network's disparity estimates for `inputs`, for each weight vector of each run.

    `weights` has shape (runs, vectors, parameters), and the result has shape (runs, vectors, padded
    items).
    """
    incoming, outgoing, bias = split_weights(weights, inputs.shape[2])
    pooled = compute_net_input(incoming.flatten(1, 2), inputs).sigmoid_().sum(1)
    return (outgoing[..., None] * pooled.unflatten(1, outgoing.shape[1:])).sum(2) + bias


def compute_weight_batch_size(weights: Tensor, inputs: Tensor, max_size: int) -> int:
    """Return the number of weight vectors to evaluate in one forward pass, from 1 to `max_size`.

    Within that range, it is the largest number whose activations fit in `MAX_ACTIVATION_COUNT`.
    """
    unit_count = weights.shape[-1] // (inputs.shape[2] + 1)
    activation_count = unit_count * inputs.shape[1] * inputs.shape[3]
    return int(np.clip(MAX_ACTIVATION_COUNT // activation_count, 1, max_size))
