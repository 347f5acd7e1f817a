"""Trainers, optimisers and losses."""
