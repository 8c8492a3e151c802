"""From whatever a user gives, and a seed, to a Problem."""

import functools
import os
from typing import Any

import gymnasium

from tabrl.core.copying import independent
from tabrl.core.errors import flag, whole
from tabrl.core.fingerprint import is_ours
from tabrl.core.streams import derive
from tabrl.models.mdp import MDP
from tabrl.problems.making import build, gymnasium_id, is_file, is_maker, maker_of
from tabrl.problems.problem import Problem
from tabrl.problems.recognising import (
    NeedsPythonError,
    beneath_recorders,
    gymnasium_class,
    inner_limit,
    recognise,
    replaced_in,
    unwrap,
)
from tabrl.problems.seeding import Generators
from tabrl.worlds.world import World, building

OWN_OPTIONS = "masks", "max_episode_steps", "dimensions"


def as_problem(given: Any, seed: int = 0, /, **options: Any) -> Problem:
    """`seed` reaches whatever is drawn while the problem is built."""
    options = {name: value for name, value in options.items() if value is not None or name not in OWN_OPTIONS}
    if isinstance(given, Problem):
        return _built(given.given, seed, given.options | options) if options else given.for_seed(seed)
    given = os.fspath(given) if isinstance(given, os.PathLike) else given
    if not isinstance(given, str) or options or is_file(given) or ":" in given:
        return _built(given, seed, options)
    spec = gymnasium.registry[given if given in gymnasium.registry else gymnasium_id(given)]
    known = _by_name.get(given)
    if known is None or known[0] is not spec or replaced_in(known[1].env):
        known = spec, _built(given, seed, options)
    if known[1].is_fixed and not known[1].refusal:
        _by_name[given] = known
    return known[1]


# Reading Taxi's table takes as long as two million steps on it. Runs play copies, so compiled problems can be shared.
_by_name: dict[str, tuple[Any, Problem]] = {}


def _built(given: Any, seed: int, options: dict[str, Any]) -> Problem:
    masks, limit, dimensions = map(options.get, OWN_OPTIONS)
    if dimensions is not None:
        names = dimensions.split(",") if isinstance(dimensions, str) else dimensions
        options = options | {"dimensions": tuple(str(name).strip() for name in names)}
    limit = None if limit is None else whole("max_episode_steps", limit, 1, 10**15)
    own = {name: value for name, value in options.items() if name not in OWN_OPTIONS}
    built, drawn = _made(given, limit, own, seed) if isinstance(given, str) or is_maker(given) else (None, False)
    built = build(maker_of(given), own) if built is None else built
    env, outer, source, refusal = None, None, built, ""
    if not isinstance(built, MDP | World):
        env, outer = unwrap(built)
    # Every action of Taxi is legal, so its mask is only advice.
    masks = gymnasium_class(getattr(env, "unwrapped", None)) != "TaxiEnv" if masks is None else flag("masks", masks)
    if env is not None:
        source, refusal = _recognised(env, masks)
    elif isinstance(built, World) and built.max_episode_steps:
        outer = whole("max_episode_steps", built.max_episode_steps, 1)
    if isinstance(source, World) and not is_ours(type(source)) and (source is given or env is not None):
        source = independent(source)  # the user may go on to change their own
    own_limit = min(filter(None, [outer, inner_limit(env)]), default=None)
    spec = None if env is None else getattr(built, "spec", None)
    rebuild = functools.partial(_built, given, options=options) if drawn else None
    return Problem(given, options, seed, source, env, spec, own_limit, masks, refusal, rebuild).limited(limit)


def _made(given: Any, limit: int | None, options: dict[str, Any], seed: int) -> tuple[Any, bool]:
    """Returns the problem, and whether making it drew random numbers."""
    with building(seed) as world_drew, Generators().seeded(derive(seed, "loading")) as loading_drew:
        maker = maker_of(given, limit)
        with Generators(maker).seeded(derive(seed, "building")) as drew:
            built = build(maker, options)
            drawn = drew() or world_drew()
        return built, drawn or loading_drew()


def _recognised(env: Any, masks: bool) -> tuple[MDP | World | None, str]:
    inside = beneath_recorders(env)
    try:
        return recognise(inside, masks), "" if inside is env else f"the wrapper {type(env).__name__} records its steps"
    except NeedsPythonError as reason:
        return None, str(reason)
