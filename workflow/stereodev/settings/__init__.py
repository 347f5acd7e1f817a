"""Public import paths of the settings classes, which `stereodev.config` defines."""
