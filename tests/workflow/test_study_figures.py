"""Tests that compare `Study.plot` with the figures that the workflow publishes."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image

import stereodev


def test_figures_property_lists_every_published_figure(completed_project):
    published = {path.stem for path in completed_project.results.glob("figures/*.png")}
    assert set(stereodev.load(completed_project.results).figures) == published


# These figures have inputs that are recomputed, optional, or named differently in their rule.
@pytest.mark.parametrize("name", ["stimuli", "depth_maps", "effects", "populations"])
def test_plot_equals_published_figure(completed_project, name):
    stereodev.load(completed_project.results).plot(name).savefig(buffer := BytesIO(), format="png")
    expected = Image.open(completed_project.results / "figures" / f"{name}.png")
    assert np.array_equal(Image.open(buffer), expected)
