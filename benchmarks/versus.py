"""Q-learning on Taxi-v4 (α 0.1, γ 0.99, ε 0.1) on one core. The two sides take turns five times; medians."""

from statistics import median

import tabrl
from benchmarks.measuring import ROOT, peer, seconds

HEADER = "job", "peer", "its M steps/s", "tabrl's", "tabrl ÷ peer"
AGENT = tabrl.QLearning(0.1, 0.99, 0.1)
JOBS = {
    (1, 20_000_000): lambda: tabrl.train("Taxi-v4", AGENT, steps=20_000_000),
    (64, 200_000): lambda: tabrl.compare("Taxi-v4", AGENT, runs=64, steps=200_000, workers=1),
}


def rows():
    for (runs, steps), job in JOBS.items():
        job()
        ours, theirs = [], []
        for _ in range(5):
            ours.append(runs * steps / seconds(job, 1) / 1e6)
            theirs.append(peer("current", ROOT / "benchmarks/peers/jax_taxi.py", runs, steps) / 1e6)
        name = f"`{'train' if runs == 1 else 'compare'}`, {runs} × {steps:,} steps"
        yield name, "hand-tuned JAX", median(theirs), median(ours), median(ours) / median(theirs)
    pace = 0.1 / seconds(lambda: tabrl.train("Taxi-v4", AGENT, steps=100_000))
    for way in "hand_written", "table_rl", "bettermdptools":
        theirs = peer(way if way == "bettermdptools" else "current", ROOT / "benchmarks/peers/training.py", way) / 1e6
        yield "`train`, 1 × 100,000 steps", way.replace("_", "-"), theirs, pace, pace / theirs
