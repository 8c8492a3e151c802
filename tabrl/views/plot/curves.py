"""Plots of how learning, or solving, went."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from tabrl.core.arrays import Floats
from tabrl.core.errors import TabrlError, unknown
from tabrl.core.numbers import figure
from tabrl.core.statistics import estimate, estimates
from tabrl.experiments.study import Study
from tabrl.solving.solution import Solution
from tabrl.training.run import Run
from tabrl.views.plot.axes import axes_for, expect, plain

MOST_CURVES = 8
MOST_ROWS = 24
OPTIMUM: Any = {"color": "black", "linestyle": "--", "linewidth": 1}


def curve(result: Run | Study, metric: str | None = None, ax: Axes | None = None) -> Any:
    """Return per episode while training, or one of the problem's metrics, with the optimum where it is known.

    A study shows its best agents, each with the 95% band of its mean.
    """
    expect(result, Run, Study)
    ax = axes_for(ax)
    metrics = result.metric_curves if isinstance(result, Study) else result.curve.metrics
    if metric and metric not in metrics:
        raise unknown("metric", metric, metrics)
    if isinstance(result, Study):
        _bands(ax, result, result.curve_steps, metrics[metric] if metric else result.curves)
        objective, costs, unit = result.objective, result.costs, result.unit
    else:
        points = result.curve
        ax.plot(
            points.steps,
            metrics[metric] if metric else points.returns,
            ".-"[len(points) >= 30 :],
            label="while training",
        )
        objective, costs, unit = result.scorer.objective if result.scorer else None, result.terms.costs, "steps"
    if objective and objective.gamma == 1 and not (objective.average or metric):  # the curve is of plain totals
        _optimum(ax, result)
    _leave_out_the_plunge(ax)
    return _finished(ax, unit, f"{metric or ('cost' if costs else 'return')} per episode")


def checkpoints(result: Run | Study, show: str = "values", ax: Axes | None = None) -> Any:
    """The greedy policy as it stood along the way: its "values", its "regret" or its "q_error"."""
    expect(result, Run, Study)
    if (taken := result.checkpoints) is None:
        raise TabrlError("there are no checkpoints; ask for them, as in checkpoints=20")
    labels = {"values": taken.measure, "regret": "regret", "q_error": "RMS error of the values"}
    if show not in labels:
        raise unknown("thing to show", show, labels)
    if (numbers := getattr(taken, show)) is None:
        raise TabrlError(f"{show} needs a model, and this problem has none that is small enough")
    ax, unit = axes_for(ax), result.unit if isinstance(result, Study) else "steps"
    if isinstance(result, Study):
        _bands(ax, result, getattr(taken, unit), numbers, fixed=show == "values")
    else:
        ax.plot(taken.steps, numbers, ".-", label="greedy policy")
    if show == "values":
        _optimum(ax, result)
        _leave_out_the_plunge(ax)
    return _finished(ax, unit, labels[show])


def history(solution: Solution, ax: Axes | None = None) -> Any:
    """The solver's residual at each iteration, over bars for the number of actions that changed."""
    expect(solution, Solution)
    ax, (residual, changed, _) = axes_for(ax), solution.history
    iterations = np.arange(1, len(residual) + 1)
    ax.plot(iterations, np.where(residual > 0, residual, np.nan), ".-"[len(residual) >= 60 :])
    ax.set(xlabel=f"iterations of {solution.method}", yscale="log", zorder=1, frame_on=False)
    ax.set_ylabel("residual", color="C0")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    bars: Any = ax.twinx()
    bars.stairs(changed, np.arange(len(changed) + 1) + 0.5, fill=True, color="C1", alpha=0.4)
    bars.set_ylabel("actions changed", color="C1")
    bars.yaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def _bands(ax: Axes, study: Study, places: Any, curves: Floats, fixed: bool = False) -> None:
    for colour, standing in enumerate(study.ranking()[:MOST_CURVES]):
        at, style = study.names.index(standing.name), dict[str, Any](color=f"C{colour}", label=plain(standing.name))
        if study.agents[at]:
            mean, low, high, _ = estimates(curves[at])
            seen = ~np.isnan(mean)
            ax.plot(places[seen], mean[seen], **style)
            ax.fill_between(places[seen], low[seen], high[seen], color=style["color"], alpha=0.2, linewidth=0)
        elif fixed:
            ax.axhline(standing.score.mean, linestyle=":", **style)


def _optimum(ax: Axes, result: Run | Study) -> None:
    optimum = result.optimum if isinstance(result, Study) else result.scorer.optimum if result.scorer else None
    if optimum is not None:
        ax.axhline(optimum, label=f"optimum {figure(optimum, digits=4)}", **OPTIMUM)


def _finished(ax: Axes, unit: str, label: str) -> Any:
    ax.set(xlabel=unit, ylabel=plain(label), xlim=(0, None))
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.legend(frameon=False)
    return ax


def scores(study: Study, ax: Axes | None = None) -> Any:
    """Each agent's final greedy value: a dot for each run, and the mean with its 95% interval."""
    expect(study, Study)
    ax, ranking = axes_for(ax), study.ranking()[:MOST_ROWS]
    for place, standing in enumerate(ranking):
        values, (mean, low, high, _) = study.scores[study.names.index(standing.name), :1000], standing.score
        ax.plot(values, place + np.linspace(-0.25, 0.25, len(values)), ".", color=f"C{place}", alpha=0.35, markersize=4)
        ax.plot([low, high], [place, place], color="black")
        ax.plot(mean, place, "D", color="black", markersize=5)
    if study.optimum is not None:
        ax.axvline(study.optimum, label=f"optimum {figure(study.optimum, digits=4)}", **OPTIMUM)
        ax.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1))
    ax.set_yticks(range(len(ranking)), [plain(standing.name) for standing in ranking])
    ax.set(xlabel=study.measure, ylim=(len(ranking) - 0.5, -0.5))
    return ax


def sensitivity(study: Study, setting: str | None = None, ax: Axes | None = None) -> Any:
    """Score against one swept setting, with a line for each combination of the others."""
    expect(study, Study)
    swept = list(dict.fromkeys(name for _, values in study.sweeps.values() for name in values))
    if not swept:
        raise TabrlError("this study sweeps no setting; give one a list of values, as in QLearning(alpha=[0.1, 0.5])")
    if setting is not None and setting not in swept:
        raise unknown("swept setting", setting, swept)
    ax, setting = axes_for(ax), setting or swept[0]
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
        ax.errorbar(places, mean, np.abs([mean - low, high - mean]), marker="o", capsize=3, label=plain(label))
    ax.set_xticks(range(len(ticks)), map(str, ticks))
    ax.set(xlabel=setting, ylabel="score")
    ax.legend(frameon=False)
    return ax


def _leave_out_the_plunge(ax: Axes) -> None:
    """The first episodes can be so bad that all the rest of a curve would be one flat line."""
    lines = [np.asarray(line.get_ydata(), float) for line in ax.lines]
    later = np.concatenate([line[len(line) // 6 :] for line in lines])
    if len(later) > 20 and np.isfinite(later).all() and (span := np.ptp(later)):
        low, high = ax.get_ylim()
        if later.min() - low > 5 * span:
            ax.set_ylim(later.min() - span, min(high, later.max() + span / 4))
