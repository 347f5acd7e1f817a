"""Tests of the arguments of `stereodev.run`, and of custom schedules, named tests and stimuli."""

import subprocess
import sys
from importlib import import_module
from inspect import signature

import numpy as np
import pandas as pd
import pytest

import stereodev
from stereodev.api.worker_pool import WorkerPool
from stereodev.config.stimuli import StimulusSettings
from stereodev.errors import InputError
from stereodev.experiments.learning.experiment import train_networks
from stereodev.experiments.rearing.experiment import run_rearing_seeds
from stereodev.learning import draw_items
from stereodev.training.full_batch import MAX_SEED_BATCH_SIZE
from tests.api.studies import SMALL
from tests.experiments.rearing.fixtures import TINY

PLANAR = {"seeds": 3, "datasets": ["planar"], "progress": False}
SIGNED_DISPARITIES = {"stimuli": {"min_disparity": -3}}
SIGNED_DISPARITIES["filters"] = {"phase_sign": "both", "position_shifts": [-2, 0, 2]}


def compute_rmse(estimates, targets):
    return np.sqrt(np.mean((estimates - targets) ** 2))


def test_package_import_loads_neither_numpy_nor_pydantic():
    code = "import sys, stereodev; sys.exit(bool({'numpy', 'pydantic'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_importing_run_loads_no_numerical_library():
    libraries = {"matplotlib", "numpy", "pandas", "pyarrow", "scipy", "torch"}
    code = f"import sys; from stereodev import run; sys.exit(bool({libraries} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_run_shows_progress_and_writes_no_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    study = stereodev.run(seeds=2, datasets=["planar"], models=["ND", "C2M"])
    assert "4/4" in capsys.readouterr().err
    assert "Orderly stages beat seeing everything at once" in repr(study)
    assert list(tmp_path.iterdir()) == []
    del study.runs["seed"]
    assert "seed" in study.runs
    with pytest.raises(AttributeError, match=r"no `rusn`\. Its tables: runs"):
        study.rusn  # noqa: B018


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"progress": "False"}, "progress must be True or False, got 'False'"),
        ({"cores": 0}, "cores must be an integer >= 1, got 0"),
        ({"configfile": {"seeds": 1}}, "configfile must be a path .* type dict"),
        ({"parts": ["search"]}, r"run in memory, got \['search'\]"),
    ],
)
def test_run_rejects_invalid_argument(arguments, message):
    with pytest.raises(InputError, match=message):
        stereodev.run(**PLANAR | arguments)


def test_run_result_is_independent_of_cores(monkeypatch):
    submitted, submit = [], WorkerPool._submit_task

    def record_task(pool, function, *arguments):
        submitted.append(function)
        return submit(pool, function, *arguments)

    monkeypatch.setattr(WorkerPool, "_submit_task", record_task)
    config = PLANAR | {"seeds": 2 * MAX_SEED_BATCH_SIZE["cpu"] + 1, "models": ["RD"]}
    config |= {"stimuli": SMALL["stimuli"], "parts": ["learning", "rearing"]}
    config["training"] = {"iterations": [2, 2, 2], "autograd": {"steps": 2}}
    config["rearing"] = TINY | {"seeds": 3, "conditions": ["one-closed"]}
    parallel, serial = (stereodev.run(**config, cores=cores) for cores in (2, 1))
    assert {train_networks, run_rearing_seeds} <= set(submitted)
    for name in ["runs", "claims", *(name for name in serial.tables if "rearing" in name)]:
        pd.testing.assert_frame_equal(parallel.table(name), serial.table(name), check_exact=True)


def test_explicit_phases_give_same_weights_as_built_in_schedules():
    low, low_and_medium = (
        {"iterations": 10, "bands": ["low"]},
        {"iterations": 10, "bands": "medium, low"},
    )
    all_bands = {"iterations": 35, "blur": 0, "contrast": 1, "bands": [1, 2, 3]}
    schedules = {"long C2M": [low, low_and_medium, {"iterations": 15}], "long ND": [all_bands]}
    networks = stereodev.run(**PLANAR, models=["C2M", "ND"], schedules=schedules).networks
    weights = {
        model: np.stack(group.map(np.stack))
        for model, group in networks.groupby("model")["weights"]
    }
    for model in ("C2M", "ND"):
        np.testing.assert_array_equal(weights[f"long {model}"], weights[model])


@pytest.mark.parametrize("optimiser", ["polak-ribiere-plus", "momentum"])
def test_ramp_applies_viewing_condition_per_iteration(optimiser):
    from scipy.ndimage import gaussian_filter1d

    ramp = [{"iterations": 9, "blur": {"from": 3, "to": 1}}]
    training = {"optimiser": optimiser}
    study = stereodev.run(**PLANAR, models=[], schedules={"ramp": ramp}, training=training)
    left, right, disparity = draw_items("planar", StimulusSettings(), 0)["train"]
    blurred = gaussian_filter1d([left, right], 1, mode="wrap", truncate=10)
    expected = compute_rmse(study.network("planar", "ramp").predict(*blurred), disparity)
    assert study.runs["train_rmse"][0] == pytest.approx(expected, rel=1e-3)


def test_named_tests_apply_viewing_condition_and_record_bands():
    schedules = {"dim": [{"contrast": 0.25}], "coarse": [["low"]]}
    tests = {"dim": {"contrast": 0.25}, "all bands": {"bands": ["low", "medium", "high"]}}
    study = stereodev.run(**PLANAR, models=["ND"], schedules=schedules, tests=tests)
    table = study.tests.query("seed == 0").set_index(["model", "test"])
    left, right, disparity = draw_items("planar", StimulusSettings(), 0)["test"]
    network = study.network("planar", "dim")
    dim = network.predict(0.375 + left / 4, 0.375 + right / 4)
    assert table.loc[("dim", "dim"), "rmse"] == pytest.approx(compute_rmse(dim, disparity))
    normal = compute_rmse(network.predict(left, right), disparity)
    assert table.loc[("dim", "normal"), "rmse"] == pytest.approx(normal, rel=1e-4)
    coarse = table.loc["coarse"]
    assert coarse["bands"].to_dict() == {
        "normal": "low",
        "dim": "low",
        "all bands": "low, medium, high",
    }
    assert coarse["rmse"]["all bands"] > coarse["rmse"]["normal"]


def test_custom_hypotheses_are_listed_first_and_preserve_paper_verdicts(capsys):
    schedules = {"blind": [{"iterations": 20, "contrast": 0}], "twin": [{}]}
    hypotheses = [
        {"model": "nd", "beats": "blind"},
        {"model": "twin", "matches": "ND", "family": "controls"},
        {"model": "blind", "matches": "ND", "id": "blindsight"},
        {"model": "C2M", "beats": "ND", "test": ["normal", "dim"]},
    ]
    paper_config = PLANAR | {"models": ["ND", "C2M"]}
    study = stereodev.run(
        **paper_config, schedules=schedules, hypotheses=hypotheses, tests={"dim": {"contrast": 0.3}}
    )
    assert "different numbers of iterations: ND 35, C2M 35, blind 20" in capsys.readouterr().err
    custom_claims, paper_claims = study.claims[:5], study.claims[5:].reset_index(drop=True)
    assert set(custom_claims["paper"]) == {"own"}
    assert custom_claims["verdict"][:3].tolist() == ["supported", "supported", "contradicted"]
    assert custom_claims["hypothesis_id"].tolist() == ["own1", "own2", "blindsight", "own4", "own4"]
    pd.testing.assert_frame_equal(paper_claims, stereodev.run(**paper_config).claims)
    family = study.comparisons.query("family == 'own'")
    assert family["p_holm"].min() == pytest.approx(4 * family["p"].min())
    assert study.power.query("test == 'dim'")["seeds_needed"].notna().all()
    assert repr(study).startswith("Your hypotheses")


def test_default_hypotheses_compare_each_model_with_first_model():
    schedules = {"A": [["low"]], "B": [["high"]], "C": [{}]}
    study = stereodev.run(**PLANAR, models=["B", "A"], schedules=schedules)
    assert study.claims["claim"].tolist() == ["A beats B on planar", "C beats B on planar"]
    assert study.claims["verdict"][1] == "supported"


def test_network_learns_signed_disparities():
    study = stereodev.run(**PLANAR | SIGNED_DISPARITIES | {"seeds": 10}, models=["ND"])
    assert study.runs["test_rmse"].mean() <= 0.25
    dots = study.probes.query("probe == 'correlated dots'").groupby("condition", sort=False)[
        "value"
    ]
    np.testing.assert_allclose(dots.mean(), range(-3, 4), atol=0.2)
    assert study.baselines.query("baseline == 'cross-correlation'")["test_rmse"].max() < 0.1


def test_natural_items_have_correct_signed_labels():
    study = stereodev.run(
        **PLANAR | SIGNED_DISPARITIES | {"datasets": ["natural"], "seeds": 1}, models=["ND"]
    )
    errors = study.baselines.set_index("baseline")["test_rmse"]
    assert errors["cross-correlation"] < 0.3 < 1.6 < errors["mean"]


def test_contrast_probe_detects_invariant_normalisation():
    def compute_low_contrast_error_ratio(normalisation):
        study = stereodev.run(**PLANAR, models=["ND"], filters={"normalisation": normalisation})
        probes = study.probes.groupby("probe")["value"].mean()
        return probes["contrast"] / probes["transfer"]

    assert compute_low_contrast_error_ratio("invariant") == pytest.approx(1, abs=1e-3)
    assert compute_low_contrast_error_ratio("softmax") > 3


@pytest.mark.parametrize("frequencies", [[0.06], [0.06, 0.2], [0.03, 0.06, 0.12, 0.2, 0.3]])
def test_run_supports_any_band_count(frequencies):
    study = stereodev.run(**PLANAR | {"seeds": 1}, filters={"frequencies": frequencies})
    assert study.runs["test_rmse"].max() < 0.5
    visible_fractions = {
        model: study.network("planar", model).visible.mean(axis=(1, 2, 3))
        for model in ("C2M", "RD")
    }
    assert visible_fractions["C2M"][0] == pytest.approx(1 / len(frequencies))
    assert visible_fractions["RD"] == pytest.approx([1 / 3, 2 / 3, 1], abs=0.07)


def test_shared_items_vary_only_initial_weights_across_seeds():
    study = stereodev.run(**PLANAR, models=["ND"], stimuli={"shared_items": True})
    assert study.baselines.groupby("baseline")["test_rmse"].nunique().max() == 1
    assert study.runs["test_rmse"].nunique() == 3


def test_network_inputs_and_hidden_activations_reproduce_predictions():
    network = stereodev.run(**PLANAR | {"seeds": 1}, models=["C2M"]).network("planar", "C2M")
    left, right, _ = draw_items("planar", StimulusSettings(), 5)["test"]
    inputs, hidden = network.inputs(left, right, stage=0), network.hidden(left, right, stage=0)
    assert (inputs[:, :, 1:] == 0).all()
    incoming, outgoing, bias = np.split(network.weights[0], [124, 128])
    first_group = np.c_[inputs[:, :7].sum(1).reshape(-1, 30), np.ones(122)]
    expected = 1 / (1 + np.exp(-first_group @ incoming.reshape(4, 31).T))
    np.testing.assert_allclose(hidden[:, 0], expected, atol=1e-5)
    estimates = hidden.sum(1) @ outgoing + bias
    np.testing.assert_allclose(network.predict(left, right, stage=0), estimates, atol=1e-4)


def generate_integer_shifts(rng, disparity, retina):
    left, shifts = rng.random((len(disparity), retina)), disparity.round().astype(int)
    return left, [np.roll(row, shift) for row, shift in zip(left, shifts, strict=True)], shifts


def test_run_accepts_generator_object():
    config = PLANAR | {"datasets": ["Mine"], "generators": {"mine": generate_integer_shifts}}
    errors = (
        stereodev.run(**config, models=["ND"]).baselines.groupby("baseline")["test_rmse"].mean()
    )
    assert errors["cross-correlation"] < 0.1


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 1 / 0", r"lab.py:mine raised ZeroDivisionError: .* \(lab.py, line 3\)"),
        (
            "return np.ones((2, len(d), retina + 1))",
            r"lab.py:mine returned `left` of shape \(128, 63\)",
        ),
        ("return np.full((2, len(d), retina), np.nan)", "lab.py:mine returned NaN"),
        ("pass", "lab.py:mine should return `left, right`"),
        ("pass\nmine = 3", "lab.py has no function or class `mine`"),
        ("pass\nimport nothing", "lab.py:mine raised ModuleNotFoundError"),
        ("return (", r"lab.py, line 3: '\(' was never closed"),
    ],
)
def test_generator_error_names_plugin_and_cause(tmp_path, monkeypatch, body, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lab.py").write_text(f"import numpy as np\ndef mine(rng, d, retina):\n    {body}")
    with pytest.raises(InputError, match=message):
        stereodev.run(generators={"mine": "lab.py:mine"}, datasets=["solid", "mine"])


def write_generator(directory, gain, imports="import helper"):
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "helper.py").write_text(f"GAIN = {gain}")
    body = "return 0.5 + helper.GAIN * d[:, None] * rng.random((2, len(d), n))"
    (directory / "lab.py").write_text(f"{imports}\ndef mine(rng, d, n): {body}")


def test_plugins_import_separate_helper_modules_and_ignore_later_edits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_generator(tmp_path / "a", 0.1)
    write_generator(tmp_path / "b", 0)
    config = {"generators": {"a": "a/lab.py:mine", "b": "b/lab.py:mine"}, "datasets": ["a", "b"]}
    study = stereodev.run(**PLANAR | config, models=["ND"], tests={"same": {}})
    write_generator(tmp_path / "a", 0)
    errors = study.tests.groupby(["dataset", "test"])["rmse"].mean()
    assert errors["a", "normal"] < 0.5 < 0.85 < errors["b", "normal"]
    assert errors["a", "same"] == pytest.approx(errors["a", "normal"], rel=1e-4)


def test_run_rejects_import_through_modified_sys_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    write_generator(tmp_path / "lib", 1)
    write_generator(tmp_path, 1, "import sys; sys.path.insert(0, 'lib'); import helper")
    (tmp_path / "helper.py").unlink()
    for _ in range(2):
        with pytest.raises(InputError, match=r"lib/helper\.py in a way that hides its edits"):
            stereodev.run(**SMALL, generators={"mine": "lab.py:mine"}, datasets=["mine"])


def test_draw_items_accepts_natural_dataset_and_rejects_unknown_dataset():
    assert draw_items("natural", StimulusSettings(), 0)["test"].left.shape == (122, 62)
    with pytest.raises(InputError, match="Did you mean 'planar'"):
        draw_items("planer", StimulusSettings(), 0)


@pytest.mark.usefixtures("lazy_tables")
def test_generator_object_keeps_module_state_with_multiple_cores(tmp_path, monkeypatch):
    (tmp_path / "custom_dots.py").write_text(
        "K = 1\ndef dots(rng, d, n): return K * rng.random((2, len(d), n))"
    )
    monkeypatch.syspath_prepend(tmp_path)
    module = import_module("custom_dots")
    module.K = 0.25  # a worker that imports the module would have K = 1
    config = {"generators": {"d": module.dots}, "datasets": ["d"], "models": ["ND"]}
    # This seed count creates two tasks, so that a worker process could run one of them.
    config |= {"seeds": MAX_SEED_BATCH_SIZE["cpu"] + 1}
    config |= {"stimuli": SMALL["stimuli"], "training": {"iterations": [1]}}
    assert stereodev.run(**config, cores=2).runs.equals(stereodev.run(**config, cores=1).runs)


def test_public_functions_support_inspect_signature():
    assert "cores" in signature(stereodev.run).parameters
    assert "folder" in signature(stereodev.load).parameters
    assert "name" in signature(stereodev.Study.plot).parameters
