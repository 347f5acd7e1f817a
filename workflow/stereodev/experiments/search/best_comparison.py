"""Comparison of staged models with ND, after tuning the parameters of each model separately.

A lower error than that of ND at one parameter set does not show that a model outperforms ND at the
best parameter set for ND.
"""

import json
from collections.abc import Iterable

import numpy as np
import pandas as pd

from stereodev.experiments.search.goals import SHARED_ITEMS
from stereodev.experiments.search.trials import SearchContext
from stereodev.stats.claim_definitions import BEATS
from stereodev.stats.comparisons import COLUMN_TYPES, compare_errors
from stereodev.stats.decision import correct_all_p_values, decide_verdicts

CANDIDATE_COUNT = 12
SEED_MULTIPLIER = 3  # Candidates are evaluated on this multiple of `search.seeds`.
PARAMETER_COLUMNS = ["model_setting", "baseline_setting"]
COLUMNS = ["dataset", "test", "model", "baseline", "model_rmse", "baseline_rmse", "n", "difference"]
COLUMNS += ["ci_low", "ci_high", "p", *PARAMETER_COLUMNS]


def compare_tuned_models(search: SearchContext, history: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Return a table with a paired test for each claim that a model beats ND.

    The parameters of the model and of ND are selected separately from the trials in `history`. The
    test uses held-out seeds.
    """
    claims = [
        claim
        for claim in search.claims
        if claim.kind == BEATS and claim.comparison.baseline == "ND"
    ]
    statistics = search.base_config.statistics
    claim_ids, rows, tuned = [claim.id for claim in claims], [], {}
    # Only the best rows of each table are kept, which bounds the memory use of a large search.
    rmse_columns = ("model_rmse", "baseline_rmse")
    best_trials = pd.concat(
        trials.sort_values(column).groupby("claim_id").head(CANDIDATE_COUNT)
        for table in history
        for trials in [table[table["claim_id"].isin(claim_ids) & (table["diverged"] == 0)]]
        for column in rmse_columns
    )
    for claim in claims:
        dataset, *models, test, _ = claim.comparison
        if (claim_trials := best_trials[best_trials["claim_id"] == claim.id]).empty:
            continue
        for model, column in zip(models, rmse_columns, strict=True):
            if (key := (dataset, model, test)) not in tuned:
                ranking = claim_trials.sort_values(column)["setting"].unique()
                tuned[key] = _tune_model(search, *key, ranking)
        parameter_sets, scores = zip(*(tuned[dataset, name, test] for name in models), strict=True)
        errors, mean_baseline_rmse = np.stack(scores, axis=1)
        row = claim.comparison._asdict() | compare_errors(errors, mean_baseline_rmse, statistics)
        rows.append(row | dict(zip(PARAMETER_COLUMNS, parameter_sets, strict=True)))
    tests = pd.DataFrame(rows, columns=[*COLUMN_TYPES, *PARAMETER_COLUMNS]).astype(COLUMN_TYPES)
    decisions = decide_verdicts(tests.assign(kind=BEATS), statistics, correct_all_p_values)
    return tests[COLUMNS].assign(
        p_holm=decisions["corrected_p"], **decisions[["verdict", "reason"]]
    )


def _tune_model(
    search: SearchContext, dataset: str, model: str, test: str, ranking: np.ndarray
) -> tuple[str, np.ndarray]:
    """Re-evaluate the first `CANDIDATE_COUNT` parameter sets of `ranking` and select the best.

    Return the selected parameter set as JSON, and an array of shape (2, seed_count) with its errors
    on held-out seeds. Row 0 is the RMSE of `model`, and row 1 is the RMSE of predicting the mean
    label.
    """

    def compute_errors(candidate: str, seed_count: int, stream_key: str) -> np.ndarray:
        config = search.build_config(json.loads(candidate))
        seeds = search.draw_seeds(seed_count, stream_key)
        scores = search.train_models(config, dataset, [model], seeds)
        return scores.loc[scores["test"] == test, ["test_rmse", "guess_rmse"]].to_numpy().T

    settings = search.config.search
    candidates = [
        json.dumps(
            {factor: value for factor, value in json.loads(text).items() if factor != SHARED_ITEMS}
        )
        for text in ranking[:CANDIDATE_COUNT]
    ]
    mean_errors = [
        compute_errors(candidate, SEED_MULTIPLIER * settings.seeds, "best, heat")[0].mean()
        for candidate in candidates
    ]
    best = candidates[np.nan_to_num(mean_errors, nan=np.inf).argmin()]
    return best, compute_errors(best, settings.confirmation_seeds, "best, fresh")
