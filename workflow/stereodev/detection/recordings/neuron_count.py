"""The number of neurons that reaches a target error, estimated from a recording."""

import numpy as np

from stereodev.detection.neuron_count_result import EstimatedNeeded
from stereodev.detection.recordings.error_curve import (
    MIN_EXTRAPOLATED_NEURONS,
    ErrorCurve,
    compute_error_resolution,
    interpolate_neuron_count,
)
from stereodev.detection.recordings.recording import Recording


def estimate_neurons_needed(
    recording: Recording, curve: ErrorCurve, target: float, prior1: float, max_count: int | None
) -> EstimatedNeeded:
    """Estimate the neuron count at which `curve` reaches the error probability `target`.

    The result includes a confidence interval, which is interpolated from the bounds of `curve`.
    """
    recorded_count = recording.decoder.weights.size
    count_limit = int(curve.n[-1]) if max_count is None else min(max_count, int(curve.n[-1]))
    n, n_low, n_high = (
        interpolate_neuron_count(curve.n, errors, target, prior1)
        for errors in (curve.error, curve.low, curve.high)
    )
    n, n_low = (count if count and count <= count_limit else None for count in (n, n_low))
    resolution = compute_error_resolution(recording, prior1)

    reason = ""
    if target >= min(prior1, 1 - prior1):  # Deciding by the prior alone reaches the target.
        n = n_low = n_high = 1
    elif n_low is None:
        reason = f"with neurons like the recorded ones, n = {count_limit:,} is too few"
    elif target < resolution:
        reason = (
            f"these trials can't show an error below {resolution:.2g}; "
            f"an error of {target:g} requires more trials"
        )
    elif n is None:
        reason = (
            f"the neurons needed are at least {n_low:,}, and the recording can't tell "
            f"whether {count_limit:,} are enough"
        )
    is_extrapolation_unavailable = (
        not curve.extrapolated.any() and (max_count or np.inf) > recorded_count
    )
    if reason and is_extrapolation_unavailable and target >= resolution:
        reason += (
            f"; extrapolation requires {MIN_EXTRAPOLATED_NEURONS} recorded neurons "
            "and an error that is clearly below chance"
        )
    if reason:
        n = None
    elif n_high is None:
        reason = (
            f"the recording can't exclude an error floor above {target:g}, so n has no upper bound"
        )
    return EstimatedNeeded(
        n,
        np.nan,
        reason,
        n_low=count_limit + 1 if n_low is None else n_low,
        n_high=n_high,
        extrapolated=n is not None and n > recorded_count,
        target_error=target,
        curve=curve,
    )
