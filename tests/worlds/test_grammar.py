"""Worlds written at random from ordinary statements: compiled code raises, or does just what Python does."""

import math
import os
import random
import runpy
from collections import deque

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
        "{L}[{S}]",
        "len({L})",
        "sum({L})",
        "max(item + 1 for item in {L})",
        "self.line.count({I})",
        "self.line.pop()",
        "self.recent[0]",
        "PRICES[{W}]",
        "self.stops.get(({S}, action), 7)",
        "int(self.last or 3)",
        "self.count",
        "local",
        "action",
    ],
    "S": ["-1", "2", "40", "(action - 1)", "action"],
    "L": ["({L} + [{I}])", "{L}[1:]", "{L}[::-1]", "list(self.recent)", "SIZES", "self.line"],
    "W": ["WORDS[{S}]", "WORDS[0][action]", "({W} if {B} else {W})", "'low'", "self.mode"],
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
    "B": [
        "({I} < {F})",
        "({I} == {I})",
        "({B} and not {B})",
        "({I} in {L})",
        "({W} == {W})",
        "({W} in PRICES)",
        "({L} == {L})",
        "(self.last != {I})",
        "(tuple(self.pair) in self.stops)",
        "any(self.rng.random() < 0.3 for _ in {L})",
        "self.flag",
        "(action > 0)",
    ],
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
        "self.line.append({I})",
        "self.line.insert({S}, {I})",
        "self.line[{S}] = {I}",
        "self.line += [action]",
        "self.line = {L}[:3] + [{I}]",
        "del self.line[{S}]",
        "self.line.reverse()",
        "self.recent.append({I})",
        "self.recent.appendleft({I})",
        "self.recent.rotate({S})",
        "self.recent = deque(self.recent, maxlen=3)",
        "self.recent = deque({L}, 3)",
        "self.mode = {W}",
        "self.last = {I} if {B} else None",
        "self.count = local = {I}",
    ],
}
WORLD = """
SIZES = [3, -7, 2**61]
WORDS, PRICES = ["low", "high", "o"], dict(low=1, high=-4, o=0, w=9)

class Written(tabrl.World):
    observation_space, action_space = 1, 3

    def __init__(self):
        self.cells, self.other = np.arange(4), np.ones(4, np.int64)
        self.head, self.stops = self.cells[:2], dict([((2, 3), 1), ((-1, 0), 2), ((1, 1), 3)])

    def reset(self):
        self.count, self.total, self.level, self.flag, self.pair = 1, 0, 0.5, False, (2, 3)
        self.line, self.mode, self.last = [4, 0, 2], "high", 1
        self.recent = deque([1, 2], maxlen=3)
        return 0

    def step(self, action):
        if self.last == 1 == self.count:  # so that the trial meets a None and a longer list before any error
            self.last, self.line = None, self.line + [action]
            return 0, 1.0, False
        if action < 2 or self.flag:
            local = 5
{body}
        return 0, 1.0, False
"""
ATTRIBUTES = "count", "total", "level", "flag", "pair", "cells", "other", "line", "recent", "mode", "last"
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
def test_compiled_code_raises_or_agrees_with_python(seed, tmp_path):
    source, given = written(seed), {"tabrl": tabrl, "np": np, "math": math, "deque": deque}
    (tmp_path / "written.py").write_text(source)
    scope = runpy.run_path(str(tmp_path / "written.py"), given, "written")
    reason = why_python(scope["Written"]())
    assert "cannot be compiled" not in reason and "differs" not in reason, source
    agreed = 0
    for episode in range(100):
        python, fast = (started(scope["Written"](), episode) for _ in range(2))
        step = compiled(fast.step, int)
        for action in random.Random(episode).choices(range(3), k=20):
            try:
                step(action)
            except (ArithmeticError, ValueError, LookupError, NameError, TypeError, StopIteration):
                break  # training would go on from Python
            with np.errstate(all="ignore"):
                python.step(action)
            for name in ATTRIBUTES:
                np.testing.assert_array_equal(getattr(fast, name), getattr(python, name), f"{name} in\n{source}")
            agreed += 1
    assert agreed > 50
