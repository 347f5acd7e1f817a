"""Paired t-tests between models that have the same items and initial weights for each seed.

The mean baseline is the predictor that always outputs the mean training label. Tables store its
RMSE in the column `guess_rmse`.
"""

from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np
import pandas as pd
from statsmodels.stats.weightstats import DescrStatsW, ttest_ind

from stereodev.config.statistics import StatisticsSettings
from stereodev.config.stimuli import PAPER_DATASETS
from stereodev.config.viewing import NORMAL
from stereodev.stats.claim_definitions import PAPER_CLAIMS, Claim, Comparison

CONTROL_MODELS = ("ND", "ND-restart")
METRIC_BY_TABLE = {"comparisons": "test_rmse", "comparisons_stopped": "stopped_test_rmse"}
TEST_COLUMNS = ["difference", "ci_low", "ci_high", "t", "p", "p_holm", "p_unpaired", "effect_size"]
SUMMARY_COLUMNS = ["sd", "model_rmse", "baseline_rmse"]
# Columns with this prefix are computed with the mean-baseline RMSE imputed for each diverged run.
IMPUTED_PREFIX = "imputed_"
IMPUTED_TYPES = {
    "imputed_n": int,
    **{IMPUTED_PREFIX + name: float for name in ["difference", *SUMMARY_COLUMNS, "p"]},
    "imputed_barely_learns": bool,
}
COLUMN_TYPES = {
    **dict.fromkeys(["dataset", "model", "baseline"], "string"),
    "n": int,
    **dict.fromkeys(TEST_COLUMNS + SUMMARY_COLUMNS, float),
    "family": "string",
    "diverged": int,
    "barely_learns": bool,
    "test": "string",
    "guess_rmse": float,
    **IMPUTED_TYPES,
}


def run_paired_test(model: np.ndarray, baseline: np.ndarray, alpha: float) -> dict[str, float]:
    """Run a paired t-test of `model - baseline` on the seeds at which both are finite.

    Statistics that are undefined for the sample size are NaN.
    """
    is_finite = np.isfinite(model) & np.isfinite(baseline)
    model, baseline = model[is_finite], baseline[is_finite]
    test = dict.fromkeys(TEST_COLUMNS + SUMMARY_COLUMNS, np.nan)
    test |= {"n": len(model), "diverged": int((~is_finite).sum())}
    if len(model) == 0:
        return test
    differences = DescrStatsW(model - baseline, ddof=1)
    mean = differences.mean
    test |= {"difference": mean, "model_rmse": model.mean(), "baseline_rmse": baseline.mean()}
    if len(model) == 1:
        return test
    if not differences.data.any():  # The two models are the same schedule under two names.
        zeros = dict.fromkeys(["ci_low", "ci_high", "t", "effect_size", "sd"], 0.0)
        return test | zeros | {"p": 1.0, "p_unpaired": 1.0}
    with np.errstate(divide="ignore", invalid="ignore"):
        test["t"], test["p"], _ = differences.ttest_mean()
        test["ci_low"], test["ci_high"] = differences.tconfint_mean(alpha)
        test["p_unpaired"] = ttest_ind(model, baseline, usevar="pooled")[1]
        return test | {"effect_size": mean / differences.std, "sd": differences.std}


def is_at_chance(
    errors: np.ndarray, mean_baseline_rmse: np.ndarray, statistics: StatisticsSettings
) -> bool:
    """Return whether the mean errors of both compared models exceed the chance threshold.

    `errors` has shape (2, seed_count), with one row per model. The threshold is
    `statistics.barely_learns` times the mean of `mean_baseline_rmse`.
    """
    is_finite = np.isfinite(errors).all(axis=0)
    threshold = statistics.barely_learns * mean_baseline_rmse.mean(axis=-1)
    return bool(is_finite.any() and (errors[:, is_finite].mean(axis=1) > threshold).all())


def impute_diverged_errors(errors: np.ndarray, mean_baseline_rmse: np.ndarray) -> np.ndarray:
    """Replace each non-finite value of `errors` with the corresponding `mean_baseline_rmse`."""
    return np.where(np.isfinite(errors), errors, mean_baseline_rmse)


def compare_errors(
    errors: np.ndarray,
    mean_baseline_rmse: np.ndarray,
    statistics: StatisticsSettings,
    imputed_errors: np.ndarray | None = None,
) -> dict[str, float]:
    """Compute the observed and imputed statistics of one comparison for `decide_verdicts`.

    `errors` has shape (2, seed_count). Row 0 is the model's RMSE, row 1 is the baseline's RMSE, and
    a diverged run is NaN. `mean_baseline_rmse` has one value per seed or per run. `imputed_errors`
    is required only if an element of `errors` is a mean over several runs.
    """

    def run_test(pair: np.ndarray) -> dict[str, float]:
        test = run_paired_test(pair[0], pair[1], statistics.alpha)
        return test | {"barely_learns": is_at_chance(pair, mean_baseline_rmse, statistics)}

    observed = imputed = run_test(errors) | {"guess_rmse": mean_baseline_rmse.mean()}
    if observed["diverged"]:
        if imputed_errors is None:
            imputed_errors = impute_diverged_errors(errors, mean_baseline_rmse)
        imputed = run_test(imputed_errors)
    return observed | {name: imputed[name.removeprefix(IMPUTED_PREFIX)] for name in IMPUTED_TYPES}


def add_holm_columns(tests: pd.DataFrame) -> pd.DataFrame:
    """Add the columns `p_holm` and `imputed_p_holm`, corrected within each `family`."""
    families = tests.groupby("family")
    return tests.assign(
        p_holm=families["p"].transform(apply_holm_correction),
        imputed_p_holm=families["imputed_p"].transform(apply_holm_correction),
    )


def apply_holm_correction(p_values: pd.Series) -> pd.Series:
    """Return the Holm-adjusted `p_values`. NaN values stay NaN and do not count as tests."""
    # The statsmodels implementation runs the garbage collector, which costs 0.1 s per call.
    ascending = p_values.dropna().astype(float).sort_values()
    adjusted = (ascending * np.arange(len(ascending), 0, -1)).cummax().clip(upper=1)
    return adjusted.reindex(p_values.index)


def compute_comparisons(
    scores: pd.DataFrame,
    requested_comparisons: Iterable[Comparison],
    statistics: StatisticsSettings,
    metric: str = "test_rmse",
) -> pd.DataFrame:
    """Return a table with a Holm-corrected paired test for each of `requested_comparisons`.

    A comparison is omitted if `scores` lacks the runs of either model.
    """
    by_run = scores.pivot(index="seed", columns=["dataset", "test", "model"], values=metric)
    errors = dict(zip(by_run.columns, by_run.to_numpy(float).T, strict=True))
    by_seed = scores.groupby(["dataset", "seed"])["guess_rmse"].first().unstack("dataset")
    mean_baseline_rmse = dict(zip(by_seed.columns, by_seed.to_numpy(float).T, strict=True))
    rows = []
    for comparison in dict.fromkeys(requested_comparisons):
        dataset, test_name = comparison.dataset, comparison.test
        model = errors.get((dataset, test_name, comparison.model))
        baseline = errors.get((dataset, test_name, comparison.baseline))
        if model is None or baseline is None or (metric != "test_rmse" and test_name != NORMAL):
            continue
        test = compare_errors(np.stack([model, baseline]), mean_baseline_rmse[dataset], statistics)
        rows.append(comparison._asdict() | test)
    return add_holm_columns(pd.DataFrame(rows, columns=list(COLUMN_TYPES)).astype(COLUMN_TYPES))


def compare_models(
    scores: pd.DataFrame,
    statistics: StatisticsSettings,
    claims: Sequence[Claim] = PAPER_CLAIMS,
    metric: str = "test_rmse",
) -> pd.DataFrame:
    """Return a table of paired tests for `claims`, and for every model against both controls.

    The controls are ND and ND-restart. If `scores` does not contain ND, the first model in `scores`
    replaces ND as a control.
    """
    models = list(scores["model"].unique())
    reference = CONTROL_MODELS[0] if CONTROL_MODELS[0] in models else models[0]
    requested = []
    for dataset in scores["dataset"].unique():
        claimed = [claim.comparison for claim in claims if claim.comparison.dataset == dataset]
        # Custom models, claims and data sets have separate families from the paper's tests.
        family = "other" if dataset in PAPER_DATASETS else dataset
        for control, model in product((reference, CONTROL_MODELS[1]), models):
            if model not in (control, reference):
                default = Comparison(dataset, model, control, NORMAL, family)
                matches = [comparison for comparison in claimed if comparison[:4] == default[:4]]
                requested += matches or [default]
        requested += claimed
    return compute_comparisons(scores, requested, statistics, metric)
