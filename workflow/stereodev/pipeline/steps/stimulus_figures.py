"""Draw the figures of the stimuli and of the filters' tuning curves."""

from stereodev.pipeline.job import Job
from stereodev.pipeline.steps._figures import write_figures
from stereodev.pipeline.steps._formats import read_scene_pools
from stereodev.report.figures.example_items import generate_example_items
from stereodev.report.figures.stimuli import FIGURES


def execute_job(job: Job) -> None:
    write_figures(
        job, FIGURES, example_items=generate_example_items(job.config, read_scene_pools(job))
    )
