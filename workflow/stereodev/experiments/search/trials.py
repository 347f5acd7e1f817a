"""Search trials, which each evaluate claims at one parameter set on a separate block of seeds."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from stereodev.config.statistics import StatisticsSettings
from stereodev.config.stimuli import NATURAL, SHARED_ITEMS_BLOCK_SIZE, StimulusSettings
from stereodev.config.viewing import NORMAL
from stereodev.data.batch import create_random_stream
from stereodev.errors import InputError
from stereodev.experiments.factors import ParameterSet, apply_parameters
from stereodev.experiments.learning.experiment import run_seeds
from stereodev.experiments.search.goals import (
    build_goals,
    build_search_base_config,
    is_integer_factor,
)
from stereodev.stats.claim_definitions import Claim
from stereodev.stats.comparisons import IMPUTED_TYPES, compare_errors, impute_diverged_errors
from stereodev.transforms.schedules import list_model_names

if TYPE_CHECKING:
    from stereodev.config.config import Config

FIRST_SEED = 10**12  # This exceeds every seed of a study or sweep.
STATISTIC_TYPES = {
    **dict.fromkeys(["n", "diverged"], int),
    **dict.fromkeys(["difference", "sd", "model_rmse", "baseline_rmse"], float),
    "barely_learns": bool,
    **IMPUTED_TYPES,
}
# A trial table has one row per trial and claim. `guess_share` is the ratio of a model's RMSE to the
# RMSE of predicting the mean label. It is the larger of two ratios: that of the worse model under
# normal viewing, and that of the better model under the claim's test condition.
TRIAL_COLUMNS: dict[str, Any] = {
    **dict.fromkeys(["trial", "setting", "claim_id", "kind"], "string"),
    **STATISTIC_TYPES,
    "guess_share": float,
}

TrialRow = dict[str, Any]


@dataclass(frozen=True)
class SearchContext:
    """The config and the training function that all steps of a search share."""

    config: Config
    compute_scores: Callable[[Config, Sequence[int]], pd.DataFrame] = run_seeds

    @cached_property
    def base_config(self) -> Config:
        return build_search_base_config(self.config)

    @cached_property
    def claims_by_goal(self) -> dict[str, list[Claim]]:
        return build_goals(self.config)

    @cached_property
    def claims(self) -> list[Claim]:
        return list(
            dict.fromkeys(claim for claims in self.claims_by_goal.values() for claim in claims)
        )

    @cached_property
    def integer_factors(self) -> set[str]:
        return {
            factor
            for factor in self.config.search.space
            if is_integer_factor(self.base_config, factor)
        }

    def parse_shared_items(self, raw_value: Any) -> bool:
        """Convert `raw_value` of `stimuli.shared_items` to a bool as config validation does."""
        return StimulusSettings.model_validate({"shared_items": raw_value}).shared_items

    def make_rng(self, *stream_keys: object) -> np.random.Generator:
        return create_random_stream(self.config.search.seed, *map(str, stream_keys))

    def draw_seeds(self, count: int, *stream_keys: object) -> range:
        """Return `count` consecutive seeds, starting at a block that `stream_keys` selects.

        The block is chosen pseudorandomly from 9e12 disjoint blocks of seeds.
        """
        block = int(self.make_rng("seeds", *stream_keys).integers(9 * 10**12))
        first_seed = FIRST_SEED + block * SHARED_ITEMS_BLOCK_SIZE
        return range(first_seed, first_seed + count)

    def build_config(self, parameters: ParameterSet) -> Config:
        """Return the base config with `parameters` applied."""
        try:
            return apply_parameters(self.base_config, parameters)
        except InputError as error:
            raise InputError(f"search.space: at {parameters}: {error}") from None

    def train_models(
        self, config: Config, dataset: str, models: Sequence[str], seeds: Sequence[int]
    ) -> pd.DataFrame:
        """Train only `models` on `dataset` for `seeds` and return their score table."""
        changes: dict[str, Any] = {
            "datasets": (dataset,),
            "models": tuple(name for name in list_model_names(config) if name in models),
            "schedules": {
                name: schedule for name, schedule in config.schedules.items() if name in models
            },
        }
        # Validation items do not affect training, and each split has a separate random stream.
        if dataset != NATURAL:
            changes["stimuli"] = config.stimuli.model_copy(update={"validation_items": 2})
        return self.compute_scores(config.model_copy(update=changes), seeds)

    def run_trial(
        self, name: str, parameters: ParameterSet, claims: Sequence[Claim], seeds: Sequence[int]
    ) -> Iterator[list[TrialRow]]:
        """Train at `parameters` and yield a list of result rows for each data set of `claims`.

        Each data set is trained only when its rows are requested, so the caller can stop the trial
        early.
        """
        config = self.build_config(parameters)
        labels = {"trial": name, "setting": json.dumps(parameters)}
        for dataset in dict.fromkeys(claim.comparison.dataset for claim in claims):
            dataset_claims = [claim for claim in claims if claim.comparison.dataset == dataset]
            models = [model for claim in dataset_claims for model in claim.comparison[1:3]]
            scores = self.train_models(config, dataset, models, seeds)
            yield [
                labels | row
                for row in compute_claim_rows(scores, dataset_claims, config.statistics)
            ]


def compute_claim_rows(
    scores: pd.DataFrame, claims: Sequence[Claim], statistics: StatisticsSettings
) -> Iterator[TrialRow]:
    """Yield one row of test statistics per claim. `scores` must be ordered by seed."""
    rmse, mean_baseline_rmse = scores["test_rmse"].to_numpy(), scores["guess_rmse"].to_numpy()
    imputed = impute_diverged_errors(rmse, mean_baseline_rmse)
    labels = [scores[column].to_numpy() for column in ("dataset", "model", "test")]

    def match_rows(*values: str) -> np.ndarray:
        return np.all(
            [column == value for column, value in zip(labels, values, strict=True)], axis=0
        )

    for claim in claims:
        dataset, *models, test, _ = claim.comparison
        test_masks = [match_rows(dataset, model, test) for model in models]
        normal_masks = [match_rows(dataset, model, NORMAL) for model in models]
        errors = np.stack([rmse[mask] for mask in test_masks])
        paired_result = compare_errors(errors, mean_baseline_rmse[test_masks[0]], statistics)
        test_ratios, normal_ratios = (
            [imputed[mask].sum() / mean_baseline_rmse[mask].sum() for mask in masks]
            for masks in (test_masks, normal_masks)
        )
        error_ratio = max(*normal_ratios, min(test_ratios))
        row = {"claim_id": claim.id, "kind": claim.kind, "guess_share": error_ratio}
        yield row | {name: paired_result[name] for name in STATISTIC_TYPES}


def build_trial_table(
    rows: Sequence[TrialRow], extra_columns: Mapping[str, Any] | None = None
) -> pd.DataFrame:
    types = TRIAL_COLUMNS | dict(extra_columns or {})
    return pd.DataFrame(rows, columns=list(types)).astype(types)
