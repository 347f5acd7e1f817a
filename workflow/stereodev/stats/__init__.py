"""Paired tests, power analysis and the decision rule that assigns all verdicts."""
