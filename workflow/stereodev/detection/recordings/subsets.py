"""Decoders fitted to random subsets of a recording's neurons, and their held-out errors."""

from typing import NamedTuple

import numpy as np

from stereodev.detection.recordings.cross_validation import ArrayPair, find_held_out_errors
from stereodev.detection.recordings.decoder import fit_decoder
from stereodev.detection.recordings.recording import Recording
from stereodev.detection.recordings.score_threshold import compute_d_prime

SUBSET_COUNT = 24  # of each size
DENSE_RANGE = 8  # Sizes within this factor of the neuron count are spaced by √2, others by 2.


class SubsetErrors(NamedTuple):
    """The cross-validation results of all neuron subsets of size `neuron_count`."""

    neuron_count: int
    trial_errors: ArrayPair  # (trials,): the fraction of the subsets that misclassify each trial
    noise_fraction: float  # the mean over the subsets' decoders
    d_primes: np.ndarray  # (subsets,)


def cross_validate_subsets(
    recording: Recording, prior1: float, rng: np.random.Generator
) -> list[SubsetErrors]:
    """Cross-validate decoders on random subsets of the neurons in `recording`.

    The result has one element per subset size, from one neuron to all recorded neurons.
    """
    total_count, results = recording.decoder.weights.size, []
    for neuron_count in _choose_subset_sizes(total_count):
        errors, noise_fractions, d_primes = [], [], []
        for columns in _draw_subsets(total_count, neuron_count, rng):
            responses, decoder = recording.responses, recording.decoder
            if neuron_count < total_count:
                responses = responses[0][:, columns], responses[1][:, columns]
                decoder = fit_decoder(*responses)
            errors.append(find_held_out_errors(responses, decoder, prior1))
            noise_fractions.append(decoder.noise_fraction)
            d_primes.append(compute_d_prime(*decoder.held_out_scores))
        errors0, errors1 = (np.mean(rows, axis=0) for rows in zip(*errors, strict=True))
        noise_fraction = float(np.mean(noise_fractions))
        results.append(
            SubsetErrors(neuron_count, (errors0, errors1), noise_fraction, np.array(d_primes))
        )
    return results


def _choose_subset_sizes(total_count: int) -> list[int]:
    divisors = [*np.sqrt(2) ** np.arange(2 * np.log2(DENSE_RANGE)), *2.0 ** np.arange(30)]
    return sorted({max(int(total_count / divisor + 1e-6), 1) for divisor in divisors})


def _draw_subsets(total_count: int, neuron_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return the neuron indices of random subsets, with shape (subsets, neuron_count).

    The subsets are disjoint slices of random permutations of `range(total_count)`, so that all
    neurons are selected about equally often.
    """
    if neuron_count == total_count:
        return np.arange(total_count)[None]
    subsets_per_permutation = min(total_count // neuron_count, SUBSET_COUNT)
    return np.vstack(
        [
            rng.permutation(total_count)[: subsets_per_permutation * neuron_count].reshape(
                -1, neuron_count
            )
            for _ in range(-(-SUBSET_COUNT // subsets_per_permutation))
        ]
    )
