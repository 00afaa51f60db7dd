"""`roost status`."""

import json
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ..state.home import Home
from .client import connect
from .terminal import printable

Json = dict[str, Any]

_IDLE_SESSIONS_SHOWN = 5
_COLOURS = {"running": "green", "working": "green", "backoff": "yellow", "failed": "red"}


def status(home: Home, *, as_json: bool) -> None:
    with connect(home) as (client, daemon):
        report = {
            **asdict(daemon),
            **client.get("/v1/health").json(),
            **client.get("/v1/ready").json(),
            "tools": client.get("/v1/tools").json(),
            "agents": client.get("/v1/agent/status").json()["agents"],
        }
    if as_json:
        print(json.dumps(report, indent=2))
        return

    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.print("Roost {version} at {url}, pid {pid}, up {uptime}".format_map(report))
    if not report["ready"]:
        console.print(printable(f"Chat is not ready: {report['reason']}"), style="yellow")
    if report["tools"]:
        console.print()
        _show_tools(console, report["tools"])
    if report["agents"]:
        console.print()
        _show_sessions(console, report["agents"])


def _show_tools(console: Console, tools: list[Json]) -> None:
    table = _table("TOOL", "STATE", "PID", "UP", "RESTARTS")
    for tool in tools:
        up = _age(tool["uptime_seconds"])
        table.add_row(tool["id"], _state(tool), str(tool["pid"] or "-"), up, str(tool["restarts"]))
    console.print(table)
    for tool in tools:
        if tool["state"] in ("backoff", "failed"):
            console.print(printable(f"\n{tool['id']}: {tool['reason']}"), style="red")
            for line in tool["last_output"].strip().splitlines()[-3:]:
                console.print(printable(f"  {line.rstrip()}"), style="dim")


def _show_sessions(console: Console, agents: list[Json]) -> None:
    newest_first = sorted(agents, key=lambda agent: str(agent["last_progress"]), reverse=True)
    working = [agent for agent in newest_first if agent["state"] == "working"]
    idle = [agent for agent in newest_first if agent["state"] != "working"]
    table = _table("SESSION", "STATE", "PHASE", "TURNS", "QUIET")
    for agent in working + idle[:_IDLE_SESSIONS_SHOWN]:
        quiet = datetime.now(UTC) - datetime.fromisoformat(agent["last_progress"])
        cells = agent["phase"] or "-", str(agent["turns"]), _age(quiet.total_seconds())
        table.add_row(agent["session_id"], _state(agent), *cells)
    console.print(table)
    if len(idle) > _IDLE_SESSIONS_SHOWN:
        console.print(f"and {len(idle) - _IDLE_SESSIONS_SHOWN} more; --json lists them all")


def _table(*headings: str) -> Table:
    # Folded and never cut, because an id is only useful whole.
    columns = [Column(heading, overflow="fold") for heading in headings]
    return Table(*columns, box=None, pad_edge=False)


def _state(item: Json) -> Text:
    return Text(item["state"], _COLOURS.get(item["state"], ""))


def _age(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f}{unit}"
    return f"{max(seconds, 0):.0f}s"
