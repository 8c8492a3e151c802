"""Observations to rows of the table, and columns of the table to actions."""
