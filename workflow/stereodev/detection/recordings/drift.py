"""A statistical test for slow drift of the responses during a recording.

The test detects more low-frequency power along the trial axis than independent trials would have.
"""

import numpy as np
from scipy.fft import dct
from scipy.special import chdtrc

from stereodev.detection.recordings.cross_validation import ArrayPair
from stereodev.detection.recordings.decoder import find_principal_axes
from stereodev.errors import InputError

SIGNIFICANCE = 1e-4  # the probability of rejecting independent trials
MIN_ACTIVE_TRIALS = 30
MAX_VARIANCE = 3  # of a principal component, in units of the median


def check_no_drift(responses: ArrayPair, scores: ArrayPair) -> None:
    """Raise `InputError` if `responses` or `scores` drift across the trials of either stimulus."""
    # The χ² approximation requires many nonzero responses.
    active_count = sum(np.count_nonzero(trials.any(axis=1)) for trials in responses)
    if active_count < min(MIN_ACTIVE_TRIALS, sum(map(len, responses)) / 2):
        return
    p_values = [
        p_value
        for values in (responses, (scores[0][:, None], scores[1][:, None]))
        for p_value in _compute_p_values(_compute_principal_components(values))
    ]
    if p_values and (p_value := len(p_values) * min(p_values)) < SIGNIFICANCE:
        raise InputError(
            f"responses0 and responses1 drift from row to row (p = {p_value:.0e}). If each "
            "stimulus was shown in a separate block, drift is confounded with the stimulus and "
            "the error can't be predicted. If the stimuli were shown in random order, and each "
            "row is a separate trial rather than a time bin of one, pass interleaved=True"
        )


def _compute_principal_components(responses: ArrayPair) -> list[np.ndarray]:
    """Project the mean-subtracted `responses` onto their principal axes.

    The result has one array of shape (trials, components) per stimulus. The components with the
    largest variance are scaled down, so that shared noise doesn't mask drift in the other
    components.
    """
    noise = np.concatenate(responses)
    stimulus_noises = np.split(noise, [len(responses[0])])
    for stimulus_noise in stimulus_noises:
        stimulus_noise -= stimulus_noise[0].copy()  # A constant neuron is now exactly zero.
        stimulus_noise -= stimulus_noise.mean(axis=0)
    scales = np.sqrt(np.einsum("ij,ij->j", noise, noise))
    noise /= np.where(scales > 0, scales, 1.0)
    eigenvalues, axes = find_principal_axes(noise)
    if eigenvalues.size:
        axes *= np.sqrt(np.minimum(MAX_VARIANCE * np.median(eigenvalues) / eigenvalues, 1))
    return [stimulus_noise @ axes for stimulus_noise in stimulus_noises]


def _compute_p_values(components: list[np.ndarray]) -> list[float]:
    """Return the p-values of several tests for excess low-frequency power in `components`.

    One test measures a trend that is common to both stimuli. The others measure the power in the
    lowest 1, 4, 16, … frequencies.

    For independent trials, each DCT basis vector is equivalent to a random direction. The power
    along random directions has a known mean and variance, to which a χ² distribution is matched.
    """
    spectra = [dct(values, norm="ortho", axis=0)[1:] for values in components]
    degrees_of_freedom = np.array([len(spectrum) for spectrum in spectra])
    covariances = [spectrum.T @ spectrum / len(spectrum) for spectrum in spectra]
    means = np.array([np.trace(covariance) for covariance in covariances])
    squared_norms = [np.vdot(covariance, covariance) for covariance in covariances]
    dispersions = degrees_of_freedom * squared_norms - means**2

    def compute_variance(frequency_counts: np.ndarray) -> float:
        return (
            2
            * frequency_counts
            * (degrees_of_freedom - frequency_counts)
            / (degrees_of_freedom - 1)
            @ (dispersions / (degrees_of_freedom + 2))
        )

    trend_variance = compute_variance(np.ones(2)) + 4 * np.vdot(*covariances)
    moments = [(np.sum((spectra[0][0] + spectra[1][0]) ** 2), means.sum(), trend_variance)]
    cutoff = 1
    while cutoff <= degrees_of_freedom.max() / 2:
        frequency_counts = np.minimum(cutoff, degrees_of_freedom)
        power = sum(np.sum(spectrum[:cutoff] ** 2) for spectrum in spectra)
        moments.append((power, frequency_counts @ means, compute_variance(frequency_counts)))
        cutoff *= 4
    return [
        float(chdtrc(2 * mean**2 / variance, 2 * mean * power / variance))
        for power, mean, variance in moments
        if variance > 1e-9 * mean**2
    ]
