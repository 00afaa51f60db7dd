"""What a tool's life cycle, and its callers, need to know about the protocol that it speaks."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext

import trio
from attrs import frozen

from ...state.json_object import Json
from ...supervisor.process import ProcessTree
from ..errors import InvalidTool
from .offer import Offer
from .program import Launch

Receiver = Callable[[Json], Awaitable[None]]


@frozen
class Call:
    id: str
    name: str
    arguments: Json


class Dialect:
    """This one is for a plain program, which speaks none."""

    # The life of one run, in order. A tool with no program has no `prepare` and no `spawned`.

    def running(self) -> AbstractAsyncContextManager[None]:
        """Surrounds the run. When the block ends, its process tree is gone."""
        return nullcontext()

    async def prepare(self, launch: Launch) -> Launch:
        return launch

    def spawned(self, tree: ProcessTree) -> None:
        pass

    async def wait_ready(self) -> None:
        """Raises `ChildFailed` if that is not going to happen."""

    async def watch(self) -> None:
        """Ends only by raising `ChildFailed`, when the tool has stopped answering."""
        await trio.sleep_forever()

    async def goes_on_in_background(self, *, was_ready: bool) -> bool:
        """Asked when the program has exited with status 0."""
        return False

    async def ask_to_stop(self) -> None:
        """Signals follow whatever happens."""

    def lost_a_race(self) -> bool:
        """Whether a launch failed through no fault of the tool's, and is worth another try."""
        return False

    # Its functions, in MCP's terms.

    @property
    def offer(self) -> Offer | None:
        """None until it has said."""
        return None

    async def request(self, method: str, params: Json, receiver: Receiver | None) -> Json:
        """`receiver` gets the `method` and `params` of each notification before the result."""
        raise self._no_functions()

    # The same, in OpenTool's.

    @property
    def spec(self) -> Json | None:
        """None until it has said."""
        return None

    async def load(self) -> Json:
        raise self._no_functions()

    async def call(self, call: Call) -> Json:
        raise self._no_functions()

    async def stream_call(self, call: Call, receiver: Receiver) -> None:
        raise self._no_functions()

    def _no_functions(self) -> InvalidTool:
        return InvalidTool("this tool is a plain program, and has no functions")
