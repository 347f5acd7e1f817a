"""A decoder's errors on held-out trials, and the confidence interval of its error rate."""

import numpy as np
from scipy.special import betaincinv

from stereodev.detection.recordings.decoder import Decoder, fit_decoder
from stereodev.detection.recordings.score_threshold import select_threshold

THRESHOLD_FOLD_COUNT = 10
REFIT_FOLD_COUNT = 20
MAX_LEAVE_ONE_OUT_TRIALS = 40  # of both stimuli together
MAX_SCALE_LEVERAGE = 0.05  # The leverage of Gaussian responses is about 3 / trial count.

ArrayPair = tuple[np.ndarray, np.ndarray]  # one array per stimulus, with one row per trial


def find_held_out_errors(responses: ArrayPair, decoder: Decoder, prior1: float) -> ArrayPair:
    """Return, for each stimulus, a Boolean mask of the trials misclassified in cross-validation.

    `decoder` must be fitted to all of `responses`. Its held-out scores are leave-one-out scores,
    except that the ridge penalty and the per-neuron scales are computed from all trials. If a
    single trial can influence the penalty or the scales, the decoder is refitted in each fold.
    """
    trial_count = sum(map(len, responses))
    if trial_count <= MAX_LEAVE_ONE_OUT_TRIALS:
        return _find_errors_by_refitting(responses, prior1, trial_count)
    if decoder.scale_leverage > MAX_SCALE_LEVERAGE:
        return _find_errors_by_refitting(responses, prior1, REFIT_FOLD_COUNT)
    scores0, scores1 = decoder.held_out_scores
    folds0, folds1 = (
        np.arange(scores.size) % THRESHOLD_FOLD_COUNT for scores in decoder.held_out_scores
    )
    thresholds = np.array(
        [
            select_threshold(scores0[folds0 != fold], scores1[folds1 != fold], prior1)
            for fold in range(THRESHOLD_FOLD_COUNT)
        ]
    )
    return scores0 > thresholds[folds0], scores1 <= thresholds[folds1]


def _find_errors_by_refitting(responses: ArrayPair, prior1: float, fold_count: int) -> ArrayPair:
    trials = np.concatenate(responses)
    is_h1 = np.arange(len(trials)) >= len(responses[0])
    decisions = np.empty(len(trials), dtype=bool)
    for fold in range(fold_count):
        is_test = np.arange(len(trials)) % fold_count == fold
        decoder = fit_decoder(trials[~is_test & ~is_h1], trials[~is_test & is_h1])
        scores = trials[is_test] @ decoder.weights + decoder.offset
        decisions[is_test] = scores > select_threshold(*decoder.held_out_scores, prior1)
    return decisions[~is_h1], ~decisions[is_h1]


def compute_variance_inflation(noise_fraction: float) -> float:
    """Return the variance of a cross-validated error count divided by the binomial variance.

    Each trial also affects the decoder that scores the other trials, which doubles the variance if
    `noise_fraction` is 1. Taking the square root of `noise_fraction` adds a margin, calibrated by
    simulation, for the selection of the ridge penalty and the threshold.
    """
    return 1 + noise_fraction**0.5


def estimate_error_rate(
    errors: ArrayPair, prior1: float, noise_fraction: float, confidence: float
) -> tuple[float, float, float]:
    """Return the prior-weighted rate of `errors`, and its lower and upper confidence bounds.

    If all trials have equal weight, the interval is the Clopper-Pearson interval. Otherwise the
    effective trial count depends on the weights of the errors, and the upper bound includes one
    more error of maximum weight, as in the Fay-Feuer interval for a weighted sum of counts.
    """
    priors = np.array([1 - prior1, prior1])
    contributions = priors * [errors[0].mean(), errors[1].mean()]
    error, tail_probability = float(contributions.sum()), (1 - confidence) / 2
    weights = compute_variance_inflation(noise_fraction) * priors / [errors[0].size, errors[1].size]
    max_weight, variance = weights.max(), weights @ contributions

    low, high = 0.0, 1.0
    if variance > 0:
        trial_count = error / variance
        low = betaincinv(error * trial_count, max(1 - error, 0) * trial_count + 1, tail_probability)
    if error < 1:
        trial_count = (error + max_weight) / (variance + max_weight**2)
        high = betaincinv(
            (error + max_weight) * trial_count, (1 - error) * trial_count, 1 - tail_probability
        )
    return error, float(low), float(high)
