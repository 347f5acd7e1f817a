"""The robustness sweep, which evaluates claims on a grid of parameter sets."""
