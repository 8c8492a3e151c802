"""Many seeds, sweeps and tuning."""
