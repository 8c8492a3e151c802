"""Plots of a run, a solution or a study. Each draws on `ax`, or on a new figure, and returns the axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.ticker import EngFormatter, LogFormatter, MaxNLocator

from tabrl.core.arrays import Floats, Integers
from tabrl.core.errors import TabrlError, unknown
from tabrl.core.statistics import estimate, estimates
from tabrl.experiments.study import Study
from tabrl.models.mdp import MDP
from tabrl.solving.solution import Solution
from tabrl.training.run import Run

MOST_CURVES = 8
MOST_ARROWS = 2500
MOST_ROWS = 24
ARROWS = {"left": (-1, 0), "down": (0, 1), "right": (1, 0), "up": (0, -1)}


def curve(result: Run | Study, metric: str | None = None, ax: Axes | None = None) -> Axes:
    """Return per episode while training, against steps, with the optimum where it is known.

    A study shows its best agents, each with the 95% band of its mean. A run can show one of its metrics instead.
    """
    _expect(result, Run, Study)
    ax, optimum, measure = _axes(ax), None, ""
    if isinstance(result, Study):
        if metric:
            raise TabrlError("a study keeps curves of return only; its metrics are means, in study.metrics")
        for standing in result.ranking()[:MOST_CURVES]:
            mean, low, high, _ = estimates(result.curves[result.names.index(standing.name)])
            seen = ~np.isnan(mean)
            (line,) = ax.plot(result.curve_steps[seen], mean[seen], label=_plain(standing.name))
            ax.fill_between(
                result.curve_steps[seen], low[seen], high[seen], color=line.get_color(), alpha=0.2, linewidth=0
            )
        optimum, measure = result.optimum, result.measure
    else:
        points = result.curve
        if metric and metric not in points.metrics:
            raise unknown("metric", metric, points.metrics)
        values = points.metrics[metric] if metric else points.returns
        ax.plot(points.steps, values, ".-" if len(points) < 30 else "-", label="while training")
        if not metric and (exact := result.exact):
            optimum, measure = exact.optimum, exact.measure
    if optimum is not None and "discounted" not in measure:  # the curve is not discounted
        ax.axhline(optimum, color="black", linestyle="--", linewidth=1, label=f"optimum {optimum:.5g}")
    _leave_out_the_plunge(ax)
    ax.set(xlabel="steps", ylabel=_plain(f"{metric or 'return'} per episode"), xlim=(0, None))
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.legend(frameon=False)
    return ax


def scores(study: Study, ax: Axes | None = None) -> Axes:
    """Each agent's final greedy value: a dot for each run, and the mean with its 95% interval."""
    _expect(study, Study)
    ax, ranking = _axes(ax), study.ranking()[:MOST_ROWS]
    for place, standing in enumerate(ranking):
        values, (mean, low, high, _) = study.scores[study.names.index(standing.name), :1000], standing.score
        ax.plot(values, place + np.linspace(-0.25, 0.25, len(values)), ".", color=f"C{place}", alpha=0.35, markersize=4)
        ax.plot([low, high], [place, place], color="black")
        ax.plot(mean, place, "D", color="black", markersize=5)
    if study.optimum is not None:
        ax.axvline(study.optimum, color="black", linestyle="--", linewidth=1, label=f"optimum {study.optimum:.5g}")
        ax.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1))
    ax.set_yticks(range(len(ranking)), [_plain(standing.name) for standing in ranking])
    ax.set(xlabel=f"greedy policy's {study.measure}", ylim=(len(ranking) - 0.5, -0.5))
    return ax


def sensitivity(study: Study, setting: str | None = None, ax: Axes | None = None) -> Axes:
    """Score against one swept setting, with a line for each combination of the others."""
    _expect(study, Study)
    swept = list(dict.fromkeys(name for _, values in study.sweeps.values() for name in values))
    if not swept:
        raise TabrlError("this study sweeps no setting; give one a list of values, as in QLearning(alpha=[0.1, 0.5])")
    if setting is not None and setting not in swept:
        raise unknown("swept setting", setting, swept)
    ax, setting = _axes(ax), setting or swept[0]
    lines: dict[str, dict[Any, Any]] = {}
    for name, (family, values) in study.sweeps.items():
        if setting in values:
            label = " ".join([family, *(f"{other}={value}" for other, value in values.items() if other != setting)])
            lines.setdefault(label, {})[values[setting]] = estimate(study.scores[study.names.index(name)])
    ticks = list(dict.fromkeys(value for line in lines.values() for value in line))
    ticks = sorted(ticks) if all(isinstance(tick, int | float) for tick in ticks) else ticks
    best_first = sorted(lines.items(), key=lambda item: -max(score.mean for score in item[1].values()))
    for label, line in best_first[:MOST_CURVES]:
        places = [at for at, tick in enumerate(ticks) if tick in line]
        mean, low, high, _ = np.array([line[ticks[at]] for at in places]).T
        ax.errorbar(places, mean, np.abs([mean - low, high - mean]), marker="o", capsize=3, label=_plain(label))
    ax.set_xticks(range(len(ticks)), map(str, ticks))
    ax.set(xlabel=setting, ylabel="score")
    ax.legend(frameon=False)
    return ax


def values(result: Run | Solution, ax: Axes | None = None) -> Axes:
    """On a grid, each cell's value."""
    mdp, worth, _ = _on_grid(result)
    ax = _axes(ax)
    _paint(ax, mdp, worth, "value", None)
    return ax


def policy(result: Run | Solution, ax: Axes | None = None) -> Axes:
    """On a grid, arrows over the values. Elsewhere, a table in the problem's own words."""
    _expect(result, Run, Solution)
    if not grid_of(result):
        ax, table = _axes(ax), result.policy_table()
        lines = [f"{row.state} → {row.action}" for row in table.head(MOST_ROWS)]
        lines += [f"… and {len(table) - MOST_ROWS:,} more states"] * (len(table) > MOST_ROWS)
        ax.text(0, 1, _plain("\n".join(lines)), va="top", size=10 if len(lines) < 16 else 7, linespacing=1.5)
        ax.set_axis_off()
        return ax
    ax, (mdp, worth, actions) = values(result, ax), _on_grid(result)
    shown = np.flatnonzero(~np.isnan(worth))
    if len(shown) <= MOST_ARROWS:
        y, x = np.divmod(shown, len(mdp.grid[0]))
        moves = np.array([ARROWS[name] for name in mdp.action_names])[actions[shown]]
        style: Any = {"angles": "xy", "scale_units": "xy", "units": "xy", "scale": 2, "width": 0.06, "pivot": "middle"}
        ax.quiver(x, y, *moves.T, color="white", edgecolor="black", linewidth=0.4, **style)
    return ax


def coverage(run: Run, ax: Axes | None = None) -> Axes:
    """How often training visited each state: on the map for a grid, else from the most visited to the least."""
    _expect(run, Run)
    ax, visits = _axes(ax), run.visits.sum(axis=1)
    if mdp := grid_of(run):
        _paint(ax, mdp, np.where(visits > 0, visits, np.nan), "visits", LogNorm())
        return ax
    counts = np.sort(visits[visits > 0])[::-1]
    ranks = np.unique(np.linspace(0, len(counts), 2000).astype(int))
    ax.stairs(counts[ranks[:-1]], ranks, fill=True, alpha=0.8)
    ax.set(yscale="log", ylim=(0.5, None), xlim=(0, max(1, len(visits))), ylabel="visits")
    ax.set_xlabel(f"states, most visited first ({len(counts):,} of {len(visits):,} were visited)")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return ax


def grid_of(result: Run | Solution) -> MDP | None:
    """The model, if it is a map whose cells are the table's rows."""
    if isinstance(result, Solution):
        return result.model if result.model.grid else None
    mdp = result.problem.mdp if result.has_problem else None
    return mdp if mdp and mdp.grid and not result.contents.states.grows else None


def _on_grid(result: Run | Solution) -> tuple[MDP, Floats, Integers]:
    _expect(result, Run, Solution)
    if (mdp := grid_of(result)) is None:
        raise TabrlError("this plot is for problems on a grid; see policy_table() for any other")
    floor = np.isin(list("".join(mdp.grid)), ["S", ".", "F"])
    if isinstance(result, Solution):
        return mdp, np.where(floor & np.isfinite(result.values), result.values, np.nan), result.policy
    return mdp, np.where(floor & result.visits.any(axis=1), result.q.max(axis=1), np.nan), result.policy.on_model(mdp)


def _paint(ax: Axes, mdp: MDP, numbers: Floats, label: str, norm: Any) -> None:
    cells = np.array([list(row) for row in mdp.grid])
    shade = np.select([cells == "#", cells == "H"], [0.25, 0.7], 0.95)
    ax.imshow(shade, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
    image = ax.imshow(numbers.reshape(cells.shape), norm=norm, interpolation="nearest")
    bar = ax.figure.colorbar(image, ax=ax, label=label, shrink=0.8)
    if norm:
        bar.formatter, bar.minorformatter = EngFormatter(sep=""), LogFormatter(minor_thresholds=(1, 0.4))
    for y, x in np.argwhere(np.isin(cells, ["G", "H", "S"] if cells.size <= 400 else ["G", "S"]))[:400]:
        corner = 0.32 * (cells[y, x] == "S")
        box = {"facecolor": "white", "pad": 1, "linewidth": 0} if corner else None
        ax.text(
            x - corner,
            y - corner,
            cells[y, x],
            ha="center",
            va="center",
            size=7 if corner else 10,
            weight="bold",
            bbox=box,
        )
    ax.set(xticks=[], yticks=[])


def _leave_out_the_plunge(ax: Axes) -> None:
    """The first episodes can be so bad that all the rest of a curve would be one flat line."""
    lines = [np.asarray(line.get_ydata(), float) for line in ax.lines]
    later = np.concatenate([line[len(line) // 6 :] for line in lines])
    if len(later) > 20 and np.isfinite(later).all() and (span := np.ptp(later)):
        low, high = ax.get_ylim()
        if later.min() - low > 5 * span:
            ax.set_ylim(later.min() - span, min(high, later.max() + span / 4))


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _expect(result: Any, *kinds: type) -> None:
    if not isinstance(result, kinds):
        raise TabrlError(
            f"this plot is of a {' or a '.join(kind.__name__ for kind in kinds)}, not of a {type(result).__name__}"
        )


def _plain(text: str) -> str:
    """Matplotlib would read $…$ as mathematics, and hide a label that starts with an underscore."""
    return " " * text.startswith("_") + text.replace("$", r"\$")
