"""Tests that pandas arguments are aligned by label, and give the same result as aligned arrays."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.stats import norm

from stereodev.detection import (
    chernoff,
    discrete_population,
    gaussian_population,
    poisson_population,
    population_error,
    recorded_population,
)
from stereodev.errors import InputError

NAMES = list("abcdef")


def make_frames(signal=0.0):
    responses = np.random.default_rng(0).normal(np.arange(6), 1, (2, 200, 6))
    responses[1, :, 0] += signal
    return [pd.DataFrame(trials, columns=NAMES) for trials in responses]


def test_recording_aligns_reversed_columns_by_name():
    first, second = make_frames()
    result = population_error(recorded_population(first, second[NAMES[::-1]]))
    assert result.log_low < np.log(0.5) < result.log_high
    assert result == population_error(recorded_population(first.to_numpy(), second.to_numpy()))


@pytest.mark.parametrize("first_has_names", [True, False])
def test_decide_aligns_columns_by_name(first_has_names):
    first, second = make_frames(signal=3)
    recording = recorded_population(first if first_has_names else first.to_numpy(), second)
    expected = recording.decide(second.to_numpy())
    assert expected.mean() > 0.9
    assert (recording.decide(second[list("cfadbe")]) == expected).all()
    with pytest.raises(InputError, match=r"^responses must have the same labels.*missing: 'a'"):
        recording.decide(second.rename(columns={"a": "z"}))


@pytest.mark.parametrize(
    ("names0", "names1", "message"),
    [
        ("abcdef", "abcdez", r"responses1 must have the same.*missing: 'f'; unexpected: 'z'"),
        ("abcdef", range(6), r"responses1 must have the same.*'e' and 1 more"),
        ("abcdea", "abcdea", "responses0 must have unique labels, but repeats 'a'"),
        ("abcdef", "abcdee", "responses1 must have unique labels, but repeats 'e'"),
    ],
)
def test_recording_rejects_mismatched_or_duplicate_columns(names0, names1, message):
    first, second = make_frames()
    with pytest.raises(InputError, match=f"^{message}"):
        recorded_population(
            first.set_axis(list(names0), axis=1), second.set_axis(list(names1), axis=1)
        )


def test_poisson_population_aligns_rates_and_counts_by_label():
    table = pd.DataFrame({"rates0": [2, 10, 0.5], "rates1": [3, 8, 1.5], "counts": [4, 3, 6]})
    expected = population_error(poisson_population(*table.to_numpy().T))
    population = poisson_population(
        table["rates0"], table["rates1"][::-1], table["counts"][[1, 2, 0]]
    )
    assert population_error(population) == expected
    with pytest.raises(InputError, match=r"^rates1 must have the same labels as rates0"):
        poisson_population(table["rates0"], table["rates1"].set_axis(list("xyz")))


def test_alignment_accepts_duplicate_labels_only_in_identical_order():
    table = pd.DataFrame([[2, 3], [9, 8], [1, 2]], index=["V1", "V1", "V2"])
    expected = population_error(poisson_population(*table.to_numpy().T))
    assert population_error(poisson_population(table[0], table[1])) == expected
    with pytest.raises(InputError, match=r"^rates0 must have unique labels"):
        poisson_population(table[0], table[1][::-1])


def test_gaussian_population_aligns_means_and_covariance_axes_by_label():
    first, second = (frame * np.arange(1, 7) for frame in make_frames(signal=2))
    mean0, mean1, covariance = first.mean(), second.mean(), first.cov()
    signal = (mean1 - mean0).to_numpy()
    expected = norm.logsf(np.sqrt(signal @ np.linalg.solve(covariance, signal)) / 2)
    order = list("cfadbe")
    for shuffled in (
        covariance.loc[order, NAMES[::-1]],
        covariance.loc[order, order].reset_index(drop=True),
    ):
        population = gaussian_population(mean0, mean1[::-1], shuffled)
        assert population_error(population).log_error == pytest.approx(expected)


def test_distribution_check_aligns_value_counts_by_level():
    p0, p1 = (pd.Series(levels).value_counts(normalize=True) for levels in ([0, 0, 1], [0, 1, 1]))
    assert chernoff(p0, p1).distance == pytest.approx(-np.log(2 * np.sqrt(2) / 3))
    error = population_error(discrete_population([(p0, p1, 1)]))
    assert error.log_error == pytest.approx(np.log(1 / 3))


def test_chernoff_rejects_non_boolean_log():
    with pytest.raises(InputError, match="log must be True or False, got 'False'"):
        chernoff([0.2, 0.8], [0.6, 0.4], log="False")


def test_recording_aligns_arrow_columns_by_name():
    responses = np.random.default_rng(0).normal(np.arange(4), 1, (2, 100, 4))
    first, second = (pd.DataFrame(part, columns=list("abcd")) for part in responses)
    recording = recorded_population(pa.table(first), pa.table(second.iloc[:, ::-1]))
    expected = population_error(recorded_population(*responses)).log_error
    assert population_error(recording).log_error == pytest.approx(expected)
