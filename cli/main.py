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
from . import keys, servers, tools
from .errors import CommandError
from .output import AsJson
from .terminal import tell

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
        Path | None, Option(metavar="FILE", help="Roost's TOML or OpenTool's JSON.")
    ] = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="For the Rho API. 0 picks a free one.")
    ] = None,
    opentool_port: Annotated[
        int | None, Option(min=0, max=65535, help="For the OpenTool API. 0 picks a free one.")
    ] = None,
    model: Annotated[
        str | None, Option(help="The default model: provider/model, or a .gguf file.")
    ] = None,
    auto_restore: Annotated[
        bool | None,
        Option(help="Whether the tools that were running come back.", show_default=False),
    ] = None,
    detach: Annotated[bool, Option("--detach", help="Return once it is listening.")] = False,
) -> None:
    """Run the daemon."""
    from .start import start

    server = {"port": port, "opentool_port": opentool_port, "auto_restore": auto_restore}
    start(_home(), config, model, server, detached=detach)


@app.command()
def stop(timeout: Annotated[float, Option(min=0, help="Seconds to wait.")] = 60) -> None:
    """Stop the daemon, and wait until it and all its processes are gone."""
    from .stop import stop

    stop(_home(), timeout)


@app.command()
def status(as_json: AsJson = False) -> None:
    """Show the daemon, its tools and its sessions."""
    from .status import status

    status(as_json=as_json)


@app.command()
def reload() -> None:
    """Apply the configuration as it is now. Only the tools that have changed are restarted."""
    from .adding import reload

    reload()


@app.command()
def mcp() -> None:
    """Offer the whole pool as an MCP server on standard input and output, for an editor."""
    from .bridge import run_bridge
    from .client import connect

    with connect() as client:  # So that no daemon, or a wrong key, is reported at once.
        client.tools.statuses()
    run_bridge(_home())


@app.command()
def chat(
    prompt: Annotated[str, Argument(help="What to ask.")],
    session: Annotated[str | None, Option(metavar="ID", help="Continue this session.")] = None,
    model: Annotated[str | None, Option(help="Instead of the session's or the default.")] = None,
    autonomy: Annotated[
        str | None,
        Option(metavar="LEVEL", help="basic reads, semi also edits, full also runs commands."),
    ] = None,
    workspace: Annotated[
        Path | None, Option(metavar="FOLDER", help="Where its tools work. By default here.")
    ] = None,
    agent: Annotated[str | None, Option(metavar="NAME", help="A persona.")] = None,
    max_turns: Annotated[int | None, Option(min=1, help="The most replies of the model.")] = None,
    max_cost: Annotated[float | None, Option(min=0, metavar="USD", help="For this prompt.")] = None,
    detach: Annotated[
        bool, Option("--detach", help="Print the session's id, and leave it working.")
    ] = False,
) -> None:
    """Send a prompt, and stream the reply to standard output."""
    from ..client.agents import ChatOptions
    from .chat import chat, choose_workspace, detach_chat

    options = ChatOptions(
        session_id=session,
        model=model,
        autonomy=autonomy,
        workspace=choose_workspace(workspace),
        agent=agent,
        max_turns=max_turns,
        max_cost_usd=max_cost,
    )
    (detach_chat if detach else chat)(prompt, options)


@app.command()
def cancel(session: Annotated[str, Argument(metavar="SESSION_ID")]) -> None:
    """End a session's prompts and background commands, and wait until they are gone."""
    from .client import connect

    with connect() as client:
        client.agents.cancel(session, queued_too=True)


@app.command()
def review(
    target: Annotated[
        str | None, Argument(metavar="COMMIT|ID", help="With neither, list the reviews.")
    ] = None,
    model: Annotated[str | None, Option(help="Instead of the default.")] = None,
    concerns: Annotated[str | None, Option(help="What to look at above all.")] = None,
    detach: Annotated[
        bool, Option("--detach", help="Print the review's id, and leave it working.")
    ] = False,
    cancel: Annotated[bool, Option("--cancel", help="End the review with that id.")] = False,
    as_json: AsJson = False,
) -> None:
    """Have a model review a commit, and show its findings."""
    from .review import cancel_review, list_reviews, review

    if cancel:
        cancel_review(target)
    elif target is not None:
        review(target, model, concerns, detach=detach, as_json=as_json)
    elif model or concerns or detach:
        raise CommandError("name the commit to review, such as HEAD", 2)
    else:
        list_reviews(as_json=as_json)


@app.command()
def build(
    path: Annotated[Path, Argument(help="An Opentoolfile, or its folder.")] = Path(),
    name: Annotated[str | None, Option(help="By default the folder's name.")] = None,
    tag: Annotated[str | None, Option(help="The version. By default latest.")] = None,
) -> None:
    """Build a server from an Opentoolfile, and print its id."""
    from .jobs import build

    build(path, name, tag)


@app.command()
def pull(
    reference: Annotated[str, Argument(metavar="NAMESPACE/NAME:VERSION")],
    registry: Annotated[str | None, Option(metavar="URL", help="Another than OpenTool's.")] = None,
) -> None:
    """Download a server from a hub, and print its id."""
    from .jobs import pull

    pull(reference, registry)


app.add_typer(servers.app, name="server")
app.add_typer(tools.app, name="tool")
app.add_typer(keys.app, name="key")


def _home() -> Home:
    return Home.locate(os.environ)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A reply may not fit the locale.
    try:
        app(prog_name="roost")
    except (CommandError, StateError, OSError) as error:
        for line in str(error).split("\n"):
            tell(f"roost: {line}")
        sys.exit(error.exit_status if isinstance(error, CommandError) else 1)
