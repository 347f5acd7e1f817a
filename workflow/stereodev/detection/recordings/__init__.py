"""Decoders and error estimates for recorded neural responses, which have no parametric model."""
