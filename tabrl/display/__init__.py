"""Putting things on a screen: a progress bar, a canvas and a window. Nothing here knows about learning."""
