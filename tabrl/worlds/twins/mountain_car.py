"""MountainCar (Moore, 1990; Sutton & Barto, example 10.1)."""

import math
from typing import Any

import numpy as np

from tabrl.learners.agent import Agent
from tabrl.states.choice import Bins
from tabrl.worlds.twins import Twin
from tabrl.worlds.world import Preset

ENGINE, GRAVITY, TOP_SPEED = 0.001, 0.0025, 0.07
LEFT_END, GOAL, RIGHT_END = -1.2, 0.5, 0.6


class MountainCar(Twin):
    observed = "position", "velocity"
    action_names = "left", "coast", "right"
    assumes = {
        "force": ENGINE,
        "gravity": GRAVITY,
        "max_speed": TOP_SPEED,
        "min_position": LEFT_END,
        "goal_position": GOAL,
        "max_position": RIGHT_END,
        "goal_velocity": 0,
    }
    preset = Preset(Agent(), steps=40_000_000, states=Bins(100))
    state = 0.0, 0.0

    def observe(self) -> Any:
        return np.float32(self.state[0]), np.float32(self.state[1])

    def reset(self) -> Any:
        self.state = self.rng.uniform(-0.6, -0.4), 0.0
        return self.observe()

    def step(self, action: int) -> tuple[Any, float, bool]:
        x, speed = self.state
        speed = min(max(speed + ((action - 1) * ENGINE - GRAVITY * math.cos(3 * x)), -TOP_SPEED), TOP_SPEED)
        x = min(max(x + speed, LEFT_END), RIGHT_END)
        self.state = x, max(speed, 0.0) if x == LEFT_END else speed
        return self.observe(), -1.0, x >= GOAL and speed >= 0
