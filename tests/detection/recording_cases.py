"""Simulated neurons with several noise models, and the true error of a decoder fitted to them."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

LAPSE_RATE = 0.04  # the fraction of trials without signal


@dataclass
class SimulatedNeurons:
    """Simulated neurons whose mean responses to the two stimuli are the rows of `means`.

    `means` is in units of the noise scale. The noise model `noise` is one of:

    - gaussian: independent and Gaussian;
    - correlated: Gaussian, with a correlation of 0.3 between all pairs;
    - limited: Gaussian, with noise along the signal that keeps the error above `floor`;
    - heavy: Student's t with 3 degrees of freedom, with one scale for all neurons in a trial;
    - skewed: independent and log-normal;
    - gain: Poisson with a mean of 10, times one log-normal gain per trial;
    - lapse: independent and Gaussian, but some trials carry no signal.
    """

    noise: str
    means: np.ndarray  # (2, neurons)
    floor: float = 0.05

    @classmethod
    def sample_neurons(cls, rng, noise, neuron_count, signal, **options):
        """Sample `neuron_count` neurons with random mean responses.

        `signal` is the root mean square difference between the means for the two stimuli.
        """
        if noise == "gain":
            return cls(noise, 10 * rng.lognormal(0, signal / np.sqrt(20), (2, neuron_count)))
        return cls(noise, np.outer([-0.5, 0.5], rng.normal(0, signal, neuron_count)), **options)

    def sample_trials(self, rng, stimulus, trial_count):
        mean, column_shape = self.means[stimulus], (trial_count, 1)
        if self.noise == "gain":
            return rng.poisson(mean * rng.lognormal(0, 0.5, column_shape)).astype(float)
        noise = rng.standard_normal((trial_count, mean.size))
        match self.noise:
            case "correlated":
                noise = np.sqrt(0.7) * noise + np.sqrt(0.3) * rng.standard_normal(column_shape)
            case "limited":
                noise += (
                    rng.standard_normal(column_shape) * self.means[1] / stats.norm.isf(self.floor)
                )
            case "heavy":
                noise /= np.sqrt(rng.chisquare(3, column_shape))
            case "skewed":
                noise = (np.exp(noise) - np.exp(0.5)) / np.sqrt(np.e * (np.e - 1))
            case "lapse":
                return noise + mean * (rng.random(column_shape) > LAPSE_RATE)
        return mean + noise

    def sample_recording(self, rng, trial_counts):
        return [
            self.sample_trials(rng, stimulus, count) for stimulus, count in enumerate(trial_counts)
        ]

    def compute_true_error(self, rng, recording, prior1=0.5, draw_count=500_000):
        """Return the error probability of `recording.decoder` on new trials from these neurons.

        The result is computed in closed form if one exists, and by simulation otherwise.
        """
        weights, offset = recording.decoder[:2]
        threshold = recording.compute_threshold(prior1) - offset
        means, variance = self.means @ weights, weights @ weights
        if np.isinf(threshold):
            h1_rates = np.full(2, float(threshold < 0))
        elif self.noise in ("gain", "skewed"):
            trial_count = draw_count // weights.size + 2000
            scores = (trials @ weights for trials in self.sample_recording(rng, [trial_count] * 2))
            h1_rates = [np.mean(score > threshold) for score in scores]
        elif self.noise == "heavy":
            h1_rates = stats.t.sf(threshold, 3, means, np.sqrt(variance / 3))
        else:
            if self.noise == "correlated":
                variance = 0.7 * variance + 0.3 * weights.sum() ** 2
            if self.noise == "limited":
                variance += (means[1] / stats.norm.isf(self.floor)) ** 2
            h1_rates = stats.norm.sf(threshold, means, np.sqrt(variance))
            if self.noise == "lapse":
                h1_rates += LAPSE_RATE * (stats.norm.sf(threshold, 0, np.sqrt(variance)) - h1_rates)
        return (1 - prior1) * h1_rates[0] + prior1 * (1 - h1_rates[1])
