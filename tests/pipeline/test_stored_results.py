"""Tests that results stored by earlier releases can still be loaded.

The fixtures in the format-* directories were written by those releases. Never regenerate them.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stereodev
from stereodev.io.parquet import read_table
from stereodev.io.studies import get_study_directory
from stereodev.learning import draw_items
from stereodev.pipeline.steps._formats import read_items
from stereodev.results import load_network, read_about
from tests.training.fixtures import sample_training_rows

FORMAT_1 = Path(__file__).with_name("format-1")


def test_format_1_networks_reproduce_stored_predictions():
    path = FORMAT_1 / "tables" / "networks.parquet"
    assert read_about(path)["format"] == 1
    runs = read_table(path).to_pandas()
    assert list(runs["model"]) == ["C2M", "RD"]
    ((seed, items),) = read_items(FORMAT_1 / "stimuli.parquet")
    for run in runs.itertuples():
        network = load_network("solid", run.model, seed, FORMAT_1)
        left, right, _ = items["test"].to_rows()
        np.testing.assert_allclose(network.predict(left, right), run.test_predictions, 1e-3)
        left, right, disparity = items["train"].to_rows()
        first_phase_rmse = np.sqrt(
            np.mean((network.predict(left, right, stage=0) - disparity) ** 2)
        )
        np.testing.assert_allclose(first_phase_rmse, run.train_curve[2], 1e-3)


def test_load_opens_format_1_results():
    directory = FORMAT_1 / "results"
    study = stereodev.load(directory)
    for path in directory.glob("tables/*.parquet"):
        assert study.table(path.stem).astype(str).equals(pd.read_parquet(path).astype(str))
    assert study.config.get_value("schedules") == {
        "mine": [{"bands": ["medium"]}, {"bands": ["low", "medium"]}]
    }
    assert study.tests["bands"].tolist() == ["low, medium, high"] * 2 + ["low, medium"] * 2
    left, right, _ = draw_items("solid", study.config.stimuli, 1)["test"]
    estimates = study.network("solid", "mine", 1).predict(left, right)
    np.testing.assert_allclose(estimates, study.networks["test_predictions"][3], 1e-3)


@pytest.mark.parametrize("directory", ["results", "copy", "results/earlier/a", "results/cache/b/c"])
def test_get_study_directory_does_not_resolve_symlinks(tmp_path, directory):
    (tmp_path / "scratch").mkdir()
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "results").symlink_to(tmp_path / "scratch")
    assert get_study_directory(tmp_path / "study" / directory) == tmp_path / "study"


@pytest.mark.parametrize("kind", ["paper", "cells"])
def test_load_opens_format_2_results(kind):
    directory = FORMAT_1.with_name("format-2") / kind
    assert read_about(directory / "tables" / "runs.parquet")["format"] == 2
    study = stereodev.load(directory)
    assert study.config.get_value("schedules.lazy.1.right.blur") == {"from": 2, "to": 0}
    assert (study.config.network.kind or "paper") == kind
    assert list(study.comparisons["test"]) == ["normal", "dim"]
    left, right, disparity = draw_items("pink", study.config.stimuli, 0)["test"]
    dim_estimates = study.network("pink", "lazy", 0).predict(0.25 + left / 2, 0.25 + right / 2)
    (stored_rmse,) = study.tests.query("model == 'lazy' and seed == 0 and test == 'dim'")["rmse"]
    assert np.sqrt(np.mean((dim_estimates - disparity) ** 2)) == pytest.approx(
        stored_rmse, rel=1e-3
    )


@pytest.mark.parametrize("version", [2, 3, 4])
def test_stored_user_module_predicts_and_resumes(version, monkeypatch):
    directory = FORMAT_1.with_name(f"format-{version}") / "module"
    results = directory / "results"
    assert read_about(results / "tables" / "networks.parquet")["format"] == version
    study = stereodev.load(results)
    config, (row,) = study.config, study.networks.itertuples()
    splits = draw_items("pink", config.stimuli, 0)

    def compute_rmse(network, split, **options):
        left, right, disparity = splits[split]
        return np.sqrt(np.mean((network.predict(left, right, **options) - disparity) ** 2))

    for network in (study.network("pink", "A"), load_network("pink", "A", 0, results)):
        assert compute_rmse(network, "test") == pytest.approx(row.test_rmse, rel=1e-4)
        first_phase = compute_rmse(network, "validation", stage=0)
        assert first_phase == pytest.approx(row.validation_curve[1], rel=1e-4)
    for protocol in study.rearing.itertuples():
        reared = study.reared(protocol.condition, protocol.onset, protocol.duration)
        assert compute_rmse(reared, "test") == pytest.approx(protocol.test_rmse, rel=1e-4)

    # The optimiser state is intact if one more iteration matches an uninterrupted run.
    monkeypatch.chdir(directory)
    uninterrupted = stereodev.run(
        **config.model_dump(include={"seeds", "datasets", "stimuli", "network", "training"}),
        models=["A"],
        schedules={"A": [{"iterations": 3}]},
        progress=False,
    ).network("pink", "A")
    items = sample_training_rows(config.select_dataset("pink"), 0, 2)
    for network in (study.network("pink", "A"), study.reared()):
        assert network.resumed(*items).weights[-1] == pytest.approx(
            uninterrupted.weights[-1], abs=1e-4
        )
