"""What all plots share."""

from typing import Any

from matplotlib.axes import Axes

from tabrl.core.errors import TabrlError


def axes_for(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained", figsize=size)[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def expect(result: Any, *kinds: type) -> None:
    if not isinstance(result, kinds):
        raise TabrlError(
            f"this plot is of a {' or a '.join(kind.__name__ for kind in kinds)}, not of a {type(result).__name__}"
        )


def plain(text: Any) -> str:
    """Matplotlib would read $…$ as mathematics, and hide a label that starts with an underscore."""
    return " " * str(text).startswith("_") + str(text).replace("$", r"\$")
