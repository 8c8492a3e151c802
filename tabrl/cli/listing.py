from tabrl.cli import options as o
from tabrl.display.facts import as_text, wrapped
from tabrl.worlds.catalogue import TABLES, TWINS, WORLDS


def show(json: o.Json = False) -> None:
    """Show the built-in problems and the learners."""
    import gymnasium

    import tabrl.learners
    from tabrl.learners.agent import AGENTS

    classes = {id: str(spec.entry_point).rpartition(":")[2] for id, spec in gymnasium.registry.items()}
    problems = {name: entry.about for name, entry in WORLDS.items()}
    problems |= {id: "Gymnasium, compiled from its table" for id, name in classes.items() if name in TABLES}
    problems |= {id: "Gymnasium, as a compiled twin" for id, name in classes.items() if name in TWINS}
    agents = {
        name: " ".join((agent.__doc__ or "").partition("\n\n")[0].split()) for name, agent in sorted(AGENTS.items())
    }
    if json:
        o.print_json({"version": tabrl.__version__, "problems": problems, "agents": agents})
    else:
        print(f"Problems\n{as_text(problems)}")
        print(wrapped("Any other Gymnasium id, a table (a model or a log), a .txt grid or file.py:Name works too."))
        print(f"\nAgents\n{as_text(agents)}")
