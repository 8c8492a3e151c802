"""Acrobot (Sutton & Barto, first edition, section 11.3), integrated by one Runge–Kutta step.

The links have unit mass, length and moment of inertia, with their mass at the middle, and that is folded into the
numbers below.
"""

import math
from typing import Any

import numpy as np

from tabrl.learners.agent import Agent
from tabrl.learners.schedules import Exponential, Linear
from tabrl.states.choice import Bins
from tabrl.worlds.twins import Twin
from tabrl.worlds.twins.pendulum import wrapped
from tabrl.worlds.world import Preset

State = tuple[float, float, float, float]  # the angles of the shoulder and the elbow, and their rates

GRAVITY, TICK = 9.8, 0.2
TOP_SHOULDER_SPIN, TOP_ELBOW_SPIN = 4 * math.pi, 9 * math.pi


def rates(state: State, torque: float) -> State:
    shoulder, elbow, shoulder_spin, elbow_spin = state
    sin, cos = math.sin(elbow), math.cos(elbow)
    inertia, coupling = 3.5 + cos, 1.25 + 0.5 * cos
    lower_pull = 0.5 * GRAVITY * math.sin(shoulder + elbow)
    pull = 1.5 * GRAVITY * math.sin(shoulder) + lower_pull - sin * elbow_spin * (0.5 * elbow_spin + shoulder_spin)
    drive = torque + coupling / inertia * pull - 0.5 * sin * shoulder_spin * shoulder_spin - lower_pull
    elbow_rate = drive / (1.25 - coupling * coupling / inertia)
    return shoulder_spin, elbow_spin, -(coupling * elbow_rate + pull) / inertia, elbow_rate


def plus(state: State, rate: State, time: float) -> State:
    return state[0] + time * rate[0], state[1] + time * rate[1], state[2] + time * rate[2], state[3] + time * rate[3]


class Acrobot(Twin):
    observed = "cos 1", "sin 1", "cos 2", "sin 2", "spin 1", "spin 2"
    assumes = {
        **dict.fromkeys(["LINK_LENGTH_1", "LINK_LENGTH_2", "LINK_MASS_1", "LINK_MASS_2", "LINK_MOI"], 1.0),
        **dict.fromkeys(["LINK_COM_POS_1", "LINK_COM_POS_2"], 0.5),
        "dt": TICK,
        "MAX_VEL_1": TOP_SHOULDER_SPIN,
        "MAX_VEL_2": TOP_ELBOW_SPIN,
        "AVAIL_TORQUE": [-1.0, 0.0, 1.0],
        "torque_noise_max": 0.0,
        "book_or_nips": "book",
    }
    preset = Preset(
        # Coarse bins hide much of the state, which calls for small steps.
        Agent(Exponential(0.1, 0.001), epsilon=Linear(0.2, 0.02)),
        steps=10_000_000,
        states=Bins([3, 4, 3, 4, 8, 8], [-1, -1, -1, -1, -5, -10], [1, 1, 1, 1, 5, 10]),
    )
    state = 0.0, 0.0, 0.0, 0.0

    def observe(self) -> Any:
        shoulder, elbow, shoulder_spin, elbow_spin = self.state
        first = np.float32(math.cos(shoulder)), np.float32(math.sin(shoulder))
        second = np.float32(math.cos(elbow)), np.float32(math.sin(elbow))
        return first + second + (np.float32(shoulder_spin), np.float32(elbow_spin))

    def reset(self) -> Any:
        rng = self.rng
        self.state = rng.uniform(-0.1, 0.1), rng.uniform(-0.1, 0.1), rng.uniform(-0.1, 0.1), rng.uniform(-0.1, 0.1)
        return self.observe()

    def step(self, action: int) -> tuple[Any, float, bool]:
        start, torque = self.state, action - 1.0
        k1 = rates(start, torque)
        k2 = rates(plus(start, k1, TICK / 2), torque)
        k3 = rates(plus(start, k2, TICK / 2), torque)
        k4 = rates(plus(start, k3, TICK), torque)
        shoulder, elbow, shoulder_spin, elbow_spin = plus(
            start, plus(plus(k1, k4, 1.0), plus(k2, k3, 1.0), 2.0), TICK / 6
        )
        self.state = (
            wrapped(shoulder),
            wrapped(elbow),
            min(max(shoulder_spin, -TOP_SHOULDER_SPIN), TOP_SHOULDER_SPIN),
            min(max(elbow_spin, -TOP_ELBOW_SPIN), TOP_ELBOW_SPIN),
        )
        high_enough = -math.cos(shoulder) - math.cos(shoulder + elbow) > 1
        return self.observe(), 0.0 if high_enough else -1.0, high_enough
