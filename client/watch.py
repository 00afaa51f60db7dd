"""Following the whole daemon, over its WebSocket. This part of the client needs trio."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import trio
import trio_websocket

from ..state.json_object import Json
from ..supervisor import open_helpers
from .connection import Connection
from .errors import ApiError, ConnectionFailed

SILENCE = 15
"""Seconds. The daemon sends something every two."""
_LARGEST_MESSAGE = 2**31
_IDS = {"sessions": "session_id", "tools": "id", "approvals": "id", "jobs": "id"}


class Watch:
    """The state of the daemon, as of the latest message."""

    def __init__(self, socket: trio_websocket.WebSocketConnection) -> None:
        self.daemon: Json = {}
        self.vitals: Json | None = None
        self._lists: dict[str, dict[str, Json]] = {name: {} for name in _IDS}
        self._socket = socket

    def rows(self, name: str) -> list[Json]:
        """Of `sessions`, `tools`, `approvals` or `jobs`."""
        return list(self._lists[name].values())

    def overview(self) -> Json:
        """In the form of `Client.overview`."""
        vitals = {"vitals": self.vitals} if self.vitals else {}
        return {"daemon": self.daemon, **{name: self.rows(name) for name in _IDS}, **vitals}

    async def receive(self) -> Json:
        """Wait for the next message, and apply it."""
        try:
            with trio.fail_after(SILENCE):
                message: Json = json.loads(await self._socket.get_message())
        except trio.TooSlowError:
            raise ConnectionFailed(f"the daemon has said nothing for {SILENCE} s") from None
        except trio_websocket.ConnectionClosed as closed:
            raise ConnectionFailed(
                (closed.reason and closed.reason.reason) or "the daemon has gone"
            ) from None
        if message["type"] == "vitals":
            self.vitals = message
            return message
        self.daemon = message.get("daemon", self.daemon)
        for name, rows in self._lists.items():
            rows |= {row[_IDS[name]]: row for row in message.get(name, ())}
            for id in message.get("removed", {}).get(name, ()):
                del rows[id]
        return message


@asynccontextmanager
async def open_watch(rho: Connection, *, vitals: bool) -> AsyncIterator[Watch]:
    url = urlsplit(rho.url)
    headers = [(name.encode(), value.encode()) for name, value in rho.headers.items()]
    try:
        # The library's own way to connect leaves the socket open when the other side ends it.
        stream = await trio.open_tcp_stream(url.hostname or "", url.port or 80)
    except OSError:
        raise ConnectionFailed(f"nothing answers at {rho.url}") from None
    try:
        async with stream, open_helpers() as helpers:
            with trio.move_on_after(SILENCE) as patience:
                socket = await trio_websocket.wrap_client_stream(
                    helpers,
                    stream,
                    url.netloc,
                    f"/v1/events?vitals={vitals:d}",
                    extra_headers=headers,
                    max_message_size=_LARGEST_MESSAGE,
                )
            if patience.cancelled_caught:
                raise ConnectionFailed(f"the daemon at {rho.url} does not answer")
            yield Watch(socket)
    except trio_websocket.ConnectionRejected as refusal:
        status = refusal.status_code
        error = (
            rho.key_refusal() if status == 401 else ApiError(f"refused with {status}", None, status)
        )
        raise error from None
