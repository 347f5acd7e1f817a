"""A Gaussian process model of each claim's utility, with Thompson sampling."""

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from stereodev.config.search import SearchSpace
from stereodev.experiments.search.scoring import aggregate_utility

# Fractions of a utility's variance: long-range kernel, short-range kernel and sampling noise.
GLOBAL_VARIANCE, LOCAL_VARIANCE, NOISE_VARIANCE = 0.45, 0.15, 0.5
# Kernel length scales, as fractions of the diagonal of the unit cube.
GLOBAL_LENGTH_SCALE, LOCAL_LENGTH_SCALE = 0.36, 0.15
CANDIDATE_COUNT, SHORTLIST_PER_TRIAL, PARENT_COUNT = 2000, 6, 30
STEP_SIZES = (0.06, 0.12, 0.25)  # Standard deviations, as fractions of a factor's range.
CHOICE_RESAMPLE_PROBABILITY = 0.15


class Surrogate:
    """A Gaussian process regression model that predicts utilities from parameter sets.

    `points` has shape (trial_count, factor_count) and values in [0, 1]. `utilities` has shape
    (trial_count, utility_count).
    """

    def __init__(self, space: SearchSpace, points: np.ndarray, utilities: np.ndarray) -> None:
        self.choice_counts = np.array([len(values.choices or ()) for values in space.values()])
        self.points, self.mean = points, utilities.mean(axis=0)
        self.standard_deviation = np.maximum(utilities.std(axis=0), 0.05)
        diagonal = np.sqrt(len(space))
        kernel = GLOBAL_VARIANCE * Matern(GLOBAL_LENGTH_SCALE * diagonal, nu=2.5)
        kernel += LOCAL_VARIANCE * Matern(LOCAL_LENGTH_SCALE * diagonal, nu=2.5)
        self.regressor = GaussianProcessRegressor(kernel, alpha=NOISE_VARIANCE, optimizer=None)
        self.regressor.fit(
            self._encode_features(points), (utilities - self.mean) / self.standard_deviation
        )

    def predict_utility(self, points: np.ndarray) -> np.ndarray:
        return aggregate_utility(
            self.mean
            + self.standard_deviation * self.regressor.predict(self._encode_features(points))
        )

    def propose_points(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return `count` points of the unit cube, selected by Thompson sampling.

        Each point maximises one posterior sample over a shortlist of candidate points.
        """
        points = np.vstack([self.points, rng.random((CANDIDATE_COUNT, len(self.choice_counts)))])
        parents = self._select_best_points(points, PARENT_COUNT)
        points = np.vstack([points[-CANDIDATE_COUNT:], self._perturb_points(parents, rng)])
        shortlist = self._select_best_points(points, min(SHORTLIST_PER_TRIAL * count, 500))
        mean, covariance = self.regressor.predict(self._encode_features(shortlist), return_cov=True)
        cholesky_factor = np.linalg.cholesky(covariance[..., 0] + 1e-6 * np.eye(len(shortlist)))
        samples = (mean + cholesky_factor @ rng.standard_normal(mean.shape) for _ in range(count))
        utilities = (self.mean + self.standard_deviation * sample for sample in samples)
        return shortlist[[aggregate_utility(utility).argmax() for utility in utilities]]

    def _select_best_points(self, points: np.ndarray, count: int) -> np.ndarray:
        predicted = np.concatenate(
            [self.predict_utility(chunk) for chunk in np.array_split(points, 8)]
        )
        return points[np.argsort(-predicted, kind="stable")[:count]]

    def _perturb_points(self, parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        points = rng.choice(parents, CANDIDATE_COUNT)
        step_sizes = rng.choice(STEP_SIZES, (CANDIDATE_COUNT, 1))
        perturbed = points + step_sizes * rng.standard_normal(points.shape)
        resampled = np.where(
            rng.random(points.shape) < CHOICE_RESAMPLE_PROBABILITY, rng.random(points.shape), points
        )
        return np.where(self.choice_counts > 0, resampled, perturbed).clip(0, 1)

    def _encode_features(self, points: np.ndarray) -> np.ndarray:
        """Return `points` with each categorical factor replaced by a scaled one-hot vector.

        The Euclidean distance between the vectors of two different choices is 0.5.
        """
        columns = [
            np.eye(count)[np.minimum(coordinates * count, count - 1).astype(int)] / 8**0.5
            if count
            else coordinates[:, None]
            for coordinates, count in zip(points.T, self.choice_counts, strict=True)
        ]
        return np.hstack(columns)
