"""Public functions for stimuli, disparity maps, energy filters and tuning curves."""

from stereodev.data.loading import draw_items
from stereodev.data.scenes.images import read_disparity
from stereodev.evaluation.tuning import disparity_tuning
from stereodev.transforms.energy import binocular_energy

__all__ = ["binocular_energy", "disparity_tuning", "draw_items", "read_disparity"]
