import contextlib
import gc
import os
import signal
import sys
import warnings
from typing import Annotated, NoReturn

import typer

import tabrl
from tabrl.cli import compare, evaluate, listing, report, solve, train, tune, watch
from tabrl.core import lines
from tabrl.core.errors import TabrlError

BAD_INPUT, INTERRUPTED = 2, 130


def new_app() -> typer.Typer:
    return typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


app = new_app()
for command in train.train, evaluate.evaluate, watch.watch, report.report, solve.solve, compare.compare, tune.tune:
    app.command()(command)
app.command("list")(listing.show)


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False
) -> None:
    """Tabular reinforcement learning at compiled speed. Try: tabrl train smartcab"""
    if context.invoked_subcommand is None:
        print(f"tabrl {tabrl.__version__}" if version else context.get_help())


def main() -> NoReturn:
    launch(app, "tabrl")


def launch(application: typer.Typer, name: str) -> NoReturn:
    """Run a command line, turning bad input into one line and exit code 2."""
    warnings.filterwarnings("ignore", module="gymnasium|tabrl")  # the commands print what matters as notes
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it saves what it has, as Ctrl-C does
    gc.set_threshold(100_000)  # starting up makes many objects and little garbage
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        code = application(prog_name=name, standalone_mode=False)
        sys.stdout.flush()
        sys.exit(code or 0)
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(INTERRUPTED)
    except typer.TyperException as error:
        message = f"{getattr(error, 'format_message', error.__str__)()} (see {name} --help)"
    except TabrlError as error:
        message = str(error)
    except Exception as error:
        message = _blame(error)
    with contextlib.suppress(OSError):
        print(f"{name}: {' '.join(message.split())}", file=sys.stderr)
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # so that output which failed is not tried again
    sys.exit(BAD_INPUT)


def _blame(error: Exception) -> str:
    """One line for a fault in the user's own file, or in the machine. A fault of ours keeps its traceback."""
    if isinstance(error, SyntaxError):
        return f"{error.filename}, line {error.lineno}: {error.msg}"
    installed = sys.prefix, sys.base_prefix, tabrl.__path__[0], "<"
    for file, line in reversed(lines.python_frames(error)):
        if not file.startswith(installed) and "-packages" not in file:
            return f"{lines.quoted(file, line)} raised {type(error).__name__}: {error}"
    if isinstance(error, OSError | MemoryError):
        return str(error) or "there is not enough memory"
    raise error
