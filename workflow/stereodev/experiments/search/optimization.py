"""Bayesian optimisation of a goal's utility, in rounds that each use all earlier trials."""

import json
from collections.abc import Iterable

import numpy as np
import pandas as pd

from stereodev.experiments.factors import ParameterSet
from stereodev.experiments.search.goals import (
    SHARED_ITEMS,
    OptimizationTask,
    get_optimiser_method,
    restrict_search_space,
)
from stereodev.experiments.search.scoring import (
    aggregate_utility,
    compute_constraint_violation,
    compute_utilities,
    group_rows_by_trial,
)
from stereodev.experiments.search.space import decode_point, encode_value
from stereodev.experiments.search.surrogate import Surrogate
from stereodev.experiments.search.trials import SearchContext, TrialRow, build_trial_table

TARGET_UTILITY = 0.65  # A task stops when an evaluated point has this predicted utility.
MIN_ROUNDS = 4  # The `search.give_up` threshold applies only after this many rounds.
# Fitting a Gaussian process takes cubic time, so it uses only the best and the latest trials.
MAX_BEST_TRIALS, MAX_LATEST_TRIALS = 300, 1200
ROUND_COLUMNS = {"goal": "string", "method": "string", "round": int, "score": float}


class BayesianOptimizer:
    """A Bayesian optimiser that proposes and ranks parameter sets for `task`.

    Its surrogate model is fitted to the trials in `history` that use the task's optimiser method
    and do not use shared items.
    """

    def __init__(
        self, search: SearchContext, task: OptimizationTask, history: Iterable[pd.DataFrame]
    ) -> None:
        self.search, self.space = (
            search,
            restrict_search_space(search.config.search.space, task.method),
        )
        claim_ids = [claim.id for claim in search.claims_by_goal[task.goal]]
        points, utilities = [], []
        for rows in group_rows_by_trial(history, claim_ids):
            parameters = json.loads(rows[0]["setting"])
            is_shared = search.parse_shared_items(parameters.get(SHARED_ITEMS))
            if (
                get_optimiser_method(search.base_config, parameters) == task.method
                and not is_shared
            ):
                points.append(
                    [encode_value(values, parameters[name]) for name, values in self.space.items()]
                )
                utilities.append(compute_utilities(rows, claim_ids, search.base_config.statistics))
        self.surrogate = None
        if points and self.space:
            ranking = np.argsort(-aggregate_utility(np.array(utilities)), kind="stable")
            latest = np.arange(len(points))[-MAX_LATEST_TRIALS:]
            indices = np.union1d(ranking[:MAX_BEST_TRIALS], latest)
            self.surrogate = Surrogate(
                self.space, np.array(points)[indices], np.array(utilities)[indices]
            )

    def rank_candidates(self) -> list[tuple[ParameterSet, float]]:
        """Return (parameter set, predicted utility) pairs for the best trials, highest first.

        The prediction pools neighbouring trials, so it is less noisy than the observed utility.
        """
        if self.surrogate is None:
            return [] if self.space else [({}, 1.0)]
        predicted = self.surrogate.predict_utility(self.surrogate.points)
        return [
            (decode_point(self.search, self.space, self.surrogate.points[index]), predicted[index])
            for index in np.argsort(-predicted, kind="stable")[:MAX_BEST_TRIALS]
        ]

    def propose_candidates(
        self, count: int, rng: np.random.Generator, min_utility: float
    ) -> list[ParameterSet]:
        """Return `count` parameter sets to evaluate, or an empty list if the task is finished.

        The task is finished if the highest predicted utility is below `min_utility` or is at least
        `TARGET_UTILITY`.
        """
        best_utility = max((utility for _, utility in self.rank_candidates()), default=min_utility)
        if not min_utility <= best_utility < TARGET_UTILITY:
            return []
        if self.surrogate is None:  # A small map may have no trial with the task's method.
            points = rng.random((count, len(self.space)))
        else:
            points = self.surrogate.propose_points(count, rng)
        return [decode_point(self.search, self.space, point) for point in points]


def run_optimization_round(
    search: SearchContext,
    task: OptimizationTask,
    round_number: int,
    history: Iterable[pd.DataFrame],
) -> pd.DataFrame:
    """Run one round of `task` and return its trial table.

    `history` contains the trial tables of the Sobol' sample, followed by the trial tables of the
    task's earlier rounds.
    """
    settings, statistics = search.config.search, search.base_config.statistics
    claims = search.claims_by_goal[task.goal]
    claim_ids = [claim.id for claim in claims]
    rng = search.make_rng(*task, round_number)
    min_utility = settings.give_up if round_number > MIN_ROUNDS else 0
    optimizer = BayesianOptimizer(search, task, history)
    candidates = optimizer.propose_candidates(settings.trials, rng, min_utility)
    round_rows = []
    for index, parameters in enumerate(candidates):
        name = f"{task.goal}, {task.method} {round_number}.{index}"
        seeds = search.draw_seeds(settings.seeds, "seek", name)
        rows: list[TrialRow] = []
        for dataset_rows in search.run_trial(name, parameters, claims, seeds):
            rows += dataset_rows
            if violation := compute_constraint_violation(rows, statistics):
                break
        score = (
            np.nan
            if violation
            else aggregate_utility(compute_utilities(rows, claim_ids, statistics))
        )
        labels = dict(zip(ROUND_COLUMNS, (*task, round_number, score), strict=True))
        round_rows += [row | labels for row in rows]
    return build_trial_table(round_rows, ROUND_COLUMNS)
