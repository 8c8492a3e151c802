"""A `draw` function for each built-in world. They read a world and never change it."""
