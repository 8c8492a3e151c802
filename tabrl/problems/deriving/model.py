"""From a world to its model: in Python while that is quick, and compiled from there on if the world compiles."""

import contextlib
import math
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tabrl.core.errors import TabrlError
from tabrl.models.mdp import MDP
from tabrl.problems.deriving.attributes import METHODS
from tabrl.problems.deriving.episodes import carried_over, drawn_once
from tabrl.problems.deriving.growth import check_growth, widest
from tabrl.problems.deriving.listing import MOST_LOST, Listing
from tabrl.problems.deriving.naming import dimension_names
from tabrl.problems.deriving.python_listing import PythonListing
from tabrl.problems.deriving.refusals import DRAWING, NoModelError, TooMuchWorkError, quoted
from tabrl.problems.deriving.subject import Subject
from tabrl.states.base import MAX_PAIRS
from tabrl.worlds.world import World, why_python

PYTHON_PATH = 200  # the work of following one path in Python; compiled, it is 1
WORTH_COMPILING = 100_000  # paths, which take Python about half as long as compiling does
MOST_OUTCOMES = 100_000_000  # about 2 GB

Report = Callable[[float], object] | None


def derive_model(world: World, most_work: float = math.inf, report: Report = None) -> MDP:
    """The exact model of a world, which is left as it is. Raises NoModelError, with the reason, if there is none.

    `most_work` counts paths through the draws of a step, each about as long as a compiled step, and beyond it the error
    is a TooMuchWorkError. `report` is called with the share of the known states that have been listed.
    """
    unsettled: set[str] = set()
    while True:
        with _refusing_faults(None):
            subject = Subject(world, unsettled)
        try:
            with _refusing_faults(subject):
                mdp = _derived(subject, most_work, report)
            if not subject.unsettled():
                return mdp
        except NoModelError:
            if not subject.unsettled():
                raise
        unsettled |= subject.unsettled()  # some rare branch writes to them, so start again with them as state


def own_step_limit(world: World) -> int | None:
    """The step at which a world's own counter truncates each episode. Its derived model leaves that counter out."""
    with contextlib.suppress(NoModelError), _refusing_faults(None):
        return Subject(world).limit
    return None


def _derived(subject: Subject, most_work: float, report: Report) -> MDP:
    if name := drawn_once(subject):
        raise NoModelError(f"self.{name} is drawn at the first reset and then kept, so each run is another problem")
    python = PythonListing(subject)
    starts = python.starts(most_work / PYTHON_PATH)
    listing = _listed(subject, python, len(starts), most_work, report)
    subject.unsettled()  # now, since a reset may put them back
    return _model(subject, listing, starts)


def _listed(subject: Subject, python: PythonListing, starts: int, most_work: float, report: Report) -> Listing:
    affordable = most_work / PYTHON_PATH
    with contextlib.suppress(TooMuchWorkError):
        return _finished(subject, python, min(affordable / 4, WORTH_COMPILING), report)
    if _projected(python) <= most_work and not why_python(subject.given):
        from tabrl.problems.deriving.compiled_listing import CompiledListing, NeedsPythonError

        with contextlib.suppress(NeedsPythonError):
            return _finished(subject, CompiledListing(subject, python, starts), most_work, report)
    return _finished(subject, python, affordable, report)


def _finished(subject: Subject, listing: Listing, most_paths: float, report: Report) -> Listing:
    checked, share = 0, 0.0
    while listing.done < listing.found:
        if _projected(listing) >= most_paths:
            raise TooMuchWorkError
        listing.advance(most_paths - listing.paths)
        if listing.lost > MOST_LOST:
            raise NoModelError("one call of step has too many ways for its draws to fall")
        if listing.done < listing.found > 1.5 * checked:
            checked = listing.found
            check_growth(subject, listing)
        if listing.found > min(listing.most_states, MAX_PAIRS / listing.actions) or len(listing.after) > MOST_OUTCOMES:
            raise NoModelError(
                f"it has over {listing.found:,} states and {len(listing.after):,} outcomes, too many to list; "
                f"{widest(subject, listing)} varies the most"
            )
        if report:
            report(share := max(share, listing.done / listing.found))
    return listing


def _projected(listing: Listing) -> float:
    """The paths of the states that are known so far, if the rest of them are like those listed."""
    return listing.paths * listing.found / listing.done if listing.done > 8 else listing.paths


def _model(subject: Subject, listing: Listing, starts: list[float]) -> MDP:
    world, columns = subject.world, listing.columns()
    if listing.lost > MOST_LOST:
        raise NoModelError("one call of reset has too many ways for its draws to fall")
    names = ", ".join(f"self.{attribute.path}" for attribute in subject.state)
    notes = [f"The model was derived from reset and step; its state is {names or 'the observation'}."]
    if carried := carried_over(subject, listing):
        if columns["terminated"].any():
            raise NoModelError(f"self.{carried} carries over from one episode to the next; set it afresh in reset")
        notes.append(f"Values are those of the first episode, as self.{carried} carries over a reset.")
    if listing.truncates:
        notes.append("A truncation depends on the state, so it counts as an ending.")
    if listing.lost > 1e-10:
        notes.append(f"Draws with a chance of about {listing.lost:.0e} a step, or less, were left out.")
    start = np.zeros(listing.found)
    start[: len(starts)] = starts
    observations, dimensions = listing.observations(), dimension_names(world)
    fits = len(dimensions) == (len(observations[0]) if isinstance(observations[0], tuple | np.ndarray) else 1)
    choices: list[Any] = [
        tuple(choice.ravel().tolist()) if subject.actions.dtype else choice for choice in subject.actions.choices
    ]
    return MDP(
        listing.actions,
        **columns,  # type: ignore[arg-type]
        start=start,
        observations=observations,
        choices=() if choices == list(range(listing.actions)) else choices,
        action_names=world.action_names if len(world.action_names) == listing.actions else (),
        dimensions=dimensions if fits else (),
        costs=world.costs,
        notes=notes,
    )


@contextlib.contextmanager
def _refusing_faults(subject: Subject | None) -> Iterator[None]:
    """Listing reaches every state, and so meets faults that play may never meet."""
    try:
        yield
    except NoModelError:
        raise
    except Exception as error:
        if subject and subject.draws.last and "Continuous" in f"{error} {error.__cause__}":
            raise subject.draws.last.refusal() from None
        codes = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        own = [(code.co_filename, line) for code, line in codes if code.co_name in METHODS]
        own = [(file, line) for file, line in own if not file.startswith(DRAWING)]
        if not own:
            raise NoModelError(str(error)) if isinstance(error, TabrlError) else error from None
        place = quoted(*own[-1])
        raise NoModelError(f"{place} can raise {type(error).__name__}: {error}") from error
