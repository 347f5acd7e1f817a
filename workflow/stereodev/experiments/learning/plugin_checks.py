"""Validation of user-defined stimulus generators and network modules before training starts."""

import numpy as np

from stereodev.config.config import Config
from stereodev.data.batch import StereoBatch, create_random_stream
from stereodev.data.sources import ScenePools, validate_sources
from stereodev.errors import InputError
from stereodev.models.modules import create_module_factory
from stereodev.training.module_checks import CHECKED_ITEM_COUNT, validate_module


def validate_plugins(config: Config, pools: ScenePools) -> None:
    """Validate the data sets and the user-defined network module of `config`.

    Raises a single InputError that lists all errors.
    """
    messages = []
    try:
        validate_sources(config, pools)
    except InputError as error:
        messages.append(str(error))
    try:
        _validate_user_module(config)
    except InputError as error:
        messages.append(str(error))
    if messages:
        raise InputError("\n".join(messages))


def _validate_user_module(config: Config) -> None:
    if config.network.is_plugin:
        shape = (2, CHECKED_ITEM_COUNT, config.stimuli.retina)
        left, right = create_random_stream(0, "check").random(shape)
        batch = StereoBatch.from_eyes(left, right, disparity=np.zeros(CHECKED_ITEM_COUNT))
        validate_module(create_module_factory(config), batch)
