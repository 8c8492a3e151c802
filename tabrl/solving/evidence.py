"""What a log says of one policy: its values, and how far each action's can be trusted."""

import dataclasses
import functools
from typing import Any

import numpy as np

from tabrl.core.arrays import AnyArray, Floats
from tabrl.models.estimating import HABIT
from tabrl.models.mdp import MDP
from tabrl.planning.objective import Objective

RUIN = 10  # a loss that no row shows is taken to be this many times an ordinary reward
SHUNNED = 0.05  # below this share of the rows it grows, as practice may know why it avoids an action
WILD = 3  # peers are wild if their variance is over this many times that of practice's habits
PEERS = 100  # until an action has about this many rows in a state, its peers' rows say more of its risks than its own
PRIOR = 10  # the same, for its ordinary noise
SWEEPS = 200  # errors are followed this many steps back


class Evidence:
    """Tables here have a row for each state and a column for each action, and are 0 where the log has nothing.

    An action's peers are of two kinds: the same action in every state, and all that practice takes about as rarely.
    """

    def __init__(self, mdp: MDP, objective: Objective, shares: Floats) -> None:
        assert mdp.log is not None
        self.mdp, self.log, self.objective, self.shares = mdp, mdp.log, objective, shares
        self.pair = np.repeat(np.arange(shares.size), np.diff(mdp.first))
        self.habit = self.log.counts.argmax(axis=1)  # the action that practice takes most
        self.hub = int(self.log.counts.sum(axis=1).argmax())  # the state that stands in for the unknown
        self._open_traps()
        self.result = objective.evaluate(self.mdp, shares)
        self.values, self.q, self.value = self.result.values, self.result.q, self.result.start_value
        if objective.average:  # the solver's q is minus infinity for an action that gives up gain
            self.q = np.where(mdp.allowed, self.mean(self._worth()), -np.inf)

    def mean(self, amounts: AnyArray) -> Floats:
        """Each action's, from an amount for each outcome."""
        totals: AnyArray = np.bincount(self.pair, self.mdp.probability * amounts, self.shares.size)
        return totals.reshape(self.shares.shape)

    @functools.cached_property
    def visits(self) -> Floats:
        return self.objective.visits(self.mdp, self.shares, tolerance=1e-3)

    def unknown_range(self) -> tuple[float, float]:
        """How much less, and how much more, the unknown may be worth than its stand-in: as any state, or an ending."""
        gaps = np.append(self.values[self.mdp.live], [] if self.objective.average else [0]) - self.values[self.hub]
        return -float(gaps.min()), float(gaps.max())

    def variance(self, borrowed: float = PRIOR) -> Floats:
        """That of each action's value, given the values of the states that follow.

        A few rows can agree by chance, so to them are added some `borrowed` ones, which vary as much as the same
        action does elsewhere or as the state's usual action does, whichever is more.
        """
        usual = np.take_along_axis(self._squares / np.maximum(self._freedom, 1), self.habit[:, None], axis=1)
        squares = self._squares + borrowed * np.maximum(self._peers_variance[0], usual)
        return squares / (self._freedom + borrowed) / np.maximum(self.log.followed, 1) * self.mdp.allowed

    def hazard(self) -> Floats:
        """What each action may lose on average to large losses that its own rows have so far been spared."""
        counts, usual = np.maximum(self.log.counts, 1), (np.arange(self.mdp.states), self.habit)
        overall = self._squares[usual].sum() / max(self._freedom[usual].sum(), 1)
        wildness = np.maximum(self._peers_variance.max(axis=0) - WILD * overall, 0)
        return np.sqrt(wildness / counts * PEERS / (PEERS + counts)) * self.mdp.allowed

    @functools.cached_property
    def unseen(self) -> Floats:
        """What one ruinous row more among an action's peers would take from its mean."""
        rows = np.maximum(self._among_peers(self.log.counts), 1)
        gains = self._among_peers(self.log.counts * self.mean(self.mdp.reward).clip(min=0)) / rows
        each = np.maximum(2 * gains - self.ordinary, self.ordinary) / rows  # what pays more may be staking more
        rarer = np.maximum(1 / np.maximum(self.log.shares, rows[1] / self.log.rows) - 1 / SHUNNED, 0)
        return np.maximum(RUIN * each[0], (RUIN + 3 * rarer) * each[1]) * self.mdp.allowed

    @functools.cached_property
    def ordinary(self) -> float:
        """The mean size of a reward."""
        return float((self.log.counts * self.mean(abs(self.mdp.reward))).sum() / self.log.rows)

    def inherited(self, own: Floats, rng: np.random.Generator) -> Floats:
        """The variance that each action's lead over the habit inherits from the states that follow.

        Two actions that soon lead to the same states share those errors, so random errors are passed back to see.
        """
        from scipy import sparse

        mdp, gamma, pairs = self.mdp, self.objective.gamma, np.flatnonzero(self.mdp.allowed)
        on, state, row = ~mdp.terminated, pairs // mdp.actions, np.cumsum(mdp.allowed) - 1
        moves = sparse.csr_array(
            (gamma * mdp.probability[on], (row[self.pair[on]], mdp.after[on])), (len(pairs), mdp.states)
        )
        chain = sparse.csr_array((self.shares.flat[pairs], (state, row[pairs])), (mdp.states, len(pairs))) @ moves
        chain.eliminate_zeros()
        draws = int(np.clip(1e6 / max(moves.nnz, 1), 8, 64))
        noise = np.sqrt((self.shares**2 * own).sum(axis=1))[:, None] * rng.standard_normal((mdp.states, draws))
        errors = noise.copy()
        for _ in range(min(self.objective.horizon or SWEEPS, SWEEPS) - 1):
            noise = chain @ noise
            errors += noise
            if noise[:, 0].std() <= 0.01 * errors[:, 0].std():
                break
        errors = moves @ errors
        variance = np.zeros(self.shares.shape)
        variance.flat[pairs] = ((errors - errors[row[state * mdp.actions + self.habit[state]]]) ** 2).mean(axis=1)
        return variance

    def _worth(self) -> Floats:
        """That of each outcome."""
        return self.mdp.reward + self.objective.gamma * np.where(self.mdp.terminated, 0, self.values[self.mdp.after])

    @functools.cached_property
    def _freedom(self) -> AnyArray:
        return np.maximum(self.log.counts - 1, 0)

    @functools.cached_property
    def _squares(self) -> Floats:
        """The sum of squared surprises over each action's rows."""
        worth = self._worth()
        return self.log.counts * self.mean((worth - self.mean(worth).ravel()[self.pair]) ** 2)

    @functools.cached_property
    def _peers_variance(self) -> Floats:
        return self._among_peers(self._squares) / np.maximum(self._among_peers(self._freedom), 1)

    @functools.cached_property
    def _rarity(self) -> Any:
        """Each step of it is a factor of √2 in the share."""
        return np.ceil(-2 * np.log2(np.where(self.mdp.allowed, self.log.shares, 1))).astype(np.intp)

    def _among_peers(self, amounts: AnyArray) -> Floats:
        """The total over each action's peers, of each kind."""
        near = np.convolve(np.bincount(self._rarity.ravel(), amounts.ravel()), np.ones(3))[self._rarity + 1]
        return np.stack(np.broadcast_arrays(amounts.sum(axis=0), near))

    def _open_traps(self) -> None:
        """A few rows that happen to form a closed loop do not show that the policy would stay in it for ever."""
        from scipy import sparse
        from scipy.sparse.csgraph import connected_components

        mdp, used = self.mdp, self.shares.ravel()[self.pair] > 0
        state, after = self.pair[used] // mdp.actions, mdp.after[used]
        graph = sparse.csr_array((np.ones(len(state)), (state, after)), (mdp.states, mdp.states))
        group = connected_components(graph, connection="strong")[1]
        rows = np.bincount(group, (self.log.counts * (self.shares > 0)).sum(axis=1))
        closed = rows < min(HABIT, self.log.rows / 100)
        closed[group[state[mdp.terminated[used] | (group[state] != group[after])]]] = False
        if (trapped := used & closed[group[self.pair // mdp.actions]]).any():
            self.log = self.log._replace(unknown=self.log.unknown | trapped)
            self.mdp = dataclasses.replace(mdp, after=np.where(trapped, self.hub, mdp.after).astype(np.uint32))
