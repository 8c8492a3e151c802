from pathlib import Path
from typing import Annotated

import typer

from tabrl.cli import options as o

JSON_STATES = 10_000  # beyond this the policy is left to --out


def solve(
    problem: o.Problem,
    gamma: Annotated[float | None, typer.Option(metavar="G", help="Discount: 0.99, or 1 with --horizon.")] = None,
    horizon: Annotated[int | None, typer.Option(metavar="N", help="Find the best within this many steps.")] = None,
    method: Annotated[str | None, typer.Option(metavar="NAME", help="value-iteration or policy-iteration.")] = None,
    tolerance: Annotated[float | None, typer.Option(metavar="T", help="The error allowed in any value.")] = None,
    max_iterations: Annotated[int, typer.Option(metavar="N", help="Give up after so many.")] = 100_000,
    settings: o.Settings = None,
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A .csv file or a folder for the policy and values.")
    ] = None,
    json: o.Json = False,
) -> None:
    """Find the exact optimum of a problem that has a model.

    Exits with 1 if the solver does not converge.
    """
    from tabrl.solving import solve as solving

    options = o.checked(o.pairs(settings))
    solution = solving.solve(
        problem, gamma, horizon=horizon, method=method, tolerance=tolerance, max_iterations=max_iterations, **options
    )
    policy = solution.policy_table()
    if out:
        out = out if out.suffix.lower() == ".csv" else out / "policy.csv"
        o.refuse_overwriting(problem, out)
        policy.to_csv(out)
    if json:
        names = "start_value", "gamma", "horizon", "method", "converged", "error_bound", "iterations"
        rows = [row._asdict() for row in policy] if len(policy) <= JSON_STATES else None
        o.print_json({"problem": problem, **{name: getattr(solution, name) for name in names}, "policy": rows})
    else:
        o.print_text(f"{solution}\n\n{policy}", {"policy": out} if out else {})
    if not solution.converged:
        raise typer.Exit(1)
