"""The two-arm detector of Gross (2015), for identical sensors and for populations of neurons.

Logarithms are natural and information is in nats.
Imax requires torch, so it is imported separately, from `stereodev.detection.imax`.
"""

from stereodev.detection.analysis import (
    population_chernoff,
    population_equivocation,
    population_error,
    population_information,
    simulate_population,
)
from stereodev.detection.finite_thresholds import BestThresholds, best_thresholds
from stereodev.detection.information import (
    Information,
    hard_information,
    local_slope,
    log_equivocation,
    rate,
    soft_information,
)
from stereodev.detection.limits import UnprovenError
from stereodev.detection.neuron_count import error_floor, neurons_needed
from stereodev.detection.neuron_count_result import EstimatedNeeded, Needed
from stereodev.detection.populations.base import Chernoff, Population
from stereodev.detection.populations.discrete import discrete_population
from stereodev.detection.populations.gaussian import gaussian_population
from stereodev.detection.populations.poisson import poisson_population
from stereodev.detection.populations.shared_noise import shared_noise_population
from stereodev.detection.populations.tuning import Tuning
from stereodev.detection.recordings.error_curve import ErrorCurve
from stereodev.detection.recordings.recording import PredictedError, Recording, recorded_population
from stereodev.detection.sensors import Sensor, sensor_pmfs
from stereodev.detection.simulation.linear_arms import (
    LinearArm,
    Score,
    analytic_score,
    bayes_arm,
    simulate_score,
)
from stereodev.detection.simulation.monte_carlo import (
    Estimate,
    decide,
    importance_sample,
    simulate_error,
)
from stereodev.detection.simulation.stereograms import (
    Stereogram,
    TuningCurves,
    depth_accuracy,
    depth_map,
    expected_tuning,
    hidden_shape,
    perceived_depth,
    random_dot_stereogram,
    tuning_curves,
)
from stereodev.detection.solvers.solver import ErrorProbability
from stereodev.detection.theory import (
    chernoff,
    error_probability,
    sensors_needed,
)
from stereodev.detection.thresholds import optimal_thresholds

__all__ = [
    "BestThresholds",
    "Chernoff",
    "ErrorCurve",
    "ErrorProbability",
    "Estimate",
    "EstimatedNeeded",
    "Information",
    "LinearArm",
    "Needed",
    "Population",
    "PredictedError",
    "Recording",
    "Score",
    "Sensor",
    "Stereogram",
    "Tuning",
    "TuningCurves",
    "UnprovenError",
    "analytic_score",
    "bayes_arm",
    "best_thresholds",
    "chernoff",
    "decide",
    "depth_accuracy",
    "depth_map",
    "discrete_population",
    "error_floor",
    "error_probability",
    "expected_tuning",
    "gaussian_population",
    "hard_information",
    "hidden_shape",
    "importance_sample",
    "local_slope",
    "log_equivocation",
    "neurons_needed",
    "optimal_thresholds",
    "perceived_depth",
    "poisson_population",
    "population_chernoff",
    "population_equivocation",
    "population_error",
    "population_information",
    "random_dot_stereogram",
    "rate",
    "recorded_population",
    "sensor_pmfs",
    "sensors_needed",
    "shared_noise_population",
    "simulate_error",
    "simulate_population",
    "simulate_score",
    "soft_information",
    "tuning_curves",
]
