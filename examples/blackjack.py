"""Sutton & Barto, figure 5.2: Monte Carlo with exploring starts learns the best way to play blackjack."""

from matplotlib import pyplot

import tabrl

EPISODES = 30_000_000


class ExploringStarts(tabrl.MonteCarlo):
    class learner(tabrl.MonteCarlo.learner):
        first = True

        def start(self, row):
            self.first = True

        def choose(self, row):
            """The deal supplies the random state, and this the random action."""
            first, self.first = self.first, False
            return int(2 * self.random()) if first else super().choose(row)


run = tabrl.train("Blackjack-v1", ExploringStarts(alpha=tabrl.VisitCount(), gamma=1, epsilon=0), episodes=EPISODES)
best = tabrl.solve("Blackjack-v1", gamma=1)
hands = [(player, dealer, ace) for player in range(12, 22) for dealer in range(1, 11) for ace in (0, 1)]
print(f"It plays {sum(run.act(hand) == best.act(hand) for hand in hands)} of the book's {len(hands)} hands rightly.")
print(f"A game is then worth {run.exact.policy:.4f}, and at best {best.start_value:.4f}.")

figure, axes = pyplot.subplots(2, 3, figsize=(13, 7), layout="constrained")
for (learned, values, exact), ace, title in zip(axes, (1, 0), ("a usable ace", "no usable ace"), strict=True):
    view = {"x": "dealer", "y": "player", "at": {"usable ace": ace}}
    tabrl.plot.policy(run, learned, **view).set_title(f"Learned policy with {title}")
    tabrl.plot.values(run, values, **view).set_title(f"Learned values with {title}")
    tabrl.plot.policy(best, exact, **view).set_title(f"Optimal policy with {title}")
figure.savefig("blackjack.png")
