"""`roost key`."""

from typing import Annotated

from typer import Argument, Typer

from .client import connect
from .names import choose
from .output import AsJson, age_of, print_json, print_table

app = Typer(help="API keys for OpenTool's clients.", no_args_is_help=True)

_SHOWN = 8


@app.command()
def create(name: Annotated[str | None, Argument(help="What it is for.")] = None) -> None:
    """Make a key, and print it."""
    with connect() as client:
        print(client.keys.create(name).api_key)


@app.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """Show how each key starts. JSON has them whole."""
    with connect() as client:
        keys = client.keys.all()
    if as_json:
        return print_json(keys)
    rows = [(key.api_key[:_SHOWN], key.name, age_of(key.created_at)) for key in keys]
    return print_table(["KEY", "NAME", "AGE"], rows)


@app.command()
def delete(key: Annotated[str, Argument(help="Its name, or the key as listed or whole.")]) -> None:
    """Revoke a key at once."""
    with connect() as client:
        keys = client.keys.all()
        found = choose("key", key, keys, lambda k: [k.api_key[:_SHOWN], k.api_key, k.name])
        client.keys.delete(found.api_key)
