"""Resolve the model names of a config to schedules with an iteration count for every phase."""

from stereodev.config.base import match_choice
from stereodev.config.config import Config
from stereodev.config.schedules import BUILT_IN_SCHEDULES, Schedule


def list_model_names(config: Config) -> list[str]:
    """Return the names in `config.models`, followed by the other keys of `config.schedules`."""
    schedules = BUILT_IN_SCHEDULES | config.schedules
    names = [match_choice(name, schedules, "model") for name in config.models]
    return list(dict.fromkeys([*names, *config.schedules]))


def resolve_schedules(config: Config) -> dict[str, Schedule]:
    """Return the schedule of each model by name, with `iterations` set in every phase."""
    schedules = BUILT_IN_SCHEDULES | config.schedules
    return {
        name: assign_phase_lengths(schedules[name], config.training.iterations)
        for name in list_model_names(config)
    }


def assign_phase_lengths(schedule: Schedule, iterations: tuple[int, ...]) -> Schedule:
    """Return `schedule` with the phase lengths `iterations`, unless its lengths are already set.

    If the number of phases differs from `len(iterations)`, then `sum(iterations)` is divided evenly
    among the phases.
    """
    if schedule[0].iterations:
        return schedule
    phase_count = len(schedule)
    if phase_count != len(iterations):
        length, remainder = divmod(sum(iterations), phase_count)
        iterations = (length,) * (phase_count - remainder) + (length + 1,) * remainder
    phases = zip(schedule, iterations, strict=True)
    return tuple(phase.model_copy(update={"iterations": length}) for phase, length in phases)


def get_phase_lengths(schedule: Schedule) -> list[int]:
    """Return the iteration count of each phase of `schedule`, with 0 for an unset count."""
    return [phase.iterations or 0 for phase in schedule]


def select_model(config: Config, model: str) -> Config:
    """Return a copy of `config` that contains only `model` and its resolved schedule."""
    schedule = resolve_schedules(config)[model]
    training = config.training.model_copy(update={"iterations": tuple(get_phase_lengths(schedule))})
    changes = {"models": (model,), "schedules": {model: schedule}, "training": training}
    return config.model_copy(update=changes)
