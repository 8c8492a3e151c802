"""The loop, runs, evaluation and saving."""
