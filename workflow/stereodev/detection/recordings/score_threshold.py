"""The decision threshold on a decoder's score, selected from held-out scores."""

import numpy as np

# The improvement, in standard errors, that a threshold needs to replace the Gaussian threshold.
MIN_IMPROVEMENT = 1.5


def _compute_separation_and_deviation(
    scores0: np.ndarray, scores1: np.ndarray
) -> tuple[float, float]:
    """Return `scores1.mean() - scores0.mean()` and the pooled standard deviation."""
    separation = float(scores1.mean() - scores0.mean())
    deviation = np.sqrt((scores0.var(ddof=1) + scores1.var(ddof=1)) / 2)
    return separation, float(max(deviation, 1e-15 * abs(separation), 1e-300))


def select_threshold(scores0: np.ndarray, scores1: np.ndarray, prior1: float) -> float:
    """Return the score threshold for deciding H1, or ±inf if `prior1` determines the decision.

    The Bayes threshold for Gaussian scores has a low variance, so it is used unless another
    threshold misclassifies significantly fewer of `scores0` and `scores1`. With enough trials, the
    result is optimal for scores of any distribution.
    """
    separation, deviation = _compute_separation_and_deviation(scores0, scores1)
    if separation <= 0 or prior1 in (0, 1):
        return -np.inf if prior1 > 0.5 else np.inf
    log_odds = np.log1p(-prior1) - np.log(prior1)
    gaussian_threshold = scores0.mean() + separation / 2 + log_odds * deviation**2 / separation

    values = np.unique(np.concatenate([scores0, scores1]))
    midpoints = (values[1:] + values[:-1]) / 2
    candidates = np.concatenate([[gaussian_threshold, -np.inf, np.inf], midpoints])
    error_change, variance = np.zeros((2, candidates.size))
    for scores, weight in (
        (scores0, (prior1 - 1) / scores0.size),
        (scores1, prior1 / scores1.size),
    ):
        below_counts = np.searchsorted(np.sort(scores), candidates, side="right")
        changed_counts = below_counts - below_counts[0]
        error_change += weight * changed_counts
        # The pseudocount of 1 keeps the variance positive where no observed decision changes.
        variance += weight**2 * (np.abs(changed_counts) + 1)
    variance[0] = 0
    return float(candidates[np.argmin(error_change + MIN_IMPROVEMENT * np.sqrt(variance))])


def compute_d_prime(scores0: np.ndarray, scores1: np.ndarray) -> float:
    separation, deviation = _compute_separation_and_deviation(scores0, scores1)
    return max(separation, 0.0) / deviation
