"""Sutton & Barto, figure 4.3: how to stake on a coin that wins 40% of the time, to reach 100."""

from matplotlib import pyplot

import tabrl


def bet(capital, stake):
    """(probability, next state, reward, terminated). Capitals of 0 and 100 have no actions, and so end the game."""
    return [(0.4, capital + stake, capital + stake == 100, False), (0.6, capital - stake, 0, False)]


table = [{stake: bet(capital, stake) for stake in range(1, min(capital, 100 - capital) + 1)} for capital in range(101)]
game, capitals = tabrl.MDP.from_table(table, start=50), range(1, 100)
best = tabrl.solve(game, gamma=1)
print(f"The chance of winning from 50 is {best.start_value:.2f}. The best stakes at 64 are {best.best_actions(64)}.")

figure, (values, stakes) = pyplot.subplots(1, 2, figsize=(11, 4), layout="constrained")
for bets in 1, 2, 3:
    values.plot(capitals, tabrl.solve(game, horizon=bets).values[1:100], linewidth=1, label=f"bets left: {bets}")
values.plot(capitals, best.values[1:100], color="black", label="no limit")
values.set(xlabel="capital", ylabel="chance of winning")
values.legend()
stakes.bar(capitals, [best.best_actions(capital)[0] for capital in capitals], label="the smallest best stake")
stakes.plot(*best.tied[:100].nonzero(), ".", color="black", markersize=3, label="every best stake")
stakes.set(xlabel="capital", ylabel="stake", xlim=(0.5, 99.5))
stakes.legend()
figure.savefig("gambler.png")
