"""`evaluate` and `simulate`: any policy on any problem."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.spaces import Discrete

from tabrl.core.arrays import Floats, Integers
from tabrl.core.errors import TabrlError, as_seed, whole
from tabrl.core.scripts import CODE, load_name
from tabrl.display.progress import Progress, reporting
from tabrl.policies.function import FunctionPolicy
from tabrl.policies.listing import around, bare
from tabrl.policies.playing import episode_seeds, moves
from tabrl.policies.policy import Policy, checked_shares
from tabrl.policies.scores import Score, score
from tabrl.policies.tabular import TablePolicy
from tabrl.problems.building import as_problem
from tabrl.problems.problem import Problem
from tabrl.states.actions import Actions, Members
from tabrl.states.listed import Nowhere
from tabrl.states.named import Named, key_of
from tabrl.states.terms import Terms

if TYPE_CHECKING:
    import pandas as pd

MAX_EPISODES = 10_000_000
MAX_ROWS = 20_000_000

Seeds = int | Iterable[int]


def evaluate(
    problem: Any,
    policy: Any,
    episodes: int | None = None,
    seed: Seeds = 1,
    *,
    seeds: Iterable[int] | None = None,
    actions: Actions = None,
    progress: Progress = False,
    **options: Any,
) -> Score:
    """Play a policy on fresh episodes, and score it. With one seed, different policies meet the same episodes.

    problem, options: as for `train`.
    policy: a run, a solution, a function of the state, a dict from state to action, or "random". A function returns
        an action, or a dict of probabilities by action.
    episodes: 1,000 unless given.
    seeds: a list, in place of `seed`: each starts one episode, as `env.reset(seed=s)` does, or `episodes` of them.
    actions: as for `train`; only "random" needs them.

    >>> best = tabrl.solve("CliffWalking-v1")
    >>> tabrl.evaluate("CliffWalking-v1", best, episodes=10).mean
    -13.0
    """
    starts, listed = chosen_seeds(episodes, seed, seeds, 1000)
    built, player = _prepared(problem, policy, actions, options)
    with reporting(progress, "evaluating") as report:
        return score(built, player, starts, report, original=listed)


def simulate(
    problem: Any,
    policy: Any,
    episodes: int | None = None,
    seed: Seeds = 1,
    *,
    seeds: Iterable[int] | None = None,
    actions: Actions = None,
    **options: Any,
) -> "pd.DataFrame":
    """Play the episodes that `evaluate` would (10 unless told), and return a row for each step.

    The columns are `episode` and `step`; the state, with a column for each of its dimensions; `action`; `reward` or
    `cost`; the next state, as `next_…`; `terminated` and `truncated`. The arguments are as for `evaluate`.

    >>> steps = tabrl.simulate("CliffWalking-v1", tabrl.solve("CliffWalking-v1"), episodes=2)
    >>> steps.groupby("episode").reward.sum().tolist()
    [-13.0, -13.0]
    """
    import pandas as pd

    starts, listed = chosen_seeds(episodes, seed, seeds, 10)
    built, player = _prepared(problem, policy, actions, options)
    first = before = None
    rows: list[tuple[Any, ...]] = []
    with moves(built.simulator(0, listed), player, starts.tolist(), built.cap) as played:
        for episode, age, _, action, reward, after, terminated, truncated in played:
            first, key = after if first is None else first, key_of(after)  # a problem may change its state in place
            if age:
                rows.append((episode, age - 1, before, key_of(action), reward, key, terminated, truncated))
            if len(rows) > MAX_ROWS:
                raise TabrlError(f"that is over {MAX_ROWS:,} steps; give fewer episodes, or a max_episode_steps")
            before = key
    numbers, ages, states, taken, rewards, afters, terminations, truncations = zip(*rows, strict=True)
    parts = _parts(built, first, [*states, *afters])
    return pd.DataFrame(
        around(
            {"episode": numbers, "step": ages},
            {name: values[: len(rows)] for name, values in parts.items()},
            {
                "action": [*map(bare, taken)],
                "cost" if built.costs else "reward": np.multiply(rewards, -1 if built.costs else 1) + 0.0,
                **{f"next_{name}": values[len(rows) :] for name, values in parts.items()},
                "terminated": terminations,
                "truncated": truncations,
            },
        )
    )


def _parts(problem: Problem, first: Any, keys: list[Any]) -> dict[str, Any]:
    states = Named()
    states.put(first)  # from which it takes the names of a namedtuple's fields, say
    rows = np.array([states.put(key) for key in keys])
    return Terms(states, None, problem.dimensions).parts(rows)  # type: ignore[arg-type]


def chosen_seeds(episodes: Any, seed: Any, seeds: Any, usual: int) -> tuple[Integers, bool]:
    """The seed of each episode, and whether the user listed them."""
    if seeds is None and not isinstance(seed, Iterable):
        count = whole("episodes", usual if episodes is None else episodes, 1, MAX_EPISODES)
        return episode_seeds(as_seed(seed), count), False
    listed = [whole("a seed", each, 0, 2**32 - 1) for each in (seed if seeds is None else seeds)]
    if not listed:
        raise TabrlError("the list of seeds is empty")
    more = whole("episodes", 1 if episodes is None else episodes, 1, MAX_EPISODES // len(listed)) - 1
    return np.array([[each, *(episode_seeds(each, more) if more else ())] for each in listed]).ravel(), True


def _prepared(given: Any, policy: Any, actions: Actions, options: dict[str, Any]) -> tuple[Problem, Policy]:
    # What a problem draws while it is built is drawn as it was for the policy, if that was made for one.
    problem = as_problem(given, policy.seed if hasattr(policy, "as_policy") else 0, **options)
    return problem, as_policy(policy, problem, actions)


def as_policy(given: Any, problem: Problem, actions: Any = None) -> Policy:
    if isinstance(given, Policy):
        return given
    if hasattr(given, "as_policy"):
        return given.as_policy()
    if isinstance(given, os.PathLike | str):
        return _named(os.fspath(given), problem, actions)
    function = getattr(given, "act", given)
    if isinstance(given, Mapping):
        function = _looking_up({key_of(state): action for state, action in given.items()})
    if not callable(function):
        shares = shares_in(given, problem)[problem.observed.examples]
        return TablePolicy(problem.observed.terms, shares, shares > 0, chances=shares)
    space = problem.spaces[1]
    # Where actions are continuous or undeclared, any may be a fair one.
    listed = isinstance(space, Discrete | Members) or (space is None and actions is not None)
    return FunctionPolicy(function, problem.terms(Nowhere(), problem.action_map(actions)) if listed else None)


def _named(name: str, problem: Problem, actions: Actions) -> Policy:
    if CODE.fullmatch(name):
        return as_policy(load_name(name), problem, actions)
    if name != "random":
        raise TabrlError(f"a policy is a run, a solution, a function, a dict, 'random' or file.py:name, not {name!r}")
    terms = problem.terms(Nowhere(), problem.action_map(actions))
    even = np.ones((1, len(terms.actions.choices)))  # no state has a row, so each gets even chances
    return TablePolicy(terms, even, even > 0, chances=even)


def _looking_up(table: dict[Any, Any]) -> Callable[[Any], Any]:
    def action(state: Any) -> Any:
        if (key := key_of(state)) not in table:
            raise TabrlError(f"the policy has no action for the state {state!r}")
        return table[key]

    return action


def shares_in(given: Any, problem: Problem) -> Floats:
    """From a column, or a row of probabilities, for each state of the model."""
    mdp, table = problem.model(), np.asarray(given)
    if table.dtype.kind not in "biuf" or table.shape not in (mdp.allowed.shape, (mdp.states,)):
        raise TabrlError(
            f"the policy must be {mdp.states:,} action numbers, or probabilities in the shape {mdp.allowed.shape}"
        )
    return checked_shares(problem, table[:, None] == np.arange(mdp.actions) if table.ndim == 1 else table)
