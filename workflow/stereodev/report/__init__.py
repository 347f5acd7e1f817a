"""Figures, text summaries and the HTML report, computed from result tables."""
