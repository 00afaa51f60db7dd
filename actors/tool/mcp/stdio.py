"""A server on the far end of two pipes. The SDK's own transport would also own its process."""

import array
import fcntl
import math
import os
import termios
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Self

import anyio
import trio
from attrs import evolve
from mcp import MCPError
from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCMessage

from ....supervisor import SpawnFailed, open_helpers
from ....supervisor.process import ProcessTree, any_suspended, living
from ...errors import ActorError, CallFailed
from ..checks import EXIT_NOTICE
from ..log import ToolLog
from ..program import Launch
from .lines import UNUSABLE, Lines
from .transport import Streams, Transport

_READ_SIZE = 256 * 1024
_EXIT_AFTER_HANG_UP = 1.0


class Stdio(Transport):
    def __init__(self, log: ToolLog) -> None:
        super().__init__()
        self._log = log
        self._other_output: list[str] = []
        self._lines = Lines(self._other_output.append)
        self._arrived = deque[JSONRPCMessage]()
        self._tree: ProcessTree | None = None
        self._elders: list[int] = []
        """The processes that were there at its first answer, and at every probe since."""
        self._written = 0
        self._taken = math.inf
        self._is_at_end = False
        descriptors: list[int] = []
        try:
            for _ in range(2):
                descriptors += os.pipe()
        except OSError as error:
            for descriptor in descriptors:
                os.close(descriptor)
            raise SpawnFailed(f"cannot start: {error.strerror}") from None
        its_input, ours_to_write, ours_to_read, its_output = descriptors
        self._its_ends = [its_input, its_output]
        self._input = trio.lowlevel.FdStream(ours_to_write)
        self._output = trio.lowlevel.FdStream(ours_to_read)

    def prepare(self, launch: Launch) -> Launch:
        return evolve(launch, stdin=self._its_ends[0], stdout=self._its_ends[1])

    def spawned(self, tree: ProcessTree) -> None:
        self._tree = tree
        self._close_its_ends()

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Streams]:
        # One writer, since a sender that was cancelled halfway would leave half a line.
        outgoing, to_write = anyio.create_memory_object_stream[SessionMessage]()

        async def write() -> None:
            async for each in to_write:
                line = each.message.model_dump_json(by_alias=True, exclude_unset=True) + "\n"
                await self._write(line.encode())

        with outgoing, to_write:
            async with open_helpers() as helpers:
                helpers.start_soon(write)
                yield self, outgoing

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage:
        while not self._arrived:
            if self._is_at_end:
                raise StopAsyncIteration
            data = await self._output.receive_some(_READ_SIZE)
            self._is_at_end = not data
            self._arrived.extend(self._lines.feed(data or b"\n"))
            self._log.add_lines(*self._other_output)
            self._other_output.clear()
        return SessionMessage(self._arrived.popleft())

    def explain(self, error: MCPError) -> ActorError | None:
        return CallFailed(error.message) if error.data == UNUSABLE else None

    @property
    def position(self) -> int:
        return self._written

    def has_read_past(self, position: int) -> bool:
        return self._taken > position

    async def note_alive(self) -> None:
        if self._tree:
            self._elders = living(self._elders) if self._elders else await self._tree.pids()

    async def cannot_be_working(self) -> bool:
        """A wrapper can outlive the server, and keep its pipes open."""
        has_lost_one = living(self._elders) != self._elders
        return has_lost_one or (self._tree is not None and any_suspended(await self._tree.pids()))

    async def wait_for_exit_notice(self) -> None:
        await trio.sleep(EXIT_NOTICE)

    async def hang_up(self) -> None:
        self._input.close()
        if self._tree:
            with trio.move_on_after(_EXIT_AFTER_HANG_UP):
                await self._tree.wait_gone()

    def settle(self) -> bool:
        unread = array.array("i", [0])
        with suppress(OSError, ValueError):
            fcntl.ioctl(self._input.fileno(), termios.FIONREAD, unread)
            self._taken = self._written - unread[0]
        return self._tree is not None

    def close(self) -> None:
        self._close_its_ends()
        self._input.close()
        self._output.close()

    async def _write(self, data: bytes) -> None:
        """Not `send_all`, which does not say how far it got."""
        rest = memoryview(data)
        try:
            while rest:
                try:
                    count = os.write(self._input.fileno(), rest)
                except BlockingIOError:
                    await self._input.wait_send_all_might_not_block()
                else:
                    self._written, rest = self._written + count, rest[count:]
        except (OSError, trio.BrokenResourceError, trio.ClosedResourceError):
            self.fail("closed its standard input")

    def _close_its_ends(self) -> None:
        while self._its_ends:
            os.close(self._its_ends.pop())
