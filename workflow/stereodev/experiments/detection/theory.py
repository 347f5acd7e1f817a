"""Theoretical errors and information of a sensor model, for the tables of `detection`.

A value is NaN if its solver raises UnprovenError.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import expit, logit

from stereodev.detection.information import (
    HARD_TOLERANCE,
    Information,
    compute_hard_information,
    compute_information_from_errors,
    compute_soft_information,
)
from stereodev.detection.limits import UnprovenError
from stereodev.detection.sensors import Sensor
from stereodev.detection.simulation.linear_arms import Score, analytic_score, bayes_arm
from stereodev.detection.solvers.arm import Arm
from stereodev.detection.solvers.equivocation import compute_log_equivocation
from stereodev.detection.solvers.solver import ErrorProbability, compute_error_probability
from stereodev.detection.theory import APPROXIMATIONS

UNPROVEN_ERRORS = ErrorProbability(np.nan, np.nan, np.nan, "unproven", np.inf, np.inf)
UNPROVEN_INFORMATION = Information(np.nan, np.nan, np.inf)
NEAR_TIE_LOG_ODDS = 0.05  # A decision at these log odds is correct with probability 0.51.


class SensorTheory:
    """Computes and caches a sensor model's errors and information for each sensor count `n`."""

    def __init__(self, sensor: Sensor, prior1: float) -> None:
        self.log_p0, self.log_p1 = sensor.log_pmfs()
        self.prior1 = prior1
        self.compute_errors = self._build_cached_function(
            compute_error_probability, UNPROVEN_ERRORS
        )
        self.compute_soft_information = self._build_cached_function(
            compute_soft_information, UNPROVEN_INFORMATION
        )
        self.compute_log_equivocation = self._build_cached_function(
            lambda arm: compute_log_equivocation(arm)[0], np.nan
        )
        self._solve_hard_information = self._build_cached_function(
            compute_hard_information, UNPROVEN_INFORMATION
        )

    @property
    def chernoff_distance(self) -> float:
        return self._build_arm(1).population.compute_chernoff_distance().distance

    def compute_hard_information(self, n: int) -> Information:
        """Return the mutual information between the decisions of two arms of `n` sensors.

        The cached error probabilities are reused if the relative error of the result is at most
        `HARD_TOLERANCE`.
        """
        errors = self.compute_errors(n)
        if errors is UNPROVEN_ERRORS:
            return UNPROVEN_INFORMATION
        information = compute_information_from_errors(errors, self.prior1)
        if information.rel_error <= HARD_TOLERANCE:
            return information
        return self._solve_hard_information(n)

    def approximate_log_error(self, method: str, n: int) -> float:
        """Return an approximation of the log error probability of an arm of `n` sensors.

        `method` is "saddlepoint" or "chernoff".
        """
        arm = self._build_arm(n)
        return -np.inf if arm.has_zero_error else APPROXIMATIONS[method](arm).log_error

    def _build_arm(self, n: int) -> Arm:
        return Arm.from_pmfs(self.log_p0, self.log_p1, n, self.prior1, log=True)

    def _build_cached_function[Value](
        self, function: Callable[[Arm], Value], fallback: Value
    ) -> Callable[[int], Value]:
        """Return a cached function that applies `function` to an arm of `n` sensors.

        The cached function returns `fallback` if `function` raises UnprovenError.
        """

        def compute_arm_quantity(n: int) -> Value:
            try:
                return function(self._build_arm(n))
            except UnprovenError:
                return fallback

        return cache(compute_arm_quantity)


def compute_ideal_score(sensor: Sensor, n: int, prior1: float) -> tuple[Score, float]:
    """Return the score of two ideal arms, and the sensitivity of their information to near ties.

    Arms that resolve near ties differently have almost the same error probability, but different
    mutual information. The sensitivity is the maximum change of the information, in nats, when the
    decision threshold is shifted by ±`NEAR_TIE_LOG_ODDS`.
    """

    def compute_shifted_score(shift: float) -> Score:
        assumed_prior = prior1
        if shift:
            assumed_prior = float(np.clip(expit(logit(prior1) + shift), 1e-300, 1 - 1e-16))
        if sensor.thresholds is None:
            arm = bayes_arm(sensor, n, assumed_prior)
            return analytic_score((arm, arm), sensor, prior1)
        errors = SensorTheory(sensor, assumed_prior).compute_errors(n)
        if errors is UNPROVEN_ERRORS:
            return Score(np.nan, np.nan)
        return Score(errors.log_error, compute_information_from_errors(errors, prior1).nats)

    ideal_score = compute_shifted_score(0.0)
    shifts = -NEAR_TIE_LOG_ODDS, NEAR_TIE_LOG_ODDS
    shifted_information = np.array([compute_shifted_score(shift).information for shift in shifts])
    return ideal_score, float(np.abs(shifted_information - ideal_score.information).max())
