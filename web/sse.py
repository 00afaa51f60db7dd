"""Server-sent events."""

import re
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack
from types import TracebackType

import trio
from quart.wrappers.response import ResponseBody
from quart_trio.wrappers import TrioResponse

from ..supervisor import open_helpers

Send = Callable[[str], Awaitable[None]]

HEARTBEAT = ": keep-alive\n\n"
HEARTBEAT_INTERVAL = 15
_LINE_END = re.compile(r"\r\n?|\n")


def frame(data: str, event: str | None = None) -> str:
    """The space after each colon is one that Rho's clients insist on."""
    name = f"event: {event}\n" if event else ""
    return name + "data: " + _LINE_END.sub("\ndata: ", data) + "\n\n"


class Produced(ResponseBody):
    """The frames that a function sends, with a heartbeat whenever it is quiet.

    Unlike a generator it may send from inside a cancel scope. A hang-up cancels it.
    """

    def __init__(self, produce: Callable[[Send], Awaitable[None]], heartbeat: str) -> None:
        self._produce = produce
        self._heartbeat = heartbeat
        self._sender, self._receiver = trio.open_memory_channel[str](0)
        self._exits = AsyncExitStack()

    async def __aenter__(self) -> AsyncIterator[str]:
        helpers = await self._exits.enter_async_context(open_helpers())
        helpers.start_soon(self._run)
        return self

    async def __aexit__(self, kind: type, error: BaseException, trace: TracebackType) -> None:
        await self._exits.__aexit__(kind, error, trace)

    def __aiter__(self) -> AsyncIterator[str]:
        return self

    async def __anext__(self) -> str:
        with trio.move_on_after(HEARTBEAT_INTERVAL):
            return await anext(self._receiver)
        return self._heartbeat

    async def _run(self) -> None:
        with self._sender:
            await self._produce(self._send)

    async def _send(self, frames: str) -> None:
        if frames:
            await self._sender.send(frames)


class EventStream(TrioResponse):
    default_mimetype = "text/event-stream"


def stream(frames: AsyncGenerator[str, None] | Produced | str) -> EventStream:
    headers = {"Cache-Control": "no-cache", "Connection": "keep-alive"}
    return EventStream(frames, 200, headers, content_type=EventStream.default_mimetype)
