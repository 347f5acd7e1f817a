"""Tests of the `populations` target."""

import numpy as np
import pytest
from scipy.stats import norm

from stereodev.config.populations import PopulationSettings
from stereodev.errors import InputError
from stereodev.experiments.validation.validator import validate_config
from tests.workflow.harness import SMALL_CONFIG, Project, plan_jobs

TARGETS = ["results/tables/stereo_thresholds.csv"]
SUMMARY = "populations_summary"


@pytest.fixture(scope="module")
def populations_project(tmp_path_factory):
    project = Project(
        tmp_path_factory.mktemp("populations"),
        populations=SMALL_CONFIG["populations"] | {"correlation": 0.25, "target_errors": [0.01]},
        detector={"sigma": 2},
        filters={"frequencies": [0.05, 0.1, 0.15, 0.2, 0.25], "position_shifts": [0, 1]},
    )
    project.run_workflow("populations")
    return project


def test_populations_target_runs_independently_and_uses_config(populations_project):
    assert (
        not (populations_project.cache / "train").exists()
        and not (populations_project.cache / "theory").exists()
    )
    shared = populations_project.read_table("populations").query("noise == 'shared'")
    np.testing.assert_allclose(shared["log_floor"], norm.logsf(0.5))
    assert "above 0.309" in populations_project.read_table("neurons_needed")["reason"].iloc[-1]
    assert list(populations_project.read_table("stereo_thresholds")["band"]) == [*"12345", "all"]
    page = populations_project.read_report()
    claims = populations_project.read_table("claims")["claim"]
    assert len(claims) == 6 and all(claim in page for claim in claims)


@pytest.mark.parametrize(
    ("change", "expected_steps"),
    [
        ({"populations": {"criterion": 0.3}}, [SUMMARY]),
        ({"populations": {"jitter": 0.1}}, ["population_growth", SUMMARY]),
        ({"filters": {"locations": 20}}, ["energy_cells", SUMMARY]),
        ({"detector": {"prior1": 0.3}}, ["fitted_thresholds", "population_growth", SUMMARY]),
        ({"filters": {"temperature": 1}, "detector": {"bits": [1]}, "seeds": 3}, []),
    ],
)
def test_setting_change_reruns_only_dependent_steps(change, expected_steps):
    cached_directories = {job.directory for job in plan_jobs({}, TARGETS)}
    steps = [
        job.spec.name
        for job in plan_jobs(change, TARGETS)
        if job.directory not in cached_directories
    ]
    assert sorted(steps) == expected_steps


def test_every_population_setting_is_read_by_a_step():
    used_keys = {key for job in plan_jobs({}, TARGETS) for key in job.spec.settings["populations"]}
    assert used_keys == set(PopulationSettings.model_fields)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"correlation": -0.1}, "populations.correlation"),
        ({"trials": 3}, "populations.trials"),
        ({"disparities": [31]}, "populations.disparities: must be under half"),
        ({"trials": 20_000, "cell_counts": 4000}, "populations: trials × the cells"),
    ],
)
def test_invalid_population_setting_error_names_key(settings, message):
    with pytest.raises(InputError, match=message):
        validate_config({"populations": settings, "filters": {"phase_offsets": 40}})
