"""A population defined by recorded trials, and the predicted error of its decoder on new trials."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stereodev.config.base import validate_boolean
from stereodev.detection.checks import check_array, check_number
from stereodev.detection.labels import align_columns, get_labels
from stereodev.detection.logspace import compute_log
from stereodev.detection.populations.base import FactorizedPopulation, Population
from stereodev.detection.populations.gaussian import build_linear_population
from stereodev.detection.recordings.cross_validation import (
    ArrayPair,
    estimate_error_rate,
    find_held_out_errors,
)
from stereodev.detection.recordings.decoder import Decoder, fit_decoder
from stereodev.detection.recordings.drift import check_no_drift
from stereodev.detection.recordings.duplicate_trials import check_no_duplicates
from stereodev.detection.recordings.normality import check_gaussian_scores
from stereodev.detection.recordings.score_threshold import compute_d_prime, select_threshold
from stereodev.detection.solvers.solver import ErrorProbability
from stereodev.errors import InputError

MIN_TRIALS = 5  # of each stimulus
MAX_RESPONSES = 250_000_000  # trials × neurons, of both stimuli
MAX_RANK = 10_000  # The limit on min(trial count, neuron count).
MAX_MAGNITUDE = 1e100


@dataclass(frozen=True, kw_only=True)
class PredictedError(ErrorProbability):
    """The error rates of a recording's decoder, estimated by cross-validation.

    Attributes
    ----------
    log_error : float
        The natural logarithm of the prior-weighted error rate; -inf if no trial is misclassified.
    log_false_alarm, log_miss : float
        The natural logarithms of the error rates under H0 and under H1.
    method : str
        Always ``"left out"``.
    rel_error : float
        A bound on the relative error of the error rate, at the recording's `confidence`.
    split_error : float
        A bound on the errors of the two prior-weighted rates, as a fraction of their sum.
    log_low, log_high : float
        The natural logarithms of the confidence bounds of the error rate.
    """

    log_low: float
    log_high: float


def recorded_population(
    responses0: ArrayLike,
    responses1: ArrayLike,
    *,
    confidence: float = 0.95,
    interleaved: bool = False,
) -> Recording:
    """Fit a linear decoder to recorded trials of two stimuli.

    Parameters
    ----------
    responses0, responses1 : array_like of shape (trials, neurons)
        The responses to each stimulus, in any unit, with rows in the order of recording. The
        numbers of trials may differ, and must be at least 5. The columns of DataFrames are
        matched by name.
    confidence : float, default 0.95
        The confidence level of the intervals that are computed from this recording.
    interleaved : bool, default False
        Whether the stimuli were shown in random order. Drift then affects both equally and is
        accepted, and predictions are for other trials of the same session.

    Returns
    -------
    Recording
        The decoder, with a copy of the responses.

    Raises
    ------
    ValueError
        If the shapes or column names differ, a name is repeated, a value is missing, rows are
        duplicates, or the responses drift and `interleaved` is false.

    Examples
    --------
    >>> import numpy as np
    >>> from stereodev.detection import recorded_population
    >>> noise = np.random.default_rng(0).standard_normal((2, 100, 3))
    >>> recording = recorded_population(noise[0], noise[1] + 2)
    >>> round(recording.d_prime, 1)
    3.7
    """
    confidence = check_number("confidence", confidence, 0, 1, inclusive=False)
    interleaved = validate_boolean("interleaved", interleaved)
    labels = get_labels("responses0", responses0)
    responses1 = align_columns("responses1", responses1, "responses0", labels)
    if labels is None:
        labels = get_labels("responses1", responses1)
    trials0 = _validate_responses("responses0", responses0, MIN_TRIALS)
    trials1 = _validate_responses("responses1", responses1, MIN_TRIALS, trials0.shape[1])
    trial_count, neuron_count = len(trials0) + len(trials1), trials0.shape[1]
    if trial_count * neuron_count > MAX_RESPONSES or min(trial_count, neuron_count) > MAX_RANK:
        raise InputError(
            f"responses0 and responses1 must have at most {MAX_RESPONSES:,} elements, with trials "
            f"or neurons <= {MAX_RANK:,}, got {trial_count:,} trials of {neuron_count:,} neurons"
        )
    check_no_duplicates("responses0", trials0)
    check_no_duplicates("responses1", trials1)
    responses = trials0.copy(), trials1.copy()  # The caller may overwrite its arrays.
    decoder = fit_decoder(*responses)
    if not interleaved:
        check_no_drift(responses, decoder.held_out_scores)
    return Recording(decoder, confidence, responses, labels)


def _validate_responses(
    name: str, values: ArrayLike, min_trials: int, neuron_count: int | None = None
) -> np.ndarray:
    responses = check_array(name, values)
    shape = responses.shape
    if responses.ndim != 2 or not shape[1] or neuron_count not in (None, shape[1]):
        raise InputError(
            f"{name} must have shape (trials, {neuron_count or 'neurons'}), got {shape}"
        )
    if len(responses) < min_trials:
        raise InputError(
            f"{name} must have at least {min_trials} trials (rows), got {len(responses)}"
        )
    magnitude = max(responses.max(initial=0), -responses.min(initial=0))
    if magnitude > MAX_MAGNITUDE:
        raise InputError(
            f"{name} must be finite, with magnitudes <= {MAX_MAGNITUDE:g}, got {magnitude:g}"
        )
    return responses


@dataclass(frozen=True, eq=False, repr=False)
class Recording(Population):
    """The recorded responses to two stimuli and their decoder, as built by `recorded_population`.

    Attributes
    ----------
    decoder : Decoder
        The fitted decoder, whose score is ``responses @ decoder.weights + decoder.offset``.
    confidence : float
        The confidence level of the intervals that are computed from this recording.
    responses : tuple of two ndarray of shape (trials, neurons)
        The responses to stimulus 0 and to stimulus 1.
    labels : pandas.Index or None
        The names of the neurons, if the responses had column names.
    """

    decoder: Decoder
    confidence: float
    responses: ArrayPair
    labels: Any = None

    @property
    def d_prime(self) -> float:
        """The difference between the mean held-out scores, in standard deviations."""
        return compute_d_prime(*self.decoder.held_out_scores)

    @property
    def ideal_d_prime(self) -> float:
        """The estimated d′ of the optimal linear decoder.

        The value is NaN unless the trial count exceeds the neuron count by at least 4.
        """
        return self.decoder.ideal_d_prime

    def to_factorized_population(self, prior1: float) -> FactorizedPopulation:
        """Model the decoder's score as a Gaussian population with the recording's `d_prime`.

        Parameters
        ----------
        prior1 : float
            The prior probability of stimulus 1. The result doesn't depend on it.

        Returns
        -------
        Population
            One Gaussian neuron, in the form that the solvers accept.

        Raises
        ------
        UnprovenError
            If the held-out scores are too few to check, or are not Gaussian with equal variances.
        """
        errors = find_held_out_errors(self.responses, self.decoder, 0.5)
        check_gaussian_scores(self.decoder.held_out_scores, sum(map(np.count_nonzero, errors)))
        return build_linear_population(self.d_prime)

    def compute_threshold(self, prior1: float) -> float:
        """Compute the score above which the decoder decides for stimulus 1.

        Parameters
        ----------
        prior1 : float
            The prior probability of stimulus 1, from 0 to 1.

        Returns
        -------
        float
            The threshold, which is infinite if the prior alone determines the decision.

        Raises
        ------
        ValueError
            If `prior1` is out of range.
        """
        return select_threshold(*self.decoder.held_out_scores, check_number("prior1", prior1, 0, 1))

    def decide(self, responses: ArrayLike, prior1: float = 0.5) -> np.ndarray:
        """Classify trials with the fitted decoder.

        Parameters
        ----------
        responses : array_like of shape (trials, neurons)
            Responses in the unit of the recording. The columns of a DataFrame are matched by
            name if the recording has `labels`.
        prior1 : float, default 0.5
            The prior probability of stimulus 1, from 0 to 1.

        Returns
        -------
        ndarray of bool, shape (trials,)
            True where the decision is stimulus 1.

        Raises
        ------
        ValueError
            If the columns differ from the recording's, a value is missing, or `prior1` is out of
            range.

        Examples
        --------
        >>> import numpy as np
        >>> from stereodev.detection import recorded_population
        >>> noise = np.random.default_rng(0).standard_normal((2, 100, 3))
        >>> recorded_population(noise[0], noise[1] + 2).decide([[0, 0, 0], [2, 2, 2]])
        array([False,  True])
        """
        responses = align_columns("responses", responses, "the recording", self.labels)
        responses = _validate_responses("responses", responses, 0, self.decoder.weights.size)
        scores = responses @ self.decoder.weights + self.decoder.offset
        return scores > self.compute_threshold(prior1)

    def predict_error(self, prior1: float) -> PredictedError:
        """Predict the error rate of `decide` on new trials, by cross-validation.

        Parameters
        ----------
        prior1 : float
            The prior probability of stimulus 1, from 0 to 1.

        Returns
        -------
        PredictedError
            The error rates and the confidence interval, as from `population_error`.
        """
        errors = find_held_out_errors(self.responses, self.decoder, prior1)
        noise_fraction = self.decoder.noise_fraction
        error, low, high = estimate_error_rate(errors, prior1, noise_fraction, self.confidence)
        # If few trials determine the threshold, the cross-validated error count is biased upwards.
        # The error count at the fitted threshold is biased downwards, so the interval is extended
        # to the lower confidence bound of that count.
        (scores0, scores1), threshold = self.decoder.held_out_scores, self.compute_threshold(prior1)
        optimistic_errors = scores0 > threshold, scores1 <= threshold
        _, optimistic_low, _ = estimate_error_rate(
            optimistic_errors, prior1, noise_fraction, self.confidence
        )
        low = min(low, optimistic_low)
        rel_error = max(error / low - 1, 1 - error / high) if low > 0 else np.inf
        log_error, log_false_alarm, log_miss, log_low, log_high = compute_log(
            [error, errors[0].mean(), errors[1].mean(), low, high]
        ).tolist()
        return PredictedError(
            log_error,
            log_false_alarm,
            log_miss,
            "left out",
            rel_error,
            1 + rel_error,
            log_low=log_low,
            log_high=log_high,
        )
