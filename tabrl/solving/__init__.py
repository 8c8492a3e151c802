"""Exact answers for any problem that has a model."""
