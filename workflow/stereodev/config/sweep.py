"""Settings of the robustness sweep."""

from typing import Annotated, Any

from pydantic import BeforeValidator, field_validator

from stereodev.config.base import Int, Section, define_setting, parse_list
from stereodev.config.factors import normalize_factor_names, normalize_factor_value
from stereodev.config.limits import MAX_SEEDS
from stereodev.config.stimuli import Datasets

# Networks learn at every combination of these values. The search covers a far wider space.
DEFAULT_FACTORS = {
    "filters.normalisation": ["softmax", "divisive"],
    "network.init_scale": [0.1, 1.0],
    "training.iterations": [[10, 10, 15], [60, 60, 90]],
}
# The default for `cells` and user-defined modules, which ignore most of `DEFAULT_FACTORS`.
MODULE_FACTORS = {
    "training.autograd.optimiser": ["adam", "sgd"],
    "training.autograd.learning_rate": [0.002, 0.01],
}


class SweepSettings(Section):
    """Settings of the `robustness` target, which runs the study on a grid of factor values."""

    seeds: Int = define_setting(
        30, "Number of seeds at each setting", origin="", ge=1, le=MAX_SEEDS
    )
    seeds_per_job: Int = define_setting(
        30, "Seeds trained in one job", origin="", ge=1, le=MAX_SEEDS
    )
    datasets: Datasets | None = define_setting(
        None, "Data sets to sweep. If omitted: those of the study, except `natural`", origin=""
    )
    factors: dict[str, Annotated[list[Any], BeforeValidator(parse_list)]] = define_setting(
        DEFAULT_FACTORS,
        "Values for any `stimuli`, `filters`, `network`, `training`, `schedules` or `tests` "
        "setting. Your factors replace all default factors",
        origin="",
    )

    _normalize_factor_names = field_validator("factors", mode="before")(normalize_factor_names)

    @field_validator("factors")
    @classmethod
    def _normalize_values(cls, factors: dict[str, list[Any]]) -> dict[str, list[Any]]:
        return {
            factor: [normalize_factor_value(factor, value) for value in values]
            for factor, values in factors.items()
        }
