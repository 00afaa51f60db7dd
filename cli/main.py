"""The command line. Each command imports its own code, so that the quick ones start quickly."""

import io
import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..state.errors import StateError
from ..state.home import Home
from .errors import CommandError
from .terminal import printable

app = typer.Typer(
    help="One local daemon that supervises AI agents and their tools.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"roost {version('roost')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@app.command()
def start(
    config: Annotated[
        Path | None, Option(metavar="FILE", help="Instead of roost.toml in Roost's home.")
    ] = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="For the Rho API. 0 picks a free one.")
    ] = None,
    opentool_port: Annotated[
        int | None, Option(min=0, max=65535, help="For the OpenTool API. 0 picks a free one.")
    ] = None,
    model: Annotated[str | None, Option(help="The default model, as provider/model.")] = None,
    detach: Annotated[bool, Option("--detach", help="Return once it is listening.")] = False,
) -> None:
    """Run the daemon."""
    from .start import start

    start(_home(), config, port=port, opentool_port=opentool_port, model=model, detached=detach)


@app.command()
def stop(timeout: Annotated[float, Option(min=0, help="Seconds to wait.")] = 60) -> None:
    """Stop the daemon, and wait until it and all its processes are gone."""
    from .stop import stop

    stop(_home(), timeout)


@app.command()
def status(as_json: Annotated[bool, Option("--json", help="For scripts.")] = False) -> None:
    """Show the daemon, its tools and its sessions."""
    from .status import status

    status(_home(), as_json=as_json)


@app.command()
def chat(
    prompt: Annotated[str, Argument(help="What to ask.")],
    session: Annotated[str | None, Option(metavar="ID", help="Continue this session.")] = None,
    model: Annotated[str | None, Option(help="Instead of the session's or the default.")] = None,
    autonomy: Annotated[str | None, Option(help="yolo lets the model run commands.")] = None,
) -> None:
    """Send a prompt, and stream the reply to standard output."""
    from .chat import chat

    chat(_home(), {"prompt": prompt, "session_id": session, "model": model, "autonomy": autonomy})


def _home() -> Home:
    return Home.locate(os.environ)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A reply may not fit the locale.
    try:
        app(prog_name="roost")
    except (CommandError, StateError, OSError) as error:
        for line in printable(str(error)).split("\n"):
            print(f"roost: {line}", file=sys.stderr)
        sys.exit(error.exit_status if isinstance(error, CommandError) else 1)
