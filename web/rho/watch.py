"""The whole daemon: its supervision tree, and a WebSocket of its changes."""

import json
import time

import trio
from attrs import frozen
from quart import Blueprint, websocket

from ...actors.watch import TreeNode, Watcher
from ...state.json_object import Json
from ...state.schema import as_json
from ...state.times import timestamp
from ...supervisor import open_helpers
from ..access import allow, key_holder, pass_check
from ..inputs import read_query
from .operation import operation
from .overview import INTERVAL, Overview, changes, snapshot

PROTOCOL = "roost"
HEARTBEAT_INTERVAL = 2
VITALS_INTERVAL = 2

_GOING_AWAY = 1001
_POLICY_VIOLATION = 1008


@frozen
class OverviewQuery:
    vitals: bool = False
    """With CPU and memory."""


def watch_routes(overview: Overview, watcher: Watcher) -> Blueprint:
    routes = Blueprint("system_watch", __name__, url_prefix="/v1")

    @routes.get("/tree")
    @allow(key_holder)
    @operation()
    async def get_tree() -> TreeNode:
        """The supervision tree, with the CPU and memory of each process tree."""
        return await watcher.tree()

    @routes.get("/overview")
    @allow(key_holder)
    @operation()
    async def get_overview(query: OverviewQuery) -> Json:
        """What the WebSocket at /v1/events begins with."""
        vitals = {"vitals": await _vitals(watcher)} if query.vitals else {}
        return snapshot(overview.read(afresh=True)) | vitals

    @routes.websocket("/events")
    @allow(key_holder)
    async def follow_daemon() -> None:
        query, is_admitted = read_query(OverviewQuery), pass_check()
        is_named = PROTOCOL in websocket.requested_subprotocols
        await websocket.accept(subprotocol=PROTOCOL if is_named else None)
        await _send("snapshot", snapshot(state := overview.read(afresh=True)))
        async with open_helpers() as helpers:
            helpers.start_soon(_ignore_messages)
            if query.vitals:
                helpers.start_soon(_send_vitals, watcher)
            sent_at, is_last = trio.current_time(), False
            while not is_last:
                await trio.sleep(INTERVAL)
                if not is_admitted():
                    return await websocket.close(_POLICY_VIOLATION, "signed out")
                is_last = overview.has_ended
                news = changes(state, state := overview.read(afresh=is_last))
                if news or trio.current_time() - sent_at >= HEARTBEAT_INTERVAL:
                    await _send("changes", news)
                    sent_at = trio.current_time()
        return await websocket.close(_GOING_AWAY, "the daemon is stopping")

    return routes


async def _send(kind: str, members: Json) -> None:
    await websocket.send(json.dumps({"type": kind, "at": timestamp(time.time()), **members}))


async def _ignore_messages() -> None:
    """Unread ones would hold up the news that the client has gone."""
    while True:
        await websocket.receive()


async def _send_vitals(watcher: Watcher) -> None:
    while True:
        await _send("vitals", await _vitals(watcher))
        await trio.sleep(VITALS_INTERVAL)


async def _vitals(watcher: Watcher) -> Json:
    root = await watcher.tree()
    nodes = [node for node in root.walk() if node.id and node.processes]
    each = {
        f"{kind}s": {node.id: as_json(node.vitals) for node in nodes if node.kind == kind}
        for kind in ("tool", "session")
    }
    return {"total": as_json(root.vitals), "daemon": as_json(root.children[0].vitals), **each}
