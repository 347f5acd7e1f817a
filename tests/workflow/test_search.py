"""Tests of the `search` and `reproduction` targets."""

import json

import pytest

import stereodev
from stereodev.experiments.reproduction.setting import SETTING_LABEL, is_reproduction_enabled
from stereodev.experiments.validation.validator import validate_config
from tests.workflow.harness import Project, append_text, list_artifacts

# The undertrained model `brief` gives a known effect that holds for any seeds.
STUDY = {
    "datasets": ["planar"],
    "schedules": {"brief": [{"iterations": 4}]},
    "hypotheses": [{"model": "ND", "beats": "brief", "id": "<b>/x"}],
    "training": {"iterations": [5, 5, 10]},
    "stimuli": {"train_items": 64, "validation_items": 12, "test_items": 32},
}
SEARCH = {
    "settings": 34,
    "seeds": 2,
    "rounds": 2,
    "trials": 2,
    "confirmation_seeds": 16,
    "space": {
        "stimuli.shared_items": [False, True],
        "filters.temperature": {"from": 0.0005, "to": 0.002, "log": True},
    },
}
SEARCH_TABLES = ("search", "search_map", "search_trials", "search_confirmation")


def test_search_target_publishes_confirms_and_resumes(tmp_path):
    project = Project(tmp_path / "study", **STUDY, search=SEARCH)
    output = project.run_workflow("search", cores=2)
    assert "The search maps 34 settings" in output
    assert "tested in 1 of its 6 claims" in " ".join(output.split())
    for name in list_artifacts("search"):
        assert name.endswith(".yaml") or (project.results / name).stat().st_size
    files = sorted(path.name for path in (project.results / "search").iterdir())
    assert files == ["%3Cb%3E%2Fx.yaml", "beats_nd.yaml"]
    assert not {"features", "stimuli", "train"} & {path.name for path in project.cache.iterdir()}
    page = project.read_report()
    assert "figure-search_map" in page
    assert "<b>/x" not in page

    # The known effect is confirmed without changing a factor, and its exported config is valid.
    outcome = project.read_table("search").iloc[0]
    assert (outcome["confirmed"], json.loads(outcome["changes"])) == (True, {})
    study = stereodev.run(project.results / "search" / files[0], cores=1, progress=False)
    assert study.claims["verdict"][0] == "supported"

    # Deleted rounds are recomputed on one core, with identical results.
    resumed = project.create_copy(tmp_path / "resumed")
    for path in resumed.cache.glob("search_[rw]*/**/*.parquet"):
        path.unlink()
    resumed.run_workflow(*(f"results/tables/{name}.parquet" for name in SEARCH_TABLES), cores=1)
    resumed.assert_same_tables(project, SEARCH_TABLES)

    project.update_config(search=SEARCH | {"rounds": 3})
    jobs = project.count_pending_jobs("search")
    assert jobs["search_round"] == 2
    assert "search_map" not in jobs


def test_invalid_search_space_is_rejected_before_any_job(tmp_path):
    project = Project(tmp_path / "study", search={"space": {"network.group_size": [7, 36]}})
    output = project.run_workflow("results/tables/search_shares.csv", expect_success=False)
    assert "search.space: at network.group_size = 36" in output
    assert not project.cache.exists()


def test_default_target_includes_reproduction_only_if_enabled(project, tmp_path):
    """Run the reproduction on 2 seeds. The tutorial test checks its verdicts on all 100."""
    append_text(
        project.copy_checkout(tmp_path / "checkout") / "experiments/reproduction/setting.py",
        'REPRODUCTION_CHANGES |= {"seeds": 2, "seeds_per_job": 2}\n',
    )
    before = project.read_table("claims")
    project.update_config(reproduction=True)
    assert SETTING_LABEL in " ".join(project.run_workflow().split())
    assert list(project.read_table("reproduction")["hypothesis_id"]).count("beats_nd") == 6
    assert project.read_table("claims").equals(before)
    first_screen, body = project.read_report().split("<main>")
    assert f"At a setting {SETTING_LABEL}, the headline is" in first_screen
    assert "figure-reproduction_rmse" in body

    project.update_config(reproduction=False)
    project.run_workflow()
    assert SETTING_LABEL not in project.read_report()
    assert not (project.results / "tables" / "reproduction.csv").exists()


@pytest.mark.parametrize("config", [{"models": ["ND", "ND-restart"]}, {"datasets": ["pink"]}])
def test_reproduction_requires_paper_models_and_datasets(config):
    assert is_reproduction_enabled(validate_config({}))
    assert not is_reproduction_enabled(validate_config(config))
