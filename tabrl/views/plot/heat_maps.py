"""A column of a policy's table, drawn over the dimensions of its states."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from tabrl.core.arrays import AnyArray, Floats, Integers
from tabrl.core.errors import TabrlError, unknown
from tabrl.core.numbers import figure
from tabrl.policies.listing import PolicyTable
from tabrl.views.plot.axes import axes_for, plain

MOST_PANELS = 8
MOST_LEVELS = 1000  # along one side of a picture; beyond that, neighbours share a pixel
MOST_RULED = 45  # levels along a side, for lines to be drawn between the cells
MOST_NAMES = 40  # levels that are text, of which the most visited are shown


class Dimension(NamedTuple):
    name: str
    codes: Integers  # the level of each row
    levels: Any
    words: Sequence[str] = ()  # for the values 0, 1, …

    @classmethod
    def of(cls, name: str, values: Any, words: Sequence[str]) -> "Dimension":
        series = pd.Series(values)
        ordered = series.dtype.kind in "biuf" or isinstance(series.dtype, pd.IntervalDtype)
        codes, levels = pd.factorize(series, sort=ordered, use_na_sentinel=False)
        return cls(name, codes, levels, words)

    @property
    def is_text(self) -> bool:
        return self.levels.dtype.kind not in "biuf" and not isinstance(self.levels, pd.IntervalIndex)

    def label(self, level: int) -> str:
        value = self.levels[level]
        if self.words and value in range(len(self.words)):
            return plain(self.words[int(value)])
        if isinstance(value, pd.Interval):
            ends = [end for end in (value.left, value.right) if math.isfinite(end)]
            return figure(float(np.mean(ends or 0)), 10 * value.length if len(ends) == 2 else 0, 2)
        return plain(figure(value, digits=4) if isinstance(value, float) else value)

    def level_of(self, value: Any) -> int:
        binned = isinstance(self.levels, pd.IntervalIndex)
        found = np.flatnonzero(self.levels.contains(value) if binned else [level == value for level in self.levels])
        if not len(found):
            raise TabrlError(f"no state that is listed has {self.name} {value!r}")
        return int(found[0])


class View(NamedTuple):
    """Which dimensions go where, and the rows of the table that are shown."""

    x: Dimension
    y: Dimension | None
    panels: Dimension | None
    rows: Integers
    note: str  # the levels at which any other dimensions are held


def view_of(table: PolicyTable, x: str | None, y: str | None, panels: str | None, at: Mapping[str, Any]) -> View:
    """Unless told, it shows the dimensions on which the action depends most, and holds others at their usual level."""
    if not len(table):
        raise TabrlError("the policy has no states to draw")
    terms, weights = table.terms, table.extras.get("visits", table.extras.get("count", np.ones(len(table))))
    parts = {name: values[table.rows] for name, values in terms.coordinates.items()} or terms.parts(table.rows)
    dimensions = {name: Dimension.of(name, values, terms.level_names.get(name, ())) for name, values in parts.items()}
    for name in {x, y, panels, *at} - {None, *dimensions}:
        raise unknown("dimension", name, dimensions)
    free = [each for name, each in dimensions.items() if name not in {x, y, panels, *at} and len(each.levels) > 1]
    wanted = 2 - bool(x) - bool(y)
    if len(free) > wanted + (not panels):
        kept = sorted(free, key=lambda each: -_information(each.codes, table.columns, weights))[: wanted + (not panels)]
    else:
        kept = free
    if not panels and len(kept) > wanted:
        fewest = min(
            reversed(kept), key=lambda each: (len(each.levels) > MOST_PANELS, not each.is_text, len(each.levels))
        )
        panels = fewest.name if len(fewest.levels) <= MOST_PANELS else None
        kept = [each for each in kept if each.name != panels][:wanted]
    names = [name for name in dimensions if any(name == each.name for each in kept)]
    x = x or (names.pop() if names else y or next(iter(dimensions)))
    y = (y or (names.pop() if names else None)) if y != x else None
    if panels and len(dimensions[panels].levels) > 4 * MOST_PANELS:
        raise TabrlError(f"{panels} has {len(dimensions[panels].levels):,} levels, which is too many for panels")
    shown, held = np.ones(len(table), np.bool_), []
    for name, each in sorted(dimensions.items(), key=lambda item: item[0] not in at):
        if name in at or (name not in (x, y, panels) and len(each.levels) > 1):
            usage = np.bincount(each.codes, weights * shown)
            busiest = np.flatnonzero(usage == usage.max())
            level = each.level_of(at[name]) if name in at else busiest[len(busiest) // 2]
            shown &= each.codes == level
            held.append(f"{plain(name)} {each.label(level)}")
    for side in (dimensions[name] for name in (x, y) if name and dimensions[name].is_text):
        usage = np.bincount(side.codes, weights * shown)
        shown &= np.isin(side.codes, np.argsort(-usage, kind="stable")[:MOST_NAMES])
        held += [f"{MOST_NAMES} of {len(usage):,} levels of {plain(side.name)}"] * (len(usage) > MOST_NAMES)
    if not shown.any():
        raise TabrlError(f"no state that is listed has {', '.join(held)}")
    rows = np.flatnonzero(shown)
    up, apart = (_within(dimensions[name], rows) if name else None for name in (y, panels))
    return View(_within(dimensions[x], rows), up, apart, rows, f"at {', '.join(held)}" if held else "")


def _within(dimension: Dimension, rows: Integers) -> Dimension:
    used, codes = np.unique(dimension.codes[rows], return_inverse=True)
    return dimension._replace(codes=codes, levels=dimension.levels[used])


def _information(codes: Integers, columns: Integers, weights: Floats) -> float:
    """The mutual information of a dimension and the action."""
    joint = pd.crosstab(codes, columns, weights / weights.sum(), aggfunc="sum").fillna(0).to_numpy()
    apart = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return float((joint[joint > 0] * np.log(joint[joint > 0] / apart[joint > 0])).sum())


def heat_map(view: View, numbers: AnyArray, ax: Axes | None, **style: Any) -> tuple[list[Axes], Any]:
    """Draws `numbers`, one for each of the view's rows. Returns the panels, and an image for the colour bar."""
    assert view.y
    count = len(view.panels.levels) if view.panels else 1
    across = count if count <= 4 else math.ceil(count / math.ceil(count / 4))
    down = math.ceil(count / across)
    panels = _split(axes_for(ax, (3.2 * across + 3.2, 3 * down + 1.6)), down, across, count)
    (height, ys), (width, xs) = (_pixels(side) for side in (view.y, view.x))
    for at, panel in enumerate(panels):
        cells, here = np.full((height, width), np.nan), view.panels.codes == at if view.panels else slice(None)
        cells[ys[here], xs[here]] = numbers[here]
        image = panel.imshow(cells, origin="lower", aspect="auto", interpolation="nearest", **style)
        if max(height, width) <= MOST_RULED:
            panel.vlines(np.arange(1, width) - 0.5, -0.5, height - 0.5, "white", linewidth=0.5)
            panel.hlines(np.arange(1, height) - 0.5, -0.5, width - 0.5, "white", linewidth=0.5)
        inches = panel.figure.bbox.width / panel.figure.dpi
        label_side(panel.xaxis, view.x, width, int(4.5 * inches / across), at + across >= count)
        label_side(panel.yaxis, view.y, height, 22 // down, at % across == 0)
        if view.panels:
            panel.set_title(f"{plain(view.panels.name)} {view.panels.label(at)}", size="medium")
    note(panels[0], view)
    return panels, image


def note(ax: Axes, view: View) -> None:
    if view.note and view.panels:
        ax.figure.supxlabel(view.note, size="small")
    elif view.note:
        ax.set_title(view.note, size="small")


def _split(ax: Axes, down: int, across: int, count: int) -> list[Axes]:
    place = ax.get_subplotspec()
    if count == 1 or place is None:
        return [ax] if count == 1 else [ax.inset_axes((at / count, 0, 0.9 / count, 1)) for at in range(count)]
    grid, canvas = place.subgridspec(down, across), ax.figure
    ax.remove()
    return [axes_for(canvas.add_subplot(grid[at])) for at in range(count)]


def _pixels(side: Dimension) -> tuple[int, Integers]:
    size = min(len(side.levels), MOST_LEVELS)
    return size, side.codes * size // len(side.levels)


def label_side(axis: Any, side: Dimension, size: int, most: int, named: bool = True) -> None:
    """Ticks for a side that has `size` places for its levels."""

    def label(place: float, _: Any) -> str:
        return side.label(round(place) * len(side.levels) // size) if -0.5 < place < size - 0.5 else ""

    across = axis.axis_name == "x"
    longest = max(len(side.label(level)) for level in {0, len(side.levels) // 2, len(side.levels) - 1})
    if side.is_text or size * (longest + 1 if across else 2) <= 2 * most:
        axis.set_ticks(range(size))
        if across and size * longest > 2.2 * most:
            axis.set_tick_params(labelrotation=90)
    else:
        ticks = max(2, 2 * most // (longest + 2)) if across else most // 2
        axis.set_major_locator(MaxNLocator(ticks, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axis.set_major_formatter(FuncFormatter(label))
    axis.set_tick_params(labelsize="small", **({} if named or across else {"labelleft": False}))
    axis.set_label_text(plain(side.name) if named else "")
