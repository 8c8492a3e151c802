from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tabrl.cli import options as o
from tabrl.cli.folders import Folder

if TYPE_CHECKING:
    from tabrl.solving.solution import Solution

JSON_STATES = 10_000  # beyond this the policy is left to --out


def solve(
    problem: o.Problem,
    gamma: Annotated[
        float | None, typer.Option(metavar="G", help="Discount: 0.99, or 1 with --horizon or costs until the end.")
    ] = None,
    horizon: o.Horizon = None,
    average: o.Average = False,
    method: Annotated[str | None, typer.Option(metavar="NAME", help="value-iteration or policy-iteration.")] = None,
    tolerance: Annotated[float | None, typer.Option(metavar="T", help="The error allowed in any value.")] = None,
    max_iterations: Annotated[int, typer.Option(metavar="N", help="Give up after so many.")] = 100_000,
    settings: o.Settings = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A folder for the solution and a report, or a .csv for the policy."),
    ] = None,
    against: o.Against = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
) -> None:
    """Find the exact optimum of a model or a world, or a cautious policy from a log.

    Exits with 1 if the solver does not converge.
    """
    from tabrl.solving.solve import solve

    options, one_file = o.checked(o.pairs(settings)), out and out.suffix.lower() == ".csv"
    folder = out and Folder(out.parent if one_file else out, problem, overwrite, [out.name] if one_file else None)
    limits: Any = {"method": method, "tolerance": tolerance, "max_iterations": max_iterations}
    solution = solve(problem, gamma, horizon=horizon, average=average, **limits, **options)
    if folder and out and one_file:
        files = {"policy": folder.policy(solution, out.name)}
    else:
        files = folder.write(solution, solution, against) if folder else {}
    show(solution, files, json)


def show(solution: "Solution", files: dict[str, Path], json: bool) -> None:
    policy = solution.policy_table()
    if json:
        names = ["start_value", "interval", "gamma", "horizon", "method", "converged", "error_bound", "iterations"]
        names += ["gain"] * solution.objective.average
        names += ["practice", "practice_interval", "advantage", "advantage_interval"] * bool(solution.model.log)
        facts = {name: getattr(solution, name) for name in names} | {"notes": solution.model.notes}
        rows = [row._asdict() for row in policy] if len(policy) <= JSON_STATES else None
        o.print_json({"problem": solution.name, "objective": str(solution.objective), **facts, "policy": rows}, files)
    else:
        o.print_text(f"{solution}\n\n{policy}", files)
    if not solution.converged:
        raise typer.Exit(1)
