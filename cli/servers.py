"""`roost server`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Typer

from . import completion
from .client import connect
from .names import choose
from .output import AsJson, age_of, print_json, print_table
from .terminal import printable, tell

if TYPE_CHECKING:
    from ..client import Client
    from ..client.models import Server

app = Typer(help="Servers: built, pulled or imported artifacts.", no_args_is_help=True)

ServerName = Annotated[
    str,
    Argument(
        metavar="SERVER", help="An id, an alias or NAME:VERSION.", autocompletion=completion.servers
    ),
]


def find_server(client: "Client", wanted: str) -> "Server":
    def names(server: "Server") -> list[str]:
        versioned = f"{server.name}:{server.version}"
        return [server.id, server.alias, versioned, f"{server.namespace}/{versioned}"]

    return choose("server", wanted, client.servers.all(), names)


@app.command("list")
def list_servers(as_json: AsJson = False) -> None:
    """Show every server."""
    from rich.filesize import decimal

    with connect() as client:
        servers = client.servers.all()
    if as_json:
        return print_json(servers)
    rows = [
        (
            *(s.id, s.alias, f"{s.namespace}/{s.name}:{s.version}", s.source.kind, s.state),
            *(decimal(s.size), age_of(s.created_at)),
        )
        for s in servers
    ]
    return print_table(["ID", "ALIAS", "NAME", "SOURCE", "STATE", "SIZE", "AGE"], rows)


@app.command("import")
def import_file(file: Annotated[Path, Argument(help="An .ots file.")]) -> None:
    """Add a server from a file, and print its id."""
    with connect() as client:
        server = client.servers.import_file(file)
    tell(f"Imported {server.name}:{server.version}")
    print(server.id)


@app.command()
def export(server: ServerName, folder: Annotated[Path, Argument()] = Path()) -> None:
    """Copy a server's .ots file to a folder, and print its path."""
    with connect() as client:
        print(printable(str(client.servers.export(find_server(client, server).id, folder))))


@app.command()
def alias(server: ServerName, alias: str) -> None:
    """Give a server another name."""
    with connect() as client:
        client.servers.set_alias(find_server(client, server).id, alias)


@app.command()
def delete(server: ServerName) -> None:
    """Remove a server that no tool uses."""
    with connect() as client:
        client.servers.delete(find_server(client, server).id)
