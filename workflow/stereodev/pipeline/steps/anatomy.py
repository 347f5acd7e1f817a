"""Write the `anatomy` table and figure, which describe the weights and hidden units per phase."""

from stereodev.evaluation.anatomy import build_anatomy_table
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps._figures import write_figures
from stereodev.pipeline.steps._networks import read_evaluation_inputs
from stereodev.report.figures.anatomy import FIGURES


def execute_job(job: Job) -> None:
    anatomy = build_anatomy_table(read_evaluation_inputs(job))
    job.write_table("anatomy", anatomy)
    write_figures(job, FIGURES, anatomy=anatomy)
