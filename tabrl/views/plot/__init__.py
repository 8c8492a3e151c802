"""Plots of a run, a solution or a study. Each draws on `ax`, or on a new figure, and returns the axes.

>>> tabrl.plot.policy(tabrl.solve("Blackjack-v1", gamma=1)).figure.savefig("blackjack.png")
"""

from tabrl.views.plot.curves import checkpoints, curve, history, scores, sensitivity
from tabrl.views.plot.policies import coverage, policy, values

__all__ = ["checkpoints", "coverage", "curve", "history", "policy", "scores", "sensitivity", "values"]
