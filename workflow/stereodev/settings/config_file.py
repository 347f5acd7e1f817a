"""Public import path of `read_config`."""

from stereodev.config.config_file import read_config

__all__ = ["read_config"]
