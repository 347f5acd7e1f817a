"""Application of factor values to a config, for the sweep and the search."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from stereodev.config.config import Config
from stereodev.config.factors import (
    BAND_RATIO,
    DERIVED_FACTORS,
    FIRST_PHASE_FRACTION,
    HIGHEST_FREQUENCY,
    SECOND_PHASE_FRACTION,
    SIGMA_CYCLES,
    TOTAL_ITERATIONS,
)
from stereodev.config.filters import FilterSettings
from stereodev.config.stimuli import NATURAL
from stereodev.errors import InputError
from stereodev.experiments.validation.validator import override_config

ParameterSet = dict[str, Any]  # values by factor name


def list_synthetic_datasets(config: Config) -> tuple[str, ...]:
    """Return `config.datasets` without `natural`, unless it is the only data set."""
    return tuple(name for name in config.datasets if name != NATURAL) or config.datasets


def replace_datasets(config: Config, datasets: tuple[str, ...]) -> Config:
    """Return a copy of `config` whose data sets are `datasets`.

    The hypotheses are removed from the copy, because they may refer to other data sets.
    """
    scenes = getattr(config, "scenes", None) if NATURAL in map(str.lower, datasets) else None
    without_hypotheses = config.model_copy(update={"hypotheses": ()})
    return override_config(without_hypotheses, {"datasets": datasets, "scenes": scenes})


def round_to_significant_digits(value: float) -> float:
    """Round `value` to three significant digits, which keeps generated configs readable."""
    return float(f"{value:.3g}")


def compute_config_changes(config: Config, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Convert the factor values `parameters` to a dict that maps dotted config keys to values.

    Each derived factor is replaced with the list-valued settings that it controls.
    """
    changes = {name: value for name, value in parameters.items() if name not in DERIVED_FACTORS}
    derived = {
        name: _parse_positive_number(name, value)
        for name, value in parameters.items()
        if name in DERIVED_FACTORS
    }
    if derived.keys() & {HIGHEST_FREQUENCY, BAND_RATIO, SIGMA_CYCLES}:
        changes = _compute_band_changes(override_config(config, changes).filters, derived) | changes
    if derived.keys() & {TOTAL_ITERATIONS, FIRST_PHASE_FRACTION, SECOND_PHASE_FRACTION}:
        changes["training.iterations"] = _compute_phase_lengths(config.training.iterations, derived)
    return changes


def apply_parameters(config: Config, parameters: Mapping[str, Any]) -> Config:
    """Return a validated copy of `config` with the factor values `parameters`."""
    return override_config(config, compute_config_changes(config, parameters))


def _parse_positive_number(factor: str, value: Any) -> float:
    with suppress(TypeError, ValueError):
        if 0 < float(value) < 1e7:
            return float(value)
    raise InputError(f"{factor}: should be a number above 0 and under 10,000,000 (got {value!r})")


def _compute_band_changes(
    filters: FilterSettings, derived: dict[str, float]
) -> dict[str, list[float]]:
    """Return the `filters.sigmas` and `filters.frequencies` that the factors `derived` imply.

    The highest frequency, the ratios between frequencies and each product of sigma and frequency
    keep their values from `filters`, unless a factor in `derived` sets them.
    """
    old = filters.frequencies
    highest = derived.get(HIGHEST_FREQUENCY, old[-1])
    new = [highest * frequency / old[-1] for frequency in old]
    if BAND_RATIO in derived:
        new = [highest * derived[BAND_RATIO] ** -step for step in reversed(range(len(old)))]
    sigmas = [
        round_to_significant_digits(
            derived.get(SIGMA_CYCLES, sigma * old_frequency) / new_frequency
        )
        for sigma, old_frequency, new_frequency in zip(filters.sigmas, old, new, strict=True)
    ]
    changes = {"filters.sigmas": sigmas}
    if derived.keys() & {HIGHEST_FREQUENCY, BAND_RATIO}:
        changes["filters.frequencies"] = [
            round_to_significant_digits(frequency) for frequency in new
        ]
    return changes


def _compute_phase_lengths(old_lengths: tuple[int, ...], derived: dict[str, float]) -> list[int]:
    """Return the phase lengths that the factors `derived` imply.

    The total length and each phase's fraction of the total keep their values from `old_lengths`,
    unless a factor in `derived` sets them.
    """
    total = round(derived.get(TOTAL_ITERATIONS, sum(old_lengths)))
    fractions = [length / sum(old_lengths) for length in old_lengths]
    if derived.keys() & {FIRST_PHASE_FRACTION, SECOND_PHASE_FRACTION}:
        first, second, _ = fractions if len(old_lengths) == 3 else [1 / 3] * 3
        fractions = [
            derived.get(FIRST_PHASE_FRACTION, first),
            derived.get(SECOND_PHASE_FRACTION, second),
            0,
        ]
    lengths = [max(1, round(total * fraction)) for fraction in fractions[:-1]]
    if sum(lengths) >= total:
        raise InputError(
            f"the first phases, of lengths {lengths}, leave none of {total} iterations "
            "for the last phase"
        )
    return [*lengths, total - sum(lengths)]
