"""Argument validation. Each function returns its argument in the type that the library uses."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stereodev.config.base import validate_boolean
from stereodev.detection.labels import align_arguments
from stereodev.detection.logspace import compute_log, compute_log_sum
from stereodev.errors import InputError

MAX_LEVELS = 4096
MAX_SENSORS = 100_000_000
MAX_NEURONS = 1_000_000  # The limit for neurons with distinct parameters.
SUM_TOLERANCE = 1e-6  # The tolerance is large enough for single-precision input.


def check_number(name: str, value: Any, low: float, high: float, inclusive: bool = True) -> float:
    """Validate that `value` is a number between `low` and `high`, and return it as a float.

    The bounds themselves are valid only if `inclusive` is true.
    """
    if isinstance(value, Real) and not isinstance(value, bool):
        number: Any = value  # Compare before converting, since a large integer overflows a float.
        if low < number < high or (inclusive and number in (low, high)):
            return float(number)
    interval = f"from {low:g} to {high:g}" if inclusive else f"above {low:g} and below {high:g}"
    raise InputError(f"{name} must be a number {interval}, got {value!r}")


def check_count(name: str, value: Any, low: int = 1, high: int = MAX_SENSORS) -> int:
    """Validate that `value` is an integer from `low` to `high`, and return it as an int.

    A float with an integer value, such as 1e6, is accepted.
    """
    number: Any = value if isinstance(value, Real) and not isinstance(value, bool) else np.nan
    if not (low <= number <= high and number == int(number)):
        raise InputError(f"{name} must be an integer from {low} to {high:,}, got {value!r}")
    return int(number)


def check_array(name: str, values: ArrayLike) -> np.ndarray:
    """Return `values` as a float array of any shape. Reject NaN, masked and complex values."""
    try:
        array = np.asarray(values)
        casting: Any = "unsafe" if array.dtype.kind in "OU" else "same_kind"
        array = array.astype(float, casting=casting, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{name} must be a list of numbers, or of lists of equal length, but the "
            f"{type(values).__name__} can't be converted to a float array: {error}"
        ) from None
    is_missing = np.isnan(array) | np.ma.getmask(values)
    if is_missing.any():
        index = np.argwhere(np.atleast_1d(is_missing))[0].tolist()
        raise InputError(f"{name} must not contain NaN, got a missing value at index {index}")
    return array


def check_vector(name: str, values: ArrayLike, max_length: int = MAX_LEVELS) -> np.ndarray:
    """Return `values` as a one-dimensional float array with 1 to `max_length` elements."""
    vector = check_array(name, values)
    if vector.ndim != 1 or not 1 <= vector.size <= max_length:
        raise InputError(
            f"{name} must be a flat list of 1 to {max_length:,} numbers, got shape {vector.shape}"
        )
    return vector


def check_neuron_values(name: str, values: ArrayLike, low: float, high: float) -> np.ndarray:
    """Validate that `values` lie in [`low`, `high`], and return an array of shape (neurons,).

    A scalar is treated as the value of a single neuron.
    """
    vector = check_vector(name, np.atleast_1d(check_array(name, values)), MAX_NEURONS)
    if (invalid_indices := np.flatnonzero((vector < low) | (vector > high))).size:
        index = invalid_indices[0]
        raise InputError(
            f"{name} must be from {low:g} to {high:g}, got {vector[index]:g} at index [{index}]"
        )
    return vector


def check_same_shape(**arrays: np.ndarray) -> None:
    """Raise `InputError` unless all of `arrays` have the same shape."""
    (reference_name, reference), *others = arrays.items()
    for name, array in others:
        if array.shape != reference.shape:
            raise InputError(
                f"{name} must have the shape of {reference_name}, {reference.shape}, "
                f"got {array.shape}"
            )


def check_distributions(p0: ArrayLike, p1: ArrayLike, log: bool) -> tuple[np.ndarray, np.ndarray]:
    """Validate and normalise `p0` and `p1`, and return their logarithms, each of shape (levels,).

    If `log` is true, `p0` and `p1` are already logarithms.
    """
    p0, p1 = align_arguments(p0=p0, p1=p1)
    log_p0, log_p1 = _check_distribution("p0", p0, log), _check_distribution("p1", p1, log)
    if log_p0.size != log_p1.size:
        raise InputError(
            f"p0 and p1 must have the same length, got {log_p0.size} and {log_p1.size}"
        )
    return log_p0, log_p1


def _check_distribution(name: str, values: ArrayLike, log: bool) -> np.ndarray:
    vector = check_vector(name, values)
    log = validate_boolean("log", log)
    if not log and (vector < 0).any():
        raise InputError(f"{name} must not be negative, got {vector.min():g}")
    log_p = vector if log else compute_log(vector)
    log_total = compute_log_sum(log_p)
    if abs(log_total) > SUM_TOLERANCE:
        with np.errstate(over="ignore"):
            raise InputError(f"{name} must sum to one, got {np.exp(log_total):.9g}")
    return log_p - log_total
