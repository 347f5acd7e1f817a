"""Confirmation of the selected candidates on held-out seeds."""

import json
from collections.abc import Sequence

import pandas as pd

from stereodev.config.statistics import StatisticsSettings
from stereodev.experiments.factors import ParameterSet
from stereodev.experiments.learning.claims import select_claim_tests
from stereodev.experiments.robustness.confirmation import evaluate_claims_as_family
from stereodev.experiments.robustness.tables import RESTART_MODEL
from stereodev.experiments.search.goals import OptimizationTask
from stereodev.experiments.search.scoring import compute_constraint_violation
from stereodev.experiments.search.trials import SearchContext, compute_claim_rows
from stereodev.stats.claim_definitions import BEATS, Claim
from stereodev.stats.comparisons import compute_comparisons
from stereodev.stats.decision import decide_verdicts, skip_correction
from stereodev.stats.verdicts import SUPPORTED
from stereodev.transforms.schedules import list_model_names

CANDIDATE_COLUMNS = ["goal", "method", "setting"]


def compute_held_out_scores(
    search: SearchContext, task: OptimizationTask, parameters: ParameterSet | None, stream_key: str
) -> pd.DataFrame:
    """Train every model and ND-restart at `parameters`, and return their scores.

    Training uses the data sets of the claims of `task`, and the block of held-out seeds that
    `stream_key` selects. The table is empty if `parameters` is None.
    """
    if parameters is None:
        return pd.DataFrame(columns=CANDIDATE_COLUMNS, dtype="string")
    config = search.build_config(parameters)
    models = list(dict.fromkeys([*list_model_names(config), RESTART_MODEL]))
    config = config.model_copy(update={"models": tuple(models)})
    seeds = search.draw_seeds(search.config.search.confirmation_seeds, stream_key, *task)
    datasets = dict.fromkeys(claim.comparison.dataset for claim in search.claims_by_goal[task.goal])
    scores = pd.concat(
        [search.train_models(config, dataset, models, seeds) for dataset in datasets]
    )
    return scores.assign(**task._asdict(), setting=json.dumps(parameters))


def confirm_candidates(
    search: SearchContext, held_out_scores: Sequence[pd.DataFrame]
) -> pd.DataFrame:
    """Return the confirmation table, with one row per candidate and claim.

    `held_out_scores` has one score table per candidate. All tests form one Holm family.
    """
    statistics = search.base_config.statistics
    held_out_scores = [scores for scores in held_out_scores if len(scores)]
    claim_lists = [search.claims_by_goal[scores["goal"].iloc[0]] for scores in held_out_scores]
    claim_tables = evaluate_claims_as_family(
        list(zip(held_out_scores, claim_lists, strict=True)), statistics
    )
    tables = []
    for scores, claims, table in zip(held_out_scores, claim_lists, claim_tables, strict=True):
        is_feasible = not compute_constraint_violation(
            list(compute_claim_rows(scores, claims, statistics)), statistics
        )
        labels = scores[CANDIDATE_COLUMNS].iloc[0].to_dict()
        labels |= {
            "confirmed": is_feasible and (table["verdict"] == SUPPORTED).all(),
            "learns": is_feasible,
        }
        table = table.join(_compare_models_with_restart_control(scores, claims, statistics))
        tables.append(pd.DataFrame(labels, table.index).join(table))
    if not tables:
        return pd.DataFrame(columns=[*CANDIDATE_COLUMNS, "confirmed", "verdict"]).astype(
            {"confirmed": bool}
        )
    return pd.concat(tables, ignore_index=True)


def _compare_models_with_restart_control(
    scores: pd.DataFrame, claims: Sequence[Claim], statistics: StatisticsSettings
) -> pd.DataFrame:
    """Retest each claim that a model beats ND, with ND-restart as the baseline.

    The p-values are not corrected for multiple tests. ND-restart controls for the optimiser restart
    at each phase boundary, which could by itself explain a lower error than that of ND.
    """
    control_claims = {
        index: claim._replace(comparison=claim.comparison._replace(baseline=RESTART_MODEL))
        for index, claim in enumerate(claims)
        if claim.kind == BEATS and claim.comparison.baseline == "ND"
    }
    comparisons = compute_comparisons(
        scores, [claim.comparison for claim in control_claims.values()], statistics
    )
    tests = select_claim_tests(comparisons, list(control_claims.values())).set_axis(
        list(control_claims)
    )
    tests["verdict"] = decide_verdicts(tests, statistics, skip_correction)["verdict"]
    return tests[["difference", "ci_low", "ci_high", "verdict"]].add_prefix("restart_")
