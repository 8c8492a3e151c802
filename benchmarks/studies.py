"""`compare` on one core and on two, and `tune` with no hints on problems drawn at random."""

import gymnasium
import numpy as np

import tabrl
from benchmarks.measuring import seconds
from benchmarks.problems import chain, maze, random_mdp

HEADER = "job", "result"


def speed_up(problem, runs, steps, repeats=7):
    def time(workers):
        return seconds(lambda: tabrl.compare(problem, runs=runs, steps=steps, workers=workers), 1)

    one, two = np.min([(time(1), time(2)) for _ in range(repeats)], axis=0)
    return f"{one:.2f} s on one core, {two:.2f} s on two: {one / two:.2f}×"


def tuned(problems):
    gaps, times = [], []
    for problem in problems:
        times.append(seconds(lambda: gaps.append(tabrl.tune(problem).run.exact.gap_closed), 1))  # noqa: B023
    return f"gap closed at least {min(gaps):.2%} (mean {np.mean(gaps):.2%}), in at most {max(times):.1f} s"


def rows():
    yield "`compare`, Taxi-v4, 100 × 1,000,000 steps", speed_up("Taxi-v4", 100, 1_000_000)
    yield "`compare`, CliffWalking-v1, 1,000 × 50,000", speed_up("CliffWalking-v1", 1000, 50_000)
    yield "`compare`, Python path, 40 × 20,000", speed_up(gymnasium.Wrapper(gymnasium.make("Taxi-v4")), 40, 20_000, 3)
    rng = np.random.default_rng()
    seeds = rng.integers(10**9, size=5)
    yield (
        "`tune`, 5 random models",
        tuned(random_mdp(rng.integers(20, 200), rng.integers(2, 7), 3, seed) for seed in seeds),
    )
    mazes = (tabrl.MDP.from_grid(maze(2 * rng.integers(5, 12) + 1, seed), rng.choice([0, 0.2])) for seed in seeds)
    yield "`tune`, 5 mazes", tuned(mazes)
    yield "`tune`, 5 chains", tuned(chain(rng.integers(10, 60), rng.choice([0, 0.1, 0.2])) for _ in seeds)
    yield "`tune`, smartcab for success", f"{tabrl.tune('smartcab', metric='success').score} on fresh seeds"
