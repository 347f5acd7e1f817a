"""Text summaries and summary tables of the parameter search and the reproduction."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from stereodev.config.viewing import NORMAL
from stereodev.experiments.reproduction.setting import SETTING_LABEL
from stereodev.experiments.search.map_tables import ALL_SETTINGS_SUBSET, LEARNING_SUBSET
from stereodev.report.tables import format_cell
from stereodev.stats.summary import combine_verdicts, format_verdict_counts
from stereodev.stats.verdicts import CONTRADICTED, SUPPORTED

MAX_LISTED_FACTORS = 3


def describe_support_frequency(fractions: pd.DataFrame, goal: str) -> str:
    """Describe how many Sobol' samples support all claims of `goal`."""
    goal_fractions = fractions[fractions["whole"] & (fractions["goal"] == goal)].set_index("among")
    all_samples, learning_samples = (
        goal_fractions.loc[ALL_SETTINGS_SUBSET],
        goal_fractions.loc[LEARNING_SUBSET],
    )
    if not learning_samples["settings"]:
        return f"Networks learned at none of the map's {all_samples['settings']:,} settings."

    def format_verdict_count(column: str) -> str:
        return f"{round(learning_samples[column] * learning_samples['settings']):,}"

    interval = (
        f"{learning_samples['supported_low']:.1%} to {learning_samples['supported_high']:.1%}"
    )
    return (
        f"Of the {learning_samples['settings']:,} mapped settings at which networks learn, "
        f"{format_verdict_count(SUPPORTED)} support it in full (interval {interval}), "
        f"and {format_verdict_count('leans')} lean its way in every comparison."
    )


def describe_search_outcomes(
    outcomes: pd.DataFrame, fractions: pd.DataFrame, confirmation: pd.DataFrame
) -> Iterator[str]:
    """Yield one paragraph per search goal in `outcomes`.

    Each paragraph gives the results on the held-out seeds and the number of Sobol' samples that
    support the goal.
    """
    for outcome in outcomes.itertuples():
        scope_suffix = f", tested in {outcome.tested} of its {outcome.claims} claims" * (
            outcome.tested < outcome.claims
        )
        goal_results = confirmation[
            (confirmation["goal"] == outcome.goal) & ~confirmation["simplified"]
        ]
        methods = outcome.methods.split(", ")
        results = "; ".join(
            _describe_confirmation(name, goal_results[goal_results["method"] == name])
            for name in methods
        )
        frequency = describe_support_frequency(fractions, outcome.goal)
        yield f"“{outcome.statement}”{scope_suffix}: {results}. {frequency}"


def _describe_confirmation(method: str, rows: pd.DataFrame) -> str:
    """Describe the held-out results, `rows`, of the best candidate for the training `method`."""
    if rows.empty:
        return f"no winner under {method}, since networks failed at every finalist"
    if not rows["confirmed"].all():
        supported_count = (rows["verdict"] == SUPPORTED).sum()
        explanation = f"{supported_count} of {len(rows)} supported"
        explanation += "" if rows["learns"].all() else ", but networks diverged or barely learned"
        return f"not confirmed under {method} ({explanation})"
    restart_verdicts = rows["restart_verdict"].dropna()
    supported_count = (restart_verdicts == SUPPORTED).sum()
    suffix = f" ({supported_count} of {len(restart_verdicts)} also against ND-restart)"
    return f"confirmed on fresh seeds under {method}{suffix if len(restart_verdicts) else ''}"


def summarize_search(outcomes: pd.DataFrame) -> str:
    """Return text that lists the confirmed and the unconfirmed goals in `outcomes`."""

    def format_statements(rows: pd.DataFrame) -> str:
        names = (
            f"“{row.statement}”{' (in part)' * (row.tested < row.claims)}"
            for row in rows.itertuples()
        )
        return "; ".join(names) or "none"

    confirmed = format_statements(outcomes[outcomes["confirmed"]])
    unconfirmed = format_statements(outcomes[~outcomes["confirmed"]])
    return (
        f"Confirmed at a setting that this run's own search found: {confirmed}. "
        f"Not confirmed: {unconfirmed}."
    )


def tabulate_best_configs(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Tabulate each goal's confirmation status and config changes."""
    return outcomes[["goal", "confirmed", "method", "simplified"]].assign(
        changes=outcomes["changes"].map(format_config_changes)
    )


def format_config_changes(changes: str | dict[str, Any]) -> str:
    """Format `changes`, a dict or a JSON object, as comma-separated `key = value` pairs."""
    values = json.loads(changes) if isinstance(changes, str) else changes
    return ", ".join(f"{key} = {format_cell(value)}" for key, value in values.items()) or "none"


def tabulate_significant_factors(factors: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """Tabulate the factors and the factor pair that explain the most variance for each claim.

    Only the rows of `factors` whose Holm-adjusted p-value is below `alpha` are included.
    """

    def format_factors(rows: pd.DataFrame) -> str:
        return "; ".join(
            f"{' × '.join(filter(None, names))} ({variance_fraction:.0%}, best at {best})"
            for *names, variance_fraction, best in rows[
                ["factor", "with", "variance_share", "best_at"]
            ].to_numpy()
        )

    rows = []
    for claim, group in factors.drop_duplicates(["claim", "factor", "with"]).groupby(
        "claim", sort=False
    ):
        significant = group[group["p_holm"] < alpha]
        main_effects = significant[significant["with"] == ""]
        interactions = significant[significant["with"] != ""]
        rows.append(
            (
                claim,
                format_factors(main_effects[:MAX_LISTED_FACTORS]) or "none shown",
                format_factors(interactions[:1]) or "none shown",
            )
        )
    return pd.DataFrame(rows, columns=["claim", "factors", "pair"])


def describe_best_model_comparisons(best: pd.DataFrame) -> Iterator[str]:
    """Yield one sentence per row of `best` that compares a model's RMSE with the RMSE of ND.

    Each of the two models is evaluated at the parameter set that minimizes its error.
    """
    for row in best.dropna(subset="p_holm").itertuples():
        verb = {SUPPORTED: "beats", CONTRADICTED: "loses to"}.get(row.verdict, "can't be told from")
        condition = row.dataset if row.test == NORMAL else f"{row.dataset}, test {row.test}"
        yield (
            f"On {condition}, {row.model}'s best ({row.model_rmse:.3f} px) {verb} "
            f"ND's best ({row.baseline_rmse:.3f} px){f': {row.reason}' * bool(row.reason)}."
        )


def summarize_reproduction(claims: pd.DataFrame) -> str:
    """Summarize the verdicts on `claims` at the reproduction's parameter set."""
    hypothesis_verdicts = claims.groupby("hypothesis", sort=False)["verdict"].agg(combine_verdicts)
    headline = claims.loc[claims["hypothesis_id"] == "beats_nd", "verdict"]
    verb = (
        "is reproduced"
        if combine_verdicts(headline) == SUPPORTED
        else "is not reproduced in this run"
    )
    return (
        f"At a setting {SETTING_LABEL}, the headline {verb}: {(headline == SUPPORTED).sum()} of "
        f"{len(headline)} claims are supported. Of the paper's {len(hypothesis_verdicts) - 1} "
        f"explanations for it, there: {format_verdict_counts(hypothesis_verdicts[1:])}."
    )


def describe_study_nd_comparison(reproduction_runs: pd.DataFrame, study_runs: pd.DataFrame) -> str:
    """Return a sentence that counts the data sets on which ND outperforms both C2M and F2M.

    The mean RMSE of ND comes from `study_runs`, and those of C2M and F2M come from
    `reproduction_runs`. Return an empty string if there is no such data set.
    """
    staged_errors = reproduction_runs[reproduction_runs["model"].isin(["C2M", "F2M"])].groupby(
        ["dataset", "model"]
    )["test_rmse"]
    nd_errors = study_runs[study_runs["model"] == "ND"].groupby("dataset")["test_rmse"].mean()
    differences = (staged_errors.mean().groupby("dataset").min() - nd_errors).dropna()
    if not (differences > 0).any():
        return ""
    return (
        f"On {(differences > 0).sum()} of {len(differences)} data sets, even the winners there "
        "have a higher mean error than ND has at this run's own settings."
    )


def tabulate_changes_from_nd(comparisons: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the RMSE of ND and each model's percentage difference from ND, per data set."""
    nd_comparisons = comparisons[comparisons["baseline"] == "ND"]
    percent = (100 * nd_comparisons["difference"] / nd_comparisons["baseline_rmse"]).map(
        "{:+.0f}%".format
    )
    table = nd_comparisons.assign(
        percent=percent.str.replace("-", "−"), nd=nd_comparisons["baseline_rmse"].round(3)
    )
    table = table.pivot_table("percent", ["dataset", "nd"], "model", "first", sort=False)
    return table.reset_index().rename(columns={"nd": "ND's RMSE"})
