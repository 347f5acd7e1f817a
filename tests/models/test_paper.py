"""Tests that compare the vectorised network with a dense reference implementation.

The reference has 1,050 inputs and 32 hidden units, and is differentiated with autograd.
"""

import numpy as np
import pytest
import torch
from torch.autograd.functional import jacobian, jvp
from torch.testing import assert_close

from stereodev.config.schedules import BUILT_IN_SCHEDULES
from stereodev.config.training import NetworkSettings
from stereodev.models.paper import estimate_disparities, gather_group_inputs
from stereodev.training.objective import Objective
from stereodev.transforms.filter_masks import create_filter_mask

SHAPE = (3, 10, 35)
ITEM_COUNT = 37  # not a multiple of `ITEM_ALIGNMENT`, so padding is tested too


def evaluate_dense_network(weights, features, sharing):
    unit_weights = weights[:-5].view(4, -1)
    first_layer = torch.zeros(32, *SHAPE, dtype=weights.dtype)
    for group, unit in np.ndindex(8, 4):
        # A kernel has 7 locations, or 1 that is broadcast to all 7.
        kernel = unit_weights[unit, :-1].view(3, 10, 7 if sharing == "groups" else 1)
        first_layer[4 * group + unit, :, :, 4 * group : 4 * group + 7] = kernel
    biases = unit_weights[:, -1].repeat(8)[:, None]
    net_input = first_layer.view(32, 1050) @ features.view(1050, -1) + biases
    return weights[-5:-1].repeat(8) @ (1 / (1 + torch.exp(-net_input))) + weights[-1]


@pytest.mark.parametrize(("sharing", "parameter_count"), [("locations", 129), ("groups", 849)])
@pytest.mark.parametrize("model", ["ND", "F2M", "RD"])
def test_predictions_and_derivatives_match_dense_network(sharing, parameter_count, model):
    settings, rng = NetworkSettings(sharing=sharing), np.random.default_rng(0)
    assert settings.count_parameters(SHAPE) == parameter_count
    features = torch.tensor(rng.random((*SHAPE, ITEM_COUNT)))
    labels = torch.tensor(rng.random(ITEM_COUNT))
    weights, direction = torch.tensor(rng.normal(0, 0.1, (2, parameter_count)))
    mask = torch.tensor(create_filter_mask(BUILT_IN_SCHEDULES[model][0].bands, SHAPE, 0)).double()

    def compute_dense_output(weights):
        return evaluate_dense_network(weights, features * mask[..., None], sharing)

    def compute_dense_loss(weights):
        return (compute_dense_output(weights) - labels).square().sum()

    inputs = gather_group_inputs([features], settings, mask[None])
    predictions = estimate_disparities(weights[None, None], inputs)[0, 0, :ITEM_COUNT]
    assert_close(predictions, compute_dense_output(weights))

    evaluation = Objective(inputs, labels[None]).evaluate_loss(weights[None])
    assert_close(evaluation.loss[0, 0], compute_dense_loss(weights))
    assert_close(evaluation.compute_gradient()[0], jacobian(compute_dense_loss, weights))

    evaluate_step, curvature = evaluation.prepare_line_search(direction[None])
    step_loss = evaluate_step(torch.tensor([[0.25]])).loss[0, 0]
    assert_close(step_loss, compute_dense_loss(weights + 0.25 * direction))
    _, output_slope = jvp(compute_dense_output, weights, direction)
    assert_close(curvature[0, 0], output_slope.square().sum())
