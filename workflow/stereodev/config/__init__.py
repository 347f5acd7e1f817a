"""The pydantic schemas of the config, which define all default values.

This package imports no numerical library. Checks that involve several sections are in
`stereodev.experiments.validation`.
"""
