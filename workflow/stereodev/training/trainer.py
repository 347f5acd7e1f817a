"""The `Trainer` interface and its result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from stereodev.config.config import Config
from stereodev.config.schedules import Schedule
from stereodev.data.datasets import Dataset, SeedData


class Scores(NamedTuple):
    """The scores of all runs on one metric. Each field has shape (runs,)."""

    train: np.ndarray
    test: np.ndarray
    early_stopping_test: np.ndarray  # at the iteration with the best validation score
    baseline: np.ndarray  # the test score of a trivial predictor


@dataclass(frozen=True)
class TrainingResult:
    """The results of training on one schedule. Each array has a row for each seed.

    The curves hold the first metric, at the start of each phase and after each iteration.
    """

    seed: np.ndarray
    scores: Mapping[str, Scores]  # by the metric's name
    early_stopping_iteration: np.ndarray
    diverged: np.ndarray
    weights: np.ndarray  # (runs, phases, parameters), after each phase
    input_mask: np.ndarray  # (runs, phases, ...): the filters or frequencies that were visible
    test_predictions: np.ndarray  # (runs, items, ...)
    curve_iteration: np.ndarray  # (runs, points)
    train_curve: np.ndarray
    validation_curve: np.ndarray
    extra_columns: Mapping[str, np.ndarray] = field(default_factory=dict)

    def to_columns(self) -> dict[str, np.ndarray]:
        """Return the columns of the `networks` table. A diverged run's scores are NaN."""
        columns = {"seed": self.seed}
        for name, scores in self.scores.items():
            train, test, early_stopping_test = np.where(
                self.diverged, np.nan, np.array(scores[:3], float)
            )
            columns |= {
                f"train_{name}": train,
                f"test_{name}": test,
                "stopped_iteration": self.early_stopping_iteration.astype(np.int32),
                f"stopped_test_{name}": early_stopping_test,
                f"guess_{name}": scores.baseline.astype(float),
            }
        return columns | {
            "diverged": self.diverged,
            "weights": self.weights,
            "visible": self.input_mask.reshape(*self.input_mask.shape[:2], -1),
            "test_predictions": self.test_predictions,
            "curve_iteration": self.curve_iteration.astype(np.int32),
            "train_curve": self.train_curve,
            "validation_curve": self.validation_curve,
            **self.extra_columns,
        }


class Trainer(Protocol):
    """A trainer of one run for each element of `data`. The runs are independent of each other."""

    def __init__(
        self, config: Config, data: Sequence[SeedData], get_dataset: Callable[[], Dataset]
    ) -> None: ...

    @staticmethod
    def get_seed_batch_size(config: Config) -> int:
        """Return the largest number of seeds to pass in `data`."""

    def train_schedule(self, schedule: Schedule) -> TrainingResult:
        """Train from the initial weights through the phases of `schedule`."""
