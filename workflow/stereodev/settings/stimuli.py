"""Public import path of `StimulusSettings`."""

from stereodev.config.stimuli import StimulusSettings

__all__ = ["StimulusSettings"]
