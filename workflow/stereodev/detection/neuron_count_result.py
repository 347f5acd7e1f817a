"""The result classes of `neurons_needed`."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from stereodev.detection.recordings.error_curve import ErrorCurve

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Needed:
    """The minimum number of neurons that provably reaches a target error.

    Attributes
    ----------
    n : int or None
        The number of neurons, or None if no permitted number reaches the target.
    log_floor : float
        The natural logarithm of the error floor, as from `error_floor`; -inf if there is none.
    reason : str
        Why `n` is None; empty otherwise.
    """

    n: int | None
    log_floor: float
    reason: str = ""


@dataclass(frozen=True, kw_only=True)
class EstimatedNeeded(Needed):
    """The number of neurons that reaches a target error, estimated from a recording.

    Attributes
    ----------
    n : int or None
        The estimate, or None if the recording doesn't support one.
    reason : str
        Why `n` is None or has no upper bound; empty otherwise.
    log_floor : float
        NaN, since a recording doesn't determine the error of infinitely many neurons.
    n_low : int
        The lower confidence bound of `n`, at the recording's `confidence`.
    n_high : int or None
        The upper confidence bound of `n`, or None if the interval is unbounded.
    extrapolated : bool
        Whether `n` exceeds the number of recorded neurons.
    target_error : float
        The requested error probability.
    curve : ErrorCurve
        The error against the number of neurons.
    """

    n_low: int
    n_high: int | None
    extrapolated: bool
    target_error: float
    curve: ErrorCurve = field(repr=False, compare=False)

    def plot(self) -> Figure:
        """Plot the error against the number of neurons, with the target and the estimate.

        Returns
        -------
        matplotlib.figure.Figure
            A new figure with one axes, which `savefig` writes to a file.

        Examples
        --------
        >>> import numpy as np
        >>> from stereodev.detection import neurons_needed, recorded_population
        >>> noise = np.random.default_rng(0).standard_normal((2, 100, 3))
        >>> needed = neurons_needed(recorded_population(noise[0], noise[1] + 2), error=0.1)
        >>> needed.plot().axes[0].get_xlabel()
        'Neurons'
        """
        # The import is deferred because matplotlib is slow to load.
        from stereodev.detection.neuron_count_plot import plot_error_curve

        return plot_error_curve(self)
