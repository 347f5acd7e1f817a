"""Public import path of `FilterSettings`."""

from stereodev.config.filters import FilterSettings

__all__ = ["FilterSettings"]
