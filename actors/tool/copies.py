"""The copies of stateful servers that sessions have to themselves."""

from collections.abc import Callable, Iterator
from functools import partial

from attrs import frozen

from ...state.config import ToolConfig
from ...supervisor import run_together
from ..errors import Overloaded
from .tool import Tool

MAX_COPIES = 100
"""Of one tool."""


def is_per_session(tool: Tool) -> bool:
    return isinstance(settings := tool.kit.settings, ToolConfig) and settings.scope == "session"


@frozen
class _Copy:
    tool: Tool
    original: Tool
    owner: str


class Copies:
    """One is made for its owner's first call, and forgotten once it is unused and has stopped."""

    def __init__(self, make: Callable[[Tool, str, Callable[[], None]], Tool]) -> None:
        """`make` takes the original, the copy's id, and what to call when it retires."""
        self._make = make
        self._copies: dict[str, _Copy] = {}

    def __iter__(self) -> Iterator[Tool]:
        return (copy.tool for copy in self._copies.values())

    def get(self, id: str) -> Tool | None:
        return self._copies[id].tool if id in self._copies else None

    def find(self, original: Tool, owner: str) -> Tool | None:
        return self.get(_id(original, owner))

    def of(self, original: Tool) -> list[Tool]:
        return [copy.tool for copy in self._copies.values() if copy.original is original]

    def obtain(self, original: Tool, owner: str) -> Tool:
        """Hold it before the next await, or it may retire."""
        if (id := _id(original, owner)) not in self._copies:
            if len(self.of(original)) >= MAX_COPIES:
                raise Overloaded(f"{original.name} is at its limit of {MAX_COPIES} copies")
            tool = self._make(original, id, partial(self._forget, id))
            self._copies[id] = _Copy(tool, original, owner)
        return self._copies[id].tool

    async def stop(self, original: Tool) -> None:
        """Return once their processes are gone. One that is held starts afresh at its next call."""

        async def stop(tool: Tool) -> None:
            if self.get(tool.id) is tool:
                await tool.stop()

        await run_together(partial(stop, tool) for tool in self.of(original))

    async def end_owned_by(self, owner: str) -> None:
        await self.end([copy.tool for copy in self._copies.values() if copy.owner == owner])

    async def end(self, copies: list[Tool]) -> None:
        """Return once their processes are gone."""
        await run_together(partial(self._end, tool) for tool in copies)

    async def _end(self, tool: Tool) -> None:
        async def erase() -> None:
            self._forget(tool.id)

        if self.get(tool.id) is tool:  # Or it has retired, and would not answer.
            await tool.delete(erase)

    def _forget(self, id: str) -> None:
        self._copies.pop(id, None)


def _id(original: Tool, owner: str) -> str:
    return f"{original.id}@{owner}"
