"""Objectives and solvers, on a model alone."""
