"""Loading of trained networks with their test items, for the steps that evaluate them."""

from collections.abc import Iterator

from stereodev.experiments.sizes import NETWORK_READ_BATCH_SIZE
from stereodev.models.interfaces import EvaluationInputs
from stereodev.models.loading import MODEL_COLUMNS, load_models_by_seed
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps._formats import read_test_items


def read_evaluation_inputs(job: Job) -> Iterator[EvaluationInputs]:
    """Yield the trained networks and the test items of each seed.

    They are read from the job's inputs `networks` and `stimuli`, respectively.
    """
    loaded_seeds = range(0)
    for seed, items in read_test_items(job):
        if seed not in loaded_seeds:
            loaded_seeds = range(seed, seed + NETWORK_READ_BATCH_SIZE)
            table = job.read_table("networks", MODEL_COLUMNS, loaded_seeds)
            networks = load_models_by_seed(table, job.config)
        yield EvaluationInputs(networks[seed], items)
