"""Use a tool's functions. This runs in the caller's task, so that cancelling it hangs up."""

import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

import trio

from ...supervisor import ChildState
from ..errors import CallFailed, CallTimedOut, ConnectionLost, ToolUnavailable
from ..metrics import TimedCall
from .dialect import Call, Json, Receiver
from .tool import Tool

T = TypeVar("T")


async def call(tool: Tool, request: Call) -> Json:
    with TimedCall(tool.protocol) as timing:
        timing.begin()
        return await _within_timeout(tool, partial(tool.kit.dialect.call, request))


async def stream_call(tool: Tool, request: Call, receiver: Receiver) -> None:
    """With no time limit, since a stream may be a subscription."""
    with TimedCall(f"{tool.protocol}_stream") as timing:
        timing.begin()
        await _use(tool, partial(tool.kit.dialect.stream_call, request, receiver))


async def load(tool: Tool) -> Json:
    """The tool's description of itself. For one that is down, the last that it gave."""
    if tool.status().state is not ChildState.RUNNING and (spec := tool.entry.record.spec):
        last_seen: Json = json.loads(spec)
        return last_seen
    return await _within_timeout(tool, tool.kit.dialect.load)


async def _within_timeout(tool: Tool, operation: Callable[[], Awaitable[T]]) -> T:
    timeout = tool.kit.settings.call_timeout
    with trio.move_on_after(timeout):
        return await _use(tool, operation)
    raise CallTimedOut(f"{tool.name} did not answer within its call_timeout of {timeout:g} s")


async def _use(tool: Tool, operation: Callable[[], Awaitable[T]]) -> T:
    while True:
        run = await tool.wait_running()
        try:
            with run.serving():
                return await operation()
        except ConnectionLost as lost:
            ending = await run.cause_of_lost_connection()
            # What cannot have reached the tool is sent again, until the probes have had their say.
            if lost.delivered and ending:
                raise ToolUnavailable(f"{tool.name} {ending} during the call") from None
            if lost.delivered:
                raise CallFailed(f"lost the connection to {tool.name}: {lost}") from None
