"""Settings of the `populations` target."""

from math import prod
from typing import Annotated, Any

from pydantic import Field, field_validator

from stereodev.config.base import Float, Int, Section, define_setting, parse_list

NeuronCount = Annotated[Int, Field(ge=1, le=100_000)]
LIST_KEYS = (
    "neuron_counts",
    "target_errors",
    "threshold_bits",
    "threshold_counts",
    "cell_counts",
    "disparities",
)
LENGTH_LIMITS: dict[str, Any] = {"min_length": 1, "max_length": 100}
MAX_CELLS = 4000
MAX_CELL_TRIALS = 80_000_000  # Each pair of a cell and a trial stores four float32 responses.


class PopulationSettings(Section):
    """Settings of the populations of heterogeneous, spiking and correlated neurons.

    The sensor model and the prior probability come from the `detector` section.
    """

    step: Float = define_setting(
        0.2, "Disparity that the tuned neurons discriminate from 0", unit="pixels", ge=1e-4, le=100
    )
    width: Float = define_setting(
        1.0, "Standard deviation of a tuning curve", unit="pixels", ge=0.01, le=100
    )
    span: Float = define_setting(
        3.0, "Preferred disparities range from −span to span", unit="pixels", ge=0, le=100
    )
    peak: Float = define_setting(10.0, "Height of a tuning curve", unit="spikes", ge=0, le=10_000)
    baseline: Float = define_setting(
        1.0, "Firing rate far from the peak", unit="spikes", ge=0.001, le=10_000
    )
    correlation: Float = define_setting(
        0.1, "Noise correlation of all pairs, in the kinds `correlated` and `shared`", ge=0, le=1
    )
    jitter: Float = define_setting(
        0.05,
        "Standard deviation of the disparity jitter that all neurons share, in the kind `jitter`",
        unit="pixels",
        ge=0,
        le=100,
    )
    neuron_counts: tuple[NeuronCount, ...] = define_setting(
        (1, 3, 10, 30, 100, 300, 1000, 3000),
        "Population sizes at which each kind is evaluated",
        **LENGTH_LIMITS,
    )
    target_errors: tuple[Annotated[Float, Field(gt=0, lt=1)], ...] = define_setting(
        (0.25, 0.1, 0.01, 0.001),
        "Error probabilities for which to find the minimum number of neurons",
        validate_default=True,
        **LENGTH_LIMITS,
    )
    threshold_bits: tuple[Annotated[Int, Field(ge=1, le=4)], ...] = define_setting(
        (1, 2),
        "Quantisers whose thresholds are fitted to each population size",
        unit="bits",
        **LENGTH_LIMITS,
    )
    threshold_counts: tuple[NeuronCount, ...] = define_setting(
        (1, 2, 3, 4, 6, 10, 20),
        "Population sizes to which the thresholds are fitted",
        **LENGTH_LIMITS,
    )

    cell_counts: tuple[Annotated[Int, Field(ge=1, le=MAX_CELLS)], ...] = define_setting(
        (16, 32, 64, 128, 350, 1050),
        "Numbers of energy cells to decode. A count above a band's size selects the entire band",
        **LENGTH_LIMITS,
    )
    disparities: tuple[Annotated[Float, Field(gt=0, le=100)], ...] = define_setting(
        (0.5, 1.0, 2.0, 3.0),
        "Disparities that the cells discriminate from 0",
        unit="pixels",
        **LENGTH_LIMITS,
    )
    pixel_noise: Float = define_setting(
        0.5, "Standard deviation of the noise in each eye", unit="luminance", ge=0, le=100
    )
    spikes: Float = define_setting(
        5.0, "Mean spike count of a band's cells", unit="spikes", gt=0, le=10_000
    )
    trials: Int = define_setting(
        2000,
        "Trials per disparity for fitting a decoder. The same number is used to test it",
        ge=20,
        le=20_000,
    )
    criterion: Float = define_setting(
        0.25, "Error probability that defines the stereo threshold", gt=0, lt=0.5
    )
    seed: Int = define_setting(
        0, "Seed of the trials, the sampling of cells and the simulations", ge=0, lt=2**63
    )

    _coerce_lists = field_validator(*LIST_KEYS, mode="before")(parse_list)

    @field_validator(*LIST_KEYS)
    @classmethod
    def _sort_unique_values(cls, values: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(sorted(set(values)))

    def count_decoded_cells(self, shape: tuple[int, int, int]) -> int:
        """Return an upper bound on the number of distinct cells that the decoders read.

        `shape` is the shape of the filter bank. Cells are sampled once from each band and once from
        all bands together.
        """
        return min(prod(shape), (shape[0] + 1) * self.cell_counts[-1])
