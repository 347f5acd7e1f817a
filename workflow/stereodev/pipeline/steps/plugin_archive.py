"""Archive the code and data files of the user's plug-ins."""

from stereodev.io.paths import replace_file_atomically
from stereodev.pipeline.job import Job
from stereodev.plugins.archive import write_plugin_archive


def execute_job(job: Job) -> None:
    with replace_file_atomically(job.outputs["plugins.zip"]) as temporary_path:
        write_plugin_archive(temporary_path, job.params["plugins"])
