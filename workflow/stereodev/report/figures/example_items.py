"""Generation of the example items that the `stimuli` figure shows.

This module is separate so that `stereodev.run` can import it without importing matplotlib.
"""

from typing import TYPE_CHECKING

from stereodev.data.batch import StereoRows
from stereodev.data.sources import ScenePools, create_source

if TYPE_CHECKING:
    from stereodev.config.config import Config


def generate_example_items(config: Config, pools: ScenePools) -> dict[str, StereoRows]:
    """Return the test items of seed 0 for each data set of `config`."""
    return {
        name: create_source(name, config, pools).draw_splits(0)["test"] for name in config.datasets
    }
