"""Concatenate the reared networks and their cell recordings over all seed blocks."""

from stereodev.experiments.rearing.tables import drop_network_columns
from stereodev.pipeline.job import Job


def execute_job(job: Job) -> None:
    networks = job.read_table("networks")
    job.write_table("rearing_networks", networks)
    job.write_table("rearing", drop_network_columns(networks))
    job.write_table("rearing_cells", job.read_table("cells"))
