"""Verdicts on the claims of Dominguez and Jacobs and on user-defined claims.

The verdicts are computed from the `comparisons` table.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from stereodev.config.hypotheses import USER_DEFINED
from stereodev.config.statistics import StatisticsSettings
from stereodev.stats.claim_definitions import (
    BEATS,
    MATCHES,
    PAPER_CLAIMS,
    PAPER_HYPOTHESES,
    Claim,
    Comparison,
)
from stereodev.stats.decision import (
    correct_superiority_p_values,
    decide_verdicts,
    describe_decision,
)
from stereodev.stats.verdicts import (
    CLAIM_COLUMNS,
    CONTRADICTED,
    DIVERGED_RUNS,
    DOMINGUEZ_JACOBS,
    NOT_TESTED,
    PAPER_P_THRESHOLD,
    SHARED_ITEMS_EVIDENCE,
    SUPPORTED,
)

COPIED_COLUMNS = ["n", "difference", "ci_low", "ci_high", "p_holm", "effect_size", "baseline_rmse"]
COLUMNS = [
    *CLAIM_COLUMNS,
    "hypothesis",
    "dataset",
    "model",
    "baseline",
    *COPIED_COLUMNS,
    "test",
    "family",
]
COLUMNS += ["hypothesis_id", "claim_id", "reason", "shared_items"]


def evaluate_claims(
    comparisons: pd.DataFrame,
    statistics: StatisticsSettings,
    claims: Sequence[Claim] = PAPER_CLAIMS,
) -> pd.DataFrame:
    """Return one row per claim, with its verdict and its statistics from `comparisons`."""
    tests = select_claim_tests(comparisons, claims)
    decided_tests = tests.join(decide_verdicts(tests, statistics, correct_superiority_p_values))
    return tabulate_claims(decided_tests, statistics, claims)


def select_claim_tests(comparisons: pd.DataFrame, claims: Sequence[Claim]) -> pd.DataFrame:
    """Return the row of `comparisons` for each of `claims`, with an added `kind` column.

    The statistics are NaN for a claim that has no row in `comparisons`.
    """
    keys = list(Comparison._fields)
    rows = [(*claim.comparison, claim.kind) for claim in claims]
    requested = pd.DataFrame(rows, columns=[*keys, "kind"])
    return requested.merge(comparisons.astype(dict.fromkeys(keys, str)), "left", keys)


def tabulate_claims(
    decided_tests: pd.DataFrame, statistics: StatisticsSettings, claims: Sequence[Claim]
) -> pd.DataFrame:
    """Build the `claims` table from `decided_tests`, which has each claim's test and verdict."""
    labels = [
        {
            "claim": claim.text,
            "paper": DOMINGUEZ_JACOBS if claim.hypothesis in PAPER_HYPOTHESES else USER_DEFINED,
            "evidence": _describe_evidence(claim, test, statistics),
            "hypothesis": claim.hypothesis_text,
            "hypothesis_id": claim.hypothesis,
            "claim_id": claim.id,
            "shared_items": claim.shared_items,
        }
        for claim, test in zip(claims, decided_tests.itertuples(), strict=True)
    ]
    table = decided_tests.join(pd.DataFrame(labels, decided_tests.index))
    return table.reindex(columns=COLUMNS).astype({"n": "Int64"})


def _describe_evidence(claim: Claim, test: Any, statistics: StatisticsSettings) -> str:
    if np.isnan(test.n):
        return f"Needs {test.model} and {test.baseline} on {test.dataset}."
    if test.verdict == NOT_TESTED:
        text = f"A t-test needs two or more seeds, and has {test.n:.0f}."
    else:
        text = (
            f"RMSE {test.model_rmse:.3f} against {test.baseline_rmse:.3f}: "
            f"{test.difference:+.3f} px ({100 * (1 - statistics.alpha):g}% CI {test.ci_low:+.3f} "
            f"to {test.ci_high:+.3f}), {test.n:.0f} seeds{_describe_test(claim, test, statistics)}"
        )
    text += describe_decision(test, test.diverged, statistics)
    if test.reason == DIVERGED_RUNS:
        text += f" The difference is then {test.imputed_difference:+.3f} px."
    return text + SHARED_ITEMS_EVIDENCE * claim.shared_items


def _describe_test(claim: Claim, test: Any, statistics: StatisticsSettings) -> str:
    """Return the part of the evidence text that reports the p-value or the equivalence test.

    The text states no conclusion if `test.reason` is not empty.
    """
    if claim.kind == BEATS:
        text = f", Holm p = {test.p_holm:.2g}."
        if claim.hypothesis == "beats_nd" and not test.reason:
            is_met = test.difference < 0 and test.p_holm < PAPER_P_THRESHOLD
            text += (
                f" The paper's gain at p < {PAPER_P_THRESHOLD} is {'met' if is_met else 'not met'}."
            )
        return text
    if test.reason:
        return "."
    outcome = {SUPPORTED: "ruled out", CONTRADICTED: "shown"}.get(
        test.verdict, "neither shown nor ruled out"
    )
    return (
        f". A {'difference' if claim.kind == MATCHES else 'gain'} of {100 * statistics.margin:g}% "
        f"({statistics.margin * test.baseline_rmse:.3f} px) or more is {outcome}."
    )
