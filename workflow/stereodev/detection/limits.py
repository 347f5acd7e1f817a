"""Accuracy and resource limits of the solvers, and the exceptions raised when they are exceeded."""

from dataclasses import dataclass

from stereodev.errors import InputError

MAX_RELATIVE_ERROR = 0.05  # A result with a larger error bound counts as unproven.
MAX_OUTCOME_COUNT = 3_000_000  # This array length keeps memory use under 1 GB.


class UnprovenError(InputError):
    """Raised when no method can compute a result with a sufficiently small error bound.

    It is a subclass of `ValueError`. The message names the quantity and the cause.
    """


def check_rounding_error(rounding_error: float, log_value: float) -> None:
    """Raise `UnprovenError` if the absolute `rounding_error` of `log_value` is too large.

    The error may exceed `MAX_RELATIVE_ERROR` if `log_value` keeps nine significant digits.
    """
    if rounding_error > MAX_RELATIVE_ERROR + 1e-9 * abs(log_value):
        raise UnprovenError(
            f"rounding alone could change the logarithm by {rounding_error:.1g}. Typical causes "
            "are nearly singular covariances, and levels that are far less probable than the others"
        )


class BudgetExceededError(Exception):
    """Raised when a method exceeds its time or memory budget. The solver then tries another."""


@dataclass
class OutcomeBudget:
    """A counter of enumerated outcomes (`used_count`) with an upper limit (`max_count`)."""

    max_count: int = 10 * MAX_OUTCOME_COUNT
    used_count: int = 0

    def reserve_outcomes(self, count: float) -> None:
        """Add `count` to `used_count`.

        Raise `BudgetExceededError` if `count` exceeds `MAX_OUTCOME_COUNT`, or if the new total
        would exceed `max_count`.
        """
        if count > MAX_OUTCOME_COUNT or self.used_count + count > self.max_count:
            raise BudgetExceededError
        self.used_count += int(count)
