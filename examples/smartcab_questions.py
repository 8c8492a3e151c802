"""Answers the questions of the Smartcab assignment. Each row is a mean over 100 runs of 100 trials."""

import numpy as np

import tabrl

COURSE = tabrl.QLearning(alpha=0.9, gamma=0.35, epsilon=0, initial_q=20)


def table(question, rows):
    print(
        f"\n{question}\n\n| | arrivals | in the last 10 | steps a trial | violations a trial |\n|---|---|---|---|---|"
    )
    for label, (agent, options) in rows.items():
        runs = [tabrl.train("smartcab", agent, episodes=100, seed=seed, **options).episodes for seed in range(100)]
        success, steps, violations = np.mean(
            [(run.metrics["success"], run.lengths, run.metrics["violations"]) for run in runs], axis=0
        )
        arrivals = f"{success.sum():.1f} | {success[-10:].sum():.1f}"
        print(f"| {label} | {arrivals} | {steps.mean():.1f} | {violations.mean():.2f} |")


def varied(setting, values):
    return {f"{setting} {value}": (COURSE.replace(**{setting: value}), {}) for value in values}


table("How does a random driver behave?", {"random": (tabrl.RandomAgent(), {})})
senses = ["light", "waypoint", "light,waypoint", "light,waypoint,oncoming,left,right", "light,waypoint,deadline"]
table(
    "Which senses belong in the state?", {names.replace(",", ", "): (COURSE, {"features": names}) for names in senses}
)
table(
    "What do alpha, gamma and the start value do?",
    varied("alpha", [0.1, 0.5, 0.9]) | varied("gamma", [0, 0.35, 0.9, 0.99]) | varied("initial_q", [0, 3, 20, 1000]),
)

print("\nHow close to optimal is the learned driver?\n")
for name, agent in {"the course's settings": COURSE, "tabrl's preset": None}.items():
    scores = [tabrl.train("smartcab", agent, episodes=100, seed=seed).evaluate(100, seed) for seed in range(100)]
    success, steps = np.mean([(score.metrics["success"], score.episodes.lengths.mean()) for score in scores], axis=0)
    print(f"After 100 trials with {name}: {success:.1%} on time, in {steps:.1f} steps.")
print(tabrl.train("smartcab").policy_table())
