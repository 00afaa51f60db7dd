"""Having a server say when its lists, and the resources that clients follow, have changed."""

from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING

import trio
from mcp import MCPError
from mcp.client.subscriptions import SubscriptionLost, listen
from mcp.shared.exceptions import ConnectionClosedError

from ....state.json_object import Json
from ...errors import CallFailed

if TYPE_CHECKING:
    from .connection import Connection

_METHODS = ("resources/subscribe", "resources/unsubscribe")
_ACKNOWLEDGED_WITHIN = 5
_LISTEN_AGAIN = 5


class Subscriptions:
    """After a handshake each is a request. Without one, all share a request that stays open."""

    def __init__(self, connection: "Connection", followed: Collection[str]) -> None:
        self._connection = connection
        self._followed = followed
        self._listens = connection.session.discover_result is not None
        self._listening = trio.CancelScope()
        self._acknowledged = trio.lowlevel.ParkingLot()

    async def resume(self, tasks: trio.Nursery) -> None:
        """Those of the last run."""
        if self._listens:
            tasks.start_soon(self._listen)
            await self._wait_acknowledged()
            return
        for uri in list(self._followed):
            with suppress(CallFailed):
                await self._connection.request(_METHODS[0], {"uri": uri})

    def stand_in_for(self, method: str) -> bool:
        return self._listens and method in _METHODS

    async def renew(self) -> Json:
        self._listening.cancel()
        await self._wait_acknowledged()
        return {}

    async def _wait_acknowledged(self) -> None:
        with trio.move_on_after(_ACKNOWLEDGED_WITHIN):
            await self._acknowledged.park()

    async def _listen(self) -> None:
        while True:
            with trio.CancelScope() as self._listening:
                if not await self._listen_once():
                    self._acknowledged.unpark_all()
                    await trio.sleep_forever()
                await trio.sleep(_LISTEN_AGAIN)
                for kind in ("tools", "prompts", "resources"):  # Word of it would have been lost.
                    self._connection.on_list_change(kind)

    async def _listen_once(self) -> bool:
        """Whether the server takes such a request."""
        try:
            async with listen(
                self._connection.session,
                tools_list_changed=True,
                prompts_list_changed=True,
                resources_list_changed=True,
                resource_subscriptions=list(self._followed),
            ) as events:
                self._acknowledged.unpark_all()
                async for _ in events:  # The connection has taken them all.
                    pass
        except (MCPError, SubscriptionLost) as error:
            return isinstance(error, SubscriptionLost | ConnectionClosedError)
        return True
