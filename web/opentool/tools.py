"""Listing, watching, stopping, renaming and deleting tools."""

import time
from typing import Any

from quart import Blueprint, Response, request

from ...actors.tool import OPENTOOL
from ...client import models
from ...state.strict import unstructure
from ..access import allow
from ..inputs import read_query
from ..sse import Send
from .gate import Gate
from .inputs import AliasQuery
from .streams import event, stream
from .views import RUNNING, Views, moment


def tool_routes(gate: Gate, views: Views) -> Blueprint:
    routes = Blueprint("tools", __name__, url_prefix="/tools")
    pool = views.pool

    def every_tool(*, with_key: bool = False) -> list[models.Tool]:
        """Clients dial these themselves, so no other protocol is among them."""
        return [views.tool(tool, with_key=with_key) for tool in pool if tool.protocol == OPENTOOL]

    def listed(*, with_key: bool) -> Any:
        everything = request.args.get("all") == "1"
        tools = every_tool(with_key=with_key)
        return unstructure([tool for tool in tools if everything or tool.status == RUNNING])

    def snapshot() -> str:
        now = moment(time.time())
        return _frames(
            [models.ToolEvent("tool.snapshot", "snapshot", t, now) for t in every_tool()]
        )

    @routes.get("/list")
    @allow(gate.own_user)
    async def list_tools() -> Any:
        return listed(with_key=False)

    @routes.get("/listWithApiKeys")
    @allow(gate.api_key_holder)
    async def list_tools_with_keys() -> Any:
        return listed(with_key=True)

    @routes.get("/events")
    @allow(gate.subscriber)
    async def events() -> Response:
        wants_snapshot = request.args.get("snapshot") != "0"
        is_revoked = gate.revocation_check()

        async def produce(send: Send) -> None:
            cursor = pool.events.end
            ready = event("ready", {"message": "subscribed"})
            await send(ready + snapshot() if wants_snapshot else ready)
            while True:
                batch = await pool.events.read(cursor)
                cursor = batch.cursor
                if is_revoked():
                    return
                if batch.gap:
                    await send(event("gap", {"message": "events were missed"}) + snapshot())
                else:
                    shown = [each for each in batch.entries if each.protocol == OPENTOOL]
                    await send(_frames([views.event(each) for each in shown]))
                if batch.last:
                    return

        return stream(produce, lambda failure: event("error", failure.json()))

    @routes.post("/<id>/stop")
    @allow(gate.own_user)
    async def stop(id: str) -> Any:
        await pool.stop(id)
        return {"id": id}

    @routes.delete("/<id>")
    @allow(gate.own_user)
    async def delete(id: str) -> Any:
        await pool.delete(id)
        return {"id": id}

    @routes.post("/<id>/alias")
    @allow(gate.own_user)
    async def set_alias(id: str) -> Any:
        alias, tool = read_query(AliasQuery).alias, pool.get(id)
        await tool.entry.update(alias=alias)
        return unstructure(views.tool(tool))

    return routes


def _frames(events: list[models.ToolEvent]) -> str:
    return "".join(event(each.type, each) for each in events)
