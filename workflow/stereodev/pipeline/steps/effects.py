"""Draw the figure of the main effects, which is shown at the top of the report."""

from stereodev.pipeline.job import Job
from stereodev.pipeline.steps._figures import write_figures
from stereodev.report.figures.summary import FIGURES


def execute_job(job: Job) -> None:
    tables = {name: job.read_table(name) for name, paths in job.inputs.items() if paths}
    write_figures(job, FIGURES, **tables)
