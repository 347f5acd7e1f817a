"""A normality test for a decoder's scores.

The Chernoff distance, the equivocation and the information between responses depend on the
probability densities of the scores, and are computed only if the scores pass this test.
"""

import numpy as np
from scipy.stats import kurtosis, skew

from stereodev.detection.limits import UnprovenError
from stereodev.detection.recordings.cross_validation import ArrayPair

MIN_GAUSSIAN_TRIALS = 100  # of each stimulus
MIN_GAUSSIAN_ERRORS = 20  # Fewer errors leave too few scores near the threshold to test.
MAX_STANDARD_ERRORS = 3
# Departures within these tolerances are accepted even if they are significant.
TOLERANCES = {"skewness": 0.15, "excess kurtosis": 0.3, "log ratio of variances": 0.15}


def check_gaussian_scores(scores: ArrayPair, error_count: int) -> None:
    """Raise UnprovenError unless `scores` are consistent with two equal-variance Gaussians."""
    if reason := _describe_non_normality(scores, error_count):
        raise UnprovenError(
            f"population must have Gaussian scores for this quantity, but {reason}. "
            "population_error and population_information(between='decisions') need no such "
            "assumption. To assume it, pass gaussian_population(0, recording.d_prime, 1)"
        )


def _describe_non_normality(scores: ArrayPair, error_count: int) -> str:
    trial_counts = np.array([values.size for values in scores])
    if trial_counts.min() < MIN_GAUSSIAN_TRIALS or error_count < MIN_GAUSSIAN_ERRORS:
        return (
            f"the check requires {MIN_GAUSSIAN_TRIALS} trials of each stimulus and "
            f"{MIN_GAUSSIAN_ERRORS} misclassified trials, and the recording has "
            f"{trial_counts.min():,} and {error_count:,}"
        )
    if any(np.ptp(values) <= 1e-9 * np.abs(values).max() for values in scores):
        return "the scores of one stimulus are constant"
    log_ratio = np.log(scores[1].var() / scores[0].var())
    statistics = [("log ratio of variances", float(log_ratio), float(np.sum(2 / trial_counts)))]
    for values in scores:
        statistics.append(("skewness", skew(values), 6 / values.size))
        statistics.append(("excess kurtosis", kurtosis(values), 24 / values.size))
    for name, value, variance in statistics:
        if abs(value) > max(TOLERANCES[name], MAX_STANDARD_ERRORS * np.sqrt(variance)):
            return f"their {name} is {value:.2f}"
    return ""
