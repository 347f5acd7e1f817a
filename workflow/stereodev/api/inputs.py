"""The plug-in and scene files that a study reads in addition to its config."""

from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stereodev.api.plugin_copy import PluginCopy
from stereodev.config.config import Config
from stereodev.data.scenes.sheet import read_sheet
from stereodev.io.paths import compute_file_digest
from stereodev.plugins.fingerprints import Fingerprints
from stereodev.plugins.loading import PluginSource, activate_plugins

BUILT_IN_SCENE = "motorcycle"


@dataclass(frozen=True)
class StudyInputs:
    """The directory of a study's input files, and the plug-ins and scenes that the study used."""

    directory: Path  # the base directory of the config's relative paths
    plugins: PluginCopy | None = None  # None if there are no plug-ins or no stored copy
    scenes: Mapping[str, Any] = field(default_factory=dict)  # from `fingerprint_scenes`

    @property
    def fingerprints(self) -> Fingerprints:
        return self.plugins.fingerprints if self.plugins else {}

    @property
    def plugin_source(self) -> PluginSource:
        return self.plugins.load_plugins if self.plugins else self.directory

    @contextmanager
    def activate_plugin_source(self) -> Iterator[None]:
        """Resolve plug-in references in `plugins`, or in `directory` if `plugins` is None."""
        with (
            activate_plugins(self.plugins.load_plugins()) if self.plugins else chdir(self.directory)
        ):
            yield


class StudyConfig(Config):
    """A `Config` that also stores the `StudyInputs` of its study.

    `stereodev.run` uses `inputs` to locate the plug-ins and scenes when it reruns the config.
    """

    _inputs: StudyInputs

    @classmethod
    def from_config(cls, config: Config, inputs: StudyInputs) -> StudyConfig:
        study_config = cls.model_construct(config.model_fields_set, **dict(config))
        study_config._inputs = inputs
        return study_config

    @property
    def inputs(self) -> StudyInputs:
        return self._inputs

    def __eq__(self, other: object) -> bool:
        """Compare the settings and ignore `inputs`, so that `other` may be a plain `Config`."""
        return dict(self) == dict(other) if isinstance(other, Config) else NotImplemented


def fingerprint_scenes(sheet: Path | None) -> dict[str, Any]:
    """Return the rows of `sheet` by scene name, with each path replaced by the file's digest.

    The result is stored under the key `scenes` in `provenance.json`.
    """
    if not sheet:
        return {BUILT_IN_SCENE: {}}
    return {
        scene.name: {
            "scene": {
                column: compute_file_digest(cell) if isinstance(cell, Path) else cell
                for column, cell in scene
            }
        }
        for scene in sorted(read_sheet(sheet), key=lambda scene: scene.name)
    }
