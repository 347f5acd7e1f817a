"""The schema of a user-defined hypothesis."""

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from stereodev.config.base import Name, Section, define_setting, normalize_case, parse_list
from stereodev.config.schedules import ModelNames
from stereodev.config.stimuli import DatasetName
from stereodev.config.viewing import NORMAL

USER_DEFINED = "own"  # the default family and id prefix of a user-defined hypothesis
PAPER_HYPOTHESIS_IDS = ("beats_nd", "random", "beats_rd", "order")
ALL_HYPOTHESES = "all"  # the id of the search goal that combines all of the paper's hypotheses

DatasetNames = Annotated[tuple[DatasetName, ...], BeforeValidator(parse_list)]
TestNames = Annotated[
    tuple[Annotated[Name, normalize_case(NORMAL)], ...], BeforeValidator(parse_list)
]


class UserHypothesis(Section):
    """A user-defined hypothesis, which is one entry of `hypotheses`.

    It expands to one claim for each combination of its models, baselines, data sets and tests.
    """

    model: ModelNames = define_setting((), "Model that the claim is about", origin="")
    beats: ModelNames = define_setting(
        (), "Baseline whose error is claimed to exceed that of `model`", origin=""
    )
    matches: ModelNames = define_setting(
        (),
        "Instead of `beats`: baseline whose error `model` equals within `statistics.margin`",
        origin="",
    )
    dataset: DatasetNames = define_setting(
        (), "Data set of the claim. If omitted: every data set", origin=""
    )
    test: TestNames = define_setting(
        (NORMAL,), "Test condition: `normal` or a key of `tests`", origin=""
    )
    family: Annotated[Name, AfterValidator(lambda name: name.lower())] = define_setting(
        USER_DEFINED, "Tests of one family share a Holm correction", origin=""
    )
    id: Name | None = define_setting(
        None, "Name in tables. If omitted: `own1`, `own2`, …", origin=""
    )

    @model_validator(mode="after")
    def _validate_relation(self) -> Self:
        if not (self.model and self.test) or bool(self.beats) == bool(self.matches):
            raise ValueError("write {model: A, beats: B} or {model: A, matches: B}")
        return self
