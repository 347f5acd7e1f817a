"""Disparity discrimination with the binocular energy filters as the sensors of the detector.

The stimuli are binary images with a uniform disparity and independent pixel noise in each eye, and
the cells fire Poisson spikes. All cells receive the same image, so their noise is correlated.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from stereodev.config.filters import FilterSettings
from stereodev.config.populations import PopulationSettings
from stereodev.data.batch import create_random_stream
from stereodev.detection.recordings.recording import recorded_population
from stereodev.detection.simulation.monte_carlo import estimate_binomial_error, iterate_batches
from stereodev.transforms.energy import binocular_energy
from stereodev.transforms.viewing import shift_images

ALL_BANDS = "all"
ERROR_ESTIMATORS = ("independent", "covariance", "measured")
CONFIDENCE = 0.95
CALIBRATION_TRIALS = 500  # for the gains that set each band's mean spike count


class EnergyCells:
    """A simulated population of binocular energy cells with Poisson spike counts.

    A cell's response is the square root of its spike count, which stabilises the variance.
    """

    def __init__(
        self, settings: PopulationSettings, filters: FilterSettings, image_width: int
    ) -> None:
        self.settings, self.filters, self.image_width = settings, filters, image_width
        rng = create_random_stream(settings.seed, "cells", "gain")
        energy = self._sample_energy(0.0, CALIBRATION_TRIALS, rng)
        self.shape = energy.shape[1:]  # (bands, cells)
        self.gains = settings.spikes / np.maximum(energy.mean(axis=(0, 2)), 1e-300)[:, None]

    def select_cells(self) -> Iterator[tuple[str, np.ndarray]]:
        """Yield the name of each band and the indices of a random sample of the band's cells.

        The last item has the name `ALL_BANDS` and is sampled from the cells of all bands.
        """
        indices = np.arange(np.prod(self.shape)).reshape(self.shape)
        bands = zip(self.filters.band_names, indices, strict=True)
        for band, band_indices in [*bands, (ALL_BANDS, indices.ravel())]:
            rng = create_random_stream(self.settings.seed, "cells", "order", band)
            yield band, rng.permutation(band_indices)[: self.settings.cell_counts[-1]]

    def sample_responses(self, disparity: float, cell_indices: np.ndarray) -> np.ndarray:
        """Sample the responses of the cells at `cell_indices` to stimuli with `disparity`.

        The result has shape (2, trial_count, cell_count). Index 0 of the first axis is the training
        set, and index 1 is the test set.
        """
        rng = create_random_stream(self.settings.seed, "cells", repr(float(disparity)))
        responses = np.empty((2 * self.settings.trials, cell_indices.size), dtype=np.float32)
        for rows in iterate_batches(len(responses), int(np.prod(self.shape))):
            rates = self.gains * self._sample_energy(disparity, rows.stop - rows.start, rng)
            responses[rows] = np.sqrt(rng.poisson(rates.reshape(len(rates), -1)[:, cell_indices]))
        return responses.reshape(2, self.settings.trials, cell_indices.size)

    def _sample_energy(
        self, disparity: float, trial_count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Return the binocular energies for random stimuli with `disparity`.

        The result has shape (trial_count, band_count, cell_count).
        """
        left = rng.integers(2, size=(trial_count, self.image_width))
        # A phase shift gives subpixel disparities without the blur of interpolation.
        right = shift_images(left, np.asarray(disparity))
        noise = self.settings.pixel_noise * rng.standard_normal((2, *left.shape))
        energy = np.moveaxis(
            binocular_energy(left + noise[0], right + noise[1], self.filters), 2, 1
        )
        return energy.reshape(*energy.shape[:2], -1)


def build_cells_table(
    settings: PopulationSettings, filters: FilterSettings, image_width: int
) -> pd.DataFrame:
    """Return one row per band, cell count and disparity, with predicted and measured errors."""
    cells = EnergyCells(settings, filters, image_width)
    indices_by_band = dict(cells.select_cells())
    used_indices = np.unique(np.concatenate(list(indices_by_band.values())))
    responses0, rows = cells.sample_responses(0.0, used_indices), []
    for disparity in settings.disparities:
        responses1 = cells.sample_responses(disparity, used_indices)
        for band, indices in indices_by_band.items():
            for count in sorted({min(count, indices.size) for count in settings.cell_counts}):
                columns = np.searchsorted(used_indices, indices[:count])
                errors = compare_error_predictions(
                    responses0.take(columns, axis=2), responses1.take(columns, axis=2)
                )
                rows.append({"band": band, "cells": count, "disparity": disparity, **errors})
    return pd.DataFrame(rows)


def compare_error_predictions(responses0: np.ndarray, responses1: np.ndarray) -> dict[str, float]:
    """Return the predicted and the measured error probabilities of two linear decoders.

    One decoder assumes independent cells, and the other uses their covariance. `responses0` and
    `responses1` are the responses to the two stimuli, each of shape (2, trial_count, cell_count).
    Index 0 of the first axis is the training set, which determines the decoders and the
    predictions. Index 1 is the test set, on which the errors are measured.
    """
    (train0, test0), (train1, test1) = responses0, responses1
    trial_count = len(train0)
    # Simulated trials are independent, so the drift test could only give a false positive.
    recording = recorded_population(train0, train1, confidence=CONFIDENCE, interleaved=True)
    prediction = recording.predict_error(0.5)
    error_count = recording.decide(test0).sum() + (~recording.decide(test1)).sum()
    measurement = estimate_binomial_error(error_count, 2 * trial_count, (1 - CONFIDENCE) / 2)

    mean0, mean1 = train0.mean(axis=0, dtype=float), train1.mean(axis=0, dtype=float)
    variances = (train0.var(axis=0, ddof=1) + train1.var(axis=0, ddof=1)) / 2
    is_varying = variances > 0
    weights = np.divide(mean1 - mean0, variances, out=np.zeros(is_varying.size), where=is_varying)
    # Apply the same finite-sample bias correction to each cell's d′² as to the population's d′².
    squared_d_prime = (
        weights @ (mean1 - mean0) * (trial_count - 2) / (trial_count - 1)
        - 2 * is_varying.sum() / trial_count
    )
    d_prime, threshold = np.sqrt(max(squared_d_prime, 0.0)), weights @ (mean0 + mean1) / 2
    naive_error_count = np.sum(test0 @ weights > threshold) + np.sum(test1 @ weights <= threshold)
    return {
        "trials": trial_count,
        "independent_error": ndtr(-d_prime / 2),
        "independent_decoder_error": naive_error_count / (2 * trial_count),
        "covariance_error": np.exp(prediction.log_error),
        "covariance_low": np.exp(prediction.log_low),
        "covariance_high": np.exp(prediction.log_high),
        "measured_error": error_count / (2 * trial_count),
        "measured_low": np.exp(measurement.log_low),
        "measured_high": np.exp(measurement.log_high),
        "independent_d_prime": d_prime,
        "ideal_d_prime": recording.ideal_d_prime,
    }


def compute_stereo_thresholds(cells: pd.DataFrame, criterion: float) -> pd.DataFrame:
    """Return a table of disparity thresholds, with one row per band and cell count in `cells`.

    For each of `ERROR_ESTIMATORS`, the threshold is the disparity at which the estimated error
    probability equals `criterion`.
    """
    rows = []
    for (band, count), curve in cells.sort_values("disparity").groupby(["band", "cells"]):
        thresholds = {
            estimator: _interpolate_threshold(curve, f"{estimator}_error", criterion)
            for estimator in ERROR_ESTIMATORS
        }
        rows.append({"band": band, "cells": count, **thresholds})
    band_order = {band: index for index, band in enumerate(cells["band"].unique())}
    table = pd.DataFrame(rows).sort_values(
        "band", key=lambda bands: bands.map(band_order), kind="stable"
    )
    return table.reset_index(drop=True)


def _interpolate_threshold(curve: pd.DataFrame, column: str, criterion: float) -> float:
    """Return the disparity at which the error in `curve[column]` decreases to `criterion`.

    Return NaN if the error is above `criterion` at all disparities. The interpolation is linear in
    d′, which is proportional to the disparity when the disparity is small.
    """
    disparities = np.append(0.0, curve["disparity"])
    # An error count of 0 is replaced by 0.5, because it gives only an upper bound on the error
    # rate.
    min_error = 1 / (4 * curve["trials"]) if column != "independent_error" else 1e-300
    z_scores = np.append(0.0, -ndtri(np.maximum(curve[column], min_error)))
    indices = np.flatnonzero(z_scores >= -ndtri(criterion))
    if not indices.size:
        return np.nan
    bracket = slice(indices[0] - 1, indices[0] + 1)
    return float(np.interp(-ndtri(criterion), z_scores[bracket], disparities[bracket]))
