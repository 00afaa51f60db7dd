"""`roost status` and `roost tree`."""

import dataclasses
import sys
from collections.abc import Iterator

import trio

from ..client import Client
from ..client.models import Json
from ..client.watch import Watch
from . import board
from .client import connect
from .names import short
from .output import age, print_all, print_json, print_table, size

_IDLE_SESSIONS_SHOWN = 5
_LINES = ("├─ ", "│  "), ("└─ ", "   ")
_ASCII_LINES = ("|- ", "|  "), ("`- ", "   ")
_NOTHING = {"cpu_percent": 0, "memory_bytes": 0, "processes": 0}


def status(*, as_json: bool) -> None:
    with connect() as client:
        watch = trio.run(look_once, client)
    if as_json:
        return print_json(dataclasses.asdict(client.daemon) | _as_json(watch))
    busy = sum(map(board.is_busy, watch.rows("sessions")))
    attention = [*board.attention(watch, with_output=True)]
    return print_all(
        *board.heading(watch, client.daemon.url),
        *board.session_table(watch, busy + _IDLE_SESSIONS_SHOWN),
        *board.tool_table(watch, len(watch.rows("tools"))),
        *[""] * bool(attention),
        *attention,
    )


def tree(*, as_json: bool) -> None:
    with connect() as client:
        root = client.tree()
    if as_json:
        return print_json(root)
    return print_table(["NAME", "STATE", "UP", "RESTARTS", "CPU", "MEMORY"], _rows(root))


async def look_once(client: Client, *, vitals: bool = True) -> Watch:
    async with client.watch(vitals=vitals) as watch:
        while not (watch.vitals if vitals else watch.daemon):
            await watch.receive()
    return watch


def _as_json(watch: Watch) -> Json:
    vitals = watch.vitals or {}
    return {
        **watch.daemon,
        **vitals["total"],
        "sessions": [
            row | vitals["sessions"].get(row["session_id"], _NOTHING)
            for row in watch.rows("sessions")
        ],
        "tools": [row | vitals["tools"].get(row["id"], _NOTHING) for row in watch.rows("tools")],
        "approvals": watch.rows("approvals"),
        "jobs": watch.rows("jobs"),
    }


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
