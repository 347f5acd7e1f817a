import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stereodev.config.natural import NaturalSettings
from stereodev.config.stimuli import StimulusSettings
from stereodev.data.scenes.pairs import StereoPair, load_motorcycle
from stereodev.data.scenes.sampling import Scenes
from stereodev.data.scenes.splits import assign_splits
from stereodev.data.scenes.strips import extract_strips
from stereodev.errors import InputError
from tests.data.scenes.oracles import measure_disparity
from tests.synthetic_scene import generate_scene

STIMULI, NATURAL = StimulusSettings(), NaturalSettings()
PAIR = StereoPair("porch", *generate_scene())
CORNER_MASK = np.outer(np.arange(96) < 2, np.arange(256) < 90)


def sample_splits(strip_tables, stimuli, natural, seed):
    return Scenes(strip_tables, stimuli, natural).draw_splits(seed)


def make_stimulus_settings(retina, max_disparity, **overrides):
    return StimulusSettings(
        retina=retina, max_disparity=max_disparity, object_width=(1, 1), **overrides
    )


@pytest.fixture(scope="module")
def real_strips():
    return {"motorcycle": extract_strips(load_motorcycle(), STIMULI, NATURAL)}


@pytest.fixture(scope="module")
def synthetic_strips():
    pairs = (StereoPair(f"s{i}", *generate_scene(i, 32, 128)) for i in range(24))
    return {pair.name: extract_strips(pair, STIMULI, NATURAL) for pair in pairs}


def list_usable_strips_by_brute_force(pair, retina, span, natural):
    for y, x in np.ndindex(len(pair.left), pair.left.shape[1] - retina + 1):
        disparity, visible = pair.disparity[y, x : x + retina], pair.visible[y, x : x + retina]
        is_known = ~np.isnan(disparity)
        if is_known.mean() < natural.min_known or not visible[is_known].all():
            continue
        right_column = x - int(np.ceil(disparity[is_known].mean()))
        if right_column - span < 0 or right_column + retina > pair.left.shape[1]:
            continue
        right_windows = [
            pair.right[y, right_column - shift :][:retina] for shift in range(span + 1)
        ]
        contrast = np.std([pair.left[y, x : x + retina], *right_windows], axis=1).min()
        if (
            np.ptp(disparity[is_known]) <= natural.max_variation
            and contrast >= natural.min_contrast
        ):
            yield y, x, disparity[is_known].mean()


@given(st.integers(0, 99), st.integers(8, 15), st.integers(1, 3), st.sampled_from([1, 0.8]))
def test_extract_strips_matches_brute_force_selection(seed, retina, span, min_known):
    rng = np.random.default_rng(seed)
    left, right = 0.5 + 0.03 * rng.standard_normal((2, 6, 60))
    disparity = np.round(rng.normal(0, 1.2, left.shape).cumsum(axis=1)) / 8
    disparity[rng.random(left.shape) < 0.02] = np.nan
    visible = np.isfinite(disparity) & (rng.random(left.shape) > 0.02)
    pair = StereoPair("random", left, right, disparity, visible)
    natural = NaturalSettings(min_known=min_known, max_variation=0.5, min_strips=1)
    strips = extract_strips(pair, make_stimulus_settings(retina, span), natural)
    result = np.column_stack([strips["row"], strips["column"], strips["disparity"]])
    expected = list(list_usable_strips_by_brute_force(pair, retina, span, natural))
    np.testing.assert_allclose(result, expected, atol=1e-6)


@given(st.integers(32, 100), st.integers(1, 12), st.integers(0, 1000))
def test_labels_are_correct_and_uniform_for_any_width_and_range(retina, span, seed):
    stimuli = make_stimulus_settings(
        retina, span, train_items=4 * span, test_items=2, validation_items=2
    )
    strip_tables = {"porch": extract_strips(PAIR, stimuli, NaturalSettings(max_strips=1000))}
    batch = sample_splits(strip_tables, stimuli, NATURAL, seed)["train"]
    assert batch.left.shape == batch.right.shape == (4 * span, retina)
    assert measure_disparity(batch, span) == pytest.approx(batch.disparity, abs=0.06)
    assert (np.histogram(batch.disparity, span, (0, span))[0] == 4).all()


def test_real_scene_labels_match_measured_disparity(real_strips):
    for batch in sample_splits(real_strips, STIMULI, NATURAL, 0).values():
        assert np.median(abs(measure_disparity(batch) - batch.disparity)) < 0.15
        assert np.ptp(np.histogram(batch.disparity, 12, (0, 3))[0]) <= 1
        for eye in (batch.left, batch.right):
            np.testing.assert_allclose(eye.mean(axis=1), 0.5)
            np.testing.assert_allclose(eye.std(axis=1), 0.15)


def test_large_splits_contain_no_duplicate_items(real_strips):
    stimuli = StimulusSettings(train_items=2500, validation_items=1220, test_items=1220)
    for split, batch in sample_splits(real_strips, stimuli, NATURAL, 0).items():
        pairs = {row.tobytes() for row in np.hstack([batch.left, batch.right])}
        assert len(pairs) == stimuli.split_sizes[split]
        assert np.ptp(np.histogram(batch.disparity, 3, (0, 3))[0]) < 0.05 * len(pairs)


def locate_items(batch, strip_tables):
    """Return the scene name and image row of each item in `batch`, found by its left strip."""
    result = []
    for name, strips in strip_tables.items():
        centred = strips["left"] - strips["left"].mean(axis=1, keepdims=True)
        correlation = (batch.left - 0.5) @ (centred / centred.std(axis=1, keepdims=True)).T
        is_match = correlation.max(axis=1) > 0.15 * 62 * (1 - 1e-5)
        result += [(name, row) for row in strips["row"][correlation.argmax(axis=1)[is_match]]]
    assert len(result) == len(batch.left)
    return result


@pytest.mark.parametrize("seed", range(3))
def test_splits_are_separated_by_row_gap(real_strips, seed):
    batches = sample_splits(real_strips, STIMULI, NATURAL, seed).values()
    rows = [[row for _, row in locate_items(batch, real_strips)] for batch in batches]
    for first, second in itertools.combinations(rows, 2):
        assert abs(np.subtract.outer(first, second)).min() > 0.02 * 500


def test_splitting_by_scene_assigns_disjoint_scenes(synthetic_strips):
    batches = sample_splits(synthetic_strips, STIMULI, NATURAL, 0).values()
    scenes = [{name for name, _ in locate_items(batch, synthetic_strips)} for batch in batches]
    assert [len(names) for names in scenes] == [12, 6, 6]
    assert set.union(*scenes) == set(synthetic_strips)


def test_assign_splits_varies_test_region_with_seed(real_strips):
    regions = {
        assign_splits(real_strips, STIMULI, NATURAL, seed)["test"]["motorcycle"][0]
        for seed in range(20)
    }
    assert len(regions) == 4


@pytest.mark.parametrize("count", [2, 7])
def test_sampling_depends_on_seed_but_not_scene_order(synthetic_strips, count):
    strip_tables = dict(list(synthetic_strips.items())[:count])
    stimuli = StimulusSettings(test_items=20, validation_items=20)
    first, reordered, other_seed = (
        sample_splits(dict(order), stimuli, NATURAL, seed)["test"].right
        for order, seed in [
            (strip_tables.items(), 5),
            (reversed(strip_tables.items()), 5),
            (strip_tables.items(), 6),
        ]
    )
    assert (first == reordered).all()
    assert (first != other_seed).any()


def test_extract_strips_limits_count_and_ignores_split_sizes():
    natural = NaturalSettings(max_strips=1000)
    strips = extract_strips(PAIR, STIMULI, natural)
    assert {len(column) for column in strips.values()} == {1000}
    np.testing.assert_equal(strips, extract_strips(PAIR, StimulusSettings(train_items=9), natural))


def test_splits_are_complete_when_strips_concentrate_in_few_rows():
    stimuli = make_stimulus_settings(124, 3)
    strip_tables = {"motorcycle": extract_strips(load_motorcycle(), stimuli, NATURAL)}
    assert len(sample_splits(strip_tables, stimuli, NATURAL, 0)["validation"].left) == 122


@pytest.mark.parametrize(
    "overrides, cause",
    [
        ({"left": PAIR.left / 20}, "too little contrast; lower natural.min_contrast"),
        ({"right": 0 * PAIR.right}, "too little contrast; lower natural.min_contrast"),
        ({"disparity": PAIR.disparity + np.arange(256) / 30}, "raise natural.max_variation"),
        ({"disparity": PAIR.disparity + np.resize([0, np.nan], 256)}, "lower natural.min_known"),
        ({"visible": PAIR.visible & (np.arange(256) % 50 > 0)}, "masked or occluded"),
        # The few unmasked strips all lack contrast, but the mask is the main cause.
        ({"left": PAIR.left / 20, "visible": PAIR.visible & CORNER_MASK}, "mask is white"),
        ({key: getattr(PAIR, key)[:2, :100] for key in PAIR._fields[1:]}, "larger images"),
        ({"left": PAIR.left[:, :64]}, "64 pixels wide, but a strip needs 65"),
    ],
)
def test_strip_count_error_names_scene_and_criterion(overrides, cause):
    with pytest.raises(InputError, match=f"^Scene 'porch' .*{cause}"):
        extract_strips(PAIR._replace(**overrides), STIMULI, NATURAL)


@pytest.mark.parametrize("seed", range(5))
def test_undersized_split_is_rejected_for_every_seed(synthetic_strips, real_strips, seed):
    strip_tables = dict(list(synthetic_strips.items())[:6])
    strip_tables["s3"] = {key: values[:40] for key, values in strip_tables["s3"].items()}
    with pytest.raises(InputError, match=r"^Scene 's3': .* validation set.* 120 .* not 122"):
        sample_splits(strip_tables, STIMULI, NATURAL, seed)
    with pytest.raises(InputError, match=r"^Scene 'motorcycle': .* raise natural.max_strips"):
        sample_splits(real_strips, StimulusSettings(train_items=20_000), NATURAL, seed)


def test_duplicate_scene_is_rejected(synthetic_strips):
    with pytest.raises(InputError, match="'second copy' is a copy of 's3'"):
        Scenes(synthetic_strips | {"second copy": synthetic_strips["s3"]}, STIMULI, NATURAL)
