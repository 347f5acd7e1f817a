"""Contrasts that separate the effect of a schedule's first band from that of its band order."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from stereodev.config.filters import BANDS
from stereodev.config.schedules import Schedule
from stereodev.config.statistics import StatisticsSettings
from stereodev.stats.claim_definitions import BEATS
from stereodev.stats.comparisons import compare_errors, impute_diverged_errors, run_paired_test
from stereodev.stats.decision import correct_all_p_values, decide_verdicts

BandOrders = Mapping[str, Sequence[str]]  # Maps a model to its bands in order of introduction.
TEST_RESULT_COLUMNS = ["n", "difference", "ci_low", "ci_high", "p", "diverged"]


def get_band_order(schedule: Schedule) -> list[str]:
    """Return the bands in the order in which `schedule` introduces them.

    Return an empty list if the first phase has more than one band.
    """
    phase_bands = [phase.bands or BANDS for phase in schedule]
    if len(phase_bands[0]) > 1:
        return []
    return list(dict.fromkeys(band for bands in phase_bands for band in bands))


def build_order_error_table(
    runs: pd.DataFrame, orders: BandOrders, statistics: StatisticsSettings
) -> pd.DataFrame:
    """Return a table of the test RMSE of each model in `orders`, with a paired test against ND."""
    rows = []
    for dataset, errors in _pivot_runs_by_dataset(runs).items():
        for model, bands in orders.items():
            if bands:
                test = run_paired_test(
                    errors[model].to_numpy(), errors["ND"].to_numpy(), statistics.alpha
                )
                labels = {"dataset": dataset, "model": model, "bands": ", ".join(bands)}
                rows.append(
                    labels
                    | {"first": bands[0], "test_rmse": errors[model].mean()}
                    | {name: test[name] for name in TEST_RESULT_COLUMNS}
                )
    return pd.DataFrame(rows)


def run_order_contrasts(
    runs: pd.DataFrame, orders: BandOrders, statistics: StatisticsSettings
) -> pd.DataFrame:
    """Test paired contrasts among the six band orders as one Holm family.

    For a contrast "A − B", the `verdict` column refers to the claim that A has a lower error than
    B.
    """
    model_by_prefix = {
        tuple(bands[:2]): name for name, bands in orders.items() if len(bands) == len(BANDS)
    }
    models_by_first_band = {
        band: [name for key, name in model_by_prefix.items() if key[0] == band] for band in BANDS
    }
    low, medium, high = BANDS
    contrasts = [
        ("first band", f"{a} first − {b} first", models_by_first_band[a], models_by_first_band[b])
        for a, b in combinations(BANDS, 2)
    ] + [
        (
            "order",
            f"after {first}: {a} − {b}",
            [model_by_prefix[first, a]],
            [model_by_prefix[first, b]],
        )
        for first, a, b in ((low, medium, high), (high, medium, low), (medium, low, high))
    ]
    rows, mean_baseline_tables = [], _pivot_runs_by_dataset(runs, "guess_rmse")
    for dataset, errors in _pivot_runs_by_dataset(runs).items():
        mean_baseline_rmse = mean_baseline_tables[dataset]["ND"].to_numpy()
        # Compute the fraction of the variance of the six means that the first band explains.
        means = errors.mean().to_dict()
        table = np.array([[means[name] for name in models_by_first_band[band]] for band in BANDS])
        variance_fraction = table.mean(axis=1).var() / table.var() if table.var() else np.nan
        for factor, contrast, first_models, second_models in contrasts:
            sides = np.stack(
                [errors[names].to_numpy().T for names in (first_models, second_models)]
            )
            imputed = impute_diverged_errors(sides, mean_baseline_rmse).mean(axis=1)
            test = compare_errors(sides.mean(axis=1), mean_baseline_rmse, statistics, imputed)
            labels = {"dataset": dataset, "factor": factor, "contrast": contrast}
            rows.append(labels | test | {"kind": BEATS, "first_band_share": variance_fraction})
    tests = pd.DataFrame(rows)
    decisions = decide_verdicts(tests, statistics, correct_all_p_values)
    return tests[
        ["dataset", "factor", "contrast", *TEST_RESULT_COLUMNS, "first_band_share"]
    ].assign(p_holm=decisions["corrected_p"], **decisions[["verdict", "reason"]])


def _pivot_runs_by_dataset(
    runs: pd.DataFrame, column: str = "test_rmse"
) -> dict[str, pd.DataFrame]:
    return {
        dataset: group.pivot(index="seed", columns="model", values=column)
        for dataset, group in runs.groupby("dataset", sort=False)
    }
