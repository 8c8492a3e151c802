"""Exact answers for problems that have a model."""
