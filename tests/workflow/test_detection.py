"""Tests of the `detection` target."""

from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, norm

from stereodev.config.detector import DetectorSettings
from stereodev.detection.solvers import solver
from stereodev.io.paths import CAPTION_DIRECTORY
from stereodev.pipeline.job import Job
from tests.workflow.harness import Project, list_artifacts, plan_jobs

DETECTOR = {
    "bits": [1, 2],
    "sensor_counts": [1, 9, 101],
    "target_errors": [0.01],
    "monte_carlo_counts": [3],
    "monte_carlo_trials": 1000,
    "imax_counts": [1, 3],
    "imax_seeds": 3,
    "imax_train_spots": 500,
    "imax_test_spots": 500,
    "stereogram_size": 32,
    "depth_counts": [1, 9],
    "stereograms": 2,
}


def plan_detection_jobs(**settings):
    targets = [f"results/{name}" for name in [*list_artifacts("detection"), "verdicts.txt"]]
    jobs = plan_jobs({"parts": ["detection"], "detector": settings}, targets)
    return [job for job in jobs if job.spec.name != "claims"]


def run_steps(jobs, directory):
    """Run `jobs` in this process, and return a function that reads an output table by name."""
    for job in jobs:
        (directory / job.directory).mkdir(parents=True)
        import_module(f"stereodev.pipeline.steps.{job.spec.name}").execute_job(
            Job(job.spec, directory)
        )
    return lambda name: pd.read_parquet(next(directory.rglob(f"{name}.parquet")))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    detector = DETECTOR | {"sigma": 0.8, "flip": 0.1, "thresholds": [[0.5]]}
    project = Project(tmp_path_factory.mktemp("detection"), detector=detector)
    project.run_workflow("detection")
    return project.results


def test_detection_target_publishes_all_artifacts_with_captions(results):
    for name in list_artifacts("detection"):
        assert (results / name).stat().st_size > 0
        if name.endswith(".png"):
            assert (
                (CAPTION_DIRECTORY / name.removeprefix("figures/"))
                .with_suffix(".rst")
                .read_text(encoding="utf-8")
                .strip()
            )


def test_detection_tables_use_configured_sensor_parameters(results):
    sensor_error = 0.9 * norm.sf(0.5 / 0.8) + 0.1 * norm.cdf(0.5 / 0.8)
    for name, column in [("detection", ""), ("monte_carlo", "theory_"), ("imax", "theory_")]:
        table = pd.read_csv(results / "tables" / f"{name}.csv").query("bits == 1")
        assert len(table) > 1
        expected = binom.logsf(table["n"] // 2, table["n"], sensor_error)
        np.testing.assert_allclose(table[f"{column}log_error"], expected, atol=1e-10)
    assert list(pd.read_csv(results / "tables/sensors.csv")["optimised"]) == [False, True]


def test_rate_verdicts_depend_on_criterion(results):
    verdicts = pd.read_parquet(results / "tables/claims.parquet")["verdict"]
    assert list(verdicts[:3]) == ["supported", "supported", "inconclusive"]


IMAX_STEPS = ["imax", "simulation_figures", "detection_claims"]


@pytest.mark.parametrize(
    ("change", "expected_steps"),
    [
        ({"imax_tolerance": 0.1}, ["detection_claims"]),
        ({"imax_counts": [1, 3, 5]}, ["train_imax", *IMAX_STEPS]),
        ({"imax_seeds": 4}, ["train_imax", "train_imax", *IMAX_STEPS]),
        ({"dot_density": 0.5}, ["dot_tuning", "stereogram_figures"]),
        ({"depth_window": 5}, ["depth", "stereogram_figures"]),
        ({"confidence": 0.9}, ["monte_carlo", "simulation_figures"]),
        ({"target_errors": [0.2]}, ["sensors_needed", "theory_figures"]),
    ],
)
def test_setting_change_reruns_only_dependent_steps(change, expected_steps):
    cached_directories = {job.directory for job in plan_detection_jobs(**DETECTOR)}
    steps = [
        job.spec.name
        for job in plan_detection_jobs(**DETECTOR | change)
        if job.directory not in cached_directories
    ]
    assert sorted(steps) == sorted(expected_steps)


def test_every_detector_setting_is_read_by_a_step():
    used_keys = {
        key for job in plan_detection_jobs() for key in job.spec.settings.get("detector", ())
    }
    assert used_keys == set(DetectorSettings.model_fields)


@pytest.mark.parametrize(
    ("settings", "expected_verdict"),
    [
        ({"means": [1, 1]}, "not tested"),
        ({"sigma": 1e-4, "flip": 1, "bits": [1]}, "supported"),
    ],
)
def test_all_steps_succeed_with_extreme_sensor_settings(
    settings, expected_verdict, tmp_path, monkeypatch
):
    monkeypatch.setattr(Job, "write_figure", lambda *_: None)
    read_table = run_steps(plan_detection_jobs(**DETECTOR | settings), tmp_path)
    assert read_table("detection").notna().all(axis=None)
    assert read_table("monte_carlo").notna().all(axis=None)
    assert read_table("detection_claims")["verdict"][0] == expected_verdict


def test_unproven_errors_are_null_and_claims_untested(tmp_path, monkeypatch):
    def list_exact_methods(arm, quick_cost):
        return [("exact", solver.compute_exact_errors)] if arm.sensors.n < 50 else []

    monkeypatch.setattr(solver, "_iterate_methods", list_exact_methods)
    monkeypatch.setattr(Job, "write_figure", lambda _, __, figure: figure.draw_without_rendering())
    read_table = run_steps(
        plan_detection_jobs(**DETECTOR | {"imax_counts": [3, 51], "target_errors": [1e-9]}),
        tmp_path,
    )
    theory = read_table("detection").set_index("n")
    assert theory.loc[9].notna().all(axis=None)
    assert theory.loc[101, ["log_error", "hard_information"]].isna().all(axis=None)
    assert set(theory.loc[101, "method"]) == {"unproven"}
    assert read_table("sensors_needed")["n"].isna().all()
    assert read_table("monte_carlo").query("n == 101")["covers"].isna().all()
    assert set(read_table("detection_claims")["verdict"][:3]) == {"not tested"}


@pytest.mark.parametrize(
    "settings",
    [
        {"thresholds": [[1, 0, 2]]},
        {"thresholds": [[0, 1]]},
        {"sensor_counts": [0]},
        {"prior1": 1.5},
        {"sigma": 1e-5},
        {"depth_window": 4},
        {"imax_counts": [1000]},
        {"monte_carlo_trials": 100_000_000},
    ],
)
def test_invalid_detector_setting_error_names_key(settings):
    with pytest.raises(ValueError, match=rf"(\n|, |× ){next(iter(settings))}"):
        DetectorSettings(**settings)
