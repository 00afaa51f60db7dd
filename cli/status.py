"""`roost status`. People run it all day, so it loads as little as it can."""

import dataclasses
import json
import os
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from importlib import import_module
from typing import Any

from ..state.errors import StateError
from ..state.home import Discovery, Home
from .client import connect
from .output import print_all, print_json

_IDLE_SESSIONS_SHOWN = 5
_PATIENCE = 5
_NOTHING = {"cpu_percent": 0, "memory_bytes": 0, "processes": 0}


def status(*, as_json: bool) -> None:
    daemon, overview = _ask_quickly() or _ask_the_client()
    if as_json:
        return print_json(dataclasses.asdict(daemon) | _as_json(overview))
    from . import board

    busy = sum(map(board.is_busy, overview["sessions"]))
    attention = [*board.attention(overview, with_output=True)]
    return print_all(
        *board.heading(overview, daemon.url),
        *board.session_table(overview, busy + _IDLE_SESSIONS_SHOWN),
        *board.tool_table(overview, len(overview["tools"])),
        *[""] * bool(attention),
        *attention,
    )


def _ask_quickly() -> tuple[Discovery, Any] | None:
    """The client takes longer to import than all the rest, so it is left to explain failures."""
    home = Home.locate(os.environ)
    with suppress(OSError, HTTPException, StateError, ValueError):
        if daemon := home.discover():
            address, key = daemon.url.removeprefix("http://"), home.key(os.environ)
            with closing(HTTPConnection(address, timeout=_PATIENCE)) as connection:
                connection.request("GET", "/v1/overview?vitals=1", headers={"X-API-Key": key})
                import_module(".board", __package__)  # Meanwhile the daemon measures CPU.
                with connection.getresponse() as response:
                    return (daemon, json.load(response)) if response.status == 200 else None
    return None


def _ask_the_client() -> tuple[Discovery, Any]:
    with connect() as client:
        return client.daemon, client.overview(vitals=True)


def _as_json(overview: dict[str, Any]) -> dict[str, Any]:
    vitals = overview["vitals"]
    return {
        **overview["daemon"],
        **vitals["total"],
        "sessions": [
            row | vitals["sessions"].get(row["session_id"], _NOTHING)
            for row in overview["sessions"]
        ],
        "tools": [row | vitals["tools"].get(row["id"], _NOTHING) for row in overview["tools"]],
        "approvals": overview["approvals"],
        "jobs": overview["jobs"],
    }
