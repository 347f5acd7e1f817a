import numpy as np
import pytest

from stereodev.detection import (
    Sensor,
    depth_accuracy,
    depth_map,
    expected_tuning,
    hidden_shape,
    perceived_depth,
    random_dot_stereogram,
    tuning_curves,
)
from stereodev.errors import InputError

STEREOGRAM = random_dot_stereogram(hidden_shape(64, 4), seed=0)


def test_stereogram_shifts_visible_spots_and_marks_occlusions():
    left, right, disparity, visible = STEREOGRAM
    y, x = np.indices(left.shape)
    right_columns = (x - disparity) % 64
    max_disparity = np.full(left.shape, -99)
    np.maximum.at(max_disparity, (y, right_columns), disparity)
    assert (visible == (disparity == max_disparity[y, right_columns])).all()
    assert (left == right[y, right_columns])[visible].all()
    assert not visible.all()


def test_depth_map_maximises_match_count_in_window():
    left, right = np.random.default_rng(0).random((2, 7, 9)) < 0.5

    def count_matches(y, x, shift):
        window = [((y + i) % 7, (x + j) % 9) for i in (-1, 0, 1) for j in (-1, 0, 1)]
        return sum(left[row, column] == right[row, (column - shift) % 9] for row, column in window)

    for (y, x), shift in np.ndenumerate(depth_map(left, right, 2, 3, seed=0)):
        assert count_matches(y, x, shift) == max(
            count_matches(y, x, other) for other in range(-2, 3)
        )


def test_depth_map_is_uniform_for_constant_images():
    depth = depth_map(np.zeros((90, 90)), np.zeros((90, 90)), 1, 3, seed=0)
    assert np.bincount(depth.ravel() + 1) / depth.size == pytest.approx([1 / 3] * 3, abs=0.02)


def test_depth_accuracy_increases_with_sensor_count():
    sensor = Sensor(thresholds=[0.5])
    maps = [perceived_depth(STEREOGRAM, sensor, n, 4, 7, seed=0) for n in (1, 5, 31)]
    accuracies = [depth_accuracy(STEREOGRAM, depth) for depth in maps]
    assert accuracies[0] < 0.5 < accuracies[1] < 0.95 < accuracies[2]


@pytest.mark.parametrize("matched", [0, 0.5, 1])
@pytest.mark.parametrize("density", [0.25, 1])
def test_tuning_curves_match_closed_form(matched, density):
    simulated = tuning_curves(matched, density, size=300, max_shift=1, seed=0)
    expected = expected_tuning(matched, density, simulated.shifts)
    np.testing.assert_allclose(simulated, expected, atol=0.012)
    peak = np.diff(np.array(expected)[1:, :2]).ravel()
    assert peak == pytest.approx([density * (2 * matched - 1), density * matched - density**2 / 2])


def test_stereogram_functions_reject_invalid_arguments():
    with pytest.raises(InputError, match=r"^disparity must"):
        random_dot_stereogram(np.zeros((4, 4)))
    with pytest.raises(InputError, match=r"^left and right must"):
        depth_map(np.zeros((9, 9)), np.zeros((9, 8)), 1, 3)
    with pytest.raises(InputError, match=r"^matched must"):
        tuning_curves(2)
