"""Evaluation of Gross's claims for neural populations."""
