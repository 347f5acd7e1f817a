"""The result of the search for each goal, and the config file that reproduces it."""

import json
from collections.abc import Iterable
from textwrap import fill
from typing import Any

import pandas as pd

from stereodev.config.config_file import dump_config_yaml
from stereodev.config.hypotheses import ALL_HYPOTHESES
from stereodev.config.stimuli import NATURAL
from stereodev.experiments.factors import compute_config_changes
from stereodev.experiments.search.goals import count_goal_claims, list_optimization_tasks
from stereodev.experiments.search.optimization import ROUND_COLUMNS
from stereodev.experiments.search.simplification import select_best_confirmation
from stereodev.experiments.search.trials import SearchContext, build_trial_table
from stereodev.experiments.validation.validator import override_config
from stereodev.stats.verdicts import SUPPORTED

ALL_STATEMENT = "All four of the paper's hypotheses hold at once"
STUDY_KEYS = {"generators", "datasets", "models", "schedules", "tests", "stimuli", "natural"}
STUDY_KEYS |= {"filters", "network", "training", "statistics"}


def build_trial_summary(rounds: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Return one row per trial of `rounds`. `score` is NaN if the networks did not learn."""
    tables = [
        build_trial_table([], ROUND_COLUMNS),
        *(trials.drop_duplicates("trial") for trials in rounds),
    ]
    return pd.concat(tables)[[*ROUND_COLUMNS, "setting"]]


def build_outcome_table(
    search: SearchContext, confirmations: pd.DataFrame, simplified_confirmations: pd.DataFrame
) -> pd.DataFrame:
    """Return a table with the best parameter set and the confirmation result of each goal.

    The simplified parameter set is reported if it is confirmed, and otherwise the original
    candidate is reported.
    """
    rows = []
    for goal, claims in search.claims_by_goal.items():
        best_simplified = select_best_confirmation(goal, simplified_confirmations)
        best = (
            best_simplified
            if best_simplified["confirmed"].any()
            else select_best_confirmation(goal, confirmations)
        )
        parameters = json.loads(best["setting"].iloc[0]) if len(best) else {}
        changes = compute_config_changes(search.base_config, parameters)
        config = override_config(search.base_config, changes)
        changed_keys = [
            key
            for key in changes
            if _get_config_value(config, key) != _get_config_value(search.base_config, key)
        ]
        rows.append(
            {
                "goal": goal,
                "statement": ALL_STATEMENT if goal == ALL_HYPOTHESES else claims[0].statement,
                "confirmed": best["confirmed"].any(),
                "method": best["method"].iloc[0] if len(best) else "",
                "simplified": best is best_simplified,
                "supported": int((best["verdict"] == SUPPORTED).sum()),
                "tested": len(claims),
                "claims": count_goal_claims(search.config, goal),
                "methods": ", ".join(
                    task.method
                    for task in list_optimization_tasks(search.config)
                    if task.goal == goal
                ),
                "changes": json.dumps({key: changes[key] for key in changed_keys}),
            }
        )
    return pd.DataFrame(rows)


def _get_config_value(config: Any, key: str) -> Any:
    try:
        return config.get_value(key)
    except KeyError:  # The key is a viewing parameter that the config omits.
        return None


def format_outcome_config(search: SearchContext, outcome: Any) -> str:
    """Return the YAML text of a config that reproduces `outcome`, a row of the outcome table.

    The config sets all `STUDY_KEYS`, because an omitted key would be inherited from the project's
    config.
    """
    settings, study = search.config.search, search.config
    config = override_config(search.base_config, json.loads(outcome.changes))
    raw_config = config.model_dump(mode="json", include=STUDY_KEYS, exclude_none=True)
    raw_config["hypotheses"] = [
        hypothesis.model_dump(mode="json", exclude_defaults=True) for hypothesis in study.hypotheses
    ]
    if study.hypotheses:  # Hypotheses may refer to data sets that the search excluded.
        raw_config["datasets"] = list(dict.fromkeys([*study.datasets, *config.datasets]))
    if study.scenes and NATURAL in raw_config["datasets"]:
        raw_config["scenes"] = str(study.scenes)
    if study.plugin_files:
        raw_config["plugin_files"] = list(map(str, study.plugin_files))
    raw_config = {
        "parts": ["learning"],
        "reproduction": False,
        "seeds": settings.confirmation_seeds,
    } | raw_config
    if not outcome.method:
        status = "NOT CONFIRMED: networks learned at no setting, so this is the study unchanged."
    else:
        status = "Found by search and " + ("confirmed" if outcome.confirmed else "NOT CONFIRMED")
        status += f" on other seeds: {outcome.supported} of {outcome.claims} claims were supported."
    sentences = [f"{outcome.statement}.", status, "It differs from the study that was searched in:"]
    lines = fill(" ".join(sentences), 98).splitlines()
    lines += [f"  {key}: {value}" for key, value in json.loads(outcome.changes).items()] or [
        "  nothing"
    ]
    return "".join(f"# {line}\n" for line in lines) + dump_config_yaml(raw_config)
