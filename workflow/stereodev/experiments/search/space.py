"""Conversion between parameter sets and points of the unit cube, and Sobol' sampling."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from scipy.stats import qmc

from stereodev.config.search import FactorDomain, SearchSpace
from stereodev.experiments.factors import ParameterSet, round_to_significant_digits
from stereodev.experiments.search.trials import SearchContext, build_trial_table


def decode_value(domain: FactorDomain, unit_coordinate: float, is_integer: bool) -> Any:
    """Map `unit_coordinate`, which is in [0, 1], to a choice or a number in `domain`."""
    unit_coordinate = min(max(unit_coordinate, 0), 1 - 1e-12)
    if domain.choices:
        return domain.choices[int(unit_coordinate * len(domain.choices))]
    low, high = domain.extremes
    # Each integer is assigned the interval that rounds to it.
    start, end = (low - 0.5, high + 0.5) if is_integer else (low, high)
    value = (
        start * (end / start) ** unit_coordinate
        if domain.log
        else start + unit_coordinate * (end - start)
    )
    if is_integer:
        return min(max(round(value), math.ceil(low)), math.floor(high))
    # Rounding would leave too few distinct values in a narrow range.
    is_narrow = high - low < 0.05 * max(abs(low), abs(high))
    return min(max(value if is_narrow else round_to_significant_digits(value), low), high)


def encode_value(domain: FactorDomain, value: Any) -> float:
    """Return a coordinate in [0, 1] that `decode_value` maps to `value`."""
    if domain.choices:
        return (domain.choices.index(value) + 0.5) / len(domain.choices)
    low, high = domain.extremes
    start, end = (low - 0.5, high + 0.5) if isinstance(value, int) else (low, high)
    if domain.log:
        return math.log(value / start) / math.log(end / start)
    return (value - start) / (end - start)


def decode_point(search: SearchContext, space: SearchSpace, point: Iterable[float]) -> ParameterSet:
    return {
        factor: decode_value(domain, float(unit_coordinate), factor in search.integer_factors)
        for (factor, domain), unit_coordinate in zip(space.items(), point, strict=False)
    }


def sample_sobol(search: SearchContext, indices: Sequence[int]) -> list[ParameterSet]:
    """Return the parameter sets at `indices` of a scrambled Sobol' sequence.

    The parameter set at an index does not depend on the sample size.
    """
    space = search.config.search.space
    sobol = qmc.Sobol(len(space), rng=search.make_rng("map"))
    points = sobol.random_base2(math.ceil(math.log2(max(indices) + 1)))
    return [decode_point(search, space, points[index]) for index in indices]


def run_map_trials(search: SearchContext, indices: Sequence[int]) -> pd.DataFrame:
    """Evaluate every claim at the Sobol' points with `indices` and return the trial table."""
    rows = []
    for index, parameters in zip(indices, sample_sobol(search, indices), strict=True):
        seeds = search.draw_seeds(search.config.search.seeds, "map", index)
        for dataset_rows in search.run_trial(f"map {index}", parameters, search.claims, seeds):
            rows += dataset_rows
    return build_trial_table(rows)
