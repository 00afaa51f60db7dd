"""Create and start, as streams of start-up output. Hanging up leaves the tool starting."""

import math
from collections.abc import Callable

import trio
from attrs import Factory, frozen
from quart import Blueprint, Response, request

from ...actors.errors import StillStarting, ToolUnavailable
from ...actors.tool import Cause, Tool, parse_arguments, parse_host_type
from ...state.artifacts.manifest import Label
from ...state.json_object import Json
from ...state.strict import Foreign, unstructure
from ...supervisor import ChildState, open_helpers
from ..access import allow
from ..inputs import read_json, read_query
from ..sse import Send
from .gate import Gate
from .streams import event, stream
from .views import Views

_DEFAULT_TIMEOUT = 180
_LONGEST_LINE = 8192


@frozen
class _CreateQuery(Foreign):
    server_id: str
    host_type: str = ""
    alias: Label | None = None


@frozen
class _CreateBody(Foreign):
    args: list[str] = Factory(list)


def start_routes(gate: Gate, views: Views) -> Blueprint:
    routes = Blueprint("starts", __name__, url_prefix="/tools")
    pool = views.pool

    def ready(command: str, tool: Tool) -> Json:
        view = views.tool(tool)
        where = f"listening on {view.host}:{view.port}" if view.port else "started"
        return {"command": command, "output": f"Tool {tool.id} {where}", "tool": unstructure(view)}

    @routes.post("/create")
    @allow(gate.own_user)
    async def create() -> Response:
        query, body = read_query(_CreateQuery), await read_json(_CreateBody)
        host, arguments = parse_host_type(query.host_type), parse_arguments(body.args)
        pool.check_can_create(query.server_id, host)
        patience = _patience()

        known: Json = {"command": "runServer"}

        async def produce(send: Send) -> None:
            tool = await pool.create(query.server_id, host, arguments, query.alias)
            known["toolId"] = tool.id
            # Comments, because the client takes the first data event for success.
            await _start(tool, Cause.CREATED, patience, _Lines(tool, send, ": {}\n\n".format))
            payload = ready("runServer", tool)
            await send(event("data", payload) + event("done", payload))

        return stream(produce, lambda failure: event("error", known | failure.brief()))

    @routes.post("/<id>/start")
    @allow(gate.own_user)
    async def start(id: str) -> Response:
        tool, patience = pool.get(id), _patience()
        known = {"command": "startTool", "toolId": id}

        def frame(line: str) -> str:
            command = tool.latest_run.command if tool.latest_run else ""
            return event("data", {"command": command, "output": line})

        async def produce(send: Send) -> None:
            await _start(tool, Cause.STARTED, patience, _Lines(tool, send, frame))
            await send(event("done", ready("startTool", tool)))

        return stream(produce, lambda failure: event("error", known | failure.brief()))

    return routes


def _patience() -> float:
    seconds = request.args.get("timeout", _DEFAULT_TIMEOUT, int)
    return seconds if 0 <= seconds < 2**32 else math.inf


class _Lines:
    """Sends what a tool writes from now on, a frame for each line."""

    def __init__(self, tool: Tool, send: Send, frame: Callable[[str], str]) -> None:
        self._log = tool.kit.log
        self._send = send
        self._frame = frame
        self._cursor = self._log.end
        self._unfinished = ""

    async def follow(self) -> None:
        while True:
            await self._log.wait_beyond(self._cursor)
            await self.flush(final=False)

    async def flush(self, *, final: bool) -> None:
        page = self._log.read(self._cursor)
        # Every line end that any client knows of, or output could pass for a frame.
        *lines, rest = f"{self._unfinished}{page.output}.".splitlines()
        rest = rest[:-1]
        if final or len(rest) > _LONGEST_LINE:
            lines, rest = [*lines, rest], ""
        await self._send("".join(self._frame(line) for line in lines if line))
        self._cursor, self._unfinished = page.cursor, rest


async def _start(tool: Tool, cause: Cause, patience: float, lines: _Lines) -> None:
    try:
        async with open_helpers() as helpers:
            helpers.start_soon(lines.follow)
            with trio.move_on_after(patience) as waiting:
                status = await tool.start(cause)
            if waiting.cancelled_caught:
                status = tool.status()
    finally:
        await lines.flush(final=True)
    if status.state is ChildState.RUNNING:
        return
    if waiting.cancelled_caught:
        raise StillStarting(
            f"{tool.name} was not ready after {patience:g} s, and is still starting"
        )
    raise ToolUnavailable(f"{tool.name} is not running: {status.reason or status.state}")
