"""Peak memory of a whole process, as the job grows."""

from benchmarks.measuring import python

HEADER = "job", "size", "seconds", "peak MB"
JOBS = {
    "`train` on Taxi-v4, steps": ("tabrl.train('Taxi-v4', 'q-learning', steps={}).episodes", 10**7, 10**9),
    "`compare`, runs of 100 steps": ("tabrl.compare('FrozenLake-v1', runs={}, steps=100).ranking()", 1000, 100_000),
    "Minirace to .mp4, frames": ("tabrl.watch(tabrl.train('minirace'), 'a.mp4', steps={})", 200, 4000),
    "Minirace to .gif, frames": ("tabrl.watch(tabrl.train('minirace'), 'a.gif', steps={})", 200, 4000),
}


def rows():
    for name, (job, *sizes) in JOBS.items():
        script = f"import tabrl, warnings; warnings.simplefilter('ignore'); {job}"
        python("-c", script.format(1))  # compiling takes more memory than any of these
        for size in sizes:
            yield name, size, *python("-c", script.format(size))[:2]
