"""Pendulum: a uniform rod of unit mass and length, upright at angle 0, integrated by semi-implicit Euler."""

import math
from typing import Any

import numpy as np

from tabrl.learners.agent import Agent
from tabrl.states.choice import Bins
from tabrl.worlds.twins import Twin
from tabrl.worlds.world import Preset

GRAVITY, TICK, TOP_SPIN, TOP_TORQUE = 10.0, 0.05, 8.0, 2.0


def wrapped(angle: float) -> float:
    return (angle + math.pi) % (2 * math.pi) - math.pi


class Pendulum(Twin):
    observed = "cos", "sin", "spin"
    assumes = {"g": GRAVITY, "dt": TICK, "max_speed": TOP_SPIN, "max_torque": TOP_TORQUE, "m": 1.0, "l": 1.0}
    preset = Preset(Agent(gamma=0.98), steps=20_000_000, states=Bins([21, 21, 41]))
    terminates = False
    state = 0.0, 0.0

    def observe(self) -> Any:
        angle, spin = self.state
        return np.float32(math.cos(angle)), np.float32(math.sin(angle)), np.float32(spin)

    def reset(self) -> Any:
        self.state = self.rng.uniform(-math.pi, math.pi), self.rng.uniform(-1.0, 1.0)
        return self.observe()

    def step(self, action: Any) -> tuple[Any, float, bool]:
        angle, spin = self.state
        torque = min(max(1.0 * action[0], -TOP_TORQUE), TOP_TORQUE)
        cost = wrapped(angle) ** 2 + 0.1 * spin * spin + 0.001 * torque * torque
        spin = min(max(spin + (1.5 * GRAVITY * math.sin(angle) + 3 * torque) * TICK, -TOP_SPIN), TOP_SPIN)
        self.state = angle + spin * TICK, spin
        return self.observe(), -cost, False
