"""Validate the user's scenes and plug-ins before any expensive job starts."""

from stereodev.experiments.learning.plugin_checks import validate_plugins
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps._formats import read_scene_pools


def execute_job(job: Job) -> None:
    validate_plugins(job.config, read_scene_pools(job))
    job.write_text("checked.txt", f"{', '.join(job.config.datasets)}\n")
