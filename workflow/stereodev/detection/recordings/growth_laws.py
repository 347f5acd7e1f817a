"""Models of a decoder's error as a function of the neuron count, and functions that fit them.

An error is expressed as its *equivalent d′*, which is the d′ at which Gaussian scores would have
that error. This monotonic transformation makes the curve nearly linear.

Each `fit_*` function takes the measured neuron counts `sizes`, of shape (points,), the measured
`d_primes`, of shape (replicates, points), and the neuron counts `new_sizes` to extrapolate to. All
counts are divided by the recorded neuron count, so `sizes[-1]` is 1. The result is the predicted
d′, of shape (replicates, len(new_sizes)). Each replicate's fitted curve passes through its last
measured point.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

D_PRIME_GRID = np.geomspace(0.01, 20, 4000)
FRACTION_GRID = np.linspace(0, 0.99, 100)[:, None]  # the search grid for the error floor


def convert_d_prime_to_error(d_prime: np.ndarray, prior1: float) -> np.ndarray:
    """Return the Bayes error of Gaussian scores with discriminability `d_prime`."""
    d_prime = np.maximum(d_prime, 1e-9)
    shift = (np.log1p(-prior1) - np.log(prior1)) / d_prime
    return (1 - prior1) * ndtr(-shift - d_prime / 2) + prior1 * ndtr(shift - d_prime / 2)


def convert_error_to_d_prime(error: ArrayLike, prior1: float) -> np.ndarray:
    """Return the d′ at which Gaussian scores have the Bayes error `error`.

    The result is clipped to the range of `D_PRIME_GRID`.
    """
    return np.interp(
        -np.asarray(error), -convert_d_prime_to_error(D_PRIME_GRID, prior1), D_PRIME_GRID
    )


def fit_power_law(sizes: np.ndarray, d_primes: np.ndarray, new_sizes: np.ndarray) -> np.ndarray:
    """Fit the power law d′ ∝ n^p, and return the predicted d′ at `new_sizes`.

    This model has no error floor. Independent Gaussian neurons have the exponent p = 1/2.
    """
    exponents = np.polyfit(np.log(sizes), np.log(d_primes).T, 1, w=np.sqrt(sizes))[0]
    return d_primes[:, -1:] * new_sizes ** np.clip(exponents, 0, 1)[:, None]


def fit_saturating_law(
    sizes: np.ndarray, d_primes: np.ndarray, new_sizes: np.ndarray
) -> np.ndarray:
    """Fit the model 1/d′² ∝ (1 − f)/n + f, and return the predicted d′ at `new_sizes`.

    The parameter f is the fraction of the noise variance that is information-limiting.
    """
    candidates = 1 / np.sqrt((1 - FRACTION_GRID) / sizes + FRACTION_GRID)
    fractions = _select_fractions(sizes, d_primes, candidates)
    return d_primes[:, -1:] / np.sqrt((1 - fractions) / new_sizes + fractions)


def fit_lapse_law(
    sizes: np.ndarray, d_primes: np.ndarray, new_sizes: np.ndarray, prior1: float
) -> np.ndarray:
    """Fit the model d′ ∝ √n with a lapse rate, and return the predicted d′ at `new_sizes`.

    A lapse is a trial that is classified at chance level for any neuron count. The fitted parameter
    is the fraction of the errors that lapses cause.
    """
    chance_error = min(prior1, 1 - prior1)

    def predict_d_prime(errors: np.ndarray, fractions: np.ndarray, n: np.ndarray) -> np.ndarray:
        floor = fractions * errors
        d_prime = convert_error_to_d_prime((errors - floor) / (1 - floor / chance_error), prior1)
        remainder = (1 - floor / chance_error) * convert_d_prime_to_error(
            d_prime * np.sqrt(n), prior1
        )
        return convert_error_to_d_prime(floor + remainder, prior1)

    last_errors = convert_d_prime_to_error(d_primes[:, -1:], prior1)
    fractions = _select_fractions(
        sizes, d_primes, predict_d_prime(last_errors[:, None], FRACTION_GRID, sizes)
    )
    return predict_d_prime(last_errors, fractions, new_sizes)


def _select_fractions(
    sizes: np.ndarray, d_primes: np.ndarray, candidates: np.ndarray
) -> np.ndarray:
    """Return the best-fitting element of `FRACTION_GRID` for each replicate in `d_primes`.

    `candidates` holds the d′ curve that each fraction predicts. The curves are compared with
    `d_primes` up to a scale factor. The result has shape (replicates, 1).
    """
    residuals = np.log(d_primes[:, None] / candidates)
    residuals -= np.average(residuals, axis=2, weights=sizes, keepdims=True)
    return FRACTION_GRID[np.argmin(residuals**2 @ sizes, axis=1)]
