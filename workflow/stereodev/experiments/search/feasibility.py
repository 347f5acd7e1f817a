"""Validation of the search space and estimation of the run count, before any job starts."""

from collections.abc import Iterator
from contextlib import suppress
from random import Random

from stereodev.config.config import Config
from stereodev.config.search import SearchSpace
from stereodev.config.stimuli import NATURAL
from stereodev.errors import InputError
from stereodev.experiments.factors import ParameterSet, apply_parameters
from stereodev.experiments.search.goals import (
    build_goals,
    build_search_base_config,
    list_optimization_tasks,
)
from stereodev.experiments.sizes import check_run_count
from stereodev.models.registry import get_model_kind
from stereodev.stats.claim_definitions import Claim
from stereodev.transforms.schedules import get_phase_lengths, resolve_schedules

# Strips of real scenes are extracted once for all trials, and depend on these factors.
STRIP_FACTORS = ("stimuli.retina", "stimuli.min_disparity", "stimuli.max_disparity")
# The probability that 64 random corners omit a given combination of the bounds of three factors is
# about 1 / 5,000.
MIN_CORNERS, MAX_CORNERS = 64, 2000
MAX_REPORTED_ERRORS = 5


def find_costliest_parameters(config: Config) -> ParameterSet:
    """Return the sampled corner of the search space with the highest estimated training cost.

    Raises InputError if the search has too many runs or a corner gives an invalid config.
    """
    base, space = build_search_base_config(config), config.search.space
    if message := next(check_run_count("search", count_max_runs(config)), None):
        raise InputError(message)
    errors: dict[tuple[str, ...], str] = {
        (factor,): f"search.space.{factor}: can't vary while `natural` is among search.datasets"
        for factor in STRIP_FACTORS
        if factor in space and NATURAL in base.datasets
    }
    costs = []
    for corner in _sample_corners(space):
        try:
            variant = apply_parameters(base, corner)
        except InputError as error:
            if len(errors) < MAX_REPORTED_ERRORS:
                minimal, message = _minimize_invalid_parameters(
                    base, corner, str(error).splitlines()[0]
                )
                location = " with ".join(f"{factor} = {value}" for factor, value in minimal.items())
                errors.setdefault(tuple(minimal), f"search.space: at {location}: {message}")
            continue
        schedules = resolve_schedules(variant).values()
        iterations = max(sum(get_phase_lengths(schedule)) for schedule in schedules)
        run_bytes = get_model_kind(variant.network).cost.estimate_run_bytes(variant)
        costs.append((iterations * run_bytes, corner))
    if errors:
        raise InputError("\n".join(errors.values()))
    return max(costs, key=lambda pair: pair[0])[1]


def _sample_corners(space: SearchSpace) -> Iterator[ParameterSet]:
    """Yield a sample of the corners of `space`.

    At a corner, each factor has one of its choices or a bound of its range. These parameter sets
    are the most likely to fail validation.
    """
    extremes = {factor: domain.extremes for factor, domain in space.items()}
    max_count, second_count, *_ = sorted([*map(len, extremes.values()), 1], reverse=True)
    for index in range(max_count):
        yield {factor: values[min(index, len(values) - 1)] for factor, values in extremes.items()}
    random = Random(0)
    for _ in range(min(max(MIN_CORNERS, 8 * max_count * second_count), MAX_CORNERS)):
        yield {factor: random.choice(values) for factor, values in extremes.items()}


def _minimize_invalid_parameters(
    base: Config, parameters: ParameterSet, message: str
) -> tuple[ParameterSet, str]:
    """Remove the factors from `parameters` that are not required to cause the error `message`.

    Return the remaining parameters and the error message that they cause.
    """
    key = message.partition(":")[0]
    for factor in list(parameters):
        reduced = {name: value for name, value in parameters.items() if name != factor}
        try:
            apply_parameters(base, reduced)
        except InputError as error:
            with suppress(StopIteration):
                message = next(line for line in str(error).splitlines() if line.startswith(key))
                parameters = reduced
    return parameters, message


def _count_runs_per_seed(claims: list[Claim]) -> int:
    comparisons = [claim.comparison for claim in claims]
    return len(
        {(pair.dataset, model) for pair in comparisons for model in (pair.model, pair.baseline)}
    )


def count_max_runs(config: Config) -> int:
    """Return the total number of runs in the Sobol' sample and in all optimization tasks.

    The count is an upper bound, because it assumes that no trial stops early.
    """
    search, goals = config.search, build_goals(config)
    all_claims = [claim for claims in goals.values() for claim in claims]
    map_runs = search.settings * _count_runs_per_seed(all_claims)
    optimization_runs = sum(
        search.rounds * search.trials * _count_runs_per_seed(goals[task.goal])
        for task in list_optimization_tasks(config)
    )
    return search.seeds * (map_runs + optimization_runs)


def describe_search_size(config: Config) -> str:
    """Return a message with the size of the search. Raises InputError if its space is invalid."""
    find_costliest_parameters(config)
    return (
        f"The search maps {config.search.settings:,} settings and optimises the setting for each "
        f"goal, in up to {count_max_runs(config):,} runs. "
        "The best settings then run on held-out seeds."
    )
