"""Speed, memory and learning quality. `python -m benchmarks` prints every table; docs/benchmarks.md has the method."""
