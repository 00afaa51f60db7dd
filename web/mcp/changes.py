"""Telling a client that a list, or a resource that it follows, has changed."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial

from ...actors.errors import ActorError
from ...actors.gateway import Patron
from ...actors.tool import Notice
from ...state.json_object import Json
from ...supervisor import SupervisorError, run_together

Notify = Callable[[str, Json], Awaitable[None]]
Subscriptions = dict[str, tuple[str, str]]
"""From each URI as a client wrote it, to the tool and the URI that it stands for."""


async def follow_all(patron: Patron, subscriptions: Subscriptions) -> None:
    """As far as their tools allow."""

    async def follow(tool_id: str, uri: str) -> None:
        with suppress(ActorError, SupervisorError):
            await patron.follow(tool_id, uri)

    await run_together(partial(follow, *target) for target in subscriptions.values())


class Changes:
    """Those from the moment that this is made."""

    def __init__(self, patron: Patron, subscriptions: Subscriptions, known: dict[str, int]) -> None:
        """`known` are the digests of the lists that the client has."""
        self.known = known
        self._patron = patron
        self._subscriptions = subscriptions
        self._cursor = patron.pool.notices.end

    async def tell(self, notify: Notify) -> None:
        """For ever."""
        updated: list[str] = []
        while True:
            for kind, digest in (current := self._patron.menu().digests).items():
                if digest != self.known.get(kind):
                    await notify(f"notifications/{kind}/list_changed", {})
            self.known = current
            for uri in dict.fromkeys(updated):
                await notify("notifications/resources/updated", {"uri": uri})
            batch = await self._patron.pool.notices.read(self._cursor)
            self._cursor = batch.cursor
            updated = [*self._subscriptions] if batch.gap else [*self._updated(batch.entries)]

    def _updated(self, notices: list[Notice]) -> Iterator[str]:
        for notice in notices:
            if notice.uri and (tool_id := self._patron.follows(notice.tool_id, notice.uri)):
                target = tool_id, notice.uri
                as_written = [uri for uri, each in self._subscriptions.items() if each == target]
                yield from as_written or [self._patron.menu().addresses.public(*target)]
