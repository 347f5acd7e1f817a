"""Tables of claims across the parameter sets of a sweep.

The `setting` column holds the index of a parameter set.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from stereodev.config.statistics import StatisticsSettings
from stereodev.experiments.learning.claims import evaluate_claims
from stereodev.stats.claim_definitions import (
    PAPER_CLAIMS,
    PAPER_FAMILY,
    SHARED_ITEMS_SUFFIX,
    Claim,
    Comparison,
    set_shared_items,
)
from stereodev.stats.comparisons import compare_models, compute_comparisons
from stereodev.stats.decision import compute_signed_margin
from stereodev.stats.summary import combine_verdicts
from stereodev.stats.verdicts import NOT_TESTED, SUPPORTED, VERDICTS

# The criteria of the `reading` column. The last two separate learning speed from final accuracy.
ALL_SETTINGS = "all settings"  # Final error in all parameter sets.
LEARNS_FASTER = "learns faster"  # Final error in the sets with the fewest iterations.
ENDS_BETTER = "ends better"  # Early-stopping error in the sets with the most iterations.
RESTART_MODEL = "ND-restart"
CLAIM_KEYS = ["reading", "control", "hypothesis"]


def build_parameter_table(factors: Sequence[str], values: Sequence[Sequence[Any]]) -> pd.DataFrame:
    """Return a table with one row per parameter set and one column per factor.

    Lists and dicts in `values` are converted to strings.
    """
    cells = [
        [str(value) if isinstance(value, list | dict) else value for value in row] for row in values
    ]
    return pd.DataFrame(cells, columns=list(factors)).assign(setting=range(len(values)))


def make_restart_claims(claims: Sequence[Claim]) -> list[Claim]:
    """Return a copy of each of the paper's `claims` against ND, with ND-restart as the baseline.

    The copies form a separate Holm family. They control for the optimiser restart at each phase
    boundary, which could by itself explain a lower error than that of ND.
    """
    return [
        claim._replace(
            comparison=claim.comparison._replace(baseline=RESTART_MODEL, family=RESTART_MODEL)
        )
        for claim in claims
        if claim.comparison.baseline == "ND" and claim.comparison.family == PAPER_FAMILY
    ]


def compute_sweep_comparisons(
    scores: Mapping[int, pd.DataFrame],
    statistics: StatisticsSettings,
    claims: Sequence[Claim] = PAPER_CLAIMS,
    metric: str = "test_rmse",
) -> pd.DataFrame:
    tables = [
        compare_models(group, statistics, claims, metric).assign(setting=index)
        for index, group in scores.items()
    ]
    return pd.concat(tables, ignore_index=True)


def evaluate_sweep_claims(
    scores: Mapping[int, pd.DataFrame],
    iteration_counts: pd.Series,
    statistics: StatisticsSettings,
    claims: Sequence[Claim] = PAPER_CLAIMS,
    shared_item_indices: Collection[int] = (),
) -> pd.DataFrame:
    """Return a table with one verdict per parameter set, claim and criterion.

    `iteration_counts` holds the total number of iterations of each parameter set.
    `shared_item_indices` lists the parameter sets in which all seeds use the same items.
    """
    claims = [*claims, *make_restart_claims(claims)]

    def evaluate_parameter_set(index: int, metric: str) -> pd.DataFrame:
        tests = compute_comparisons(
            scores[index], [claim.comparison for claim in claims], statistics, metric
        )
        keys = list(Comparison._fields)
        table = evaluate_claims(
            tests, statistics, set_shared_items(claims, index in shared_item_indices)
        )
        table = table.merge(tests[[*keys, "barely_learns"]], "left", keys)
        return table.assign(setting=index)

    final_verdicts = pd.concat(
        [evaluate_parameter_set(index, "test_rmse") for index in iteration_counts.index]
    )
    longest_indices = iteration_counts.index[iteration_counts == iteration_counts.max()]
    tables_by_criterion = {
        ALL_SETTINGS: final_verdicts,
        LEARNS_FASTER: final_verdicts[
            final_verdicts["setting"].map(iteration_counts) == iteration_counts.min()
        ],
        ENDS_BETTER: pd.concat(
            [evaluate_parameter_set(index, "stopped_test_rmse") for index in longest_indices]
        ),
    }
    table = (
        pd.concat(tables_by_criterion, names=["reading"])
        .reset_index("reading")
        .reset_index(drop=True)
    )
    return table.drop(columns="paper").assign(
        control=(table["family"] == RESTART_MODEL).map({True: RESTART_MODEL, False: "paper"}),
        percent=100 * table["difference"] / table["baseline_rmse"],
        barely_learns=table["barely_learns"].eq(True),
    )


def unify_claim_texts(claims: pd.DataFrame) -> pd.DataFrame:
    """Remove `SHARED_ITEMS_SUFFIX` from the `claim` and `hypothesis` columns of `claims`.

    All rows of a claim then have the same text, so they can be grouped by text. The suffix is kept
    if `shared_items` is true in every row.
    """
    if claims["shared_items"].all():
        return claims
    texts = {
        name: claims[name].str.removesuffix(SHARED_ITEMS_SUFFIX) for name in ("claim", "hypothesis")
    }
    return claims.assign(**texts)


def compute_verdict_fractions(claims: pd.DataFrame) -> pd.DataFrame:
    """Return the fraction of parameter sets with each verdict, per claim and per hypothesis."""
    claims = unify_claim_texts(claims)
    hypotheses = (
        claims.groupby([*CLAIM_KEYS, "setting"], sort=False)
        .agg(
            verdict=("verdict", combine_verdicts),
            barely_learns=("barely_learns", "any"),
            percent=("percent", "mean"),
        )
        .reset_index()
    )
    rows = pd.concat(
        [hypotheses.assign(claim=hypotheses["hypothesis"], whole=True), claims.assign(whole=False)],
        ignore_index=True,
    )
    indicators = {verdict.replace(" ", "_"): rows["verdict"] == verdict for verdict in VERDICTS}
    indicators["barely_learns"] = rows["barely_learns"]
    indicators["supported_where_learning"] = (
        (rows["verdict"] == SUPPORTED).astype(float).mask(rows["barely_learns"])
    )
    return (
        rows.assign(**indicators)
        .groupby([*CLAIM_KEYS, "claim", "whole"], sort=False)
        .agg(
            settings=("setting", "size"),
            **{name: (name, "mean") for name in indicators},
            median_percent=("percent", "median"),
        )
        .reset_index()
    )


def compute_factor_effects(claims: pd.DataFrame, factors: Sequence[str]) -> pd.DataFrame:
    """Return the main effect of each of `factors` on the `percent` column of each claim."""
    rows = []
    tested = unify_claim_texts(claims)[claims["reading"] == ALL_SETTINGS].dropna(subset="percent")
    for labels, effects in tested.groupby(["control", "hypothesis", "claim"], sort=False):
        total_variance = effects["percent"].var(ddof=0)
        for factor in factors:
            by_level = effects.groupby(factor, sort=False)["percent"]
            means, explained_variance = by_level.mean(), by_level.transform("mean").var(ddof=0)
            variance_fraction = explained_variance / total_variance if total_variance else 0.0
            extremes = str(means.idxmin()), means.min(), str(means.idxmax()), means.max()
            rows.append((*labels, factor, variance_fraction, *extremes))
    columns = ["control", "hypothesis", "claim", "factor", "variance_share"]
    columns += ["lowest_at", "lowest_percent", "highest_at", "highest_percent"]
    return pd.DataFrame(rows, columns=columns)


def select_best_parameter_sets(
    verdicts: pd.DataFrame, margin: float, claims: Sequence[Claim] = PAPER_CLAIMS
) -> list[tuple[str, int, list[Claim]]]:
    """Select the parameter set that best supports each hypothesis and each claim.

    Each returned tuple contains the hypothesis id or claim id, the index of the parameter set and
    the tested claims. The best parameter set maximises the minimum signed margin of the claims, in
    standard errors. Parameter sets with chance-level errors are selected only if there are no
    others. The same rule applies to parameter sets with shared items, whose results depend on a
    single sample of items.
    """
    claims_by_id = {claim.id: claim for claim in claims}
    rows = verdicts[
        (verdicts["reading"] == ALL_SETTINGS)
        & (verdicts["control"] == "paper")
        & (verdicts["verdict"] != NOT_TESTED)
    ]
    rows = rows[rows["shared_items"] == rows["shared_items"].all()]
    kinds = rows["claim_id"].map(lambda claim_id: claims_by_id[claim_id].kind)
    signed_margin = compute_signed_margin(kinds, rows["difference"], rows["baseline_rmse"], margin)
    rows = rows.assign(score=(signed_margin / (rows["ci_high"] - rows["ci_low"])).fillna(0))

    selections = []
    for level in ("hypothesis_id", "claim_id"):
        for selection_id, group in rows.groupby(level, sort=False):
            candidates = group.groupby("setting").agg(
                tested=("score", "size"), at_chance=("barely_learns", "any"), score=("score", "min")
            )
            ranking = candidates.sort_values(
                ["tested", "at_chance", "score"], ascending=[False, True, False], kind="stable"
            )
            best_index = int(ranking.index[0])
            claim_ids = group.loc[group["setting"] == best_index, "claim_id"]
            selected_claims = [claims_by_id[claim_id] for claim_id in claim_ids]
            selections.append((selection_id, best_index, selected_claims))
    return selections
