"""Whatever a user brings, as one Problem."""
