"""Train at the sweep's most favourable parameter sets on held-out seeds."""

import json

import pandas as pd

from stereodev.config.config import Config
from stereodev.config.subsets import load_subset
from stereodev.experiments.learning.experiment import run_seeds
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps._formats import read_scene_pools


def execute_job(job: Job) -> None:
    selection, tables = json.loads(job.inputs["favourable"][0].read_bytes()), []
    for setting, dataset, models in selection["runs"]:
        config = load_subset(Config, selection["settings"][str(setting)])
        schedules = {name: config.schedules[name] for name in models if name in config.schedules}
        config = config.model_copy(
            update={"datasets": (dataset,), "models": models, "schedules": schedules}
        )
        scores = run_seeds(
            config, job.seeds, read_scene_pools(job, job.params["scenes_by_setting"][setting])
        )
        tables.append(scores.assign(setting=setting))
    scores = pd.concat(tables) if tables else pd.DataFrame({"setting": []})
    job.write_table("fresh_scores", scores)
