"""Worlds written at random from ordinary statements: compiled code raises, or does just what Python does."""

import math
import os
import random

import numpy as np
import pytest

import tabrl
from tabrl.core.compiling import compiled
from tabrl.worlds.world import started, why_python

# A capital letter in braces is drawn again from its own rules; the last two rules of each draw nothing more.
RULES = {
    "I": [
        "({I} + {I})",
        "({I} - {I})",
        "({I} * {I})",
        "({I} // {I})",
        "({I} % {I})",
        "({I} ** (action * 20 - 1))",
        "({I} << {S})",
        "({I} ^ {I})",
        "(-{I})",
        "min({I}, {I})",
        "abs({I})",
        "int({F})",
        "round({F})",
        "({I} if {B} else {I})",
        "int(self.cells[{I} % 4])",
        "SIZES[{S}]",
        "self.rng.integers(-2, 5)",
        "self.pair[1]",
        "self.count",
        "local",
        "action",
    ],
    "S": ["-1", "2", "40", "(action - 1)", "action"],
    "F": [
        "({F} + {I})",
        "({F} * {F})",
        "({I} / {I})",
        "({F} % 3)",
        "(2 ** -{S})",
        "max({F}, {I})",
        "math.sqrt({F})",
        "self.rng.random()",
        "self.level",
        "-0.5",
    ],
    "B": ["({I} < {F})", "({I} == {I})", "({B} and not {B})", "({I} in SIZES)", "self.flag", "(action > 0)"],
    "X": [
        "self.count = {I}",
        "self.count += {B}",
        "self.level = {F}",
        "self.total += {F}",
        "self.flag = {B}",
        "self.pair = self.pair[1], {I}",
        "self.cells[{S}] = {I}",
        "self.cells[1:] += self.cells[:-1]",
        "self.cells += {I}",
        "self.other = self.other[::-1] + self.cells",
        "self.head[0] -= 1",
        "local = {I}",
    ],
}
WORLD = """
SIZES = [3, -7, 2**61]

class Written(tabrl.World):
    observation_space, action_space = 1, 3

    def __init__(self):
        self.cells, self.other = np.arange(4), np.ones(4, np.int64)
        self.head = self.cells[:2]

    def reset(self):
        self.count, self.total, self.level, self.flag, self.pair = 1, 0, 0.5, False, (2, 3)
        return 0

    def step(self, action):
        if action < 2 or self.flag:
            local = 5
{body}
        return 0, 1.0, False
"""
ATTRIBUTES = "count", "total", "level", "flag", "pair", "cells", "other"
# For a longer search, set the number of worlds in the environment.
BRANCHES, SEEDS = 12, int(os.environ.get("TABRL_GRAMMAR_SEEDS", "3"))


def expand(text, rng, depth=0):
    while "{" in text:
        before, rest = text.split("{", 1)
        rules = RULES[rest[0]]
        rule = rng.choice(rules if depth < 3 else rules[-2:])
        text = before + expand(rule, rng, depth + 1) + rest[2:]
    return text


def written(seed):
    """Each step takes one branch at random, so that a statement which always raises does not hide the others."""
    rng, lines = random.Random(seed), [f"branch = self.rng.integers({BRANCHES})"]
    for branch in range(BRANCHES):
        loop = rng.choice(["if {B}:", "for _ in range(action):", "if True:"])
        lines += [f"if branch == {branch}:", *(expand(line, rng) for line in ("    " + loop, "        {X}", "    {X}"))]
    return WORLD.format(body="\n".join(" " * 8 + line for line in lines))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_compiled_code_raises_or_agrees_with_python(seed):
    source, scope = written(seed), {"__name__": "written", "tabrl": tabrl, "np": np, "math": math}
    exec(source, scope)
    assert "cannot be compiled" not in why_python(scope["Written"]()), source
    agreed = 0
    for episode in range(100):
        python, fast = (started(scope["Written"](), episode) for _ in range(2))
        step = compiled(fast.step, int)
        for action in random.Random(episode).choices(range(3), k=20):
            try:
                step(action)
            except (ArithmeticError, ValueError, IndexError, NameError):
                break  # training would go on from Python
            with np.errstate(all="ignore"):
                python.step(action)
            for name in ATTRIBUTES:
                np.testing.assert_array_equal(getattr(fast, name), getattr(python, name), f"{name} in\n{source}")
            agreed += 1
    assert agreed > 50
