"""Cell metrics: ocular dominance, interocular matching and disparity tuning.

A cell's energy is a quadratic form, so its mean response to white noise is the sum of its
responses to unit impulses. The metrics are therefore exact and require no sampling.
"""

from collections.abc import Callable

import numpy as np
import torch

from stereodev.data.batch import GREY

# Maps the left and right contrast images, each of shape (item_count, image_width), to energies of
# shape (cell_count, item_count).
ResponseFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]


def make_response_function(cells: torch.nn.Module) -> ResponseFunction:
    """Wrap `cells.compute_energy` as a NumPy function of the left and right contrast images."""

    @torch.no_grad()
    def compute_energy(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        images = (torch.tensor(GREY + eye, dtype=torch.float32) for eye in (left, right))
        return cells.compute_energy(*images).double().numpy()  # type: ignore[operator]

    return compute_energy


@np.errstate(all="ignore")  # The metrics are NaN for a cell with zero response.
def measure_cells(
    compute_response: ResponseFunction, image_width: int, disparities: np.ndarray
) -> dict[str, np.ndarray]:
    """Return a dict that maps each metric name to an array with one value per cell.

    The tuning curves are evaluated at `disparities`, which are in pixels.
    """
    curves = compute_tuning_curves(compute_response, image_width, disparities)
    maximum, minimum = curves.max(1), curves.min(1)
    return {
        "ocular_dominance": compute_ocular_dominance(compute_response, image_width),
        "eye_match": compute_eye_match(compute_response, image_width),
        "tuning": (maximum - minimum) / (maximum + minimum),
        "preferred_disparity": disparities[curves.argmax(1)],
    }


def compute_ocular_dominance(compute_response: ResponseFunction, image_width: int) -> np.ndarray:
    """Return each cell's ocular dominance index, (L − R) / (L + R).

    L and R are the mean responses to white noise in only the left eye and only the right eye. The
    index is +1 for a cell that responds only to the left eye.
    """
    left, right = (
        response.sum(1)
        for response in _compute_monocular_responses(compute_response, np.eye(image_width))
    )
    return (left - right) / (left + right)


def compute_eye_match(compute_response: ResponseFunction, image_width: int) -> np.ndarray:
    """Return the correlation between the spatial-frequency tuning curves of the two eyes.

    A pixelwise comparison of the receptive fields would count a preferred disparity as a mismatch.
    """
    angle = (
        2
        * np.pi
        * np.outer(np.arange(1, (image_width + 1) // 2), np.arange(image_width))
        / image_width
    )
    gratings = np.concatenate([np.cos(angle), np.sin(angle)])
    left, right = (
        np.sqrt(response.reshape(len(response), 2, -1).mean(1))
        for response in _compute_monocular_responses(compute_response, gratings)
    )
    left, right = left - left.mean(1, keepdims=True), right - right.mean(1, keepdims=True)
    return (left * right).sum(1) / np.linalg.norm(left, axis=1) / np.linalg.norm(right, axis=1)


def compute_tuning_curves(
    compute_response: ResponseFunction, image_width: int, disparities: np.ndarray
) -> np.ndarray:
    """Return each cell's mean energy for random-dot stereograms at the integer `disparities`.

    The result has shape (cell_count, disparity_count).
    """
    impulses = np.eye(image_width)
    return np.stack(
        [compute_response(impulses, np.roll(impulses, d, axis=1)).sum(1) for d in disparities], 1
    )


def _compute_monocular_responses(
    compute_response: ResponseFunction, images: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    blank = np.zeros_like(images)
    return compute_response(images, blank), compute_response(blank, images)
