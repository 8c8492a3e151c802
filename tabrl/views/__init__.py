"""Plots, replays and the report."""
