"""Settings of the binocular energy filters."""

import math
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from stereodev.config.base import (
    Float,
    Int,
    Section,
    define_setting,
    is_blank,
    match_choice,
    parse_list,
    require_choice,
)

BANDS = ("low", "medium", "high")
MAX_BANDS = 32
CYCLES_PER_SIGMA = 0.3125

Frequency = Annotated[Float, Field(gt=0, le=0.5)]
Width = Annotated[Float, Field(ge=0.1)]
Shift = Annotated[Float, Field(ge=-1024, le=1024)]


def get_band_indices(bands: tuple[str, ...] | None, count: int) -> list[int]:
    """Return the zero-based indices of `bands` in a filter bank with `count` bands.

    If `bands` is None, all indices are returned. `low` is the first band, `high` is the last band,
    and `medium` selects all other bands.
    """
    if bands is None:
        return list(range(count))
    indices_by_name = dict(zip(BANDS, ([0], list(range(1, count - 1)), [count - 1]), strict=True))
    indices_by_name |= {str(index + 1): [index] for index in range(count)}
    if indices := {
        index
        for band in bands
        for index in indices_by_name[match_choice(band, indices_by_name, "band")]
    }:
        return sorted(indices)
    raise ValueError(f"the band `medium` needs three or more filters.frequencies, got {count}")


class FilterSettings(Section):
    """Settings of the binocular energy filters, which compute the network's inputs.

    This immutable pydantic model is the `filters` section of the config. Each parameter is also
    an attribute.

    Parameters
    ----------
    frequencies : tuple of float, default (0.0625, 0.125, 0.25)
        Spatial frequency ω of each band in ascending order, in cycles per pixel.
    sigmas : tuple of float, default (5.0, 2.5, 1.25)
        Standard deviation σ of each band's envelope, in pixels. If the number of bands is not
        three, the default is 0.3125 / ω.
    locations : int, default 35
        Number of receptive fields, evenly spaced around the retina.
    phase_offsets : int, default 10
        Number of phase offsets δφ per location, band and position shift.
    phase_span : float, default π / 2
        Magnitude of the largest phase offset, in radians.
    phase_sign : {"negative", "positive", "both"}, default "negative"
        Sign of the phase offsets. Negative offsets prefer rightward shifts.
    position_shifts : tuple of float, default (0.0,)
        Rightward shifts of the right eye's receptive field, in pixels.
    exponent : float, default 1.0
        Power to which the energy is raised.
    mean_luminance : {"removed", "kept"}, default "removed"
        Whether 0.5 is subtracted from the images before filtering.
    normalisation : {"softmax", "divisive", "invariant"}, default "softmax"
        Normalisation over the offsets of one location and band.
    temperature : float, default 0.001
        Energy scale of the normalisation.

    Raises
    ------
    pydantic.ValidationError
        If a key is unknown or a value is invalid. It is a subclass of ValueError.

    Examples
    --------
    >>> from stereodev.settings.filters import FilterSettings
    >>> FilterSettings(phase_offsets=4).shape
    (3, 4, 35)
    """

    frequencies: Annotated[tuple[Frequency, ...], BeforeValidator(parse_list)] = define_setting(
        (0.0625, 0.125, 0.25),
        "Frequency ω of each band, in ascending order. The octave spacing has the origin *related*",
        unit="cycles per pixel",
        min_length=1,
        max_length=MAX_BANDS,
    )
    sigmas: Annotated[tuple[Width, ...], BeforeValidator(parse_list)] = define_setting(
        (5.0, 2.5, 1.25),
        "Standard deviation σ of each band's envelope. "
        f"If omitted and the number of bands is not three: {CYCLES_PER_SIGMA} / ω",
        unit="pixels",
    )
    locations: Int = define_setting(
        35,
        "Number of receptive fields, evenly spaced around the retina",
        origin="paper",
        ge=1,
        le=1024,
    )
    phase_offsets: Int = define_setting(
        10, "Number of phase offsets δφ per location and band", origin="paper", ge=2, le=128
    )
    phase_span: Float = define_setting(
        math.pi / 2,
        "The offsets are evenly spaced from 0 to this magnitude",
        unit="radians",
        gt=0,
        le=math.tau,
    )
    phase_sign: Annotated[str, require_choice("sign", "negative", "positive", "both")] = (
        define_setting(
            "negative",
            "Sign of the offsets: `negative` suits rightward shifts, `positive` leftward ones. "
            "With `both` they range from −phase_span to phase_span",
        )
    )
    position_shifts: Annotated[tuple[Shift, ...], BeforeValidator(parse_list)] = define_setting(
        (0.0,),
        "Rightward shifts of the right eye's field. Each is combined with every phase offset",
        unit="pixels",
        min_length=1,
        max_length=64,
    )
    exponent: Float = define_setting(1.0, "Power to which the energy is raised", gt=0, le=8)
    mean_luminance: Annotated[str, require_choice("choice", "removed", "kept")] = define_setting(
        "removed", "`removed` subtracts 0.5 from the images first; `kept` does not"
    )
    normalisation: Annotated[
        str, require_choice("normalisation", "softmax", "divisive", "invariant")
    ] = define_setting(
        "softmax",
        "Over the offsets of one location and band: `softmax` of energy / temperature, "
        "or `divisive`: energy / (temperature + summed energy). "
        "`invariant` is the softmax after each pair is scaled to full contrast",
        origin="related",
    )
    temperature: Float = define_setting(
        0.001,
        "Energy scale of the normalisation, selected using only the error of ND",
        unit="energy",
        ge=1e-12,
    )

    @model_validator(mode="before")
    @classmethod
    def _derive_default_sigmas(cls, raw_section: Any) -> Any:
        with suppress(AttributeError, KeyError, TypeError, ValueError, ZeroDivisionError):
            values = {
                key.lower(): value
                for key, value in raw_section.items()
                if value and not is_blank(value)
            }
            frequencies = parse_list(values["frequencies"])
            if "sigmas" not in values and len(frequencies) != len(BANDS):
                return raw_section | {"sigmas": [CYCLES_PER_SIGMA / float(f) for f in frequencies]}
        return raw_section

    @model_validator(mode="after")
    def _validate_sigma_count(self) -> Self:
        if len(self.sigmas) != len(self.frequencies):
            raise ValueError(
                f"give {len(self.frequencies)} sigmas, one for each frequency; "
                f"got {len(self.sigmas)}"
            )
        return self

    @field_validator("frequencies")
    @classmethod
    def _validate_frequency_order(cls, frequencies: tuple[float, ...]) -> tuple[float, ...]:
        if list(frequencies) != sorted(frequencies):
            raise ValueError(
                f"must be in ascending order, with sigmas in that order; got {list(frequencies)}"
            )
        return frequencies

    @property
    def shape(self) -> tuple[int, int, int]:
        """The shape of the filter bank: (band_count, offset_count, location_count).

        `offset_count` is the number of phase offsets times the number of position shifts.
        """
        return len(self.frequencies), len(self.position_shifts) * self.phase_offsets, self.locations

    @property
    def band_names(self) -> tuple[str, ...]:
        """The names of the bands.

        They are "low", "medium" and "high" if there are three bands, and otherwise "1", "2" and so
        on.
        """
        count = len(self.frequencies)
        return BANDS if count == len(BANDS) else tuple(str(index + 1) for index in range(count))

    @property
    def phase_ends(self) -> tuple[float, float]:
        """The first and the last phase offset δφ, in radians."""
        span = self.phase_span
        return {"negative": (0, -span), "positive": (0, span), "both": (span, -span)}[
            self.phase_sign
        ]

    @property
    def preferred_range(self) -> tuple[float, float]:
        """The lowest and the highest preferred disparity of the filters, in pixels.

        The preferred disparity of a filter is its position shift minus δφ / 2πω.
        """
        phase_disparities = [-end / (math.tau * self.frequencies[0]) for end in self.phase_ends]
        shifts = self.position_shifts
        return min(shifts) + min(phase_disparities), max(shifts) + max(phase_disparities)
