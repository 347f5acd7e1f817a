"""Tests of minibatch training of `cells` and user-defined modules in the developmental study."""

import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter1d

import stereodev
from stereodev.config.filters import FilterSettings
from stereodev.config.schedules import RANDOM_THIRDS
from stereodev.errors import InputError
from stereodev.evaluation.tuning import disparity_tuning
from stereodev.experiments.robustness.parameter_sets import list_sweep_configs
from stereodev.experiments.validation.study_warnings import list_study_warnings
from stereodev.experiments.validation.validator import validate_config
from stereodev.learning import draw_items
from stereodev.transforms.frequency_masks import apply_frequency_mask, create_frequency_mask
from tests.training.fixtures import (
    IrregularModule,
    NoisyModule,
    create_faulty_class,
    sample_training_rows,
)

SMALL_CONFIG = {
    "seeds": 2,
    "datasets": ["pink"],
    "models": ["ND"],
    "stimuli": {"min_disparity": -3, "train_items": 40, "validation_items": 12, "test_items": 12},
    "network": {"kind": "cells"},
    "training": {"iterations": [1, 1, 1], "autograd": {"steps": 3}},
}


def run_study(**changes):
    return stereodev.run(progress=False, cores=1, **SMALL_CONFIG | changes)


@pytest.fixture(scope="module")
def study():
    return run_study(
        seeds=3,
        models=["ND", "C2M", "RD", "ND-restart"],
        schedules={"closed": [{"right": {"contrast": 0}}]},
        tests={"blurred": {"blur": 4}, "coarse": {"bands": ["low"]}},
        hypotheses=[{"model": "ND", "beats": "closed"}],
        stimuli={"min_disparity": -3},
        training={"iterations": [2, 2, 4]},
    )


def test_cells_learn_signed_disparities_and_support_hypothesis(study):
    errors = study.runs.groupby("model")["test_rmse"].mean()
    assert errors["ND"] < 0.2 < 1.6 < errors["closed"]
    assert errors["ND-restart"] == errors["ND"] != errors["C2M"]
    assert not study.runs["diverged"].any()
    assert study.claims.query("paper == 'own'")["verdict"].tolist() == ["supported"]


def test_predictions_match_table_scores(study):
    network, items = study.network("pink", "C2M", 1), draw_items("pink", study.config.stimuli, 1)
    left, right, disparity = items["test"]
    table_rmse = study.tests.set_index(["model", "seed", "test"])["rmse"].sort_index()["C2M", 1]
    for test, bands in {"normal": None, "coarse": ["low"]}.items():
        error = network.predict(left, right, bands=bands) - disparity
        assert np.sqrt(np.mean(error**2)) == table_rmse[test]
    blurred = gaussian_filter1d([left, right], 4, mode="wrap", truncate=8)
    error = network.predict(*blurred) - disparity
    assert np.sqrt(np.mean(error**2)) == pytest.approx(table_rmse["blurred"], rel=1e-4)
    row = study.networks.query("model == 'C2M' and seed == 1").iloc[0]
    assert row["curve_iteration"].tolist() == [0, 1, 2, 2, 3, 4, 4, 5, 6, 7, 8]
    first_phase_error = (
        network.predict(*items["validation"][:2], stage=0) - items["validation"].disparity
    )
    assert np.sqrt(np.mean(first_phase_error**2)) == row["validation_curve"][2]


def test_cells_probes_and_activations_are_consistent(study):
    probes = study.probes.query("model == 'ND'").groupby(["probe", "condition"])["value"].mean()
    assert probes["correlated dots"][["-2", "0", "2"]].is_monotonic_increasing
    assert probes["band removed"]["low"] > probes["transfer"]["pink"]
    network = study.network("pink", "ND")
    assert disparity_tuning(network.inputs, [-1, 1]).sum(1) == pytest.approx(1, abs=0.01)
    left, right, _ = draw_items("pink", study.config.stimuli, 0)["test"]
    module = network.module()
    output = network.hidden(left, right) @ module.output.detach().numpy()[0]
    expected = network.predict(left, right)
    assert output + module.output_bias.item() == pytest.approx(expected, abs=1e-5)
    with pytest.raises(ValueError, match=r"must have shape \(items, 62\)"):
        network.predict(left[0], right[0])


@pytest.mark.parametrize("kind", ["cells", NoisyModule])
@pytest.mark.usefixtures("lazy_tables")
def test_resumed_network_equals_longer_training(kind):
    short, long = (
        run_study(
            network={"kind": kind}, training=SMALL_CONFIG["training"] | {"iterations": [length]}
        )
        for length in (2, 3)
    )
    items = sample_training_rows(short.config, 1, 2)
    resumed = short.network("pink", "ND", 1).resumed(*items)
    uninterrupted = long.network("pink", "ND", 1)
    assert np.array_equal(resumed.weights[-1], uninterrupted.weights[-1])
    assert np.array_equal(resumed.predict(*items[:2]), uninterrupted.predict(*items[:2]))
    with pytest.raises(ValueError, match="whole batches of 32"):
        resumed.resumed(*(array[:5] for array in items))


@pytest.mark.usefixtures("lazy_tables")
def test_all_datasets_train_independently_of_seed_count():
    def draw_stripes(rng, disparity, retina):
        x = np.arange(retina) + rng.random((len(disparity), 1))
        return np.sin(x / 2), np.sin((x - disparity[:, None]) / 2)

    names = ["solid", "noisy", "planar", "pink", "natural", "stripes"]
    settings = {"datasets": names, "generators": {"stripes": draw_stripes}, "models": ["RD"]}
    one, three = (run_study(seeds=seeds, **settings).runs for seeds in (1, 3))
    assert np.isfinite(three["test_rmse"]).all()
    assert one.equals(three[three["seed"] == 0].reset_index(drop=True))


def test_hidden_returns_user_layer_output():
    network = run_study(network={"kind": IrregularModule}).network("pink", "ND")
    left, right = np.random.default_rng(0).random((2, 5, 62))
    assert network.hidden(left, right, layer="norm").shape == (5, 2, 60)
    assert network.hidden(left, right, layer="left_eye").shape == (5, 2, 2, 60)
    assert np.array_equal(network.inputs(left, right)[:, 1], right)
    with pytest.raises(ValueError, match="layers: left_eye, unused, norm, memory"):
        network.hidden(left, right)


def test_module_and_generator_errors_are_reported_together():
    with pytest.raises(InputError, match=r"(?s)<lambda> should return.*\nNet raised Zero"):
        run_study(
            network={"kind": create_faulty_class(lambda *_: 1 / 0)},
            generators={"custom": lambda *_: None},
            datasets=["custom"],
        )


def test_diverged_run_has_nan_rmse_and_no_probes():
    study = run_study(training={"autograd": {"steps": 2, "optimiser": "sgd", "learning_rate": 50}})
    assert study.runs["diverged"].all()
    assert study.runs["test_rmse"].isna().all()
    assert study.probes.empty


def test_bands_and_random_thirds_partition_spectrum():
    images, filters = np.random.default_rng(0).standard_normal((3, 62)), FilterSettings()
    images -= images.mean(1, keepdims=True)
    for names in (("low", "medium", "high"), RANDOM_THIRDS):
        masks = [create_frequency_mask((name,), 62, filters, 0) for name in names]
        assert sum(apply_frequency_mask(images, mask) for mask in masks) == pytest.approx(images)
    assert {mask.sum() for mask in masks} == {10, 11}
    for name, frequency in zip(filters.band_names, filters.frequencies, strict=True):
        sinusoid = np.cos(2 * np.pi * round(62 * frequency) / 62 * np.arange(62))
        filtered = apply_frequency_mask(sinusoid, create_frequency_mask((name,), 62, filters, 0))
        assert filtered == pytest.approx(sinusoid)


@pytest.mark.parametrize(
    ("raw_config", "message"),
    [
        ({"network": {"kind": "cell"}}, "Did you mean 'cells'.*lab.py:Net"),
        ({"network": {"kind": "lab.py"}}, "network.kind.*must be FILE.py:NAME"),
        ({"network": {"kind": "cells", "units": 8}}, "network.units: only the paper's"),
        ({"network": {"kind": "cells", "cells": {"width": 60}}}, "don't fit"),
        ({"training": {"optimiser": "Adam"}}, "autograd: {optimiser: Adam}"),
        ({"training": {"learning_rate": 0.1}}, "see the keys under training.autograd"),
        ({"training": {"autograd": {"steps": 10_000, "batch_items": 4000}}}, "the limit is 3 GB"),
    ],
)
def test_invalid_network_setting_is_reported(raw_config, message):
    with pytest.raises(InputError, match=message):
        validate_config(SMALL_CONFIG | raw_config)


def test_default_sweep_varies_autograd_settings():
    configs = list_sweep_configs(validate_config(SMALL_CONFIG))
    assert len({config.training.autograd for config in configs}) == len(configs) == 4


def test_closed_eye_with_fixed_filters_gives_warning():
    config = validate_config({"schedules": {"closed": [{"left": {"contrast": 0}}]}})
    assert "closed closes an eye, but fixed filters" in " ".join(list_study_warnings(config))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_trained_network_predicts_on_cpu():
    study = run_study(training=SMALL_CONFIG["training"] | {"device": "cuda"})
    left, right, _ = draw_items("pink", study.config.stimuli, 0)["test"]
    stored = study.networks["test_predictions"][0]
    assert study.network("pink", "ND").predict(left, right) == pytest.approx(stored, abs=1e-3)
