"""Checks that every episode starts alike, as a model's do."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from tabrl.problems.deriving.attributes import frozen
from tabrl.problems.deriving.growth import FAR
from tabrl.problems.deriving.listing import Listing
from tabrl.problems.deriving.subject import Subject
from tabrl.worlds.world import started

SEEDS = 24


def drawn_once(subject: Subject) -> str:
    """An attribute that the first reset draws and later ones keep, if there is one."""
    trial = [subject.keeper.values(snapshot) for snapshot, _ in subject.trial[::4]]
    columns = zip(subject.changing, zip(*trial, strict=True), strict=True)
    steady = {at.path for at, values in columns if len({frozen(value) for value in values}) == 1}
    suspects = {at.path: (at, set[Any]()) for at in subject.state if at.path in steady and not callable(at.get())}
    for seed in range(SEEDS if suspects else 0):
        world = started(subject.given, seed)
        world.reset()
        world.rng.state = 0
        world.reset()
        for path, (attribute, values) in suspects.items():
            values.add(frozen(attribute.of(world).get(), (), subject.counts))
            if len(values) > 1:
                return path
    return ""


def carried_over(subject: Subject, listing: Listing) -> str:
    """An attribute through which one episode can affect the next, if one is found."""
    for seed, place in enumerate(_places(subject, listing)):
        starts = zip(subject.state, _start(subject, subject.opening, seed), _start(subject, place, seed), strict=False)
        for attribute, first, later in starts:
            if first != later:
                return attribute.path
    # A count of episodes, or a tally, may tell only once it is large.
    for attribute in subject.changing:
        subject.keeper.restore(subject.opening)
        before = attribute.get()
        subject.keeper.restore(subject.trial[-1][0])
        subject.world.reset()
        if type(before) in (int, float) and attribute.get() != before and attribute not in subject.state:
            subject.keeper.restore(subject.opening)
            attribute.set(type(before)(FAR))
            place = subject.keeper.snapshot()
            with contextlib.suppress(LookupError, ArithmeticError):
                if any(_start(subject, subject.opening, seed) != _start(subject, place, seed) for seed in range(SEEDS)):
                    return attribute.path
    return ""


def _start(subject: Subject, place: Any, seed: int) -> list[Any]:
    subject.keeper.restore(place)
    subject.draws.sample(seed)
    observation = subject.world.reset()
    return [*(frozen(at.get(), subject.fixed, subject.counts) for at in subject.state), frozen(observation)]


def _places(subject: Subject, listing: Listing) -> Iterator[Any]:
    """Snapshots from which a reset might be called."""
    yield from (snapshot for at, (snapshot, ended) in enumerate(subject.trial) if ended or at % 8 == 7)
    for state in np.unique(np.linspace(0, listing.found - 1, 32).astype(int)).tolist():
        listing.go_to(state)
        yield subject.keeper.snapshot()
