"""Evaluate the paper's claims and draw its figures at the reproduction's parameter set."""

from textwrap import fill

from stereodev.config.config import Config
from stereodev.config.config_file import dump_config_yaml
from stereodev.config.subsets import load_subset
from stereodev.evaluation.anatomy import build_anatomy_table
from stereodev.experiments.learning.claims import evaluate_claims
from stereodev.experiments.learning.experiment import iterate_evaluation_inputs, train_networks
from stereodev.experiments.reproduction.setting import SETTING_LABEL
from stereodev.io.parquet import read_about
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps._figures import write_figures
from stereodev.report.figures.reproduction import FIGURES
from stereodev.report.search_findings import summarize_reproduction
from stereodev.stats.comparisons import compare_models

ANATOMY_SEED_COUNT = 10


def execute_job(job: Job) -> None:
    scores, statistics = job.read_table("scores"), job.config.statistics
    settings = read_about(job.inputs["scores"][0])["settings"]
    config, seeds = load_subset(Config, settings), sorted(set(scores["seed"]))
    runs = scores.drop(columns="test")
    comparisons = compare_models(scores, statistics)
    claims = evaluate_claims(comparisons, statistics)
    # Trials store no weights, so the first seeds are trained again, which is fast.
    networks = train_networks(config, seeds[:ANATOMY_SEED_COUNT], {}).to_pandas()
    anatomy = build_anatomy_table(iterate_evaluation_inputs(networks, config, {}))
    job.write_table("reproduction", claims.assign(setting=SETTING_LABEL))
    job.write_table("reproduction_runs", runs)
    job.write_table("reproduction_comparisons", comparisons)
    job.write_table("reproduction_anatomy", anatomy)
    write_figures(job, FIGURES, reproduction_runs=runs, reproduction_anatomy=anatomy)

    raw_config = {"parts": ["learning"], "reproduction": False, "seeds": len(seeds)} | settings
    job.write_text(
        "reproduction.yaml", f"# A setting {SETTING_LABEL}.\n{dump_config_yaml(raw_config)}"
    )
    job.write_text("reproduction.txt", f"{fill(summarize_reproduction(claims), 100)}\n")
