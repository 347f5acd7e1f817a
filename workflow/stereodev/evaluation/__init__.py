"""Metrics, probes and baselines for trained models."""
