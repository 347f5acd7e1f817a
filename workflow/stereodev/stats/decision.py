"""The decision rule, which converts paired tests between networks to verdicts.

The learning study, the sweep, the search and the rearing study all call `decide_verdicts`. They
differ only in how they correct p-values for multiple tests.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from stereodev.config.statistics import StatisticsSettings
from stereodev.stats.claim_definitions import BEATS, MATCHES
from stereodev.stats.comparisons import IMPUTED_PREFIX, apply_holm_correction
from stereodev.stats.verdicts import (
    AT_CHANCE,
    CONTRADICTED,
    DIVERGED_RUNS,
    INCONCLUSIVE,
    NOT_TESTED,
    SUPPORTED,
)

# A function that takes a table of tests with uncorrected p-values in its `margin_p` column, and
# returns the corrected p-values.
Correction = Callable[[pd.DataFrame], pd.Series]


def skip_correction(tests: pd.DataFrame) -> pd.Series:
    return tests["margin_p"]


def correct_all_p_values(tests: pd.DataFrame) -> pd.Series:
    """Return `tests["margin_p"]` with Holm's correction over all claims, of any kind."""
    return apply_holm_correction(tests["margin_p"])


def correct_superiority_p_values(tests: pd.DataFrame) -> pd.Series:
    """Return `p_holm` for claims of kind BEATS, and the uncorrected `margin_p` for other claims.

    An equivalence claim is therefore decided by its uncorrected confidence interval.
    """
    return tests["p_holm"].where(tests["kind"] == BEATS, tests["margin_p"])


def decide_verdicts(
    tests: pd.DataFrame, statistics: StatisticsSettings, correct: Correction
) -> pd.DataFrame:
    """Return a table with `verdict`, `reason` and `corrected_p` for each row of `tests`.

    Each row of `tests` has the `kind` of its claim and the statistics from `compare_errors`. The
    decision rule is applied twice: to the seeds at which neither run diverged, and to all seeds
    with the mean-baseline RMSE imputed for diverged runs. If the two results differ, the verdict is
    inconclusive. `reason` is empty unless chance-level errors or divergence prevent a verdict.
    """
    imputed = tests.assign(
        **{name: tests[IMPUTED_PREFIX + name] for name in _list_imputed_columns(tests)}
    )
    verdict, corrected_p = _classify_tests(tests, statistics, correct)
    imputed_verdict, _ = _classify_tests(imputed, statistics, correct)
    is_unstable = np.isin(verdict, [SUPPORTED, CONTRADICTED]) & (verdict != imputed_verdict)
    is_at_chance = (verdict != NOT_TESTED) & tests["barely_learns"].eq(True).to_numpy()
    decisions = {
        "verdict": np.where(is_unstable, INCONCLUSIVE, verdict),
        "reason": np.select([is_at_chance, is_unstable], [AT_CHANCE, DIVERGED_RUNS], ""),
        "corrected_p": corrected_p,
    }
    return pd.DataFrame(decisions, tests.index)


def describe_decision(decision: Any, diverged_count: int, statistics: StatisticsSettings) -> str:
    """Return the sentences of a claim's evidence that report chance-level errors and divergence.

    `decision` is a table row with the fields `verdict`, `reason`, `n` and `guess_rmse`.
    """
    text = ""
    if decision.reason == AT_CHANCE:
        text += (
            f" There is no verdict, because the networks are at or near chance: neither RMSE is "
            f"below {100 * statistics.barely_learns:g}% of the {decision.guess_rmse:.3f} px that "
            "guessing gives."
        )
    if diverged_count:
        seed_count = decision.n + diverged_count
        text += f" {diverged_count:.0f} of {seed_count:.0f} seeds diverged and are left out."
    if decision.reason == DIVERGED_RUNS:
        text += (
            " There is no verdict, because the result changes when each diverged run in this "
            "family of tests is scored as guessing."
        )
    elif diverged_count and decision.verdict in (SUPPORTED, CONTRADICTED):
        text += " The verdict is the same with each diverged run scored as guessing."
    return text


def compute_signed_margin(
    kind: Any, difference: Any, baseline_rmse: Any, margin: float
) -> np.ndarray:
    """Return the signed distance, in pixels, between `difference` and the claim's boundary.

    The boundary is 0 if `kind` is BEATS, and otherwise the equivalence margin, `margin *
    baseline_rmse`. The distance is positive if `difference` satisfies the claim.
    """
    equivalence_margin = margin * baseline_rmse
    excess = np.where(kind == MATCHES, np.abs(difference), -difference)
    return np.where(kind == BEATS, -difference, equivalence_margin - excess)


def _list_imputed_columns(tests: pd.DataFrame) -> list[str]:
    return [name.removeprefix(IMPUTED_PREFIX) for name in tests if name.startswith(IMPUTED_PREFIX)]


def _classify_tests(
    tests: pd.DataFrame, statistics: StatisticsSettings, correct: Correction
) -> tuple[np.ndarray, np.ndarray]:
    """Return the verdict and the corrected p-value of each row of `tests`."""
    difference, baseline_rmse, sd, n = (
        tests[name].to_numpy(float) for name in ("difference", "baseline_rmse", "sd", "n")
    )
    kind = tests["kind"].to_numpy()
    margin = compute_signed_margin(kind, difference, baseline_rmse, statistics.margin)
    # This two-tailed p is below α exactly when the interval excludes the claim's boundary.
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where((margin == 0) & (sd == 0), 0, np.abs(margin) * np.sqrt(n) / sd)
    corrected_p = correct(tests.assign(margin_p=2 * stats.t.sf(t, n - 1))).to_numpy(float)
    is_decided = (corrected_p < statistics.alpha) & ~tests["barely_learns"].eq(True).to_numpy()
    conditions = [~(n >= 2), ~is_decided, margin > 0]
    return np.select(conditions, [NOT_TESTED, INCONCLUSIVE, SUPPORTED], CONTRADICTED), corrected_p
