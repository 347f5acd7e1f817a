"""Probes of trained models: transfer, thresholds, band ablation, contrast and random dots."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from stereodev.config.stimuli import StimulusSettings
from stereodev.data.batch import GREY, StereoBatch, create_random_stream
from stereodev.data.generators import generate_planar_pairs
from stereodev.evaluation.metrics import compute_rmse
from stereodev.evaluation.thresholds import make_trial_source, measure_threshold
from stereodev.models.interfaces import EvaluationInputs, Model, compute_model_predictions

if TYPE_CHECKING:
    from stereodev.config.config import Config

DOT_PAIRS_PER_DISPARITY = 32
CONTRASTS = (0.25,)

Measurement = tuple[Model, str, str, float]  # model, probe, condition, value


def build_probe_table(evaluations: Iterable[EvaluationInputs], config: Config) -> pd.DataFrame:
    """Run the probes, and return a table with one row per model, probe and condition."""
    rows = [
        (model.dataset, model.model, model.seed, *measurement)
        for models, test_batches in evaluations
        if models
        for model, *measurement in run_probes(models, test_batches, config)
    ]
    table = pd.DataFrame(rows, columns=["dataset", "model", "seed", "probe", "condition", "value"])
    is_threshold = table["probe"] == "threshold"
    return table.assign(pedestal=np.where(is_threshold, config.stimuli.pedestal, np.nan))


def run_probes(
    models: Sequence[Model], test_batches: dict[str, StereoBatch], config: Config
) -> Iterator[Measurement]:
    """Run all probes on `models`, which share a seed, and yield the measurements.

    `test_batches` maps each data set name to its test batch for that seed.
    """
    for dataset, batch in test_batches.items():
        encoded = models[0].encode_images(batch.left, batch.right)
        for model, rmse in _score_models(models, encoded, batch):
            yield model, "transfer", dataset, rmse
        if not (subset := [model for model in models if model.dataset == dataset]):
            continue
        yield from _probe_thresholds(subset, batch, config)
        for index, band in enumerate(models[0].filters.band_names):
            for model, rmse in _score_models(subset, models[0].ablate_band(index, encoded), batch):
                yield model, "band removed", band, rmse
        for contrast in CONTRASTS:
            left, right = (GREY + contrast * (eye - GREY) for eye in (batch.left, batch.right))
            for model, rmse in _score_models(subset, models[0].encode_images(left, right), batch):
                yield model, "contrast", f"{contrast:g}", rmse
    yield from _probe_random_dots(models, config.stimuli)


def _probe_thresholds(
    models: Sequence[Model], test_batch: StereoBatch, config: Config
) -> Iterator[Measurement]:
    """Measure the thresholds of `models`, which have the same seed and training data set."""
    first = models[0]
    draw_items = make_trial_source(first.dataset, config, first.seed, test_batch)

    @cache
    def encode_trial_items(disparity: float) -> np.ndarray | None:
        items = draw_items(disparity)
        return None if items is None else first.encode_images(items.left, items.right)

    def observe_disparity(model: Model, disparity: float) -> np.ndarray | None:
        encoded = encode_trial_items(disparity)
        return None if encoded is None else compute_model_predictions([model], encoded)[0]

    for model in models:
        threshold = measure_threshold(partial(observe_disparity, model), config.stimuli)
        yield model, "threshold", first.dataset, threshold


def _probe_random_dots(models: Sequence[Model], stimuli: StimulusSettings) -> Iterator[Measurement]:
    """Yield each model's mean prediction for random dots at each integer disparity.

    Both correlated and anti-correlated dots are tested.
    """
    level_count = stimuli.disparity_span + 1
    quantiles = (np.repeat(np.arange(level_count), DOT_PAIRS_PER_DISPARITY) + 0.5) / level_count
    dots = generate_planar_pairs(
        create_random_stream(models[0].seed, "dot probe"), quantiles, stimuli
    )
    for name, right in (("correlated dots", dots.right), ("anti-correlated dots", 1 - dots.right)):
        predictions = compute_model_predictions(models, models[0].encode_images(dots.left, right))
        means = predictions.reshape(len(models), level_count, -1).mean(axis=2)
        for model, curve in zip(models, means, strict=True):
            for disparity, mean in enumerate(curve, stimuli.min_disparity):
                yield model, name, str(disparity), float(mean)


def _score_models(
    models: Sequence[Model], encoded: np.ndarray, batch: StereoBatch
) -> Iterator[tuple[Model, float]]:
    """Yield `(model, rmse)` for each of `models`, given the features `encoded` of `batch`."""
    for model, predictions in zip(models, compute_model_predictions(models, encoded), strict=True):
        yield model, compute_rmse(predictions, batch)
