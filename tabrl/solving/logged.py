"""Decisions from a log: depart from logged practice only where the data can bear it."""

from typing import NamedTuple

from tabrl.core.arrays import Floats, Integers


class Bounded(NamedTuple):
    """An estimate, and its 95% interval."""

    value: float
    low: float
    high: float


class Improvement(NamedTuple):
    """In rows, columns and rewards. For the average objective, the three estimates are a step, and values a bias."""

    policy: Integers  # the one action recommended in each state; everything else here is about always taking it
    q: Floats  # minus infinity for an action that the log never takes there
    values: Floats
    counts: Integers  # the rows behind each state's recommendation
    start: Bounded  # the policy's value from the start
    practice: Bounded  # that of logged practice
    advantage: Bounded  # the difference, which is often surer than either
