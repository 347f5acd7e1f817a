"""Benchmark batched training against SciPy's conjugate gradient method, on one thread each.

Both implementations start from the same features and weights, and compute a test error and a
validation curve. SciPy is also timed without the validation curve.
"""

from functools import partial
from itertools import batched
from time import process_time

import numpy as np

from stereodev.experiments.validation.validator import validate_config
from stereodev.training.full_batch import FullBatchOptimisation, FullBatchTrainer
from stereodev.transforms.schedules import resolve_schedules
from tests.benchmarks.measuring import HELD_OUT_SIZES, print_header, print_row
from tests.reference import load_encoded_splits, train_reference_network

SUBSET = {"datasets": ["solid", "noisy"], "models": ["ND", "C2M", "RD"]}
CASES = {
    "default": {"datasets": ["solid", "noisy", "planar"], "seeds": 32},
    "one run at a time": SUBSET | {"seeds": 1},
    "2,500 items": SUBSET | {"seeds": 8, "stimuli": {"train_items": 2500}},
    "200 iterations": SUBSET | {"seeds": 32, "training": {"iterations": [60, 60, 80]}},
    "849 parameters": SUBSET | {"seeds": 8, "network": {"sharing": "groups"}},
    "other sizes": SUBSET | {"seeds": 24} | HELD_OUT_SIZES,
}


def train_batched_runs(config, data, schedule):
    """Train each seed in `data` with stereodev, and return the sum of the training RMSEs."""
    total = 0
    for batch in batched(data.items(), FullBatchTrainer.get_seed_batch_size(config), strict=False):
        optimisation = FullBatchOptimisation(dict(batch), config.network, config.training)
        total += optimisation.train_schedule(schedule).scores["rmse"].train.sum()
    return total


def train_reference_runs(config, data, schedule, *, record_curve=True):
    """Train each seed in `data` with SciPy, and return the sum of the training RMSEs."""
    return sum(
        train_reference_network(splits, schedule, config.network, seed, record_curve).train_rmse
        for seed, splits in data.items()
    )


TRAINERS = (
    train_batched_runs,
    train_reference_runs,
    partial(train_reference_runs, record_curve=False),
)


def measure_trainers(config):
    """Return the CPU seconds per run and the mean training RMSE of each function in `TRAINERS`."""
    seconds, errors = np.zeros((2, len(TRAINERS)))
    schedules = resolve_schedules(config).values()
    for dataset in config.datasets:
        data = {seed: load_encoded_splits(config, dataset, seed) for seed in range(config.seeds)}
        for schedule in schedules:
            for index, train_runs in enumerate(TRAINERS):
                start = process_time()
                errors[index] += train_runs(config, data, schedule)
                seconds[index] += process_time() - start
    run_count = config.seeds * len(config.datasets) * len(schedules)
    return seconds / run_count, errors / run_count


def main():
    # The first call is a warm-up, which loads the libraries.
    measure_trainers(validate_config(CASES["one run at a time"]))
    print_header(
        "Training", "ms a run", "SciPy", "Ratio", "Without its curve", "Training RMSE", "SciPy"
    )
    for name, raw_config in CASES.items():
        (seconds, *scipy_seconds), errors = measure_trainers(validate_config(raw_config))
        times = [f"{1e3 * value:.1f}" for value in (seconds, scipy_seconds[0])]
        ratios = [f"{value / seconds:.1f}" for value in scipy_seconds]
        print_row(name, *times, *ratios, *(f"{error:.3f}" for error in errors[:2]))
