"""The learning step, for people who own their loop."""

from typing import Any

from gymnasium import Space

from tabrl.core.errors import TabrlError, as_seed
from tabrl.learners import QLearning
from tabrl.learners.agent import Agent
from tabrl.learners.schedules import NEVER, Budget
from tabrl.problems.origin import Origin
from tabrl.states.actions import choose_actions
from tabrl.states.choice import States, choose_map
from tabrl.states.terms import Terms
from tabrl.states.tiled import Tiled
from tabrl.training.defaults import PYTHON_STEPS
from tabrl.training.feed import Feed
from tabrl.training.run import Run
from tabrl.training.settings import Settings, as_agent, as_budget
from tabrl.training.step import OVER, Stores
from tabrl.worlds.world import as_space


class Stepper:
    """Learns from observations that you give it one at a time.

        action = stepper.start(observation)
        action = stepper.step(observation, reward, terminated, truncated)  # None once the episode is over

    actions: a Gymnasium space, the number of actions, or a list of them.
    observations: a Gymnasium space or the number of states. Without it, any state gets a row when first met.
    steps, episodes: the length of run that schedules span; 200,000 steps unless given. It never stops by itself.

    >>> stepper = tabrl.Stepper(tabrl.QLearning(alpha=1), actions=["wait", "go"])
    >>> action = stepper.start("home")
    >>> stepper.step("work", reward=1.0, terminated=True)
    >>> stepper.run.act("home") == action
    True
    """

    def __init__(
        self,
        agent: Agent | str | None = None,
        *,
        actions: Any,
        observations: Any = None,
        states: States = None,
        steps: int | None = None,
        episodes: int | None = None,
        seed: int = 0,
    ) -> None:
        action_map = choose_actions(actions, None) if isinstance(actions, Space) else choose_actions(None, actions)
        state_map, seed = choose_map(as_space(observations), states, None), as_seed(seed)
        agent = as_agent(agent or QLearning()).completed(QLearning(), tiled=isinstance(state_map, Tiled))
        budget = Budget(PYTHON_STEPS) if steps is None and episodes is None else as_budget(steps, episodes)
        settings = Settings(agent, budget, action_map, NEVER // 2, masked=True)
        step = settings.new_step(state_map, seed, may_reset=False)
        self.run = Run(None, settings, Terms(state_map, action_map), step, seed, Origin("your loop"))
        self._stores = Stores(state_map, step)
        self._feed, self._action = Feed(self._stores), action_map.action
        self._room, self._running = 0, False

    def start(self, observation: Any, mask: Any = None) -> Any:
        """Begin an episode, and get its first action. One still under way is cut off."""
        if self._running:
            self._feed.abandon()
        self._running = False
        self._make_room()
        column = self._feed.start(observation, mask)
        self._running = True
        return self._action(column)

    def step(
        self, observation: Any, reward: float, terminated: bool = False, truncated: bool = False, mask: Any = None
    ) -> Any:
        """Learn what the last action led to, and get the next one, or None if the episode is over."""
        if not self._running:
            raise TabrlError("no episode is under way; call start with its first observation")
        self._make_room()
        column = self._feed.step(observation, reward, terminated, truncated, mask)
        self._running = column != OVER
        return self._action(column) if self._running else None

    def _make_room(self) -> None:
        if not self._room:
            self._room = min(self._stores.make_room(1000, 1000))
        self._room -= 1
