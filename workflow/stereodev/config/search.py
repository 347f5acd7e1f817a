"""Settings of the parameter search."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_serializer, model_validator

from stereodev.config.base import (
    Float,
    Int,
    Name,
    Section,
    define_setting,
    normalize_case,
    parse_list,
)
from stereodev.config.factors import normalize_factor_names, normalize_factor_value
from stereodev.config.hypotheses import ALL_HYPOTHESES, PAPER_HYPOTHESIS_IDS
from stereodev.config.stimuli import Datasets


class FactorDomain(Section):
    """The possible values of a factor: a list of choices, or a numeric range."""

    choices: list[Any] | None = None
    low: Float | None = Field(None, alias="from")
    high: Float | None = Field(None, alias="to")
    log: bool = False

    @model_validator(mode="after")
    def _validate_domain(self) -> Self:
        if self.choices and (self.low, self.high, self.log) == (None, None, False):
            return self
        if self.choices is not None or self.low is None or self.high is None:
            raise ValueError("give choices, as in [1, 2], or a range, as in {from: 1, to: 2}")
        if not self.low < self.high:
            raise ValueError(
                f"the range from {self.low:g} to {self.high:g} is empty. "
                f"Put the lower end first, or fix one value as [{self.low:g}]"
            )
        if self.log and self.low <= 0:
            raise ValueError(f"a log range must start above 0, got {self.low:g}")
        return self

    @model_serializer
    def _serialize_domain(self) -> Any:
        return self.choices or {"from": self.low, "to": self.high, "log": self.log}

    @property
    def extremes(self) -> list[Any]:
        """All choices of a categorical factor, or the lower and upper bound of a numeric factor."""
        return self.choices or [self.low, self.high]


def _parse_domain(value: Any) -> Any:
    return value if isinstance(value, dict | FactorDomain) else {"choices": parse_list(value)}


SearchSpace = dict[str, FactorDomain]
HypothesisId = Annotated[Name, normalize_case(ALL_HYPOTHESES, *PAPER_HYPOTHESIS_IDS)]

DEFAULT_SPACE: dict[str, Any] = {
    "stimuli.train_items": {"from": 64, "to": 250, "log": True},
    # Only the initial Sobol' sample uses True. The optimization ignores trials with shared items.
    "stimuli.shared_items": [False, False, False, True],
    "filters.highest_frequency": {"from": 0.1, "to": 0.45, "log": True},
    "filters.band_ratio": {"from": 1.5, "to": 3},
    "filters.sigma_cycles": {"from": 0.15, "to": 0.8, "log": True},
    "filters.phase_span": {"from": 0.79, "to": 6.28},
    "filters.phase_sign": ["negative", "positive"],
    "filters.mean_luminance": ["removed", "kept"],
    "filters.normalisation": ["softmax", "divisive"],
    "filters.temperature": {"from": 0.0001, "to": 1, "log": True},
    "network.group_size": {"from": 5, "to": 9},
    "network.sharing": ["locations", "groups"],
    "network.init_scale": {"from": 0.01, "to": 3, "log": True},
    "training.total_iterations": {"from": 15, "to": 120, "log": True},
    "training.first_share": {"from": 0.1, "to": 0.4},
    "training.second_share": {"from": 0.1, "to": 0.4},
    "training.optimiser": ["polak-ribiere-plus", "polak-ribiere", "momentum"],
    "training.learning_rate": {"from": 0.001, "to": 0.05, "log": True},
    "training.momentum": {"from": 0.5, "to": 0.95},
}
# The default for `cells` and user-defined modules, which ignore most of `DEFAULT_SPACE`.
MODULE_SPACE: dict[str, Any] = {
    "training.autograd.optimiser": ["adam", "sgd"],
    "training.autograd.learning_rate": {"from": 0.0005, "to": 0.05, "log": True},
}


class SearchSettings(Section):
    """Settings of the `search` target, which finds parameter sets that support each claim."""

    seed: Int = define_setting(
        0, "Seed for sampling the settings and their training seeds", origin="", ge=0, le=1_000_000
    )
    settings: Int = define_setting(
        1024, "Number of settings sampled for the map", origin="", ge=1, le=100_000
    )
    seeds: Int = define_setting(
        6, "Number of seeds in the trial of one setting", origin="", ge=2, le=1000
    )
    rounds: Int = define_setting(
        14,
        "Rounds of Bayesian optimisation in each seek. Each round is one job",
        origin="",
        ge=0,
        le=100,
    )
    trials: Int = define_setting(24, "Number of trials in one round", origin="", ge=1, le=1000)
    give_up: Float = define_setting(
        0.25,
        "After four rounds, a seek stops if its best score is below this threshold",
        origin="",
        ge=0,
        le=0.5,
    )
    confirmation_seeds: Int = define_setting(
        100,
        "Number of held-out seeds on which the best setting is confirmed",
        origin="",
        ge=2,
        le=10_000,
    )
    hypotheses: Annotated[tuple[HypothesisId, ...], BeforeValidator(parse_list)] = define_setting(
        (),
        "Ids of the hypotheses to search. `all` combines those of the paper. "
        "If omitted: all hypotheses",
        origin="",
    )
    datasets: Datasets | None = define_setting(
        None, "Data sets to search. If omitted: those of the study, except `natural`", origin=""
    )
    space: dict[str, Annotated[FactorDomain, BeforeValidator(_parse_domain)]] = define_setting(
        DEFAULT_SPACE,
        "For each factor, a list of choices or `{from: 1, to: 9, log: true}`. "
        "Your factors replace all default factors",
        origin="",
        validate_default=True,
        min_length=1,
    )

    _normalize_factor_names = field_validator("space", mode="before")(normalize_factor_names)

    @field_validator("space")
    @classmethod
    def _normalize_choices(cls, space: SearchSpace) -> SearchSpace:
        return space | {
            factor: values.model_copy(
                update={
                    "choices": [normalize_factor_value(factor, value) for value in values.choices]
                }
            )
            for factor, values in space.items()
            if values.choices
        }
