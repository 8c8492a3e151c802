"""CartPole (Barto, Sutton and Anderson, 1983), integrated by Euler's method."""

import math
from typing import Any

import numpy as np

from tabrl.learners.agent import Agent
from tabrl.states.choice import Bins
from tabrl.worlds.twins import Twin
from tabrl.worlds.world import Preset

GRAVITY, PUSH, TICK = 9.8, 10.0, 0.02
POLE_MASS, TOTAL_MASS, HALF_LENGTH = 0.1, 1.1, 0.5
TRACK_END, MOST_TILT = 2.4, 12 * 2 * math.pi / 360


class CartPole(Twin):
    observed = "position", "velocity", "angle", "spin"
    action_names = "left", "right"
    assumes = {
        "gravity": GRAVITY,
        "force_mag": PUSH,
        "tau": TICK,
        "masscart": TOTAL_MASS - POLE_MASS,
        "masspole": POLE_MASS,
        "total_mass": TOTAL_MASS,
        "length": HALF_LENGTH,
        "polemass_length": POLE_MASS * HALF_LENGTH,
        "x_threshold": TRACK_END,
        "theta_threshold_radians": MOST_TILT,
        "kinematics_integrator": "euler",
        "_sutton_barto_reward": False,
    }
    preset = Preset(
        Agent(),
        steps=20_000_000,
        states=Bins([6, 8, 12, 12], [-2.4, -2.0, -0.21, -2.0], [2.4, 2.0, 0.21, 2.0]),
    )
    state = 0.0, 0.0, 0.0, 0.0

    def observe(self) -> Any:
        x, speed, tilt, spin = self.state
        return np.float32(x), np.float32(speed), np.float32(tilt), np.float32(spin)

    def reset(self) -> Any:
        rng, most = self.rng, 0.05
        self.state = (
            rng.uniform(-most, most),
            rng.uniform(-most, most),
            rng.uniform(-most, most),
            rng.uniform(-most, most),
        )
        return self.observe()

    def step(self, action: int) -> tuple[Any, float, bool]:
        x, speed, tilt, spin = self.state
        sin, cos = math.sin(tilt), math.cos(tilt)
        thrust = ((2 * action - 1) * PUSH + POLE_MASS * HALF_LENGTH * spin * spin * sin) / TOTAL_MASS
        spin_rate = (GRAVITY * sin - cos * thrust) / (HALF_LENGTH * (4 / 3 - POLE_MASS * cos * cos / TOTAL_MASS))
        acceleration = thrust - POLE_MASS * HALF_LENGTH * spin_rate * cos / TOTAL_MASS
        self.state = x + TICK * speed, speed + TICK * acceleration, tilt + TICK * spin, spin + TICK * spin_rate
        return self.observe(), 1.0, abs(self.state[0]) > TRACK_END or abs(self.state[2]) > MOST_TILT
