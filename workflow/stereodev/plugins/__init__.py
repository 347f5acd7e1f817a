"""Load and track plug-ins: user-defined functions and classes such as `lab.py:stripes`."""
