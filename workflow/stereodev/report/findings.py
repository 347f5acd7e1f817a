"""Text summaries of the results, computed from the result tables."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from stereodev.experiments.robustness.tables import (
    ALL_SETTINGS,
    ENDS_BETTER,
    LEARNS_FASTER,
    unify_claim_texts,
)
from stereodev.report.tables import BASELINE_NAMES
from stereodev.stats.claim_definitions import SHARED_ITEMS_SUFFIX
from stereodev.stats.summary import combine_verdicts, format_reasons, format_verdict_counts
from stereodev.stats.verdicts import CONTRADICTED, INCONCLUSIVE, NOT_TESTED, SUPPORTED

MAX_LISTED_HYPOTHESES = 6
VERDICT_ANSWERS = {
    SUPPORTED: "At this run's settings, yes",
    CONTRADICTED: "At this run's settings, no",
    INCONCLUSIVE: "This run can't settle it",
    NOT_TESTED: "This run doesn't test it",
}


def summarize_development_claims(claims: pd.DataFrame) -> str:
    """Summarize the verdicts on the paper's main hypothesis, `beats_nd`."""
    headline = claims[claims["hypothesis_id"] == "beats_nd"]
    if headline.empty:
        return f"{VERDICT_ANSWERS[NOT_TESTED]}."
    verdicts, scope = (
        headline["verdict"],
        SHARED_ITEMS_SUFFIX * bool(headline["shared_items"].any()),
    )
    answer, counts = VERDICT_ANSWERS[combine_verdicts(verdicts)], format_verdict_counts(verdicts)
    return (
        f"{answer}{scope}. Of the paper's {len(headline)} claims that orderly "
        f"stages beat seeing everything at once: {counts}{format_reason_suffix(headline)}."
    )


def format_reason_suffix(claims: pd.DataFrame) -> str:
    """Return the reasons for the verdicts in `claims` as ` (reasons)`, or "" if there are none."""
    return f" ({reasons})" if (reasons := format_reasons(claims)) else ""


def summarize_custom_claims(claims: pd.DataFrame) -> str:
    """Return one sentence with the verdict for each user-defined hypothesis in `claims`.

    If there are more than `MAX_LISTED_HYPOTHESES` hypotheses, return only the number with each
    verdict.
    """
    hypotheses = claims.groupby(["hypothesis_id", "hypothesis"], sort=False)
    if len(hypotheses) > MAX_LISTED_HYPOTHESES:
        counts = format_verdict_counts(hypotheses["verdict"].agg(combine_verdicts))
        return f"Of {len(hypotheses)}: {counts}."
    return " ".join(
        f"“{statement}” is {combine_verdicts(rows['verdict'])}{format_reason_suffix(rows)}."
        for (_, statement), rows in hypotheses
    )


def summarize_saturation_claims(claims: pd.DataFrame) -> str:
    """Summarize the verdicts on the information saturation `claims` as text.

    The first row of `claims` must be the claim that the information saturates exponentially.
    """
    conclusion = {
        SUPPORTED: "The information that the two arms share nears its ceiling exponentially.",
        CONTRADICTED: "The information that the two arms share does not saturate exponentially.",
    }.get(claims["verdict"].iloc[0], f"{VERDICT_ANSWERS[claims['verdict'].iloc[0]]}.")
    counts = format_verdict_counts(claims["verdict"])
    return f"{conclusion} Of the paper's {len(claims)} claims: {counts}."


def summarize_population_claims(claims: pd.DataFrame) -> str:
    """Summarize the verdicts on the population study's `claims` as text.

    The text counts the noise models under which the information saturates exponentially, and then
    states the verdict on each other claim.
    """
    prefix = "Information saturates exponentially under "
    noise_claims = claims[claims["claim"].str.startswith(prefix)]
    contradicted = noise_claims.loc[noise_claims["verdict"] == CONTRADICTED, "claim"]
    supported_count = _format_true_count(noise_claims["verdict"] == SUPPORTED)
    text = f"It is shown for {supported_count} kinds of noise."
    if len(contradicted):
        text += f" It fails under {', and under '.join(contradicted.str.removeprefix(prefix))}."
    other_claims = claims.drop(noise_claims.index).itertuples()
    return text + "".join(f" “{claim.claim}” is {claim.verdict}." for claim in other_claims)


def format_effect(claim: Any) -> str:
    """Format the RMSE difference and interval of `claim` as percentages of the baseline RMSE."""
    if pd.isna(claim.difference) or not claim.baseline_rmse:
        return ""
    estimate, low, high = (
        f"{100 * value / claim.baseline_rmse:+.0f}".replace("-", "−")
        for value in (claim.difference, claim.ci_low, claim.ci_high)
    )
    return f"{estimate}%" if pd.isna(claim.ci_low) else f"{estimate}% ({low} to {high})"


def describe_baseline_comparisons(runs: pd.DataFrame, baselines: pd.DataFrame) -> Iterator[str]:
    """Yield a sentence per data set with the RMSE of the best network and the best baseline."""
    for dataset, dataset_runs in runs.dropna(subset="test_rmse").groupby("dataset", sort=False):
        network_errors = dataset_runs.groupby("model")["test_rmse"].mean()
        baseline_errors = (
            baselines[baselines["dataset"] == dataset].groupby("baseline")["test_rmse"].mean()
        )
        best_baseline = BASELINE_NAMES.get(baseline_errors.idxmin(), baseline_errors.idxmin())
        yield (
            f"On {dataset}, the best network ({network_errors.idxmin()}) has a mean error of "
            f"{network_errors.min():.3f} px, and the best method without one ({best_baseline}) has "
            f"{baseline_errors.min():.3f} px."
        )


def describe_robustness(claims: pd.DataFrame, confirmation: pd.DataFrame) -> Iterator[str]:
    """Yield one paragraph per hypothesis that summarizes its verdicts in the parameter sweep."""
    claims = unify_claim_texts(claims)
    for hypothesis, group in claims[claims["control"] == "paper"].groupby("hypothesis", sort=False):
        tested = group.loc[group["verdict"] != NOT_TESTED, "claim"].unique()
        if not len(tested):
            yield f"“{hypothesis}” was not tested: the sweep lacks the models, data sets or seeds."
            continue
        is_supported = group.loc[group["claim"].isin(tested), "verdict"] == SUPPORTED
        all_supported = is_supported.groupby([group["reading"], group["setting"]]).all()
        counts = {
            criterion: _format_true_count(all_supported[criterion])
            for criterion in (ALL_SETTINGS, LEARNS_FASTER, ENDS_BETTER)
        }
        claim_count = group["claim"].nunique()
        is_partial = len(tested) < claim_count
        scope = f", tested in {len(tested)} of its {claim_count} comparisons," * is_partial
        held_out_results = confirmation.loc[confirmation["chosen_for"] == hypothesis]
        held_out_counts = format_verdict_counts(held_out_results["verdict"])
        all_tests = group[group["reading"] == ALL_SETTINGS]
        is_confirmed = confirmation.loc[confirmation["chosen_for"].isin(tested), "confirmed"]
        confirmed_count = _format_true_count(is_confirmed)
        reasons = format_reason_suffix(all_tests)
        yield (
            f"“{hypothesis}”{scope} holds in full in {counts[ALL_SETTINGS]} settings: in "
            f"{counts[LEARNS_FASTER]} with the shortest training, and in "
            f"{counts[ENDS_BETTER]} with the longest when validation chooses the stop. "
            + f"Of its {len(all_tests)} tests, some get no verdict{reasons}. "
            * bool(reasons)
            + f"Its most favourable setting, on fresh seeds, gives {held_out_counts}"
            f"{format_reason_suffix(held_out_results)}. "
            f"Each at its own best setting, {confirmed_count} comparisons are confirmed."
        )


def describe_band_order(tests: pd.DataFrame) -> Iterator[str]:
    """Yield one sentence per data set about the effects of the first band and the band order."""
    if tests["p"].isna().all():
        yield "Not tested: this needs two or more seeds that don't diverge."
    for dataset, dataset_tests in tests.dropna(subset="p").groupby("dataset", sort=False):
        is_significant = dataset_tests["verdict"].isin([SUPPORTED, CONTRADICTED])
        groups = is_significant.groupby(dataset_tests["factor"])
        counts = {factor: _format_true_count(flags) for factor, flags in groups}
        variance_fraction = dataset_tests["first_band_share"].iloc[0]
        yield (
            f"On {dataset}, the first band explains {variance_fraction:.0%} of the "
            f"variance among the six orders. Significant contrasts: {counts.get('first band', 0)} "
            f"between first bands, {counts.get('order', 0)} between orders that start alike"
            f"{format_reason_suffix(dataset_tests)}."
        )


def _format_true_count(flags: Iterable[bool]) -> str:
    """Format the number of true values in `flags` and the total number of flags, as in `2 of 5`."""
    flags = list(flags)
    return f"{sum(flags)} of {len(flags)}"
