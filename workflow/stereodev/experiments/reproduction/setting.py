"""The parameter set at which the main result of Dominguez and Jacobs is reproduced.

The parameter search found these values.
"""

from typing import Any

from stereodev.config.config import Config
from stereodev.config.stimuli import PAPER_DATASETS
from stereodev.errors import InputError
from stereodev.experiments.hypotheses import can_test_paper_claims

SETTING_LABEL = "found by search and confirmed on other seeds"
# These values are applied to the default config, not to the user's config.
REPRODUCTION_PARAMETERS: dict[str, Any] = {
    "filters.sigmas": [2.8, 1.4, 0.7],
    "filters.phase_span": 5.6,
    "network.init_scale": 0.015,
    "training.iterations": [5, 5, 40],
}
REPRODUCTION_CHANGES = {
    "seeds": 100,
    "seeds_per_job": 50,
    "datasets": list(PAPER_DATASETS),
    **REPRODUCTION_PARAMETERS,
}
# A result from docs/findings.md, which a report shows if its study includes no search.
RARITY_NOTE = (
    "Such settings are rare: when we mapped 1,024, it held at none of the 510 where networks learn."
)


def is_reproduction_enabled(config: Config) -> bool:
    return config.reproduction and can_test_paper_claims(config)


def require_reproduction(config: Config) -> None:
    """Raise InputError unless the `reproduction` target can run with `config`."""
    if not is_reproduction_enabled(config):
        raise InputError(
            "reproduction: it runs only if this key is true and the study has the models and data "
            "set of one of the paper's claims"
        )


def add_reproduction_part(parts: tuple[str, ...], config: Config) -> tuple[str, ...]:
    """Return `parts`, with "reproduction" appended if that target should also run.

    It runs if `parts` includes "learning" and `config` enables the reproduction.
    """
    is_included = "learning" in parts and is_reproduction_enabled(config)
    return (*parts, "reproduction") if is_included else parts
