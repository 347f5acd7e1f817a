"""Backward elimination of the factors that a confirmed candidate does not need."""

import json

import pandas as pd

from stereodev.errors import InputError
from stereodev.experiments.factors import ParameterSet
from stereodev.experiments.search.goals import OptimizationTask, get_optimiser_method
from stereodev.experiments.search.scoring import compute_constraint_violation
from stereodev.experiments.search.trials import SearchContext, TrialRow, build_trial_table
from stereodev.stats.decision import decide_verdicts
from stereodev.stats.verdicts import SUPPORTED


def select_best_confirmation(goal: str, confirmations: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of the best candidate for `goal`, or an empty table if it has none.

    Candidates are ranked by `confirmed`, then `learns`, then the number of supported claims.
    Ties are resolved in favour of conjugate gradient.
    """
    candidates = [
        rows for _, rows in confirmations[confirmations["goal"] == goal].groupby("method")
    ]
    return max(
        candidates,
        key=lambda rows: (
            *rows[["confirmed", "learns"]].all(),
            (rows["verdict"] == SUPPORTED).sum(),
        ),
        default=confirmations[:0],
    )


def simplify_best_candidate(
    search: SearchContext, goal: str, confirmations: pd.DataFrame
) -> tuple[OptimizationTask, ParameterSet | None]:
    """Return the task of the best candidate for `goal` and its reduced parameter set.

    A removed factor takes its value from the base config. The parameter set is None if no
    candidate is confirmed or no factor can be removed.
    """
    best = select_best_confirmation(goal, confirmations)
    if not best["confirmed"].any():
        return OptimizationTask(goal, ""), None
    task, original = (
        OptimizationTask(goal, best["method"].iloc[0]),
        json.loads(best["setting"].iloc[0]),
    )
    current = original
    # Try removing all factors first, because many hypotheses hold at the base config.
    for factors in [list(original), *([factor] for factor in original)]:
        reduced = {factor: value for factor, value in current.items() if factor not in factors}
        if reduced != current and _is_reduction_acceptable(search, task, reduced, current):
            current = reduced
    return task, None if search.build_config(current) == search.build_config(original) else current


def _is_reduction_acceptable(
    search: SearchContext, task: OptimizationTask, parameters: ParameterSet, previous: ParameterSet
) -> bool:
    """Return whether `parameters` gives the same config as `previous` or supports all claims.

    The claims of `task` are tested on half of `search.confirmation_seeds`, so that the subsequent
    confirmation has more statistical power than this test.
    """
    try:
        config = search.build_config(parameters)
    except InputError:  # The factor cannot be removed independently of another one.
        return False
    if config == search.build_config(previous):
        return True
    claims, statistics = search.claims_by_goal[task.goal], search.base_config.statistics
    seeds = search.draw_seeds(
        max(2, search.config.search.confirmation_seeds // 2), "simplify", *task
    )

    def apply_bonferroni_correction(tests: pd.DataFrame) -> pd.Series:
        return tests["margin_p"] * len(claims)

    def are_claims_supported(rows: list[TrialRow]) -> bool:
        verdicts = decide_verdicts(
            build_trial_table(rows), statistics, apply_bonferroni_correction
        )["verdict"]
        return bool((verdicts == SUPPORTED).all())

    return get_optimiser_method(config, {}) == task.method and all(
        not compute_constraint_violation(rows, statistics) and are_claims_supported(rows)
        for rows in search.run_trial("simplify", parameters, claims, seeds)
    )
