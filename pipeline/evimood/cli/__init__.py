"""The command line. Each command imports what it needs when it runs, so that help is quick."""

import gc
import io
import os
import signal
import sys
from typing import Annotated

import typer

import evimood
from evimood.cli import files, models, studies
from evimood.errors import EvimoodError
from evimood.runtime.debugging import DEBUG_VARIABLE, describe_bug, is_debugging

app = typer.Typer(
    help="From recorded interviews to features, models and reports. For research, not diagnosis.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # it would print variables, and they can hold transcripts
    rich_markup_mode=None,
)
for module in studies, files, models:
    app.add_typer(module.commands)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"evimood {evimood.__version__}")
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
    debug: Annotated[
        bool,
        typer.Option(
            "--debug",
            help=f"Run all tasks in this process and show tracebacks, as {DEBUG_VARIABLE}=1 does.",
        ),
    ] = False,
) -> None:
    if debug:
        os.environ[DEBUG_VARIABLE] = "1"


def main() -> None:
    gc.set_threshold(10_000)  # as in the workers, for quicker imports
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # ids may not fit the console's encoding
    # Ending by an exception removes drafts and temporary files, which can hold people's words.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except Exception as error:
        if is_debugging():
            raise
        sys.exit(f"Error: {_message(error)}")


def _message(error: Exception) -> str:
    if isinstance(error, EvimoodError):
        return str(error)
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        return f"{where}{error.strerror or error}. Correct that, then run the command again."
    if isinstance(error, MemoryError):
        return "The memory ran out. Lower runtime.workers, or use a larger machine."
    return f"{describe_bug(error)}."
