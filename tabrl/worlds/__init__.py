"""Worlds: the form that compiles, the built-in games, twins of Gymnasium tasks, and their pictures."""
