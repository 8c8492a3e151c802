import contextlib
import sys
from collections.abc import Callable, Iterator

Progress = bool | Callable[[float], object]


@contextlib.contextmanager
def reporting(progress: Progress, label: str) -> Iterator[Callable[[float], object]]:
    """Yields a function to call with the share done. True asks for a bar, shown on a terminal or in a notebook."""
    if callable(progress):
        yield progress
    elif progress and sys.stderr and (sys.stderr.isatty() or "ipykernel" in sys.modules):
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
    else:
        yield lambda share: None
