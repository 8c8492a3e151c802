"""A derived model agrees with playing the world that it came from."""

import hashlib
import runpy
from pathlib import Path

import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tabrl.planning.objective import Objective
from tabrl.problems.deriving import derive_model
from tabrl.worlds.world import started

TEMPLATE = """
import tabrl

class Written(tabrl.World):
    action_space = 2

    def reset(self):
        self.x, self.hidden, self.scratch, self.tally, self.pair = self.rng.integers(2), 0, 0, 0, [0, 1]
        return self.x

    def bump(self):
        self.hidden = (self.hidden + self.rng.integers(2)) % 3

    def step(self, action):
        reward, rng = 0.0, self.rng
        {}
        self.x %= 3
        return self.x, reward + self.x, rng.random() < 0.1 * self.x
"""
VALUES = st.sampled_from(
    [
        *(
            "action",
            "self.x",
            "self.hidden",
            "self.scratch",
            "self.pair[0]",
            "rng.integers(3)",
            "int(2.5 * rng.random())",
        ),
        *("rng.binomial(2, 0.3)", "rng.choice(3, p=[0.6, 0.1, 0.3])", "(rng.random() < 0.25)"),
    ]
)
FORMS = st.sampled_from(
    [
        "self.x += {0}",
        "self.hidden = ({0} + {1}) % 3",
        "self.scratch = {0} % 2",
        "self.tally += {0}",
        "self.pair[action] = {0} % 2",
        "reward += {0} * {1}",
        "if {0} > {1}: self.bump()",
        "if {0}: self.scratch = 1 - action",
        "if {0} > 1: return self.x % 3, 2.0, True",
        "for _ in range({0} % 3): self.x += rng.random() < 0.4",
        "while rng.random() < 0.3: self.hidden = ({0} + 1) % 3",
    ]
)
STATEMENTS = st.lists(st.builds(str.format, FORMS, VALUES, VALUES), min_size=2, max_size=4)
HORIZON, EPISODES = 5, 1500


@settings(max_examples=20, phases=[Phase.generate])
@given(STATEMENTS, st.lists(st.integers(0, 1), min_size=3, max_size=3))
def test_a_policy_earns_in_play_what_the_model_says(monkeypatch, statements, policy):
    monkeypatch.setattr("tabrl.problems.deriving.model.WORTH_COMPILING", np.inf)
    text = TEMPLATE.format("\n        ".join(statements))
    path = Path(f"{hashlib.sha256(text.encode()).hexdigest()}.py").absolute()
    path.write_text(text)
    written = runpy.run_path(str(path))["Written"]()
    mdp = derive_model(written)
    exact = mdp.from_start(Objective(horizon=HORIZON).value(mdp, np.array(policy)[mdp.observations[:, 0]]))

    world, returns = started(written, 1), np.zeros(EPISODES)
    for episode in range(EPISODES):
        seen = world.reset()
        for _ in range(HORIZON):
            seen, reward, ended = world.step(policy[seen])
            returns[episode] += reward
            if ended:
                break
    assert abs(returns.mean() - exact) <= 4.5 * returns.std() / EPISODES**0.5 + 1e-9
