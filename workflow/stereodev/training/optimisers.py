"""Full-batch optimisers, as generators that yield one `LossEvaluation` per iteration.

The runs of a batch are optimised independently. If the training data change between iterations,
the caller sends the evaluation of the same weights on the new data.
"""

from collections.abc import Callable, Generator
from functools import partial

import torch
from torch import Tensor

from stereodev.config.training import TrainingSettings
from stereodev.training.objective import LossEvaluation, compute_dot_product

Iterates = Generator[LossEvaluation, LossEvaluation | None]
Optimiser = Callable[[LossEvaluation, TrainingSettings], Iterates]

SUFFICIENT_DECREASE = 1e-4  # Armijo's constant
MAX_LINE_SEARCH_TRIALS = 12


def run_conjugate_gradient(
    current: LossEvaluation, _: TrainingSettings, *, clamp_beta: bool
) -> Iterates:
    """Yield the iterates of the Polak-Ribière conjugate gradient method.

    If `clamp_beta` is true, a negative β is set to 0, which restarts from steepest descent.
    """
    gradient = current.compute_gradient()
    direction = -gradient
    while True:
        current = run_line_search(current, direction, compute_dot_product(gradient, direction))
        current = (yield current) or current
        previous, gradient = gradient, current.compute_gradient()
        numerator = compute_dot_product(gradient, gradient - previous)
        beta = (numerator / compute_dot_product(previous, previous)).nan_to_num_(0, 0, 0)
        if clamp_beta:
            beta.clamp_(min=0)
        direction = beta * direction - gradient
        direction = torch.where(compute_dot_product(gradient, direction) < 0, direction, -gradient)


def run_line_search(start: LossEvaluation, direction: Tensor, slope: Tensor) -> LossEvaluation:
    """Backtrack from the Gauss-Newton step along `direction` until Armijo's condition holds.

    `slope` is the directional derivative of the loss. A run with no acceptable step takes step 0.
    """
    evaluate_step, curvature = start.prepare_line_search(direction)
    step = (slope / curvature).mul_(-0.5).nan_to_num_(0, 0, 0)
    for _ in range(MAX_LINE_SEARCH_TRIALS):
        trial = evaluate_step(step)
        actual_change, linear_change = trial.loss - start.loss, slope * step
        is_accepted = actual_change <= SUFFICIENT_DECREASE * linear_change
        if is_accepted.all():
            return trial
        # Scale the step to the minimum of the interpolating parabola, by a clamped factor.
        factor = 0.5 * linear_change / (linear_change - actual_change)
        step = torch.where(is_accepted, step, step * factor.nan_to_num_(0).clamp_(0.1, 0.5))
    return evaluate_step(torch.where(is_accepted, step, 0))


def run_momentum_descent(current: LossEvaluation, settings: TrainingSettings) -> Iterates:
    """Yield the iterates of gradient descent with momentum. The loss can increase or diverge."""
    velocity = torch.zeros_like(current.weights)
    while True:
        objective = current.objective
        step = current.compute_gradient() * (settings.learning_rate / objective.item_count)
        velocity = settings.momentum * velocity - step
        current = objective.evaluate_loss(current.weights + velocity)
        current = (yield current) or current


OPTIMISERS: dict[str, Optimiser] = {
    "polak-ribiere-plus": partial(run_conjugate_gradient, clamp_beta=True),
    "polak-ribiere": partial(run_conjugate_gradient, clamp_beta=False),
    "momentum": run_momentum_descent,
}
