"""Expansion of the sweep's factors into parameter sets and their configs."""

from itertools import permutations, product
from math import prod

from stereodev.config.config import Config
from stereodev.config.factors import DERIVED_FACTORS
from stereodev.config.filters import BANDS
from stereodev.config.schedules import BUILT_IN_SCHEDULES, Schedule, build_band_schedule
from stereodev.errors import InputError
from stereodev.experiments.factors import (
    ParameterSet,
    apply_parameters,
    list_synthetic_datasets,
    replace_datasets,
)
from stereodev.experiments.hypotheses import build_study_claims
from stereodev.experiments.sizes import check_run_count, split_seed_blocks
from stereodev.stats.claim_definitions import PAPER_HYPOTHESES, Claim
from stereodev.transforms.schedules import list_model_names

# Confirmation seeds start above the highest seed that a study or a sweep can use.
FIRST_CONFIRMATION_SEED = 1_000_000


def _get_sweep_datasets(config: Config) -> tuple[str, ...]:
    return config.sweep.datasets or list_synthetic_datasets(config)


def list_sweep_claims(config: Config) -> list[Claim]:
    """Return the study's claims, except user-defined claims about data sets outside the sweep.

    If that would remove all claims of a hypothesis, its claims are kept, so that the sweep reports
    the hypothesis as not tested.
    """
    datasets = [name.lower() for name in _get_sweep_datasets(config)]
    claims = build_study_claims(config)
    user_claims = [claim for claim in claims if claim.hypothesis not in PAPER_HYPOTHESES]
    testable = [claim for claim in user_claims if claim.comparison.dataset.lower() in datasets]
    tested_ids = {claim.hypothesis for claim in testable}
    return [claim for claim in claims if claim in testable or claim.hypothesis not in tested_ids]


def build_band_order_schedules() -> dict[str, Schedule]:
    """Return the schedules for ND, for each single band and for the six band orders, by name.

    The four band orders that the paper uses have their built-in names, such as C2M.
    """
    schedules = {"ND": BUILT_IN_SCHEDULES["ND"]}
    schedules |= {f"{band} only": build_band_schedule((band,)) for band in BANDS}
    for order in permutations(BANDS):
        first_two = tuple(band for band in BANDS if band in order[:2])
        schedule = build_band_schedule(order[:1], first_two, None)
        names = (name for name, built_in in BUILT_IN_SCHEDULES.items() if built_in == schedule)
        schedules[next(names, "-".join(order))] = schedule
    return schedules


def build_sweep_config(
    config: Config, parameters: ParameterSet, base: Config | None = None
) -> Config:
    """Return the config that the sweep runs at the factor values `parameters`.

    `base` is an optional precomputed result of `build_sweep_config(config, {})`.
    """
    seeds = {"seeds": config.sweep.seeds, "seeds_per_job": config.sweep.seeds_per_job}
    try:
        base = base or replace_datasets(config, _get_sweep_datasets(config))
        return apply_parameters(base, seeds | parameters)
    except InputError as error:
        location = f"sweep.factors: at {parameters}" if parameters else "sweep"
        raise InputError(f"{location}: {error}") from None


def list_band_order_configs(config: Config) -> list[Config]:
    """Return a list that contains the config for the comparison of band orders.

    The list is empty if `config` has fewer than three frequency bands.
    """
    if len(config.filters.frequencies) < len(BANDS):
        return []
    changes = {"models": (), "schedules": build_band_order_schedules(), "tests": {}}
    return [build_sweep_config(config, {}).model_copy(update=changes)]


def expand_sweep(config: Config) -> list[tuple[ParameterSet, Config]]:
    """Return the normalized parameter set and the config of each combination of factor values."""
    sweep, factors, base = config.sweep, config.sweep.factors, build_sweep_config(config, {})
    combination_count = prod(len(values) for values in factors.values())
    run_count = combination_count * sweep.seeds * len(base.datasets) * len(list_model_names(base))
    job_count = combination_count * len(split_seed_blocks(sweep.seeds, sweep.seeds_per_job))
    errors = list(check_run_count("sweep", run_count, job_count))
    errors += [
        f"sweep.factors.{factor}: the list is empty. Give one or more values"
        for factor, values in factors.items()
        if not values
    ]
    if errors:
        raise InputError("\n".join(errors))
    combinations = []
    for values in product(*factors.values()):
        parameters = dict(zip(factors, values, strict=True))
        variant = build_sweep_config(config, parameters, base)
        normalized = {
            factor: float(value) if factor in DERIVED_FACTORS else variant.get_value(factor)
            for factor, value in parameters.items()
        }
        combinations.append((normalized, variant))
    for factor, factor_values in factors.items():
        if len({repr(parameters[factor]) for parameters, _ in combinations}) < len(factor_values):
            raise InputError(
                f"sweep.factors.{factor}: a value is given twice in {factor_values}. "
                "If the setting is itself a list, put each value in brackets, "
                "as in [[10, 10, 15], [60, 60, 90]]"
            )
    return combinations


def list_sweep_configs(config: Config) -> list[Config]:
    return [variant for _, variant in expand_sweep(config)]


def describe_sweep_size(config: Config) -> str:
    """Return a message with the sweep's numbers of parameter sets and runs."""
    configs, base = list_sweep_configs(config), build_sweep_config(config, {})
    model_count = len(configs) * len(list_model_names(base)) + len(build_band_order_schedules())
    run_count = model_count * len(base.datasets) * base.seeds
    return (
        f"The sweep has {len(configs):,} settings and {run_count:,} runs, band orders included. "
        "Confirmation reruns some settings on held-out seeds."
    )
