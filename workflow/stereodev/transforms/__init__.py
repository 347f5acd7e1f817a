"""Transforms of stereo pairs: viewing conditions, band masks and energy filters."""
