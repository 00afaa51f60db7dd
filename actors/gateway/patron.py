"""One agent session's, or one client's, use of the pool."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial

from ...state.json_object import Json
from ...supervisor import ChildState, run_together
from ..errors import ActorError
from ..tool import Receiver, Tool, ToolPool, calls, is_per_session
from .menu import Menu, Naming, Shelf

_DOWN = (ChildState.STOPPED, ChildState.FAILED)


class Patron:
    """A tool that it has used does not count as idle until it leaves."""

    def __init__(self, pool: ToolPool, owner: str | None, naming: Naming) -> None:
        """`owner` gets its own copy of each tool that has those. With none, it shares one."""
        self.pool = pool
        self._owner = owner
        self._naming = naming
        self._held: set[Tool] = set()
        self._followed: set[tuple[Tool, str]] = set()

    async def learn(
        self, wanted: Callable[[Tool], bool] = lambda tool: True, *, for_a_call: bool = False
    ) -> None:
        """Ask the tools that have never said what they offer. No fault of theirs is raised."""
        unknown = [tool for tool in self._usable() if tool.kit.dialect.offer is None]
        if asked := [*filter(wanted, unknown)]:
            await run_together(partial(t.kit.survey.wait, t, for_a_call=for_a_call) for t in asked)

    def menu(self) -> Menu:
        """The same object for as long as nothing in it changes."""
        prefixes = self.prefixes()
        shelves = (
            Shelf(tool.id, prefixes[tool], offer)
            for tool in self._usable()
            if (offer := (self._own_copy(tool) or tool).kit.dialect.offer or tool.kit.dialect.offer)
        )
        return _menu(tuple(shelves), self._naming)

    def prefixes(self) -> dict[Tool, str]:
        """Tools that share an alias go by their ids, or it would lead to whichever is running."""
        aliases = {tool: tool.entry.record.alias for tool in self.pool.originals()}
        claims = Counter(name for tool, alias in aliases.items() for name in {tool.id, alias})
        return {tool: alias if claims[alias] == 1 else tool.id for tool, alias in aliases.items()}

    async def request(
        self, tool_id: str, method: str, params: Json, receiver: Receiver | None = None
    ) -> Json:
        return await calls.request(self._take(tool_id), method, params, receiver)

    async def follow(self, tool_id: str, uri: str) -> None:
        """Until it leaves, the pool's notices tell of changes to that resource."""
        if (subscription := (tool := self._take(tool_id), uri)) in self._followed:
            return
        self._followed.add(subscription)
        tool.entry.followed[uri] += 1
        try:
            await calls.request(tool, "resources/subscribe", {"uri": uri})
        except BaseException:
            self._forget(*subscription)
            raise

    async def unfollow(self, tool_id: str, uri: str) -> None:
        tool = self._take(tool_id)
        if self._forget(tool, uri) and tool.status().state is ChildState.RUNNING:
            with suppress(ActorError):
                await calls.request(tool, "resources/unsubscribe", {"uri": uri})

    def follows(self, serving_id: str, uri: str) -> str | None:
        """The id of the tool in its menu, if it follows that resource or one that it lies in."""
        for tool, followed in self._followed:
            if tool.id == serving_id and (uri + "/").startswith(followed.rstrip("/") + "/"):
                return tool.entry.original_id
        return None

    def leave(self, copies_last: float | None = None) -> None:
        """`copies_last` is in seconds, if its own copies are not to wait out their idle timeout."""
        for subscription in list(self._followed):
            self._forget(*subscription)
        for tool in self._held:
            tool.release(copies_last if tool.id != tool.entry.original_id else None)
        self._held.clear()

    def _usable(self) -> list[Tool]:
        return [
            tool
            for tool in self.pool.originals()
            if tool.kit.starts_on_call
            or (tool.kit.has_functions and tool.status().state not in _DOWN)
        ]

    def _own_copy(self, original: Tool) -> Tool | None:
        return self.pool.copies.find(original, self._owner) if self._owner else None

    def _take(self, tool_id: str) -> Tool:
        tool = self.pool.get(tool_id)
        if self._owner and is_per_session(tool):
            tool = self.pool.copies.obtain(tool, self._owner)
        if tool not in self._held:
            self._held.add(tool)
            tool.hold()
        return tool

    def _forget(self, tool: Tool, uri: str) -> bool:
        """Whether it was the last to follow that."""
        if (tool, uri) not in self._followed:
            return False
        self._followed.remove((tool, uri))
        tool.entry.followed -= Counter([uri])
        return uri not in tool.entry.followed


@lru_cache(maxsize=16)
def _menu(shelves: tuple[Shelf, ...], naming: Naming) -> Menu:
    return Menu(shelves, naming)
