"""Tests of the tables, claims and figures of the `populations` target, without the workflow."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from stereodev.config.detector import DetectorSettings
from stereodev.config.filters import FilterSettings
from stereodev.config.populations import PopulationSettings
from stereodev.experiments.populations.cells import (
    EnergyCells,
    build_cells_table,
    compare_error_predictions,
    compute_stereo_thresholds,
)
from stereodev.experiments.populations.claims import evaluate_population_claims
from stereodev.experiments.populations.growth import (
    build_growth_table,
    build_neurons_needed_table,
    build_saturation_table,
    build_thresholds_table,
)
from stereodev.report.populations import (
    plot_fitted_thresholds,
    plot_population_scaling,
    plot_stereo_thresholds,
)
from stereodev.stats.verdicts import CONTRADICTED, INCONCLUSIVE, NOT_TESTED, SUPPORTED

SMALL_SETTINGS = {
    "neuron_counts": [1, 30],
    "target_errors": [0.2, 0.01],
    "threshold_bits": [1],
    "threshold_counts": [2],
    "cell_counts": [8, 60],
    "disparities": [1],
    "trials": 100,
}
FILTERS, IMAGE_WIDTH = FilterSettings(), 62


def make_synthetic_cells_table(correlation, trial_count):
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((2, 2, trial_count, 20)) * np.sqrt(1 - correlation)
    noise += rng.standard_normal((2, 2, trial_count, 1)) * np.sqrt(correlation)
    errors = compare_error_predictions(noise[0], noise[1] + 0.7)
    return pd.DataFrame([{"band": "all", "cells": 20, "disparity": 1.0, **errors}])


def evaluate_claims(settings):
    saturation = build_saturation_table(PopulationSettings(**settings), DetectorSettings())
    return evaluate_population_claims(saturation, make_synthetic_cells_table(0, 20))


def test_saturation_is_exponential_unless_noise_limits_information():
    claims = evaluate_claims({})
    assert list(claims["verdict"][:5]) == [SUPPORTED] * 3 + [CONTRADICTED] * 2
    assert "power -1.00" in claims["evidence"][4] and "0.0569" in claims["evidence"][4]
    assert set(evaluate_claims({"correlation": 0, "jitter": 0})["verdict"][:5]) == {SUPPORTED}


def test_saturation_claim_detects_low_error_floor():
    settings = PopulationSettings(
        correlation=0.01, jitter=0.02
    )  # Each gives an error floor of 3e-7.
    saturation = build_saturation_table(settings, DetectorSettings())
    claims = evaluate_population_claims(saturation, make_synthetic_cells_table(0, 20))
    assert set(claims["verdict"][3:5]) == {CONTRADICTED}
    # The fitted exponent must be near −1. At neuron counts where the error floor does not yet
    # dominate, the exponent for `jitter` would be about −1.8.
    powers = saturation["power"][saturation["noise"].isin(["jitter", "shared"])]
    assert powers.tolist() == pytest.approx([-1] * 6, abs=0.2)


@pytest.mark.parametrize(
    ("correlation", "trial_count", "verdict"),
    [
        (0, 20_000, SUPPORTED),
        (0.1, 2000, CONTRADICTED),
        (0, 100, INCONCLUSIVE),
        (0.1, 11, INCONCLUSIVE),
    ],
)
def test_cells_verdict_reflects_correlation_and_is_inconclusive_with_few_trials(
    correlation, trial_count, verdict
):
    saturation = pd.DataFrame(columns=["noise"])
    claims = evaluate_population_claims(
        saturation, make_synthetic_cells_table(correlation, trial_count)
    )
    assert list(claims["verdict"]) == [NOT_TESTED] * 5 + [verdict]


def test_error_predictions_match_closed_form():
    (row,) = make_synthetic_cells_table(0.1, 20_000).itertuples()
    expected_prediction, true_error = norm.sf(0.35 * np.sqrt([20, 20 / 2.9]))
    assert row.independent_error == pytest.approx(expected_prediction, rel=0.05)
    errors = [row.covariance_error, row.measured_error, row.independent_decoder_error]
    assert errors == pytest.approx([true_error] * 3, rel=0.04)


def test_stereo_thresholds_interpolate_criterion_crossing():
    disparities = np.array([0.5, 1, 2])
    cells = pd.DataFrame({"band": "low", "cells": 4, "disparity": disparities, "trials": 100})
    for estimator, threshold in {"independent": 0.2, "covariance": 1.3, "measured": 2.1}.items():
        cells[f"{estimator}_error"] = norm.cdf(norm.ppf(0.25) * disparities / threshold)
    thresholds = compute_stereo_thresholds(cells, 0.25).iloc[0, 2:].tolist()
    assert thresholds == pytest.approx([0.2, 1.3, np.nan], nan_ok=True)


def test_energy_cell_errors_match_covariance_model_but_not_independent_model():
    settings = PopulationSettings(cell_counts=[256], disparities=[1], trials=1500)
    cells = build_cells_table(settings, FILTERS, IMAGE_WIDTH)
    assert cells["covariance_error"].tolist() == pytest.approx(cells["measured_error"], rel=0.25)
    assert (cells["independent_decoder_error"] > 1.3 * cells["independent_error"]).all()
    # Bands of higher spatial frequency have a lower error at this small disparity.
    assert cells["measured_error"][:3].is_monotonic_decreasing


def test_energy_cells_match_configured_mean_spike_count():
    cells = EnergyCells(PopulationSettings(spikes=3, trials=200), FILTERS, IMAGE_WIDTH)
    for _, cell_indices in cells.select_cells():
        assert np.mean(cells.sample_responses(0.0, cell_indices) ** 2) == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize(
    ("overrides", "detector_overrides"),
    [
        ({"peak": 0, "spikes": 1e-6, "pixel_noise": 100}, {"means": [1, 1]}),
        ({"correlation": 1, "jitter": 100, "pixel_noise": 0, "spikes": 1e4}, {"flip": 0.1}),
        (
            {"step": 100, "peak": 1e4, "span": 0, "trials": 20},
            {"sigma": 1e-3, "flip": 0.01, "prior1": 0.01},
        ),
    ],
)
def test_tables_and_figures_handle_extreme_settings(overrides, detector_overrides):
    settings = PopulationSettings(**SMALL_SETTINGS | overrides)
    detector = DetectorSettings(**detector_overrides)
    errors = build_growth_table(settings, detector)
    cells = build_cells_table(settings, FILTERS, IMAGE_WIDTH)
    assert errors["log_error"].notna().all()
    claims = evaluate_population_claims(build_saturation_table(settings, detector), cells)
    assert not claims["evidence"].str.contains("nan").any()
    for figure in (
        plot_population_scaling(errors, build_neurons_needed_table(settings, detector), np.log(2)),
        plot_fitted_thresholds(build_thresholds_table(settings, detector)),
        plot_stereo_thresholds(compute_stereo_thresholds(cells, settings.criterion), cells),
    ):
        figure.draw_without_rendering()
