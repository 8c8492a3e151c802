"""The rlTools SARSA toolkit, on tabrl's engine. Run this file for an example; docs/rltools.md has the details."""

import contextlib
import functools
import itertools
import math
import os
import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

import tabrl
from tabrl.core.arrays import AnyArray
from tabrl.core.errors import TabrlError, number, whole
from tabrl.core.files import FilePath, replacing
from tabrl.core.part import clone
from tabrl.core.pickles import unpickle_array
from tabrl.display.frames import as_rgb, stamped
from tabrl.display.progress import reporting
from tabrl.display.video import recording, with_totals
from tabrl.learners.table import filled
from tabrl.problems.building import as_problem
from tabrl.problems.making import is_file, is_maker
from tabrl.problems.recognising import gymnasium_class
from tabrl.states.base import StateMap
from tabrl.states.cells import Axis, Cells, NotWholeError
from tabrl.training.episodic import Episodic
from tabrl.training.settings import choose_states
from tabrl.views.footage import Footage
from tabrl.views.watching import check_draws
from tabrl.worlds.catalogue import WORLDS

__all__ = ["choose", "loadPolicy", "mapState", "recordVideo", "runEpisode", "savePolicy", "simulate"]

START_VALUE = 0.333
FPS = 15
NEW_TABLE = np.zeros(1)

Result = TypeVar("Result")

_last: list[
    "_Course"
] = []  # runEpisode's last, since scripts call it in a loop and setting up takes many episodes' time


def simulate(
    env: Any,
    alpha: float,
    gamma: float,
    num_episodes: int,
    num_actions: int,
    epsilon: float,
    policy: AnyArray = NEW_TABLE,
    cutoff: float = 20000,
    **states: int,
) -> tuple[AnyArray, list[float], list[float]]:
    """Rounds of one ε-greedy SARSA episode and one greedy validation episode, until a validation reaches `cutoff`.

    With alpha, gamma and epsilon all 0 it only validates, for every round. A given `policy` is continued in place.
    `states` gives each layer's size, in order. Returns (policy, training returns, validation returns).

    >>> policy, training, validation = simulate(tabrl.make("minirace"), 0.2, 0.9, 10, 3, 0.05, cutoff=100, layer1=13)
    >>> policy.shape
    (13, 3)
    """
    rounds, agent = whole("num_episodes", num_episodes), _sarsa(alpha, gamma, epsilon)
    course, seeds = _Course(env, policy, num_actions, states), (_seed(), _seed())

    def play() -> tuple[AnyArray, list[float], list[float]]:
        training: list[float] = []
        validation: list[float] = []
        learner = course.episodic(agent, cutoff, seeds[0]) if alpha or gamma or epsilon else None
        validator = course.episodic(_sarsa(0, 0, 0), cutoff, seeds[1], sharing=learner)
        with reporting(True, "simulating") as report:
            for done in range(rounds):
                if learner:
                    training.append(learner.episode())
                validation.append(validator.episode())
                if learner and validation[-1] >= cutoff:
                    break
                if done % (1 + rounds // 200) == 0:
                    report(done / rounds)
        return course.policy, training, validation

    return course.run(play, agent)


def runEpisode(
    env: Any,
    policy: AnyArray,
    training: bool = True,
    record: bool = False,
    epsilon: float = 0,
    alpha: float | None = None,
    gamma: float | None = None,
    cutoff: float = 20000,
    **states: int,
) -> tuple[Any, ...]:
    """One episode, which updates `policy` in place if `training`.

    Returns (policy, total reward) or, with `record`, (policy, total reward, frames, totals), where each frame is taken
    before its step, beside the total so far. The other arguments are as in `simulate`.

    >>> frames, totals = runEpisode(tabrl.make("minirace"), np.zeros((13, 3)), False, True, cutoff=1, layer1=13)[2:]
    >>> len(frames), totals
    (1, [0.0])
    """
    if training and not alpha and not gamma:
        warnings.warn("training needs alpha and gamma, so this episode only tests", stacklevel=2)
        training = False
    elif training and (alpha is None or gamma is None):
        raise TabrlError(f"training needs both alpha and gamma, but {'alpha' if alpha is None else 'gamma'} is None")
    elif training and not epsilon:
        warnings.warn("training with no epsilon never explores", stacklevel=2)
    elif not training and (alpha or gamma):
        warnings.warn("alpha and gamma are ignored when testing", stacklevel=2)
    agent, seed = _sarsa(alpha, gamma, epsilon or 0) if training else _sarsa(0, 0, epsilon or 0), _seed()
    course = _last.pop() if _last else None
    if not (course and course.is_for(env, policy, states)):
        course = _Course(env, policy, None, states)
    result = course.run(lambda: (course.filmed if record else course.played)(agent, cutoff, seed), agent)
    _last[:] = [course] if course.lasts else []
    return course.policy, *result


def mapState(state: Any, states: Mapping[str, int] | Sequence[int]) -> int:
    """The row of a state. A layer of size n is centred on zero, and layers combine row-major.

    >>> mapState([0, 0], {"layer1": 15, "layer2": 15})
    112
    """
    named = states if isinstance(states, Mapping) else {f"layer{at}": size for at, size in enumerate(states, 1)}
    try:
        return _layers(tuple(named.items())).find(state)
    except NotWholeError as error:
        raise _with_advice(error) from None


def choose(policy: AnyArray, state: int, epsilon: float) -> int:
    """An ε-greedy action for a row of the table, with ties broken at random.

    >>> choose(np.array([[0.0, 2.0, 1.0]]), 0, epsilon=0)
    1
    """
    values = np.asarray(policy[whole("the row", state, 0, len(policy) - 1)])
    if np.isnan(values).any():
        raise TabrlError(f"row {state} of the policy table holds NaN")
    exploring = np.random.random() < number("epsilon", epsilon, 0, 1)
    choices = np.flatnonzero((values == values.max()) | exploring)
    return int(choices[np.random.randint(len(choices))])


def savePolicy(policy: AnyArray, location: FilePath | None = None) -> str:
    """Pickle a table to a new, dated file in the folder `location`, by default trainedPolicies. Returns its path.

    >>> loadPolicy(savePolicy(np.ones((1, 2))))
    array([[1., 1.]])
    """
    table = np.asarray(policy)
    if table.dtype.kind not in "biuf":
        raise TabrlError(f"the policy must be an array of numbers, not a {type(policy).__name__} of {table.dtype}")
    with _dated(location or "trainedPolicies", "rlPolicy_{}.pickle") as path, replacing(path) as temporary:
        temporary.write_bytes(pickle.dumps(table, protocol=4))
    return str(path)


def loadPolicy(fileName: FilePath) -> AnyArray:
    """The table in a file from `savePolicy`. A file that holds anything but an array is refused, and runs no code."""
    try:
        return unpickle_array(_path(fileName).read_bytes())
    except OSError as error:
        raise TabrlError(f"cannot read {fileName}: {error.strerror}") from None
    except ValueError as error:
        raise TabrlError(f"{fileName} is not a pickled array of numbers: {error}") from None


def recordVideo(videoData: Iterable[Any], rewardData: Iterable[float], scale: int = 1) -> str:
    """Write the frames and totals from `runEpisode` to a new, dated video in the folder videos. Returns its path.

    Each frame is enlarged `scale` times, and shows its total.

    >>> recordVideo([np.eye(8), 2 * np.eye(8)], [0, 1], scale=16).endswith(".mp4")
    True
    """
    scale = whole("scale", scale, 1)
    with _dated("videos", "reinforcement_{}.mp4") as path, recording(path, FPS) as add:
        for frame, total in with_totals(videoData, rewardData):
            add(stamped(as_rgb(frame, scale, white=2 if np.ndim(frame) == 2 else 1), f"total {total:g}"))
    return str(path)


def _path(written: FilePath) -> Path:
    """The course was taught on Windows, so its scripts write backslashes."""
    return Path(os.fspath(written).replace("\\", "/"))


@contextlib.contextmanager
def _dated(folder: FilePath, pattern: str) -> Iterator[Path]:
    """Claims a file name that holds the time, or the first second after it that is free."""
    now = datetime.now()
    for seconds in itertools.count():
        path = _path(folder) / pattern.format(f"{now + timedelta(seconds=seconds):%d_%m_%Y_%H_%M_%S}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                path.touch(exist_ok=False)
                break
        except OSError as error:
            raise TabrlError(f"cannot write in the folder {folder}: {error.strerror}") from None
    try:
        yield path
    except BaseException:
        path.unlink()
        raise


def _sarsa(alpha: Any, gamma: Any, epsilon: Any) -> tabrl.Sarsa:
    return _agent(number("alpha", alpha), number("gamma", gamma), number("epsilon", epsilon), START_VALUE)


_agent = functools.lru_cache(maxsize=8)(tabrl.Sarsa)


def _seed() -> int:
    """From NumPy's own generator, so that `np.random.seed` makes a script repeatable."""
    return int(np.random.random() * 2**53)


@functools.lru_cache(maxsize=64)
def _layers(sizes: tuple[tuple[str, int], ...]) -> Cells:
    if not sizes:
        raise TabrlError("the state's layers are missing; give the size of each, as in layer1=15, layer2=15")
    checked = {name: whole(f"the size of {name}", size, 1, 10**9) for name, size in sizes}
    if math.prod(checked.values()) > 2**53:
        raise TabrlError(f"the layers {checked} make a table too large for memory")
    return Cells([Axis(name, size, -((size - 1) // 2)) for name, size in checked.items()])


def _with_advice(error: NotWholeError) -> TabrlError:
    return TabrlError(
        f"{error}; build the course's games with normalise=False and, where one still gives fractions (as Minipong may "
        "on levels 4 and 5), have its reset and step scale or round the state to whole numbers"
    )


class _Course:
    """An environment, its layers and the caller's table."""

    def __init__(self, env: Any, policy: Any, actions: int | None, layers: dict[str, int]) -> None:
        problem, new = as_problem(env), policy is None or np.shape(policy) == NEW_TABLE.shape
        if not new and not (isinstance(policy, np.ndarray) and policy.dtype.kind == "f" and policy.ndim == 2):
            array = isinstance(policy, np.ndarray)
            given = f"{policy.dtype} in the shape {policy.shape}" if array else f"a {type(policy).__name__}"
            raise TabrlError(
                f"the policy table must be a NumPy array of floats in the shape (states, actions), not {given}"
            )
        observation_space, action_space = problem.spaces
        self.actions = problem.action_map(policy.shape[1] if actions is action_space is None and not new else actions)
        if layers or observation_space is None:
            self.states: StateMap = clone(_layers(tuple(layers.items())))
        else:
            self.states = clone(choose_states(problem, problem.preset.states if problem.preset else None))
        if self.states.grows:
            raise TabrlError("this environment's states do not fit one fixed table; give layers, or use tabrl.train")
        shape = self.states.count, len(self.actions.choices)
        self.policy = filled(*shape, START_VALUE) if new else policy
        if self.policy.shape != shape:
            raise TabrlError(
                f"the policy table has the shape {self.policy.shape}, but the layers and actions need {shape}"
            )
        self.q = np.require(self.policy, float, ["C", "W", "A", "E"])
        self.problem, self.env, self.setup = problem, env, _setup(env, self.policy, layers)
        registered = getattr(problem.spec, "id", None), problem.limit
        self.limit = None if registered in [(entry.id, entry.limit) for entry in WORLDS.values()] else problem.limit
        # It may serve again only if it holds no copy of something that the user could change meanwhile.
        self.lasts = problem.is_fixed and not (is_file(env) if isinstance(env, str) else is_maker(env))
        self.player: Episodic | None = None

    def is_for(self, env: Any, policy: Any, layers: dict[str, int]) -> bool:
        return env is self.env and policy is self.policy and _setup(env, policy, layers) == self.setup

    def run(self, play: Callable[[], Result], agent: tabrl.Sarsa) -> Result:
        """Play from the caller's array as it now is, and leave in it whatever is learned, even on an error."""
        if agent.alpha and not self.policy.flags.writeable:
            raise TabrlError("the policy table is read-only, so it cannot be trained; pass a copy")
        if not np.isfinite(self.policy).all():
            raise TabrlError("the policy table holds NaN or infinity")
        start = self.policy if self.lasts else self.policy.copy()  # a user's world may have to start again in Python

        def attempt(problem: object) -> Result:
            if self.q is not start:
                self.q[:] = start
            return play()

        try:
            return self.problem.falling_back(attempt)
        except NotWholeError as error:
            raise _with_advice(error) from None
        finally:
            if self.q is not self.policy and agent.alpha:
                self.policy[:] = self.q

    def episodic(self, agent: tabrl.Sarsa, cutoff: float, seed: int, **options: Any) -> Episodic:
        return Episodic(self.problem, self.states, self.actions, self.q, agent, *self._ends(cutoff), seed, **options)

    def played(self, agent: tabrl.Sarsa, cutoff: float, seed: int) -> tuple[Any, ...]:
        if self.player and self.lasts:
            self.player.aim(agent, *self._ends(cutoff), seed)
        else:  # a Gymnasium task is stepped itself, since its table or twin would be such a copy
            self.player = self.episodic(agent, cutoff, seed, in_python=bool(gymnasium_class(self.problem.env)))
        return (self.player.episode(),)

    def filmed(self, agent: tabrl.Sarsa, cutoff: float, seed: int) -> tuple[Any, ...]:
        check_draws(self.problem)
        player = self.episodic(agent, cutoff, seed, in_python=True)
        assert player.simulator
        footage = player.watcher = Footage(player.simulator)
        with player.simulator.rendering():
            return player.episode(), footage.frames(), footage.totals

    def _ends(self, cutoff: float) -> tuple[float, int]:
        """The return and the step at which an episode is cut off."""
        if cutoff == math.inf:
            return math.inf, self.limit or 10**6
        return number("cutoff", cutoff), self.limit or int(min(max(100_000, 10 * cutoff), 10**8))


def _setup(env: Any, policy: AnyArray, layers: dict[str, int]) -> tuple[Any, ...]:
    """What a course takes for granted of the same environment and array."""
    return getattr(env, "step", None), getattr(env, "_max_episode_steps", None), policy.shape, *layers.items()


def _example() -> None:
    from matplotlib.figure import Figure

    env, layers = tabrl.make("minirace", level=2), {"offset": 13, "bend": 5}
    # Starting every value at the most that it could be, 1 / (1 − γ), makes SARSA try everything without a high ε.
    hopeful = np.full((13 * 5, 3), 10.0)
    policy, training, validation = simulate(env, 0.2, 0.9, 20_000, 3, 0.001, hopeful, 20_000, **layers)
    print(f"Validation return {validation[-1]:.0f} after {len(validation)} rounds.")
    np.save("minirace-policy.npy", policy)
    figure = Figure(layout="constrained")
    axes = figure.add_subplot(xlabel="round", ylabel="return + 1", yscale="log", title="SARSA on Minirace level 2")
    axes.plot(np.add(training, 1), ".", label="training")
    axes.plot(np.add(validation, 1), ".", label="validation")
    axes.legend()
    figure.savefig("minirace-curve.png")
    print("Wrote minirace-policy.npy and minirace-curve.png.")
    _, _, frames, totals = runEpisode(env, policy, False, True, 0, None, None, 150, **layers)
    try:
        print(f"Wrote minirace.mp4, {tabrl.write_video('minirace.mp4', frames, totals)} frames.")
    except TabrlError as error:
        print(f"No video: {error}")


if __name__ == "__main__":
    _example()
