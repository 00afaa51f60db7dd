"""What a tool's life cycle needs to know about the protocol that the tool speaks."""

from collections.abc import Awaitable, Callable
from typing import Any

import trio
from attrs import frozen

from ...supervisor.process import ProcessTree
from ..errors import InvalidTool
from .program import Launch

Json = dict[str, Any]
Receiver = Callable[[Json], Awaitable[None]]


@frozen
class Call:
    id: str
    name: str
    arguments: Json


class Dialect:
    """This one is for a plain program, which speaks none."""

    async def prepare(self, launch: Launch) -> Launch:
        return launch

    async def wait_ready(self, tree: ProcessTree) -> None:
        """Raises `ChildFailed` if that is not going to happen."""

    async def watch(self) -> None:
        """Ends only by raising `ChildFailed`, when the tool has stopped answering."""
        await trio.sleep_forever()

    async def goes_on_in_background(self, *, was_ready: bool) -> bool:
        """Asked when the program has exited with status 0."""
        return False

    async def ask_to_stop(self, tree: ProcessTree) -> None:
        """Signals follow whatever happens."""

    def lost_a_race(self) -> bool:
        """Whether a launch failed through no fault of the tool's, and is worth another try."""
        return False

    async def load(self) -> Json:
        raise self._no_functions()

    async def call(self, call: Call) -> Json:
        raise self._no_functions()

    async def stream_call(self, call: Call, receiver: Receiver) -> None:
        raise self._no_functions()

    def _no_functions(self) -> InvalidTool:
        return InvalidTool("this tool is a plain program, and has no functions")
