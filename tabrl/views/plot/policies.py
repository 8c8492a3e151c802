"""A policy, its values, and how well each state is known."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.ticker import EngFormatter, LogFormatter, MaxNLocator

from tabrl.core.arrays import Floats
from tabrl.models.mdp import MDP
from tabrl.policies.listing import PolicyTable
from tabrl.policies.result import Result
from tabrl.solving.log_solution import LogSolution
from tabrl.solving.solution import Solution
from tabrl.training.run import Run
from tabrl.views.plot.axes import axes_for, expect, plain

MOST_ARROWS = 2500
MOST_HUES = 6  # actions that are numbers are shaded in order if there are more than this
ARROWS = {"left": (-1, 0), "down": (0, 1), "right": (1, 0), "up": (0, -1)}


def policy(
    result: Result,
    ax: Axes | None = None,
    *,
    x: str | None = None,
    y: str | None = None,
    panels: str | None = None,
    at: dict[str, Any] | None = None,
) -> Any:
    """The action in each state, as a heat map; on a grid, as arrows over the values.

    x, y: the dimensions along the two sides; by default those on which the action depends most.
    panels: a third, with a panel for each of its few levels. The first panel is returned.
    at: the levels at which to hold any others, such as {"day": 0}; by default their most visited.
    """
    expect(result, Run, Solution)
    table = result.policy_table()
    if (mdp := _grid_of(result)) and not (x or y):
        ax = values(result, ax)
        shown = ~np.isin(list("".join(mdp.grid)), ["H", "G", "#"])[table.rows]
        if np.count_nonzero(shown) <= MOST_ARROWS:
            rows, columns = np.divmod(table.rows[shown], len(mdp.grid[0]))
            moves = np.array([ARROWS[name] for name in mdp.action_names])[table.columns[shown]]
            style: Any = {"angles": "xy", "scale_units": "xy", "units": "xy", "scale": 2, "width": 0.06}
            ax.quiver(columns, rows, *moves.T, color="white", edgecolor="black", linewidth=0.4, pivot="middle", **style)
        return ax
    from tabrl.views.plot import heat_maps  # pandas is slow to import

    view, choices = heat_maps.view_of(table, x, y, panels, at or {}), table.terms.actions.choices
    numeric = all(
        isinstance(choice, int | float) or (np.size(choice) == 1 and not isinstance(choice, str)) for choice in choices
    )
    ranks = np.argsort(np.argsort([np.ravel(choice)[0] for choice in choices])) if numeric else np.arange(len(choices))
    used, places = np.unique(ranks[table.columns[view.rows]], return_inverse=True)
    names = [plain(table.terms.action_name(column)) for column in np.argsort(ranks)[used]]
    # An action has the same colour in every picture of its problem.
    if (numeric and len(choices) > MOST_HUES) or len(choices) > 20:
        colours = colormaps["viridis" if len(choices) <= 12 else "turbo"](used / (len(choices) - 1))
    else:
        colours = colormaps["tab10" if len(choices) <= 10 else "tab20"](used)
    style = {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": len(used) - 0.5}
    if view.y is None:  # with one dimension, the actions take the other side
        import pandas as pd

        actions = heat_maps.Dimension("action", places, pd.Index(names, dtype=object))
        sides: Any = {"x": actions, "y": view.x} if view.x.is_text else {"y": actions}
        return heat_maps.heat_map(view._replace(**sides), places, ax, **style)[0][0]
    drawn, image = heat_maps.heat_map(view, places, ax, **style)
    every = -(-len(used) // 16)
    bar = drawn[0].figure.colorbar(image, ax=drawn, label="action", ticks=range(0, len(used), every))
    bar.set_ticklabels(names[::every])
    return drawn[0]


def values(
    result: Result,
    ax: Axes | None = None,
    *,
    x: str | None = None,
    y: str | None = None,
    panels: str | None = None,
    at: dict[str, Any] | None = None,
) -> Any:
    """Each state's value, laid out as for `policy`."""
    expect(result, Run, Solution)
    table = result.policy_table()
    label = "cost" if table.terms.costs else "value"
    relative = isinstance(result, Solution) and result.objective.average
    return _shade(result, table, table.values, f"relative {label}" if relative else label, None, ax, x, y, panels, at)


def coverage(result: Run | LogSolution, ax: Axes | None = None) -> Any:
    """How often training visited each state or, for a log, how many rows lie behind each recommendation."""
    expect(result, Run, LogSolution)
    if isinstance(result, LogSolution) or _grid_of(result):
        table = result.policy_table()
        label = "visits" if "visits" in table.extras else "count"
        return _shade(result, table, table.extras[label], label.replace("count", "rows"), LogNorm(), ax)
    ax, visits = axes_for(ax), result.visits.sum(axis=1)
    counts = np.sort(visits[visits > 0])[::-1]
    ranks = np.unique(np.linspace(0, len(counts), 2000).astype(int))
    ax.stairs(counts[ranks[:-1]], ranks, fill=True, alpha=0.8)
    ax.set(yscale="log", ylim=(0.5, None), xlim=(0, max(1, len(visits))), ylabel="visits")
    ax.set_xlabel(f"states, most visited first ({len(counts):,} of {len(visits):,} were visited)")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return ax


def _shade(
    result: Result, table: PolicyTable, numbers: Floats, label: str, norm: Any, ax: Axes | None, *layout: Any
) -> Any:
    x, y, panels, at = layout or (None,) * 4
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    if (mdp := _grid_of(result)) and not (x or y):
        ax, cells = axes_for(ax), np.full(mdp.states, np.nan)
        cells[table.rows] = numbers
        drawn, image = [ax], _paint(ax, mdp, cells, norm)
    else:
        from tabrl.views.plot import heat_maps

        view = heat_maps.view_of(table, x, y, panels, at or {})
        numbers = numbers[view.rows]
        if view.y is None:
            return _along(view, numbers, label, axes_for(ax), bool(norm))
        norm = norm or Normalize()
        norm.autoscale(np.ma.masked_invalid(numbers))
        drawn, image = heat_maps.heat_map(view, numbers, ax, norm=norm)
    bar = drawn[0].figure.colorbar(image, ax=drawn, label=label, shrink=0.8 if mdp else 1, panchor=False)
    if isinstance(norm, LogNorm):
        bar.formatter, bar.minorformatter = EngFormatter(sep=""), LogFormatter(minor_thresholds=(1, 0.4))
    return drawn[0]


def _along(view: Any, numbers: Floats, label: str, ax: Axes, logarithmic: bool) -> Any:
    from tabrl.views.plot import heat_maps

    side, order = view.x, np.argsort(view.x.codes)
    if side.is_text:
        ax.barh(side.codes, numbers, log=logarithmic)
    else:
        ax.plot(side.codes[order], numbers[order], ".-" if len(order) < 60 else "-")
        ax.set_yscale("log" if logarithmic else "linear")
    levels, amounts = (ax.yaxis, ax.xaxis) if side.is_text else (ax.xaxis, ax.yaxis)
    heat_maps.label_side(levels, side, len(side.levels), 24)
    amounts.set_label_text(label)
    heat_maps.note(ax, view)
    return ax


def _grid_of(result: Result) -> MDP | None:
    """The model, if it is a map whose cells are the table's rows."""
    mdp = result.model if isinstance(result, Solution) else result.problem.mdp if result.has_problem else None
    return mdp if mdp and mdp.grid and result.terms.coordinates else None


def _paint(ax: Axes, mdp: MDP, numbers: Floats, norm: Any) -> Any:
    cells = np.array([list(row) for row in mdp.grid])
    shade = np.select([cells == "#", cells == "H"], [0.25, 0.7], 0.95)
    ax.imshow(shade, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
    floor = np.where(np.isin(cells, ["H", "G", "#"]), np.nan, numbers.reshape(cells.shape))
    image = ax.imshow(floor, norm=norm, interpolation="nearest")
    for y, x in np.argwhere(np.isin(cells, ["G", "H", "S"] if cells.size <= 400 else ["G", "S"]))[:400]:
        corner = 0.32 * (cells[y, x] == "S")
        box = {"facecolor": "white", "pad": 1, "linewidth": 0} if corner else None
        size = 7 if corner else 10
        ax.text(x - corner, y - corner, cells[y, x], ha="center", va="center", size=size, weight="bold", bbox=box)
    ax.set(xticks=[], yticks=[])
    return image
