"""Evaluate trained models under the viewing conditions in `config.tests`.

The viewing conditions that were used in training are not applied to the test images.
"""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from stereodev.config.filters import get_band_indices
from stereodev.config.viewing import NORMAL
from stereodev.data.batch import create_random_stream
from stereodev.evaluation.metrics import compute_rmse
from stereodev.models.interfaces import EvaluationInputs, compute_model_predictions
from stereodev.transforms.schedules import resolve_schedules
from stereodev.transforms.viewing import apply_viewing_condition

if TYPE_CHECKING:
    from stereodev.config.config import Config

RUN_KEY_COLUMNS = ["dataset", "model", "seed"]


def build_tests_table(
    runs: pd.DataFrame, evaluations: Iterable[EvaluationInputs], config: Config
) -> pd.DataFrame:
    """Return a table with the RMSE and the visible bands for each run and test condition.

    The `rmse` of a diverged run is NaN.
    """
    errors: dict[tuple, float] = {
        key: rmse
        for evaluation in (evaluations if config.tests else ())
        for key, rmse in _compute_test_errors(evaluation, config)
    }
    final_bands = {
        model: schedule[-1].bands for model, schedule in resolve_schedules(config).items()
    }
    test_bands = {NORMAL: None} | {name: test.bands for name, test in config.tests.items()}
    names, run_keys = config.filters.band_names, runs[RUN_KEY_COLUMNS]
    tables = []
    for test, bands in test_bands.items():
        band_labels = {
            model: ", ".join(
                names[index] for index in get_band_indices(bands or default, len(names))
            )
            for model, default in final_bands.items()
        }
        keys = run_keys.itertuples(index=False, name=None)
        scores = (
            runs["test_rmse"] if test == NORMAL else [errors.get((*k, test), np.nan) for k in keys]
        )
        tables.append(run_keys.assign(test=test, rmse=scores, bands=runs["model"].map(band_labels)))
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)


def _compute_test_errors(
    evaluation: EvaluationInputs, config: Config
) -> Iterator[tuple[tuple[str, str, int, str], float]]:
    """Yield `(dataset, model, seed, test)` and the RMSE, for each model and each named test."""
    for dataset, batch in evaluation.test_batches.items():
        if not (models := [model for model in evaluation.models if model.dataset == dataset]):
            continue
        for name, test in config.tests.items():
            # Every model and test gets the same noise and shifts, which allows paired comparisons.
            rng = create_random_stream(models[0].seed, dataset, "test viewing")
            encoded = models[0].encode_images(
                *apply_viewing_condition(batch.left, batch.right, test, rng)
            )
            # Predict one model at a time, so that rounding errors don't depend on the other models.
            for model in models:
                (predictions,) = compute_model_predictions([model], encoded, bands=test.bands)
                yield (dataset, model.model, model.seed, name), compute_rmse(predictions, batch)
