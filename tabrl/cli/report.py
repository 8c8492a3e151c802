from pathlib import Path
from typing import Annotated

import typer

from tabrl.cli import options as o
from tabrl.core.keeping import set_aside


def report(
    run: o.SavedRun,
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="An .html file or a folder; by default beside the run.")
    ] = None,
    problem: o.GivenAgain = None,
    against: o.Against = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Write one self-contained HTML page about a saved run or solution."""
    from tabrl.views import reporting

    saved, out = o.loaded(run, problem, needs_problem=False), out or (run if run.is_dir() else run.with_suffix(".html"))
    page = out if out.suffix.lower() in (".html", ".htm") else out / "report.html"
    with set_aside(page, overwrite):
        print(reporting.report(saved, page, against=against))
