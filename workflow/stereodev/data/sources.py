"""Sources of one-dimensional stereo pairs: built-in and user-defined generators, and scenes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from stereodev.config.config import Config
from stereodev.config.stimuli import NATURAL, StimulusSettings
from stereodev.data.batch import StereoRows, create_random_stream
from stereodev.data.generators import GENERATORS, convert_quantiles_to_disparities
from stereodev.data.scenes.sampling import Scenes
from stereodev.data.scenes.splits import StripTable
from stereodev.data.stimulus_validation import (
    validate_reloaded_function,
    validate_stimulus_function,
)
from stereodev.errors import InputError
from stereodev.plugins.loading import LoadedPlugin, load_plugin, reload_plugin

ScenePools = Mapping[str, StripTable]  # the strips of each real scene, by the scene's name

# The user-defined functions that passed validation in this process, keyed by their `id`, the image
# width and the disparity range.
# Storing a reference to each function prevents its `id` from being reused.
_validated_functions: dict[tuple[int, int, int, int], Callable[..., Any]] = {}


class RowSource(Protocol):
    """A source of labelled one-dimensional stereo pairs."""

    def draw_splits(self, seed: int) -> dict[str, StereoRows]:
        """Return the `train`, `validation` and `test` pairs of `seed`."""

    def draw_training_rows(self, rng: np.random.Generator, count: int, seed: int) -> StereoRows:
        """Return `count` new pairs, independent of the validation and test pairs of `seed`."""


@dataclass(frozen=True)
class GeneratorSource:
    """A source that calls the function `generate` to create any number of stereo pairs."""

    name: str
    generate: Callable[[np.random.Generator, np.ndarray, StimulusSettings], StereoRows]
    settings: StimulusSettings

    def draw_splits(self, seed: int) -> dict[str, StereoRows]:
        """Return the splits of `seed`, with evenly spaced validation and test disparities."""
        splits = {}
        for split, count in self.settings.split_sizes.items():
            rng = create_random_stream(seed, self.name, split)
            quantiles = rng.random(count) if split == "train" else (np.arange(count) + 0.5) / count
            splits[split] = self.generate(rng, quantiles, self.settings)
        return splits

    def draw_training_rows(self, rng: np.random.Generator, count: int, seed: int) -> StereoRows:
        return self.generate(rng, rng.random(count), self.settings)


def create_source(dataset: str, config: Config, pools: ScenePools) -> RowSource:
    """Return the source of `dataset`. A user-defined function is validated on its first use."""
    if dataset == NATURAL:
        return Scenes(dict(pools), config.stimuli, config.natural)
    if dataset in GENERATORS:
        return GeneratorSource(dataset, GENERATORS[dataset], config.stimuli)
    plugin, settings = load_plugin(config.generators[dataset]), config.stimuli
    function, name = plugin.value, plugin.name
    generate = partial(_call_user_function, plugin)
    key = id(function), settings.retina, settings.min_disparity, settings.max_disparity
    if key not in _validated_functions:
        validate_stimulus_function(partial(generate, settings=settings), name)
        if plugin.plugins and function not in _validated_functions.values():
            reloaded = partial(_call_user_function, reload_plugin(plugin), settings=settings)
            validate_reloaded_function(partial(generate, settings=settings), reloaded, name)
        _validated_functions[key] = function
    return GeneratorSource(dataset, generate, settings)


def clear_validation_cache() -> None:
    """Clear the cache of validated functions, whose global variables may have changed."""
    _validated_functions.clear()


def validate_sources(config: Config, pools: ScenePools) -> None:
    """Sample seed 0 of each data set in `config`, and raise one InputError for all failures."""
    clear_validation_cache()
    messages = []
    for dataset in config.datasets:
        try:
            create_source(dataset, config, pools).draw_splits(0)
        except InputError as error:
            messages.append(str(error))
    if messages:
        raise InputError("\n".join(messages))


def _call_user_function(
    plugin: LoadedPlugin,
    rng: np.random.Generator,
    quantiles: np.ndarray,
    settings: StimulusSettings,
) -> StereoRows:
    """Call the user-defined stimulus function `plugin`, and validate the arrays that it returns.

    If the function returns a third array, that array replaces the requested disparities as the
    labels.
    """
    disparity, name = convert_quantiles_to_disparities(quantiles, settings), plugin.name
    with plugin.enter_context():
        returned = plugin.value(rng, disparity.copy(), settings.retina)
        arrays = [np.array(part, float) for part in returned] if returned is not None else []
    if len(arrays) not in (2, 3):
        raise InputError(f"{name} should return `left, right`, each (items, retina).")
    rows = StereoRows(*[*arrays, disparity][:3])
    image_shape = (len(quantiles), settings.retina)
    expected_shapes = (image_shape, image_shape, image_shape[:1])
    for field, array, expected in zip(StereoRows._fields, rows, expected_shapes, strict=True):
        if array.shape != expected:
            raise InputError(f"{name} returned `{field}` of shape {array.shape}, not {expected}.")
        if not np.isfinite(array).all():
            raise InputError(f"{name} returned NaN or infinity in `{field}`.")
    return rows
