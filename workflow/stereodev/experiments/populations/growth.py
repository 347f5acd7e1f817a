"""Tables of the error probability as a function of the neuron count, for each noise model."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from stereodev.config.detector import DetectorSettings
from stereodev.config.populations import PopulationSettings
from stereodev.detection.analysis import (
    population_chernoff,
    population_error,
    population_information,
    simulate_population,
)
from stereodev.detection.finite_thresholds import best_thresholds
from stereodev.detection.limits import UnprovenError
from stereodev.detection.neuron_count import error_floor, neurons_needed
from stereodev.detection.populations.base import Population
from stereodev.detection.populations.shared_noise import shared_noise_population
from stereodev.detection.populations.tuning import Tuning
from stereodev.detection.sensors import Sensor
from stereodev.detection.thresholds import optimal_thresholds
from stereodev.experiments.detection.rates import (
    MAX_REL_ERROR,
    QUANTITY_LABELS,
    evaluate_exponential_decay,
)

PopulationFactory = Callable[[int], Population]

NOISE_LABELS = {
    "poisson": "independent Poisson spikes",
    "gaussian": "independent Gaussian noise that grows with the rate",
    "correlated": "equal correlations among tuned neurons",
    "jitter": "a jitter in disparity that all neurons share",
    "shared": "noise that identical one-bit sensors share",
}
GROWTH_COLUMNS = [
    *("noise", "n", "log_floor", "log_error", "rel_error", "method"),
    *("simulated_log_error", "simulated_log_low", "simulated_log_high"),
    *("chernoff", "hard_information", "log_hard_deficit"),
]
SATURATION_COLUMNS = [
    *("noise", "reading", "log_floor", "n_first", "n_last"),
    *("slope_near", "slope_far", "power", "exponential"),
]
MAX_SIMULATED_NEURONS = 100
SIMULATED_TRIALS = 2000
FIRST_EXPONENT = 15  # N C at the first of three sizes, where an exponential's slopes agree to 2%
SIZE_FACTOR = 3
MAX_FITTED_NEURONS = 200_000
REFERENCE_COUNT = 1000  # enough tuned neurons to estimate their mean Chernoff distance


def _build_population_factories(
    settings: PopulationSettings, detector: DetectorSettings
) -> dict[str, PopulationFactory]:
    """Map each noise model to a function that builds a population of a given size."""
    tuning = Tuning(settings.step, settings.width, settings.span, settings.peak, settings.baseline)
    means, sigma, flip = detector.means, detector.sigma, detector.flip
    one_bit_quantisers = [quantiser for quantiser in detector.thresholds if len(quantiser) == 1]
    thresholds = (
        one_bit_quantisers[0] if one_bit_quantisers else optimal_thresholds(1, means, sigma, flip)
    )
    sensor = Sensor(means, sigma, thresholds, flip)
    return {
        "poisson": tuning.poisson,
        "gaussian": tuning.gaussian,
        "correlated": partial(tuning.correlated, correlation=settings.correlation),
        "jitter": partial(tuning.correlated, jitter=settings.jitter),
        "shared": partial(shared_noise_population, sensor, correlation=settings.correlation),
    }


def build_growth_table(settings: PopulationSettings, detector: DetectorSettings) -> pd.DataFrame:
    """Return a table of errors and information, with one row per noise model and neuron count.

    A value is NaN if its solver raises UnprovenError.
    """
    prior1, rows = detector.prior1, []
    for stream_index, (noise, factory) in enumerate(
        _build_population_factories(settings, detector).items()
    ):
        for n in settings.neuron_counts:
            population = factory(n)
            row = {"noise": noise, "n": n, "log_floor": error_floor(population, prior1)}
            rows.append(row)
            with suppress(UnprovenError):
                row |= vars(population_error(population, prior1))
                if n <= MAX_SIMULATED_NEURONS:
                    rng = np.random.default_rng([settings.seed, stream_index, n])
                    estimate = simulate_population(population, prior1, SIMULATED_TRIALS, seed=rng)
                    row |= {f"simulated_{name}": value for name, value in vars(estimate).items()}
                row["chernoff"] = population_chernoff(population).distance
                information = population_information(population, prior1)
                row["hard_information"] = information.nats
                row["log_hard_deficit"] = information.log_deficit
    return pd.DataFrame(rows, columns=GROWTH_COLUMNS)


def build_neurons_needed_table(
    settings: PopulationSettings, detector: DetectorSettings
) -> pd.DataFrame:
    """Return a table of the minimum neuron count `n` for each noise model and target error.

    If `n` is missing, the `reason` column explains why.
    """
    rows = []
    for noise, factory in _build_population_factories(settings, detector).items():
        for target_error in reversed(settings.target_errors):
            try:
                needed = neurons_needed(factory, target_error, detector.prior1)
                rows.append((noise, target_error, needed.n, needed.reason))
            except UnprovenError as error:
                rows.append((noise, target_error, None, str(error)))
    table = pd.DataFrame(rows, columns=["noise", "target_error", "n", "reason"])
    return table.astype({"n": "Int64"})


def build_thresholds_table(
    settings: PopulationSettings, detector: DetectorSettings
) -> pd.DataFrame:
    """Return a table of the optimal quantiser thresholds for each bit depth and sensor count.

    A row is omitted if its solver raises UnprovenError.
    """
    arm_parameters = detector.means, detector.sigma, detector.flip, detector.prior1
    rows = []
    for bits in settings.threshold_bits:
        for n in settings.threshold_counts:
            with suppress(UnprovenError):
                optimum = best_thresholds(bits, n, *arm_parameters)
                thresholds = optimum.thresholds.tolist(), optimum.limit_thresholds.tolist()
                log_errors = optimum.log_error, optimum.limit_log_error
                rows.append((bits, n, *thresholds, *log_errors, optimum.gain))
    columns = ["thresholds", "limit_thresholds", "log_error", "limit_log_error", "gain"]
    return pd.DataFrame(rows, columns=["bits", "n", *columns])


def build_saturation_table(
    settings: PopulationSettings, detector: DetectorSettings
) -> pd.DataFrame:
    """Return one row per noise model and quantity, with the verdict on exponential convergence.

    With shared noise, a quantity converges to a positive value as the neuron count increases, so
    the fit uses the difference between the quantity and that value.
    """
    prior1, rows = detector.prior1, []
    independent_settings = settings.model_copy(update={"jitter": 0, "correlation": 0})
    independent_factories = _build_population_factories(independent_settings, detector)
    for noise, factory in _build_population_factories(settings, detector).items():
        limit, log_floor = factory(1).limit, error_floor(factory(1), prior1)
        reference = (factory if limit is None else independent_factories[noise])(REFERENCE_COUNT)
        mean_distance = population_chernoff(reference).distance / REFERENCE_COUNT
        counts = _choose_neuron_counts(mean_distance, log_floor, prior1)
        populations = [factory(n) for n in counts]
        for quantity in QUANTITY_LABELS if counts else ():
            with suppress(UnprovenError):
                log_limit = -np.inf
                if limit is not None:
                    log_limit, _ = _compute_log_quantity(quantity, limit, prior1)
                log_values, rel_errors = np.transpose(
                    [_compute_log_quantity(quantity, member, prior1) for member in populations]
                )
                if fit := _fit_saturation(counts, log_values, rel_errors, log_limit):
                    rows.append((noise, quantity, log_floor, counts[0], counts[-1], *fit))
    return pd.DataFrame(rows, columns=SATURATION_COLUMNS)


def _choose_neuron_counts(mean_distance: float, log_floor: float, prior1: float) -> list[int]:
    """Return three odd neuron counts at which to fit the saturation rate.

    The counts are large enough that the effect of `prior1` is negligible and that the error floor,
    if there is one, dominates the error. `mean_distance` is the Chernoff distance per neuron. The
    result is empty if a count would exceed `MAX_FITTED_NEURONS`.
    """
    if not 0 < mean_distance < np.inf:
        return []
    exponent = FIRST_EXPONENT + 3 * float(np.log(prior1) - np.log1p(-prior1)) ** 2
    if log_floor > -np.inf:
        exponent = max(exponent, -10 * log_floor)
    first_count = max(exponent / mean_distance, REFERENCE_COUNT)
    counts = [int(first_count * SIZE_FACTOR**step) | 1 for step in range(3)]
    return counts if counts[-1] <= MAX_FITTED_NEURONS else []


def _compute_log_quantity(
    quantity: str, population: Population, prior1: float
) -> tuple[float, float]:
    """Return the logarithm of `quantity` for `population`, and its relative error bound."""
    if quantity == "error":
        error = population_error(population, prior1)
        return error.log_error, error.rel_error
    between = "decisions" if quantity == "hard_deficit" else "responses"
    information = population_information(population, prior1, between)
    return information.log_deficit, information.rel_error


def _fit_saturation(
    counts: list[int], log_values: np.ndarray, rel_errors: np.ndarray, log_limit: float
) -> tuple[Any, ...]:
    """Fit the convergence of `log_values` to `log_limit` over the three neuron `counts`.

    Return (near_slope, far_slope, power, verdict). The slopes are the exponential decay rates
    between consecutive counts, and `power` is the power-law exponent between the last two counts.
    Return an empty tuple if a value is not finite, or if `rel_errors` are too large to resolve the
    differences from `log_limit`.
    """
    if not np.isfinite(log_values).all():
        return ()
    relative_distances = np.abs(np.expm1(log_limit - log_values))
    if not (rel_errors < MAX_REL_ERROR * relative_distances).all():
        return ()
    log_decreases = -np.diff(log_values + np.log(relative_distances))
    near_slope, far_slope = log_decreases / np.diff(counts)
    power = -log_decreases[1] / np.log(counts[2] / counts[1])
    return near_slope, far_slope, power, evaluate_exponential_decay(near_slope, far_slope)
