"""The ASGI messages of one request, adjusted where Quart and Hypercorn get in each other's way."""

from contextlib import suppress

import h11
import trio
from hypercorn.typing import (
    ASGIReceiveCallable,
    ASGIReceiveEvent,
    ASGISendCallable,
    ASGISendEvent,
)

_LINGER = 5


class Exchange:
    """The request runs in `scope`."""

    def __init__(self, receive: ASGIReceiveCallable, send: ASGISendCallable, limit: int) -> None:
        self.scope = trio.CancelScope()
        self.breaks_off = False
        self._limit = limit
        self._receive = receive
        self._send = send
        self._body: bytearray | None = bytearray()
        self._uploaded = trio.Event()
        self._answered = False

    async def receive(self) -> ASGIReceiveEvent:
        """The body comes in one piece, cut just past the limit, and the rest is dropped.

        Quart 0.23 checks the size of a chunked body only once it has buffered all of it.
        """
        while True:
            event = await self._receive()
            if event["type"] != "http.request":
                self._uploaded.set()
                # Hypercorn also reports a disconnect while it finishes a response. To cancel that
                # halfway would leave a connection that is neither closed nor answered.
                if not self._answered:
                    await _hang_up(self.scope)
                continue
            if not event["more_body"]:
                self._uploaded.set()
            if self._body is not None:
                self._body += event["body"]
                if self._uploaded.is_set() or len(self._body) > self._limit:
                    body, self._body = bytes(self._body), None
                    return {"type": "http.request", "body": body, "more_body": False}

    async def send(self, event: ASGISendEvent) -> None:
        if event["type"] == "http.response.body" and not event["more_body"]:
            self._answered, self._body = True, None
            if self.breaks_off:
                return
            # Closing on a client that is still sending resets it before it reads the refusal.
            if not self._uploaded.is_set():
                with trio.move_on_after(_LINGER):
                    await self._uploaded.wait()
        await self._send(event)


class Conversation:
    """The same for a WebSocket."""

    def __init__(self, receive: ASGIReceiveCallable, send: ASGISendCallable) -> None:
        self.scope = trio.CancelScope()
        self._receive = receive
        self._send = send

    async def receive(self) -> ASGIReceiveEvent:
        event = await self._receive()
        if event["type"] == "websocket.disconnect":
            await _hang_up(self.scope)
        return event

    async def send(self, event: ASGISendEvent) -> None:
        if event["type"] == "websocket.http.response.start":  # Hypercorn closes, and does not say.
            event["headers"] = [*event["headers"], (b"connection", b"close")]
        # It refuses a WebSocket that speaks too early, and does not tell the app.
        with suppress(h11.LocalProtocolError):
            await self._send(event)


async def _hang_up(scope: trio.CancelScope) -> None:
    """Quart is never told: from 0.23 it would raise an error that Quart-Trio does not catch."""
    scope.cancel()
    await trio.lowlevel.checkpoint()
