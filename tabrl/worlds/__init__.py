"""Problems: the built-in worlds, finite models, twins of Gymnasium tasks, and adapters for everything else."""
