"""Validation of a complete config, including the checks that involve several sections."""
