"""Solvers that return an error probability with a proven error bound."""
