import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stereodev.config.stimuli import PAPER_DATASETS, StimulusSettings
from stereodev.data.datasets import open_dataset
from stereodev.experiments.validation.validator import validate_config
from stereodev.learning import draw_items

DEFAULT_STIMULI = StimulusSettings()
SEEDS = st.integers(0, 10_000)


@given(SEEDS)
def test_solid_object_shift_equals_label(seed):
    left, right, disparity = draw_items("solid", DEFAULT_STIMULI, seed)["train"]
    angle = np.exp(2j * np.pi * np.arange(62) / 62)
    shift = np.angle(((right - 0.5) @ angle) / ((left - 0.5) @ angle)) * 62 / (2 * np.pi)
    np.testing.assert_allclose(shift, disparity, atol=0.03)  # pixel sampling blurs the edges
    contrast = np.abs(left - 0.5).max(axis=1)
    width = np.abs(left - 0.5).sum(axis=1) / contrast
    assert ((contrast >= 0.4) & (contrast <= 0.5) & (width >= 10) & (width <= 25)).all()
    np.testing.assert_allclose(left.sum(axis=1), right.sum(axis=1))


@given(SEEDS)
def test_noisy_object_shifts_over_static_background(seed):
    for left, right, disparity in zip(
        *draw_items("noisy", DEFAULT_STIMULI, seed)["test"], strict=True
    ):
        is_shifted = right == np.roll(left, int(disparity))
        assert (is_shifted | (right == left)).sum() == 62 - disparity  # the rest is occluded
        assert disparity == 0 or 10 <= is_shifted.sum() <= 25


@given(SEEDS)
def test_planar_image_shifts_uniformly(seed):
    for left, right, disparity in zip(
        *draw_items("planar", DEFAULT_STIMULI, seed)["test"], strict=True
    ):
        assert set(left) == {0, 1}
        assert (right == np.roll(left, int(disparity))).all()


@pytest.mark.parametrize("dataset", PAPER_DATASETS)
def test_held_out_items_are_distinct_uniform_and_independent_of_training_split(dataset):
    splits = draw_items(dataset, DEFAULT_STIMULI, 0)
    assert len({row.tobytes() for items in splits.values() for row in items.left}) == 494
    assert np.ptp(np.histogram(splits["test"].disparity, 4, (0, 3))[0]) <= 1
    larger = draw_items(dataset, StimulusSettings(train_items=300), 0)
    assert (larger["test"].left == splits["test"].left).all()
    assert (draw_items(dataset, DEFAULT_STIMULI, 1)["test"].left != splits["test"].left).any()


def test_label_noise_has_configured_standard_deviation():
    items = draw_items("planar", StimulusSettings(train_items=5000), 0)["train"]
    config = validate_config({"stimuli": {"train_items": 5000, "label_noise": 0.3}})
    noisy = open_dataset("planar", config, {}).load_splits(0)
    noise = noisy["train"].disparity - items.disparity
    assert noise.std() == pytest.approx(0.3, rel=0.05)


@pytest.mark.parametrize("dataset", ["solid", "planar", "pink"])
def test_signed_disparities_shift_right_image_in_both_directions(dataset):
    left, right, disparity = draw_items(dataset, StimulusSettings(min_disparity=-3), 0)["test"]
    assert (round(disparity.min()), round(disparity.max())) == (-3, 3)
    fundamental = np.fft.rfft([left, right])[..., 1]
    shift = np.angle(fundamental[0] / fundamental[1]) * 62 / (2 * np.pi)
    np.testing.assert_allclose(shift, disparity, atol=0.03)


def test_pink_noise_amplitude_is_inverse_to_frequency():
    left, _, disparity = draw_items("pink", StimulusSettings(train_items=4000), 0)["train"]
    amplitude = np.sqrt(np.mean(np.abs(np.fft.rfft(left)[:, 1:-1]) ** 2, axis=0))
    np.testing.assert_allclose(amplitude * np.arange(1, 31), amplitude[0], rtol=0.06)
    assert (left.mean(), left.std()) == pytest.approx((0.5, 0.2), rel=0.02)
    assert (disparity % 1 > 0).all()
