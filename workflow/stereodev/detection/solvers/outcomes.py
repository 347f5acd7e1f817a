"""The error rates and the equivocation as sums over enumerated outcomes.

For sensors with very low noise, the distribution of the evidence can have a wide gap around zero.
The result is then far smaller than the integrand of a contour integral and is lost to cancellation,
whereas a sum of positive terms stays accurate. The modules `pruned`, `meet_in_the_middle` and
`lattice` enumerate the outcomes.
"""

from typing import NamedTuple

import numpy as np

from stereodev.detection.logspace import LOG_HALF, bound_relative_error, compute_log_sum
from stereodev.detection.solvers.arm import Arm, ErrorRates


class Outcomes(NamedTuple):
    """Enumerated outcomes, grouped into classes with equal evidence.

    `evidence` and `log_error` have shape (classes,).
    """

    evidence: np.ndarray  # ln(b/a)
    log_error: np.ndarray  # ln min(a, b), summed over the class
    log_error_bound: float = -np.inf  # Bounds the absolute error of Pe and of the equivocation.

    def compute_error_rates(self, arm: Arm) -> ErrorRates:
        """Return the false-alarm and miss rates of `arm`, summed over the outcome classes.

        A tie contributes half of its error probability to each rate.
        """
        is_tie = np.abs(self.evidence) <= arm.tie_tolerance
        log_terms = self.log_error + LOG_HALF * is_tie
        rel_error = bound_relative_error(compute_log_sum(self.log_error), self.log_error_bound)
        return ErrorRates(
            compute_log_sum(log_terms[is_tie | (self.evidence > 0)]) - arm.log_priors[0],
            compute_log_sum(log_terms[is_tie | (self.evidence < 0)]) - arm.log_priors[1],
            rel_error,
            rel_error,
        )

    def compute_log_equivocation(self) -> float:
        """Return the log equivocation, ln Σ [a ln(1 + b/a) + b ln(1 + a/b)].

        a and b are an outcome's joint probabilities with H0 and H1. Factoring min(a, b) out of each
        term avoids underflow.
        """
        magnitude = np.abs(self.evidence)
        odds = np.exp(-np.minimum(magnitude, 700))  # min(a, b) / max(a, b), without underflow
        return compute_log_sum(self.log_error + np.log(magnitude + (1 + 1 / odds) * np.log1p(odds)))


def compute_log_error_weight(evidence: np.ndarray, s: float) -> np.ndarray:
    """Return the log importance weight ln(min(a, b) / (a^(1−s) b^s)), given `evidence` = ln(b/a).

    The error probability equals the Chernoff bound B(s) times the mean weight under the tilt `s`.
    """
    return np.minimum(-s * evidence, (1 - s) * evidence)
