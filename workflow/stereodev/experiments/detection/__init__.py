"""Evaluation of Gross's claims for arms of identical sensors."""
