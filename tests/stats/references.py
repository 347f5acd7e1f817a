"""Reference implementations from third-party libraries."""

from unittest.mock import patch

from statsmodels.stats.multitest import multipletests


def compute_reference_holm(p_values):
    """Return the Holm-adjusted `p_values` as computed by statsmodels.

    `gc.collect` is patched because statsmodels calls it every time, which is slow.
    """
    with patch("gc.collect"):
        return multipletests(p_values, method="holm")[1]
