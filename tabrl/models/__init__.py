"""Finite models, and the forms in which people have them: arrays, rules, grids, tables and logs."""
