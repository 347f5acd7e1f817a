"""Settings of the two-arm detector."""

from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from stereodev.config.base import Float, Int, Section, define_setting, parse_list

# A simulation samples one grey level per sensor and spot. Sampling this many values takes minutes.
MAX_MEASUREMENTS = 2_000_000_000
MAX_IMAX_WEIGHTS = 2048
MAX_IMAX_SPOTS = 1_000_000

Bits = Annotated[Int, Field(ge=1, le=6)]
GreyLevel = Annotated[Float, Field(ge=-1e6, le=1e6)]
SensorCount = Annotated[Int, Field(ge=1, le=1_000_000)]
Probability = Annotated[Float, Field(gt=0, lt=1)]
COUNT_KEYS = ("bits", "sensor_counts", "monte_carlo_counts", "imax_counts", "depth_counts")
LENGTH_LIMITS: dict[str, Any] = {"min_length": 1, "max_length": 2000}


class DetectorSettings(Section):
    """Settings of Gross's detector, whose two arms of noisy sensors classify a spot.

    Each arm decides whether the spot is empty or filled.
    """

    means: tuple[GreyLevel, GreyLevel] = define_setting(
        (0.0, 1.0), "Mean grey level of an empty and of a filled spot"
    )
    sigma: Float = define_setting(
        1.0, "Standard deviation of a sensor's noise", unit="grey levels", ge=1e-6, le=1e6
    )
    flip: Float = define_setting(0.0, "Probability that the channel flips a bit", ge=0, le=1)
    prior1: Float = define_setting(0.5, "Prior probability that a spot is filled", gt=0, lt=1)
    bits: tuple[Bits, ...] = define_setting(
        (1, 2, 3), "Quantisers to compare", unit="bits", **LENGTH_LIMITS
    )
    thresholds: tuple[tuple[GreyLevel, ...], ...] = define_setting(
        (),
        "Custom quantisers, each a list of 2^bits − 1 thresholds; the others are optimised",
        unit="grey levels",
    )
    sensor_counts: tuple[SensorCount, ...] = define_setting(
        (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 150, 200, 300, 500, 700, 1000),
        "Sensors per arm for the theory and for importance sampling",
        **LENGTH_LIMITS,
    )
    target_errors: tuple[Probability, ...] = define_setting(
        (1e-1, 1e-2, 1e-3, 1e-6, 1e-9, 1e-12),
        "Error probabilities for which to find the minimum number of sensors",
        **LENGTH_LIMITS,
    )
    seed: Int = define_setting(0, "Seed of the detector's simulations", ge=0, lt=2**63)

    monte_carlo_counts: tuple[SensorCount, ...] = define_setting(
        (1, 3, 10, 30, 100),
        "Sensors per arm at which the physical chain is simulated",
        **LENGTH_LIMITS,
    )
    monte_carlo_trials: Int = define_setting(
        20_000, "Trials per estimate, plain or importance-sampled", ge=100, le=100_000_000
    )
    confidence: Float = define_setting(0.95, "Level of the Monte Carlo intervals", ge=0.5, lt=1)

    imax_counts: tuple[SensorCount, ...] = define_setting(
        (1, 3, 7, 15, 31),
        "Sensors per arm for Imax, one job each; odd counts avoid ties",
        min_length=1,
        max_length=100,
    )
    imax_seeds: Int = define_setting(5, "Imax runs per sensor count and quantiser", ge=1, le=1000)
    imax_train_spots: Annotated[Int, Field(ge=10, le=MAX_IMAX_SPOTS)] | None = define_setting(
        None,
        "Unlabelled training spots for Imax. If omitted: 10,000, and more for many weights, "
        "a weak signal or unequal priors",
    )
    imax_test_spots: Int = define_setting(
        20_000, "Held-out test spots for Imax", ge=10, le=100_000_000
    )
    imax_tolerance: Float = define_setting(
        0.05,
        "Maximum relative difference in information at which Imax agrees with theory",
        gt=0,
        lt=1,
    )

    stereogram_size: Int = define_setting(
        96, "Side length of a stereogram", unit="spots", ge=16, le=1024
    )
    stereogram_max_shift: Int = define_setting(
        4, "Maximum absolute value of the candidate disparities", unit="spots", ge=1, le=64
    )
    depth_window: Int = define_setting(
        7, "Side length of the window that pools hits. It must be odd", unit="spots", ge=1
    )
    depth_counts: tuple[SensorCount, ...] = define_setting(
        (1, 2, 4, 8, 16, 32), "Sensors per arm for the depth maps", min_length=1, max_length=100
    )
    stereograms: Int = define_setting(
        5, "Stereograms per depth accuracy and tuning curve", ge=1, le=1000
    )
    dot_density: Float = define_setting(
        0.25, "Fraction of spots with a dot, for tuning curves", gt=0, le=1
    )

    _coerce_lists = field_validator(*COUNT_KEYS, "target_errors", mode="before")(parse_list)

    @field_validator(*COUNT_KEYS)
    @classmethod
    def _sort_unique_values(cls, values: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(sorted(set(values)))

    @model_validator(mode="after")
    def _validate_quantisers(self) -> Self:
        sizes = [len(quantiser) for quantiser in self.thresholds]
        allowed = [2**bits - 1 for bits in self.bits]
        if len(set(sizes)) < len(sizes) or not set(sizes) <= set(allowed):
            raise ValueError(
                f"thresholds takes at most one list per entry of bits, of lengths {allowed}, "
                f"got lengths {sizes}"
            )
        if any(list(quantiser) != sorted(quantiser) for quantiser in self.thresholds):
            raise ValueError(f"thresholds must not decrease, got {self.thresholds}")
        if abs(self.means[1] - self.means[0]) > 1e4 * self.sigma:
            raise ValueError(
                "sigma must be at least 1/10,000 of the distance between the means "
                f"{list(self.means)}, got {self.sigma:g}"
            )
        return self

    @model_validator(mode="after")
    def _validate_stereograms(self) -> Self:
        if self.depth_window % 2 == 0 or self.depth_window > self.stereogram_size:
            raise ValueError(
                f"depth_window must be odd and at most stereogram_size ({self.stereogram_size}), "
                f"got {self.depth_window}"
            )
        if 4 * self.stereogram_max_shift > self.stereogram_size:
            raise ValueError(
                "stereogram_max_shift must be at most a quarter of stereogram_size "
                f"({self.stereogram_size}), got {self.stereogram_max_shift}"
            )
        return self

    @model_validator(mode="after")
    def _validate_simulation_sizes(self) -> Self:
        if (weight_count := self.imax_counts[-1] * 2 ** self.bits[-1]) > MAX_IMAX_WEIGHTS:
            raise ValueError(
                f"imax_counts × 2^bits must be at most {MAX_IMAX_WEIGHTS} weights, "
                f"got {weight_count}"
            )
        imax_spots = self.imax_seeds * ((self.imax_train_spots or 10_000) + self.imax_test_spots)
        depth_spots = self.stereograms * self.stereogram_size**2
        measurements = {
            "monte_carlo_counts × monte_carlo_trials": (
                sum(self.monte_carlo_counts) * self.monte_carlo_trials
            ),
            "the number of sensor_counts × 2^bits × monte_carlo_trials": (
                len(self.sensor_counts) * 2 ** self.bits[-1] * self.monte_carlo_trials
            ),
            "imax_counts × imax_seeds × spots": self.imax_counts[-1] * imax_spots,
            "depth_counts × stereograms × stereogram_size²": sum(self.depth_counts) * depth_spots,
        }
        for keys, size in measurements.items():
            if size > MAX_MEASUREMENTS:
                raise ValueError(f"{keys} is {size:,}; the limit is {MAX_MEASUREMENTS:,}")
        return self
