"""The forms in which people have a finite problem, each turned into a list of outcomes."""
