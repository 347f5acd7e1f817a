"""Tables of the Sobol' sample: verdicts, verdict fractions and the effects of the factors."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from stereodev.config.search import FactorDomain
from stereodev.experiments.search.goals import OPTIMISER, SHARED_ITEMS, classify_optimiser
from stereodev.experiments.search.trials import SearchContext
from stereodev.stats.comparisons import IMPUTED_TYPES, apply_holm_correction
from stereodev.stats.decision import compute_signed_margin, decide_verdicts, skip_correction
from stereodev.stats.verdicts import CONTRADICTED, INCONCLUSIVE, NOT_TESTED, SUPPORTED

ALL_SETTINGS_SUBSET, LEARNING_SUBSET = "all settings", "networks learn"
BIN_COUNT = 3  # The number of quantile bins of a numeric factor.
VERDICT_SIGNS = {SUPPORTED: 1, INCONCLUSIVE: 0, NOT_TESTED: 0, CONTRADICTED: -1}


def evaluate_map_claims(search: SearchContext, trials: pd.DataFrame) -> pd.DataFrame:
    """Return one row per parameter set and claim of `trials`, with an uncorrected verdict."""
    statistics = search.base_config.statistics
    claims_by_id = {claim.id: claim for claim in search.claims}
    kinds = trials["kind"].to_numpy()
    signed_margin = compute_signed_margin(
        kinds, trials["difference"], trials["baseline_rmse"], statistics.margin
    )
    decisions = decide_verdicts(trials, statistics, skip_correction)
    is_shared = {
        parameter_json: search.parse_shared_items(json.loads(parameter_json).get(SHARED_ITEMS))
        for parameter_json in trials["setting"].unique()
    }
    claims = (
        claims_by_id[claim_id]._replace(shared_items=is_shared[parameter_json])
        for claim_id, parameter_json in zip(trials["claim_id"], trials["setting"], strict=True)
    )
    return pd.DataFrame(
        {
            "setting": trials["trial"].str.removeprefix("map ").astype(int),
            "claim": [claim.text for claim in claims],
            **decisions[["verdict", "reason"]],
            "leans": signed_margin > 0,
            "learns": (trials["guess_share"] <= statistics.barely_learns)
            & (trials["diverged"] == 0),
            "percent": 100 * trials["difference"] / trials["baseline_rmse"],
        }
    ).join(trials.drop(columns=["trial", "setting", "kind", *IMPUTED_TYPES]))


def extract_parameter_table(trials: pd.DataFrame) -> pd.DataFrame:
    """Return one row per parameter set of `trials` and one column per factor."""
    unique_trials = trials.drop_duplicates("trial")
    table = pd.DataFrame(map(json.loads, unique_trials["setting"]), dtype=object)
    for factor, values in table.items():
        value_types = set(map(type, values))
        is_numeric = value_types in ({int}, {float}, {int, float}, {bool})
        table[factor] = pd.Series(values.tolist()) if is_numeric else values.map(str)
    return table.set_axis(
        unique_trials["trial"].str.removeprefix("map ").astype(int).rename("setting")
    )


def _generate_outcomes(
    search: SearchContext, verdicts: pd.DataFrame
) -> Iterator[tuple[dict, pd.DataFrame]]:
    """Yield a (labels, outcomes) pair for each goal, and then for each claim.

    `labels` identifies the goal or claim. `outcomes` aggregates its rows of `verdicts` into one row
    per parameter set.
    """
    verdicts = verdicts.assign(sign=verdicts["verdict"].map(VERDICT_SIGNS))
    subjects = [(goal, "", claims) for goal, claims in search.claims_by_goal.items()]
    subjects += [(claim.hypothesis, claim.text, [claim]) for claim in search.claims]
    for goal, text, claims in subjects:
        subset = verdicts[verdicts["claim_id"].isin([claim.id for claim in claims])]
        outcome = subset.groupby("setting").agg(
            min_sign=("sign", "min"),
            sign=("sign", "mean"),
            leans=("leans", "all"),
            learns=("learns", "all"),
        )
        yield {"goal": goal, "claim": text or goal, "whole": not text}, outcome


def compute_map_fractions(
    search: SearchContext, verdicts: pd.DataFrame, parameter_table: pd.DataFrame
) -> pd.DataFrame:
    """Return the fractions of parameter sets with each outcome, and their Wilson intervals.

    The verdict on a goal is the least favourable verdict on its claims.
    """
    alpha, rows, groupings = search.base_config.statistics.alpha, [], []
    if OPTIMISER in parameter_table:
        groupings.append(parameter_table[OPTIMISER].map(classify_optimiser))
    if SHARED_ITEMS in parameter_table:
        groupings.append(
            parameter_table[SHARED_ITEMS]
            .map(search.parse_shared_items)
            .map({True: "shared items", False: "own items"})
        )
    for labels, outcome in _generate_outcomes(search, verdicts):
        learning = outcome[outcome["learns"]]
        groups = {ALL_SETTINGS_SUBSET: outcome, LEARNING_SUBSET: learning}
        for grouping in groupings:
            groups |= {
                f"{LEARNING_SUBSET}, {name}": subset for name, subset in learning.groupby(grouping)
            }
        for subset_name, subset in groups.items():
            row = labels | {"among": subset_name, "settings": len(subset)}
            flags = subset["min_sign"] == 1, subset["min_sign"] == -1, subset["leans"]
            for name, flag in zip((SUPPORTED, CONTRADICTED, "leans"), flags, strict=True):
                interval = (
                    proportion_confint(flag.sum(), len(subset), alpha, "wilson")
                    if len(subset)
                    else (np.nan,) * 2
                )
                row |= {name: flag.mean(), f"{name}_low": interval[0], f"{name}_high": interval[1]}
            rows.append(row)
    return pd.DataFrame(rows)


def compute_map_factor_effects(
    search: SearchContext, verdicts: pd.DataFrame, parameter_table: pd.DataFrame
) -> pd.DataFrame:
    """Return the fraction of verdict variance that each factor and pair of factors explains.

    Verdicts are coded as +1, 0 or −1, and a goal has the mean code of its claims. Parameter sets at
    which the networks do not learn are excluded.
    """
    space, tables = search.config.search.space, []
    levels = {
        factor: _bin_factor(parameter_table[factor], values) for factor, values in space.items()
    }
    for labels, outcome in _generate_outcomes(search, verdicts):
        sign = outcome.loc[outcome["learns"], "sign"]
        rows = analyze_variance(
            sign.to_numpy(), {factor: column[sign.index].array for factor, column in levels.items()}
        )
        columns = ["factor", "with", "variance_share", "p", "best_at", "worst_at"]
        table = pd.DataFrame(rows, columns=columns).astype({"variance_share": float, "p": float})
        table = table.assign(p_holm=apply_holm_correction(table["p"])).sort_values(
            "variance_share", ascending=False
        )
        tables.append(pd.DataFrame(labels, table.index).join(table))
    return pd.concat(tables, ignore_index=True)


def _bin_factor(column: pd.Series, domain: FactorDomain) -> pd.Series:
    """Convert `column` to a categorical series.

    If `domain` is a numeric range, the categories are up to `BIN_COUNT` quantile bins.
    """
    if domain.choices or column.nunique() <= BIN_COUNT:
        return column.astype(str).astype("category")
    bins = column.groupby(pd.qcut(column, BIN_COUNT, labels=False, duplicates="drop"))
    low, high = bins.transform("min"), bins.transform("max")
    return (low.map("{:g}".format) + " to " + high.map("{:g}".format)).astype("category")


def analyze_variance(outcome: np.ndarray, levels: Mapping[str, pd.Categorical]) -> Iterator[tuple]:
    """Yield the ANOVA of `outcome` for each factor and each pair of factors in `levels`.

    Each tuple contains the factor, the second factor ("" for a main effect), ε², the p-value, and
    the levels with the highest and the lowest mean outcome. ε² is the explained fraction of
    variance minus its expectation under the null hypothesis. For a pair of factors, ε² measures the
    interaction in excess of the two main effects.
    """
    if len(set(outcome)) < 2:
        return
    total_ss = outcome.var() * len(outcome)
    columns = {
        factor: np.eye(len(level.categories))[level.codes] for factor, level in levels.items()
    }
    for factors in [*combinations(levels, 1), *combinations(levels, 2)]:
        codes = np.ravel_multi_index(
            [levels[factor].codes for factor in factors],
            [len(levels[factor].categories) for factor in factors],
        )
        _, first_rows, cell_indices, counts = np.unique(codes, True, True, True)
        means = np.bincount(cell_indices, outcome) / counts
        residual_ss = np.square(outcome - means[cell_indices]).sum()
        residual_df = len(outcome) - len(means)
        reduced_design = (
            [columns[factor] for factor in factors]
            if len(factors) == 2
            else [np.ones((len(cell_indices), 1))]
        )
        reduced_ss, rank = _fit_least_squares(outcome, reduced_design)
        if (effect_df := len(means) - rank) < 1 or residual_df < 1:
            continue
        error_variance = max(residual_ss / residual_df, 1e-12)
        variance_fraction = max(reduced_ss - residual_ss - effect_df * error_variance, 0) / total_ss
        p = stats.f.sf(
            (reduced_ss - residual_ss) / effect_df / error_variance, effect_df, residual_df
        )
        extreme_rows = first_rows[[means.argmax(), means.argmin()]]
        best, worst = (
            " and ".join(levels[factor][row] for factor in factors) for row in extreme_rows
        )
        yield (*[*factors, ""][:2], variance_fraction, p, best, worst)


def _fit_least_squares(outcome: np.ndarray, columns: Sequence[np.ndarray]) -> tuple[float, int]:
    """Regress `outcome` on `columns` and return the residual sum of squares and the rank."""
    design = np.hstack(columns)
    weights, _, rank, _ = np.linalg.lstsq(design, outcome)
    return np.square(outcome - design @ weights).sum(), int(rank)
