"""Monte Carlo estimates, linear arms and random-dot stereograms."""
