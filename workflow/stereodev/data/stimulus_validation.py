"""Validate the randomness, luminances and labels of a user-defined stimulus function.

Validation uses separate random streams, so it does not change the items of any seed. A check fails
only on positive evidence of an error, so images that contain no information about their labels are
accepted.
"""

import random
import sys
from collections.abc import Callable, Iterator

import numpy as np

from stereodev.data.batch import GREY, StereoRows, create_random_stream
from stereodev.data.shift_estimation import find_conflicting_shift
from stereodev.errors import InputError

BATCH_SIZE = 128
BATCH_COUNT = 3
# The call is repeated, because a function may draw only one bit per call from a generator other
# than `rng`.
REPEAT_COUNT, REPEAT_BATCH_SIZE = 16, 8
TOLERANCE = 1e-9
MAX_RMS_CONTRAST = 2  # about mid-grey; black and white dots have an RMS contrast of 0.5

# The second argument is each item's quantile in the disparity range, from 0 to 1.
type StimulusGenerator = Callable[[np.random.Generator, np.ndarray], StereoRows]


def validate_stimulus_function(generate: StimulusGenerator, name: str, seed: int = 0) -> None:
    """Raise an InputError if `generate` has invalid randomness, luminances or labels.

    The message has one line per error, and each line starts with `name`.
    """
    batches = [sample_batch(generate, seed, index) for index in range(BATCH_COUNT)]
    batch = StereoRows(*map(np.concatenate, zip(*batches, strict=True)))
    errors = [*_check_randomness(generate, seed), *_check_luminances(batch), *_check_labels(batch)]
    if errors:
        raise InputError("\n".join(f"{name} {error}." for error in errors))


def validate_reloaded_function(
    generate: StimulusGenerator, reloaded: StimulusGenerator, name: str
) -> None:
    """Raise an InputError if `generate` and its reimported copy `reloaded` give different items."""
    if not are_batches_equal(sample_batch(generate, 0, 0), sample_batch(reloaded, 0, 0)):
        raise InputError(
            f"{name} returns different items each time its file is imported, so two runs would "
            "differ. Create random constants with a fixed seed, as in `np.random.default_rng(0)`."
        )


def sample_batch(
    generate: StimulusGenerator, seed: int, index: int, count: int = BATCH_SIZE
) -> StereoRows:
    """Sample `count` items at random disparities, from a stream keyed by `seed` and `index`."""
    rng = create_random_stream(seed, "stimulus validation", str(index))
    return generate(rng, rng.random(count))


def are_batches_equal(first: StereoRows, second: StereoRows) -> bool:
    return all(np.allclose(a, b, 0, TOLERANCE) for a, b in zip(first, second, strict=True))


def _check_randomness(generate: StimulusGenerator, seed: int) -> Iterator[str]:
    states = _get_global_rng_states()
    first, *repeats = (
        sample_batch(generate, seed, 0, REPEAT_BATCH_SIZE) for _ in range(REPEAT_COUNT)
    )
    # A larger batch detects events with a low probability per item.
    pairs = [(first, repeat) for repeat in repeats]
    pairs.append((sample_batch(generate, seed, 0), sample_batch(generate, seed, 0)))
    if not all(are_batches_equal(*pair) for pair in pairs):
        used_libraries = [
            key for key, state in _get_global_rng_states().items() if states.get(key) != state
        ]
        cause = (
            f"draws from the global generator of {' and '.join(used_libraries)}"
            if used_libraries
            else "uses another generator, such as an unseeded `default_rng()`, or keeps state"
        )
        yield (
            f"returns different items for the same `rng`, so two runs would differ: it {cause}. "
            "Draw only from the `rng` argument, or seed other generators with `rng.integers(2**32)`"
        )
    elif _depends_on_item_index(generate, seed):
        yield (
            "returns the same sequence of images for every `rng`, so splits and seeds would share "
            "their images: it seeds its own generator, or always takes the first images of a list. "
            "Draw only from the `rng` argument"
        )


def _get_global_rng_states() -> dict[str, object]:
    _, key, position, *_ = np.random.get_state()  # noqa: NPY002
    states = {"`np.random`": (np.asarray(key).tobytes(), position), "`random`": random.getstate()}
    if torch := sys.modules.get("torch"):
        return {**states, "`torch`": torch.get_rng_state().numpy().tobytes()}
    return {**states}


def _depends_on_item_index(generate: StimulusGenerator, seed: int) -> bool:
    """Return whether most images from `generate` depend on their batch index instead of on `rng`.

    The test batches contain only two distinct disparities. This prevents false positives for images
    that depend only on the disparity or that come from a small set.
    """
    first, second, half_size = (
        generate(
            create_random_stream(seed, "stimulus validation", "index", str(call)),
            np.repeat([0.25, 0.75], count // 2),
        )
        for call, count in enumerate((BATCH_SIZE, BATCH_SIZE, BATCH_SIZE // 2))
    )
    indices = np.arange(BATCH_SIZE)
    for eye in (0, 1):
        if np.mean(_find_nearest_images(second[eye], first[eye]) == indices) > 0.5:
            # A uniform grid, such as a `linspace` of phases, scales with the batch size.
            grid_error = np.abs(_find_nearest_images(half_size[eye], first[eye]) - indices[::2])
            if np.median(grid_error) > 2:
                return True
    return False


def _find_nearest_images(queries: np.ndarray, images: np.ndarray) -> np.ndarray:
    """Return the index of the nearest row of `images` for each row of `queries`.

    A tie gives the lowest index.
    """
    return np.array([np.square(images - query).sum(axis=1).argmin() for query in queries])


def _check_luminances(batch: StereoRows) -> Iterator[str]:
    """Yield an error message if the luminances of `batch` are not on a scale from 0 to 1.

    Values slightly outside that range are accepted, because noise or high contrast can cause them.
    """
    is_too_dark = 0 < np.abs(batch[:2]).max() <= 1.001 / 255
    for eye, images in (("left", batch.left), ("right", batch.right)):
        if is_too_dark or np.sqrt(np.mean((images - GREY) ** 2)) > MAX_RMS_CONTRAST:
            fix = "Multiply them by 255" if is_too_dark else "Divide them by white, such as 255"
            yield (
                f"returns `{eye}` luminances from {images.min():.3g} to {images.max():.3g} with "
                f"mean {images.mean():.3g}, but black is 0, grey 0.5 and white 1. {fix}"
            )
            return


def _check_labels(batch: StereoRows) -> Iterator[str]:
    labels, image_width = batch.disparity, batch.left.shape[1]
    # Allow one extra pixel, because rounding may move a label just above half of the image width.
    if np.abs(labels).max() > image_width / 2 + 1:
        yield (
            f"returns labels from {labels.min():.3g} to {labels.max():.3g}, beyond half of the "
            f"retina of {image_width} pixels. Return the disparities in pixels"
        )
    elif shift := find_conflicting_shift(batch):
        slope, offset = float(f"{round(shift.slope, 3):.2g}") + 0, shift.offset
        if abs(slope + 1) < 0.15 and not offset:
            cause, fix = "with the wrong sign", "Negate the shift, or exchange `left` and `right`"
        else:
            cause = f"by about {slope:g} × label" + f" {offset:+g}" * bool(offset) + " pixels"
            fix = "Shift by `disparity` pixels, and return any other shifts as the third value"
        yield (
            f"shifts the right image {cause}, but `left[:, x]` must match "
            f"`right[:, x + disparity]`. {fix}"
        )
