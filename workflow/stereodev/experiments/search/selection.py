"""Selection of an optimisation task's best candidate by successive halving."""

import json
from collections.abc import Iterable
from itertools import chain

import numpy as np
import pandas as pd

from stereodev.experiments.factors import ParameterSet
from stereodev.experiments.search.goals import OptimizationTask
from stereodev.experiments.search.optimization import BayesianOptimizer
from stereodev.experiments.search.scoring import compute_constraint_violation, compute_effect_sizes
from stereodev.experiments.search.trials import SearchContext

# The scores of the best trials are biased upwards, so they are re-evaluated on new seeds. Each rung
# is (number of candidates, multiple of `search.seeds`).
RUNGS = ((8, 2), (3, 4))


def select_best_candidate(
    search: SearchContext, task: OptimizationTask, history: Iterable[pd.DataFrame]
) -> ParameterSet | None:
    """Return the candidate with the largest minimum effect size over the claims of `task`.

    Return None if every candidate violates the learning constraint.
    """
    claims, statistics = search.claims_by_goal[task.goal], search.base_config.statistics
    ranking = BayesianOptimizer(search, task, history).rank_candidates()
    effect_sizes: dict[str, list] = {json.dumps(parameters): [] for parameters, _ in ranking}
    candidates = list(effect_sizes)
    for rung, (candidate_count, seed_multiplier) in enumerate(RUNGS):
        seeds = search.draw_seeds(seed_multiplier * search.config.search.seeds, "heat", *task, rung)
        min_effects = {}
        for candidate in candidates[:candidate_count]:
            rows = list(chain(*search.run_trial("heat", json.loads(candidate), claims, seeds)))
            if not compute_constraint_violation(rows, statistics):
                # The repetition weights each rung by its number of seeds.
                effect_sizes[candidate] += [
                    compute_effect_sizes(rows, statistics)
                ] * seed_multiplier
                min_effects[candidate] = np.mean(effect_sizes[candidate], axis=0).min()
        candidates = sorted(min_effects, key=lambda candidate: -min_effects[candidate])
    return json.loads(candidates[0]) if candidates else None
