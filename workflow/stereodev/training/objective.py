"""The summed squared error of the paper's network, with analytic derivatives, for many runs."""

from collections.abc import Callable

import torch
from torch import Tensor

from stereodev.models.paper import compute_matrix_product, compute_net_input, split_weights

# Computes x · h · (1 - h) in one pass: x times the derivative of a logistic unit with output h.
backpropagate_sigmoid = torch.ops.aten.sigmoid_backward.default


class Objective:
    """The summed squared error on fixed training data, as a function of the weights.

    `inputs` is the result of `gather_group_inputs`, and `labels` has shape (runs, items).
    """

    def __init__(self, inputs: Tensor, labels: Tensor) -> None:
        self.inputs = inputs
        self.item_count = labels.shape[1]
        padding = (0, inputs.shape[-1] - self.item_count)
        self.labels = torch.nn.functional.pad(labels, padding)
        self.item_mask = torch.nn.functional.pad(torch.ones_like(labels), padding)

    def evaluate_loss(self, weights: Tensor) -> LossEvaluation:
        incoming, _, _ = split_weights(weights, self.inputs.shape[2])
        return LossEvaluation(self, weights, compute_net_input(incoming, self.inputs))


class LossEvaluation:
    """The activations and the loss of one forward pass.

    `weights` has shape (runs, parameters), and `loss` has shape (runs, 1).
    """

    def __init__(self, objective: Objective, weights: Tensor, net_input: Tensor) -> None:
        self.objective, self.weights, self.net_input = objective, weights, net_input
        _, self.outgoing, bias = split_weights(weights, objective.inputs.shape[2])
        self.hidden = net_input.sigmoid()  # (runs, groups, units, items)
        self.pooled = self.hidden.sum(1)
        residual = _sum_over_units(self.outgoing, self.pooled).add_(bias).sub_(objective.labels)
        self.residual = residual.mul_(objective.item_mask)
        self.loss = compute_dot_product(residual, residual)

    def compute_gradient(self) -> Tensor:
        """Return the gradient of `loss`, with the shape of `weights`."""
        delta = backpropagate_sigmoid(self.residual[:, None, None], self.hidden)
        incoming = compute_matrix_product(delta, self.objective.inputs.mT).sum(1)
        incoming.mul_(self.outgoing[..., None])
        outgoing = compute_matrix_product(self.pooled, self.residual[..., None])
        bias = self.residual.sum(1, keepdim=True)
        return torch.cat([incoming.flatten(1), outgoing.flatten(1), bias], dim=1).mul_(2)

    def prepare_line_search(
        self, direction: Tensor
    ) -> tuple[Callable[[Tensor], LossEvaluation], Tensor]:
        """Return a function that evaluates a step along `direction`, and the loss's curvature.

        The curvature is the Gauss-Newton term Σ (d estimate / d step)² at step 0. The net input is
        linear in the step, so evaluating a step needs no matrix product with the inputs.
        """
        objective = self.objective
        incoming, outgoing, bias = split_weights(direction, objective.inputs.shape[2])
        net_slope = compute_net_input(incoming, objective.inputs)
        slope = _sum_over_units(self.outgoing, backpropagate_sigmoid(net_slope, self.hidden).sum(1))
        slope.add_(_sum_over_units(outgoing, self.pooled)).add_(bias).mul_(objective.item_mask)

        def evaluate_step(step: Tensor) -> LossEvaluation:
            net_input = torch.addcmul(self.net_input, step[..., None, None], net_slope)
            return LossEvaluation(objective, self.weights + step * direction, net_input)

        return evaluate_step, compute_dot_product(slope, slope)


def _sum_over_units(weights: Tensor, activations: Tensor) -> Tensor:
    """Return the sum of `activations` over the units, weighted by `weights`.

    `activations` has shape (runs, units, items), and `weights` has shape (runs, units).
    """
    return compute_matrix_product(weights[:, None], activations)[:, 0]


def compute_dot_product(a: Tensor, b: Tensor) -> Tensor:
    """Return the row-wise dot product of `a` and `b`, of shape (runs, 1)."""
    return (a * b).sum(1, keepdim=True)
