"""Valid stimulus functions, and wrappers that each introduce one error into such a function."""

from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter1d

from stereodev.config.stimuli import StimulusSettings
from stereodev.data.generators import GENERATORS


def roll_rows(images, shifts):
    columns = np.arange(images.shape[1]) - np.rint(shifts).astype(int)[:, None]
    return np.take_along_axis(images, columns % images.shape[1], axis=1)


def draw_dots(rng, disparity, image_width, match_probability=1.0, density=0.5):
    left = (rng.random((len(disparity), image_width)) < density).astype(float)
    right = np.where(rng.random(left.shape) < match_probability, left, 1 - left)
    return left, roll_rows(right, disparity), disparity.round()


def draw_grating(rng, disparity, image_width, period=None, polarity=1, phases=None):
    period = period or image_width / rng.integers(3, 7, (len(disparity), 1))
    phases = rng.random(len(disparity)) if phases is None else phases
    angle = 2 * np.pi * (np.arange(image_width) / period + phases[:, None])
    shift = 2 * np.pi * disparity[:, None] / period
    return 0.5 + 0.4 * np.sin(angle), 0.5 + 0.4 * polarity * np.sin(angle - shift)


def draw_texture(rng, count, image_width, blur):
    noise = rng.standard_normal((count, image_width))
    noise = gaussian_filter1d(noise, blur, mode="wrap") if blur else noise
    return 0.5 + 0.15 * noise / noise.std()


def draw_object(
    rng, disparity, image_width, width=4, blur=0, background_slope=0, background_offset=0
):
    """Draw a textured object on a background texture that is identical for all items."""
    count = len(disparity)
    background = np.tile(draw_texture(np.random.default_rng(0), 1, image_width, blur), (count, 1))
    texture = draw_texture(rng, count, image_width, blur)
    is_object = (
        np.arange(image_width) - rng.integers(image_width, size=(count, 1))
    ) % image_width < width
    shifted_background = roll_rows(
        background, background_slope * disparity.round() + background_offset
    )
    right = np.where(
        roll_rows(is_object, disparity), roll_rows(texture, disparity), shifted_background
    )
    return np.where(is_object, texture, background), right, disparity.round()


def draw_noisy_texture(rng, disparity, image_width, blur=0, noise=0.0, right_contrast=1.0):
    left = draw_texture(rng, len(disparity), image_width, blur)
    pair = np.stack([left, 0.5 + right_contrast * (roll_rows(left, disparity) - 0.5)])
    return *(pair + noise * rng.standard_normal(pair.shape)), disparity.round()


def draw_non_periodic_texture(rng, disparity, image_width):
    wide_texture = draw_texture(rng, len(disparity), 3 * image_width, 2)
    return (
        wide_texture[:, image_width:-image_width],
        roll_rows(wide_texture, disparity)[:, image_width:-image_width],
        disparity.round(),
    )


def draw_images_from_small_set(rng, disparity, image_width, is_cyclic=False):
    images = np.random.default_rng(0).random((5, image_width))
    count = len(disparity)
    left = images[np.arange(count) % 5 if is_cyclic else rng.integers(5, size=count)]
    return left, roll_rows(left, disparity), disparity.round()


def draw_fixed_blob(rng, disparity, image_width):
    x = np.arange(image_width) - image_width / 2
    return [np.exp(-((x - side * disparity[:, None] / 2) ** 2) / 8) for side in (-1, 1)]


def draw_bar_on_black(rng, disparity, image_width):
    bar = (
        np.arange(image_width) - rng.integers(image_width, size=(len(disparity), 1))
    ) % image_width < 5
    pair = np.stack([bar, roll_rows(bar, disparity)])
    return *(pair + 0.1 * rng.standard_normal(pair.shape)), disparity.round()


def draw_target_with_distractor(rng, disparity, image_width):
    """Draw a faint target at `disparity`, and a bright blob at an independent disparity."""
    target, distractor = rng.uniform(0, image_width, (2, len(disparity), 1))

    def draw_blob(centre):
        return np.exp(
            -(
                (
                    (np.arange(image_width) - centre + image_width / 2) % image_width
                    - image_width / 2
                )
                ** 2
            )
            / 4
        )

    shifts = (0, 0), (disparity[:, None], rng.uniform(-3, 3, target.shape))
    return [0.3 + 0.2 * draw_blob(target + a) + 0.5 * draw_blob(distractor + b) for a, b in shifts]


def draw_uncorrelated_pair(function, rng, disparity, image_width):
    return function(rng, disparity, image_width)[0], function(rng, disparity, image_width)[1]


def draw_built_in_dataset(name, rng, disparity, image_width):
    # For integer generators, this range maps each quantile to the nearest integer disparity.
    settings = StimulusSettings.model_construct(
        retina=image_width, min_disparity=0, max_disparity=1
    )
    quantiles = disparity if name in ("solid", "pink") else (disparity.round() + 0.5) / 2
    return GENERATORS[name](rng, quantiles, settings)


def draw_dots_with_seeded_global_rng(rng, disparity, image_width):
    np.random.seed(rng.integers(2**32))  # noqa: NPY002
    return draw_dots(np.random, disparity, image_width)


# The images of these functions determine the disparity, so incorrect labels are detectable.
INFORMATIVE_FUNCTIONS = {
    **{name: partial(draw_built_in_dataset, name) for name in GENERATORS},
    "dots": draw_dots,
    "sparse dots": partial(draw_dots, density=0.05),
    "anticorrelated dots": partial(draw_dots, match_probability=0),
    "gratings": draw_grating,
    "smooth texture": partial(draw_noisy_texture, blur=3),
    "Gaussian noise": partial(draw_noisy_texture, noise=0.1),
    "unequal contrast": partial(draw_noisy_texture, right_contrast=0.1),
    "no wrapping": draw_non_periodic_texture,
    "small set": draw_images_from_small_set,
    "function of the disparity": draw_fixed_blob,
    "noisy bar on black": draw_bar_on_black,
}
VALID_FUNCTIONS = INFORMATIVE_FUNCTIONS | {
    "half-matched dots": partial(draw_dots, match_probability=0.5),
    "strong noise": partial(draw_noisy_texture, noise=0.8),
    "fine grating": partial(draw_grating, period=2.7),
    "coarse grating": partial(draw_grating, period=90),
    "anticorrelated grating": partial(draw_grating, period=9, polarity=-1),
    "grid of phases": lambda rng, d, n: draw_grating(rng, d, n, 20, 1, np.linspace(0, 1, len(d))),
    "small object": draw_object,
    "one-pixel object": partial(draw_object, width=1),
    "object on smooth background": partial(draw_object, width=15, blur=3),
    "background at a pedestal": partial(draw_object, width=12, blur=2, background_offset=-2),
    "background at the opposite disparity": partial(draw_object, width=16, background_slope=-1),
    "distractor": draw_target_with_distractor,
    "cyclic small set": partial(draw_images_from_small_set, is_cyclic=True),
    "uncorrelated dots": partial(draw_uncorrelated_pair, draw_dots),
    "uncorrelated gratings": partial(draw_uncorrelated_pair, partial(draw_grating, period=12)),
    "uncorrelated bars": partial(draw_uncorrelated_pair, partial(draw_built_in_dataset, "solid")),
    "rounded, labels not returned": lambda rng, d, n: draw_dots(rng, d, n)[:2],
    "rounded up, labels not returned": lambda rng, d, n: draw_dots(rng, np.ceil(d), n)[:2],
    "global generator seeded from rng": draw_dots_with_seeded_global_rng,
    "blank": lambda rng, d, n: np.full((2, len(d), n), 0.5),
}


def scale_labels(function, factor, offset=0):
    def draw_stimuli_with_scaled_labels(rng, disparity, image_width):
        left, right, labels = [*function(rng, disparity, image_width), disparity][:3]
        return left, right, factor * labels + offset

    return draw_stimuli_with_scaled_labels


def scale_shift(function, factor):
    return lambda rng, disparity, image_width: function(rng, factor * disparity, image_width)[:2]


def scale_luminances(function, factor, offset=0):
    def draw_stimuli_with_scaled_labels(rng, disparity, image_width):
        left, right, *labels = function(rng, disparity, image_width)
        return factor * left + offset, factor * right + offset, *labels

    return draw_stimuli_with_scaled_labels


def replace_rng(function, get_rng):
    return lambda rng, disparity, image_width: function(get_rng(), disparity, image_width)
