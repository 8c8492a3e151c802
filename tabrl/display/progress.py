import contextlib
import sys
import time
from collections.abc import Callable, Iterator

Progress = bool | Callable[[float], object]

PATIENCE = 2.0  # seconds before a bar that was not asked for appears


def in_notebook() -> bool:
    return "ipykernel" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


@contextlib.contextmanager
def reporting(progress: Progress | None, label: str) -> Iterator[Callable[[float], object]]:
    """Yields a function to call with the share done.

    True asks for a bar, which is shown on a terminal or in a notebook. None asks for one only if the wait is long.
    """
    if callable(progress):
        yield progress
    elif progress is False or not (in_notebook() or (sys.stderr and sys.stderr.isatty())):
        yield lambda share: None
    else:
        with contextlib.ExitStack() as shown:
            due, bars = time.monotonic() + (0 if progress else PATIENCE), list[Callable[[float], object]]()

            def report(share: float) -> None:
                if not bars and time.monotonic() >= due:
                    bars.append(shown.enter_context((_notebook_bar if in_notebook() else _terminal_bar)(label)))
                if bars:
                    bars[0](share)

            yield report


@contextlib.contextmanager
def _terminal_bar(label: str) -> Iterator[Callable[[float], object]]:
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(label, total=1)
        yield lambda share: bar.update(task, completed=share)


@contextlib.contextmanager
def _notebook_bar(label: str) -> Iterator[Callable[[float], object]]:
    """Plain HTML, since rich's bar warns unless ipywidgets is installed."""
    from IPython.display import display

    handle, percent = display({"text/plain": label}, raw=True, display_id=True), -1

    def report(share: float) -> None:
        nonlocal percent
        if percent != (percent := int(100 * share)):
            bar = f'{label} <progress value="{percent}" max="100"></progress> {percent}%'
            handle.update({"text/html": bar, "text/plain": f"{label} {percent}%"}, raw=True)

    try:
        yield report
    finally:
        handle.update({"text/html": "", "text/plain": ""}, raw=True)
