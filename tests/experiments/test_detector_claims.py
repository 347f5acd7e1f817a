"""Tests of the detector's claims, on synthetic curves and runs with known verdicts."""

import numpy as np
import pandas as pd
import pytest

from stereodev.detection import Sensor
from stereodev.experiments.detection.claims import evaluate_detection_claims
from stereodev.experiments.detection.rates import POINT_COLUMNS, choose_asymptotic_counts, fit_rates
from stereodev.experiments.detection.theory import compute_ideal_score
from stereodev.stats.verdicts import (
    CLAIM_COLUMNS,
    CONTRADICTED,
    INCONCLUSIVE,
    NOT_TESTED,
    SUPPORTED,
)

CHERNOFF = 0.1
N = np.array(choose_asymptotic_counts(CHERNOFF, 0.5))
FROM_ABOVE, FROM_BELOW = -N * CHERNOFF - 0.5 * np.log(N), -N * CHERNOFF + 0.7 * np.log(N) + 3


def make_deficit_table(
    log_hard_deficit, log_other_quantities=None, bits=1, rel_error=0.0, proven=True
):
    log_other_quantities = (
        log_hard_deficit if log_other_quantities is None else log_other_quantities
    )
    columns = [
        bits,
        N,
        CHERNOFF,
        rel_error,
        proven,
        log_hard_deficit,
        log_other_quantities,
        log_other_quantities,
    ]
    return pd.DataFrame(dict(zip(POINT_COLUMNS, columns, strict=True)))


def make_runs(gaps, bits=1, n=3, theory=0.2, tie_sensitivity=0.0):
    return pd.DataFrame(
        {"bits": bits, "n": n, "seed": range(len(gaps)), "information": theory * np.add(1, gaps)}
    ).assign(
        theory_information=theory,
        theory_sway=tie_sensitivity,
        log_error=np.log(0.12),
        theory_log_error=np.log(0.1),
    )


def evaluate_claims(curves=None, imax=None):
    fits = fit_rates(make_deficit_table(FROM_ABOVE) if curves is None else curves)
    return evaluate_detection_claims(
        fits, make_runs([0, 0]) if imax is None else imax, tolerance=0.05
    )


@pytest.mark.parametrize(
    ("log_deficit", "exponential", "as_1_over_n", "from_above"),
    [
        (FROM_ABOVE, SUPPORTED, SUPPORTED, SUPPORTED),
        (FROM_BELOW, SUPPORTED, SUPPORTED, CONTRADICTED),
        (-1.3 * N * CHERNOFF, SUPPORTED, CONTRADICTED, SUPPORTED),  # a different limit
        (-N * CHERNOFF - 0.1 * np.sqrt(N), SUPPORTED, CONTRADICTED, SUPPORTED),  # as 1/√N
        (-N * CHERNOFF + 100 / N, SUPPORTED, CONTRADICTED, SUPPORTED),  # as 1/N²
        (-2 * np.log(N), CONTRADICTED, CONTRADICTED, CONTRADICTED),  # a power law
        (FROM_ABOVE + 3 * (-1) ** np.arange(N.size), SUPPORTED, INCONCLUSIVE, INCONCLUSIVE),
    ],
)
def test_rate_verdicts_match_synthetic_curves(log_deficit, exponential, as_1_over_n, from_above):
    assert list(evaluate_claims(make_deficit_table(log_deficit))["verdict"][:3]) == [
        exponential,
        as_1_over_n,
        from_above,
    ]


def test_conflicting_quantities_give_inconclusive_verdict_with_separate_evidence():
    table = evaluate_claims(make_deficit_table(FROM_BELOW, log_other_quantities=FROM_ABOVE))
    assert list(table["verdict"][:3]) == [SUPPORTED, SUPPORTED, INCONCLUSIVE]
    assert list(table.columns) == CLAIM_COLUMNS
    assert "power -1.00" in table["evidence"][1]
    assert (
        "-0.70 for the arms' decisions (contradicted), +0.50 for their messages (supported), "
        "+0.50 for the error probability (supported)"
    ) in table["evidence"][2]
    power_law = evaluate_claims(make_deficit_table(FROM_ABOVE, log_other_quantities=-2 * np.log(N)))
    assert set(power_law["verdict"][:3]) == {INCONCLUSIVE}


def test_claim_is_contradicted_if_any_quantiser_contradicts_it():
    table = evaluate_claims(
        pd.concat([make_deficit_table(FROM_ABOVE), make_deficit_table(FROM_BELOW, bits=2)])
    )
    assert table["verdict"][2] == CONTRADICTED
    assert "-0.70 to +0.50" in table["evidence"][2]


def test_rate_claims_exclude_unproven_values():
    assert set(
        evaluate_claims(make_deficit_table(FROM_ABOVE, rel_error=np.inf))["verdict"][:3]
    ) == {NOT_TESTED}
    assert set(
        evaluate_claims(make_deficit_table(FROM_ABOVE, rel_error=np.nan))["verdict"][:3]
    ) == {NOT_TESTED}
    assert (
        "their messages"
        not in evaluate_claims(make_deficit_table(FROM_BELOW, FROM_ABOVE, proven=False))[
            "evidence"
        ][2]
    )


@pytest.mark.parametrize(
    ("chernoff", "prior1"), [(0, 0.5), (1e-6, 0.5), (np.inf, 0.5), (CHERNOFF, 1e-300)]
)
def test_asymptotic_counts_are_empty_for_degenerate_inputs(chernoff, prior1):
    assert choose_asymptotic_counts(chernoff, prior1) == []


@pytest.mark.parametrize(
    ("imax", "verdict"),
    [
        (make_runs([-0.01, -0.02, -0.015]), SUPPORTED),
        # A large gap is inconclusive, since this implementation of Imax may cause it.
        (make_runs([-0.2, -0.21, -0.205]), INCONCLUSIVE),
        (make_runs([0.2, 0.21, 0.205], bits=np.nan, n=4), INCONCLUSIVE),
        (make_runs([-0.1, 0.1, 0]), INCONCLUSIVE),  # The mean agrees, but its interval is wide.
        (make_runs([0]), NOT_TESTED),
        (make_runs([0, 0], theory=0), NOT_TESTED),
        # A case that is sensitive to ties is excluded.
        (
            pd.concat([make_runs([0, 0]), make_runs([0.4, 0.4], n=2, tie_sensitivity=0.011)]),
            SUPPORTED,
        ),
        (
            pd.concat([make_runs([0, 0]), make_runs([0.4, 0.4], n=2, tie_sensitivity=0.009)]),
            INCONCLUSIVE,
        ),
    ],
)
def test_imax_verdict_matches_synthetic_runs(imax, verdict):
    assert evaluate_claims(imax=imax)["verdict"][3] == verdict


def test_imax_evidence_reports_information_gap_and_error_ratio():
    evidence = evaluate_claims(imax=make_runs([-0.01, -0.02, -0.015]))["evidence"][3]
    assert all(text in evidence for text in ("1 of 1 cases", "-1.5%", "1.20 times"))


def test_ideal_score_is_sensitive_to_ties_only_at_even_counts():
    (_, odd_sensitivity), (ideal, even_sensitivity) = (
        compute_ideal_score(Sensor(thresholds=[0.5]), n, 0.5) for n in (3, 2)
    )
    assert odd_sensitivity == pytest.approx(0, abs=1e-12)
    assert even_sensitivity > 0.2 * ideal.information
