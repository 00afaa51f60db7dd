"""Roost's own routes for its tools."""

import trio
from attrs import Factory, asdict, frozen
from quart import Blueprint

from ...actors.errors import (
    CallFailed,
    CallTimedOut,
    InvalidTool,
    Overloaded,
    ToolStartFailed,
    ToolUnavailable,
    UnknownTool,
)
from ...actors.tool import ToolPool, ToolStatus, calls
from ...state.json_object import Json
from ...supervisor import MailboxFull, NotRunning
from ..access import allow, key_holder
from .operation import operation

_STARTING = (UnknownTool, ToolStartFailed, MailboxFull, NotRunning)
_CALLING = (
    UnknownTool,
    InvalidTool,
    ToolUnavailable,
    CallFailed,
    CallTimedOut,
    Overloaded,
    NotRunning,
)
_LOG_WAIT = 20


@frozen
class LogQuery:
    cursor: int | None = None
    """From an earlier reply, to get only what is new."""
    wait: bool = False
    """With a cursor, wait up to 20 s for something new."""


@frozen
class CallRequest:
    name: str
    arguments: Json = Factory(dict)


@frozen
class ToolLog:
    id: str
    output: str
    cursor: int
    gap: bool
    """Some output is no longer held."""


@frozen
class ToolFunction:
    name: str
    description: str
    input_schema: Json


@frozen
class ToolFunctions:
    status: ToolStatus
    functions: list[ToolFunction] | None
    """Null if it has not said."""


def tool_routes(tools: ToolPool) -> Blueprint:
    routes = Blueprint("tools", __name__, url_prefix="/v1/tools")

    @routes.get("")
    @allow(key_holder)
    @operation()
    async def list_tools() -> list[ToolStatus]:
        """The status of every tool."""
        return [tool.status() for tool in tools]

    @routes.get("/<id>")
    @allow(key_holder)
    @operation(UnknownTool)
    async def get_tool(id: str) -> ToolStatus:
        """The status of one tool."""
        return tools.get(id).status()

    @routes.post("/<id>/start")
    @allow(key_holder)
    @operation(*_STARTING)
    async def start_tool(id: str) -> ToolStatus:
        """Start a tool, and answer once it is ready."""
        return await tools.get(id).start()

    @routes.post("/<id>/stop")
    @allow(key_holder)
    @operation(UnknownTool, NotRunning)
    async def stop_tool(id: str) -> ToolStatus:
        """Stop a tool, and answer once its whole process tree is gone."""
        return await tools.stop(id)

    @routes.post("/<id>/restart")
    @allow(key_holder)
    @operation(*_STARTING)
    async def restart_tool(id: str) -> ToolStatus:
        """Stop a tool and start it again."""
        return await tools.restart(id)

    @routes.get("/<id>/functions")
    @allow(key_holder)
    @operation(UnknownTool)
    async def list_tool_functions(id: str) -> ToolFunctions:
        """A tool's functions. One that has never said what they are is started."""
        tool = tools.get(id)
        if tool.kit.dialect.offer is None:
            await tool.kit.survey.wait(tool)
        offer = tool.kit.dialect.offer
        return ToolFunctions(tool.status(), [*map(_function, offer.tools)] if offer else None)

    @routes.post("/<id>/call")
    @allow(key_holder)
    @operation(*_CALLING)
    async def call_function(id: str, body: CallRequest) -> Json:
        """Call a function. Whatever the tool speaks, the result is in MCP's form."""
        return await calls.request(tools.get(id), calls.CALL, asdict(body, recurse=False))

    @routes.get("/<id>/logs")
    @allow(key_holder)
    @operation(UnknownTool)
    async def get_tool_log(id: str, query: LogQuery) -> ToolLog:
        """A tool's recent standard output and error."""
        log = tools.get(id).kit.log
        if query.wait and query.cursor is not None:
            with trio.move_on_after(_LOG_WAIT):
                await log.wait_beyond(query.cursor)
        page = log.read(query.cursor)
        return ToolLog(id, page.output, page.cursor, page.gap)

    return routes


def _function(entry: Json) -> ToolFunction:
    return ToolFunction(entry["name"], entry.get("description", ""), entry["inputSchema"])
