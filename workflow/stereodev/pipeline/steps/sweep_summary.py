"""Write the sweep's tables, and select the parameter sets to confirm."""

import json
from collections import defaultdict

import pandas as pd

from stereodev.config.config import Config
from stereodev.config.subsets import load_subset
from stereodev.experiments.robustness.parameter_sets import list_sweep_claims
from stereodev.experiments.robustness.tables import (
    build_parameter_table,
    compute_factor_effects,
    compute_sweep_comparisons,
    compute_verdict_fractions,
    evaluate_sweep_claims,
    select_best_parameter_sets,
)
from stereodev.io.parquet import read_about, read_table
from stereodev.pipeline.job import Job
from stereodev.stats.power import build_power_table
from stereodev.transforms.schedules import get_phase_lengths, resolve_schedules


def execute_job(job: Job) -> None:
    statistics, factors = job.config.statistics, list(job.config.sweep.factors)
    claims, blocks = list_sweep_claims(job.config), defaultdict(list)
    for path in job.inputs["scores"]:
        blocks[path.parent.name].append(path)
    scores, configs = {}, {}
    for setting, variant in enumerate(job.params["variants"]):
        scores[setting] = pd.concat([read_table(path).to_pandas() for path in blocks[variant]])
        configs[setting] = read_about(blocks[variant][0])["settings"]
    settings = build_parameter_table(factors, job.params["factor_values"])
    schedules = (
        resolve_schedules(load_subset(Config, config)).values() for config in configs.values()
    )
    max_iterations = pd.Series(
        [max(sum(get_phase_lengths(schedule)) for schedule in group) for group in schedules]
    )

    def add_factor_columns(table: pd.DataFrame) -> pd.DataFrame:
        columns = [*factors, *table.columns.drop("setting"), "setting"]
        return table.merge(settings, on="setting")[columns]

    final = compute_sweep_comparisons(scores, statistics, claims)
    early_stopping = compute_sweep_comparisons(scores, statistics, claims, "stopped_test_rmse")
    shared_item_settings = [
        setting for setting, config in configs.items() if config["stimuli"]["shared_items"]
    ]
    verdicts = add_factor_columns(
        evaluate_sweep_claims(scores, max_iterations, statistics, claims, shared_item_settings)
    )
    job.write_table("robustness", add_factor_columns(final))
    job.write_table("robustness_stopped", add_factor_columns(early_stopping))
    job.write_table("robustness_claims", verdicts)
    job.write_table("robustness_shares", compute_verdict_fractions(verdicts))
    job.write_table("robustness_factors", compute_factor_effects(verdicts, factors))
    job.write_table(
        "robustness_power", add_factor_columns(build_power_table(final, statistics, ("setting",)))
    )

    selected = select_best_parameter_sets(verdicts, statistics.margin, claims)
    models: dict[tuple[int, str], set[str]] = defaultdict(set)
    for _, setting, group in selected:
        for dataset, model, baseline, *_ in (claim.comparison for claim in group):
            models[setting, dataset] |= {model, baseline}
    selection = {
        "chosen": [
            (hypothesis_id, setting, [claim.id for claim in group])
            for hypothesis_id, setting, group in selected
        ],
        "runs": [(*key, sorted(names)) for key, names in sorted(models.items())],
        "settings": {setting: configs[setting] for setting, _ in models},
    }
    job.write_text("favourable.json", json.dumps(selection, indent=1))
