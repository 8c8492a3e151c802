"""A run as the members of a file, and back. docs/files.md describes them."""

import dataclasses
import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from tabrl.core.archive import Members, filed, within
from tabrl.core.errors import TabrlError, as_seed, number, whole
from tabrl.core.state import MisfitError
from tabrl.learners import QLearning
from tabrl.learners.agent import Agent, UnknownAgentError, saved_agent
from tabrl.learners.schedules import Budget
from tabrl.planning.objective import Objective
from tabrl.problems.origin import Origin
from tabrl.problems.problem import Problem
from tabrl.states.actions import action_map
from tabrl.states.choice import MAPS
from tabrl.states.terms import Terms
from tabrl.training.checkpoints import Checkpoints
from tabrl.training.settings import Settings
from tabrl.training.step import Stores

if TYPE_CHECKING:
    from tabrl.training.run import Run


def members_of(run: "Run") -> Members:
    check_learner_known(run)
    settings, terms, policy = run.settings, run.terms, run.table_policy()
    if not (run.origin.model or terms.actions.survives_saving()):
        raise TabrlError(f"a file cannot hold the action {terms.actions.choices[0]!r}; use numbers, text or tuples")
    state = Stores(run.states, run.step).snapshot()
    public = {"q": np.where(policy.allowed, policy.q, -np.inf), "visits": run.visits}
    # The learner's own arrays are left out where they would only repeat these.
    state = {
        name: value for name, value in state.items() if not (name in public and np.array_equal(value, public[name]))
    }
    objectives = {name: value and vars(value) for name in ("asked", "objective") for value in [getattr(settings, name)]}
    fixed = run.has_problem and run.problem.mdp and run.problem.observed.owns(run.states)
    return {
        **run.origin.to_members(),
        **public,
        "policy": policy.columns(),
        "chances": policy.chances,
        "settings": vars(settings) | objectives | {"agent": run.agent.to_data(), "actions": terms.actions.to_data()},
        "map": "model" if fixed else run.states.__class__.__name__,
        **({} if fixed else filed("map", run.states.to_data())),
        "features": bool(getattr(run.states, "features", None)),
        "words": {"dimensions": terms.dimensions, "action_names": terms.action_names, "costs": terms.costs},
        "predicts": run.predicts,
        **{name: getattr(run, name) for name in ("seed", "seconds", "why_python", "arguments")},
        **filed("state", state),
        **filed("place", run.place() if run.place else {}),
        **filed("checkpoints", vars(run.checkpoints) if run.checkpoints else {}),
    }


def parts_of(members: Members, origin: Origin, own: Problem | None) -> tuple[Settings, Terms, Any]:
    """The settings, terms and step. `own` is the problem that the file can rebuild, if it can."""
    settings, words = _settings(members["settings"]), members["words"]
    kind = members["map"]
    states = own.observed.states if own and kind == "model" else MAPS[kind](**within("map", members))
    state = {name: members[name] for name in ("q", "visits")} | within("state", members)
    if not states.grows and states.capacity() != len(state["q"]):
        raise MisfitError("q")
    target = np.ones((1, len(settings.actions.choices))) if members["predicts"] else None
    step = settings.new_step(states, as_seed(members["seed"]), target=target)
    stores = Stores(states, step)
    if isinstance(settings.agent, _Absent):
        state = stores.snapshot() | {name: value for name, value in state.items() if name not in ("row", "action")}
        step.learner.policy = lambda: members["chances"]  # type: ignore[method-assign]
    stores.restore(state)
    q, values = members["q"], step.learner.values()[: states.count]
    if q.shape != values.shape:
        raise MisfitError("q")
    np.copyto(values, q, where=step.learner.allowed()[: states.count])
    dimensions, action_names = (tuple(map(str, words[name])) for name in ("dimensions", "action_names"))
    return settings, Terms(states, settings.actions, dimensions, action_names, bool(words["costs"])), step


def restore_course(run: "Run", members: Members) -> None:
    run.seconds, run.why_python = number("seconds", members["seconds"], 0), str(members["why_python"])
    run.arguments = members["arguments"] and [*map(str, members["arguments"])]
    run.place, run.concluded_at = functools.partial(within, "place", members), run.steps
    if taken := within("checkpoints", members):
        run.checkpoints = Checkpoints(**taken)


class _Absent(QLearning):
    """Stands in for a user's learner whose class is not at hand, which is enough to act on what it learned."""

    called: str = ""

    def __str__(self) -> str:
        return self.called


def check_learner_known(run: "Run") -> None:
    if isinstance(run.agent, _Absent):
        raise TabrlError(
            f"the learner {run.agent} is not one of tabrl's; import its class, or give --agent file.py:Name"
        )


def _settings(given: dict[str, Any]) -> Settings:
    def objective(data: Any) -> Objective | None:
        chosen = data and Objective.chosen(None, data["gamma"], data["horizon"], data["average"])
        return chosen and dataclasses.replace(chosen, costs=bool(data["costs"]))

    return Settings(
        _agent(given["agent"]),
        Budget(*(whole("the budget", size) for size in given["budget"])),
        action_map(**given["actions"]),
        whole("the step limit", given["cap"], 1),
        bool(given["masked"]),
        tuple(map(str, given["metrics"])),
        objective(given["asked"]),
        objective(given["objective"]),
        whole("the least steps", given["least"]),
        str(given["why_agent"]),
    )


def _agent(data: dict[str, Any]) -> Agent:
    try:
        agent = saved_agent(**data)
    except UnknownAgentError:
        return _Absent(gamma=data.get("gamma"), called=str(data["name"])).completed(QLearning())
    if agent != agent.completed(agent):
        raise MisfitError("the agent's settings")
    return agent
