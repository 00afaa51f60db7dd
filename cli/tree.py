"""`roost tree`."""

import sys
from collections.abc import Iterator

from ..state.json_object import Json
from .client import connect
from .names import short
from .output import age, print_json, print_table, size

_LINES = ("├─ ", "│  "), ("└─ ", "   ")
_ASCII_LINES = ("|- ", "|  "), ("`- ", "   ")


def tree(*, as_json: bool) -> None:
    with connect() as client:
        root = client.tree()
    if as_json:
        return print_json(root)
    return print_table(["NAME", "STATE", "UP", "RESTARTS", "CPU", "MEMORY"], _rows(root))


def _rows(node: Json, lead: str = "", indent: str = "") -> Iterator[list[object]]:
    name = short(node["name"]) if node["kind"] == "session" else node["name"]
    if pid := node.get("pid"):
        name += f" {pid}" + f" +{node['processes'] - 1}" * (node["processes"] > 1)
    figures = f"{node['cpu_percent']:.0f}%", size(node["memory_bytes"])
    yield [
        lead + name,
        *(node["state"], age(node["uptime_seconds"]), node["restarts"]),
        *(figures if node["processes"] else (None, None)),
    ]
    lines = _LINES if sys.stdout.encoding.lower() == "utf-8" else _ASCII_LINES
    for child in node["children"]:
        branch, trunk = lines[child is node["children"][-1]]
        yield from _rows(child, indent + branch, indent + trunk)
