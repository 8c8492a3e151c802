"""The run file: an .npz archive of arrays and one JSON header. docs/runs.md describes the format."""

import json
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tabrl.core.errors import TabrlError, number, whole
from tabrl.core.files import FilePath, replacing
from tabrl.core.snapshots import MisfitError, Snapshot, restore, snapshot
from tabrl.learners.agent import make_agent
from tabrl.learners.schedules import Budget
from tabrl.problems.problem import Problem
from tabrl.states.actions import action_map
from tabrl.states.base import StateMap
from tabrl.states.choice import MAPS
from tabrl.states.named import Named
from tabrl.training.origin import Origin
from tabrl.training.plan import Plan, as_seed, path_for
from tabrl.training.step import Step

FORMAT, VERSION = "tabrl run", 1
FILE_NAME = "run.npz"  # within an output folder


@dataclass
class Contents:
    origin: Origin
    plan: Plan
    seed: int
    states: StateMap
    step: Step
    place: Snapshot | None = None  # where the problem stood when training stopped
    seconds: float = 0.0

    def check_resumable(self, problem: Problem) -> None:
        plan, (why_python, masked) = self.plan, path_for(problem, self.states)
        if (bool(why_python), masked, problem.metrics) != (bool(plan.why_python), plan.masked, plan.metrics):
            raise TabrlError(f"cannot resume on {problem.name} in this form; give it just as it was given to train")


def write(path: FilePath, contents: Contents, problem: Problem | None) -> None:
    plan, states = contents.plan, contents.states
    origin = contents.origin.with_recipe(problem) if problem else contents.origin
    groups = {
        "states": snapshot(states),
        "step": snapshot(contents.step),
        "place": contents.place or {},
        "model": origin.model,
    }
    values = {f"{group}/{name}": value for group, members in groups.items() for name, value in members.items()}
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    header = {
        "format": FORMAT,
        "version": VERSION,
        "origin": {name: value for name, value in vars(origin).items() if name != "model"},
        "plan": vars(plan) | {"agent": plan.agent.to_data(), "actions": plan.actions.to_data()},
        "seed": contents.seed,
        "seconds": contents.seconds,
        "states": {
            "kind": type(states).__name__,
            "features": bool(getattr(states, "features", None)),
            "data": states.to_data(),
        },
        "numbers": {name: value for name, value in values.items() if name not in arrays},
    }
    try:
        text = json.dumps(header, default=lambda value: value.tolist())
    except (AttributeError, TypeError):
        raise TabrlError("cannot save this run: its actions must be numbers, text or tuples of them") from None
    with replacing(Path(path, FILE_NAME) if os.path.isdir(path) else path) as temporary, temporary.open("wb") as file:
        np.savez(file, allow_pickle=False, header=np.frombuffer(text.encode(), np.uint8), **arrays)


def read(path: FilePath, features: Any, rebuild: bool) -> tuple[Contents, Problem | None]:
    path = Path(path, FILE_NAME) if os.path.isdir(path) else Path(path)
    header, arrays = _open(path)
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise TabrlError(f"{path} is not a tabrl run")
    if header.get("version") != VERSION:
        raise TabrlError(
            f"{path} is in format {header.get('version')}, from a newer tabrl (this reads {VERSION}); upgrade tabrl"
        )
    try:
        contents, needs_features = _parse(header, arrays), header["states"]["features"]
        problem = contents.origin.rebuild() if rebuild else None
    except (MisfitError, ValueError, TypeError, LookupError, AttributeError, ArithmeticError, MemoryError) as error:
        raise TabrlError(f"{path} is damaged ({type(error).__name__}: {error})") from error
    if needs_features and isinstance(contents.states, Named):
        if not callable(features):
            raise TabrlError(
                f"{path} was trained on a feature function, which no file can hold; give it again as states="
            )
        contents.states.features = features
    return contents, problem


def _open(path: Path) -> tuple[Any, dict[str, Any]]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise TabrlError(f"cannot read {path}: {error.strerror}") from error
    with file:
        if file.read(2) != b"PK":
            raise TabrlError(f"{path} is not a tabrl run")
        try:
            with zipfile.ZipFile(file) as archive:
                members = archive.infolist()
                # Ours are never compressed, so no run file takes more memory than it does disk.
                if "header.npy" not in archive.namelist() or any(member.compress_type for member in members):
                    return None, {}
                arrays = {
                    member.filename.removesuffix(".npy"): np.lib.format.read_array(
                        archive.open(member), allow_pickle=False
                    )
                    for member in members
                }
            return json.loads(arrays.pop("header").tobytes()), arrays
        except Exception as error:  # zipfile and NumPy raise many kinds, and all mean the same here
            raise TabrlError(f"{path} is damaged or cut short ({error})") from error


def _parse(header: dict[str, Any], arrays: dict[str, Any]) -> Contents:
    def group(name: str) -> Snapshot:
        values = header["numbers"] | arrays
        return {key.removeprefix(f"{name}/"): value for key, value in values.items() if key.startswith(f"{name}/")}

    given, seed = header["plan"], as_seed(header["seed"])
    plan = Plan(
        make_agent(**given["agent"]),
        Budget(*(whole("the budget", size) for size in given["budget"])),
        action_map(**given["actions"]),
        whole("the step limit", given["cap"], 1),
        bool(given["masked"]),
        tuple(map(str, given["metrics"])),
        str(given["why_python"]),
    )
    states = MAPS[header["states"]["kind"]](**header["states"]["data"])
    restore(states, group("states"), may_grow=True)
    if states.capacity() != len(group("step")["learner.table.q"]) or plan.agent != plan.agent.completed(plan.agent):
        raise MisfitError("the table's size or the agent's settings")
    step = plan.new_step(states, seed)
    restore(step, group("step"), may_grow=True)
    origin = Origin(**header["origin"], model=group("model"))
    origin.name = str(origin.name)
    return Contents(origin, plan, seed, states, step, group("place"), number("seconds", header["seconds"], 0))
