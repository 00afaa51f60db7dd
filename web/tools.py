"""Roost's own routes for its tools."""

from typing import Any

from attrs import asdict
from quart import Blueprint, request

from ..actors.tool import ToolPool
from .access import allow, key_holder
from .errors import RequestError

Json = dict[str, Any]


def tool_routes(tools: ToolPool) -> Blueprint:
    routes = Blueprint("tools", __name__, url_prefix="/v1/tools")

    @routes.get("")
    @allow(key_holder)
    async def list_tools() -> list[Json]:
        return [asdict(tool.status()) for tool in tools]

    @routes.get("/<id>")
    @allow(key_holder)
    async def get_tool(id: str) -> Json:
        return asdict(tools.get(id).status())

    @routes.post("/<id>/start")
    @allow(key_holder)
    async def start(id: str) -> Json:
        return asdict(await tools.get(id).start())

    @routes.post("/<id>/stop")
    @allow(key_holder)
    async def stop(id: str) -> Json:
        return asdict(await tools.get(id).stop())

    @routes.post("/<id>/restart")
    @allow(key_holder)
    async def restart(id: str) -> Json:
        return asdict(await tools.get(id).start(afresh=True))

    @routes.get("/<id>/logs")
    @allow(key_holder)
    async def logs(id: str) -> Json:
        cursor = request.args.get("cursor", type=int)
        if cursor is None and "cursor" in request.args:
            raise RequestError("cursor must be the number that an earlier reply gave")
        return {"id": id, **asdict(tools.get(id).kit.log.read(cursor))}

    return routes
