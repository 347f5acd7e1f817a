"""Helpers that run a search in the test process, and fake trainers with known effects."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from stereodev.experiments.learning.experiment import run_seeds
from stereodev.experiments.search.confirmation import compute_held_out_scores, confirm_candidates
from stereodev.experiments.search.goals import list_optimization_tasks
from stereodev.experiments.search.optimization import run_optimization_round
from stereodev.experiments.search.selection import select_best_candidate
from stereodev.experiments.search.space import run_map_trials
from stereodev.experiments.search.trials import SearchContext
from stereodev.experiments.validation.validator import validate_config
from stereodev.transforms.schedules import list_model_names

CUSTOM_CONFIG = {
    "datasets": ["solid"],
    "models": ["ND"],
    "schedules": {"A": [["low", "medium", "high"]]},
    "hypotheses": [{"model": "A", "beats": "ND"}],
}


def make_search(compute_scores=run_seeds, config=CUSTOM_CONFIG, **search_settings):
    """Return a `SearchContext` for `config`, with `search_settings` as its `search` section."""
    return SearchContext(validate_config(config | {"search": search_settings}), compute_scores)


def run_full_search(search):
    """Run the sampling, optimisation, selection and confirmation steps of `search`.

    Return the confirmation table.
    """
    settings, held_out_scores = search.config.search, []
    map_trials = run_map_trials(search, range(settings.settings))
    for task in list_optimization_tasks(search.config):
        history = [map_trials]
        for round_number in range(1, settings.rounds + 1):
            history.append(run_optimization_round(search, task, round_number, history))
        held_out_scores.append(
            compute_held_out_scores(
                search, task, select_best_candidate(search, task, history), "confirm"
            )
        )
    return confirm_candidates(search, held_out_scores)


@dataclass
class FakeTrainer:
    """A substitute for `run_seeds` that records its calls and returns random scores.

    `test_rmse` is normally distributed with mean `0.5 + offset(config, model)` and standard
    deviation 0.05. `guess_rmse` is always 1.
    """

    offset: object = lambda config, model: 0

    def __post_init__(self):
        self.calls = []

    def __call__(self, config, seeds):
        (dataset,), models = config.datasets, list_model_names(config)
        self.calls.append((dataset, models, seeds))
        rng = np.random.default_rng([seeds[0], *dataset.encode()])
        means = [0.5 + self.offset(config, model) for model in models]
        errors = rng.normal(np.repeat(means, len(seeds)), 0.05)
        rows = {"model": np.repeat(models, len(seeds)), "seed": np.tile(seeds, len(models))}
        labels = {"dataset": dataset, "test": "normal", "guess_rmse": 1.0}
        return pd.DataFrame(rows | labels | {"test_rmse": errors})


def train_null_pair(config, seeds):
    """Train real networks for which the null hypothesis holds, and return their scores.

    Every model uses the schedule of ND. Model A gets different seeds, and therefore different items
    and initial weights.
    """
    models = list_model_names(config)
    nd_config = config.model_copy(update={"models": ("ND",), "schedules": {}})
    seed_offsets = {"ND": 0, "A": 50_000, "ND-restart": 0}
    return pd.concat(
        run_seeds(nd_config, [seed + seed_offsets[model] for seed in seeds]).assign(
            model=model, seed=seeds
        )
        for model in models
    )
