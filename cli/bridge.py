"""`roost mcp`: MCP on standard input and output, passed to and from the daemon's `/mcp`.

It does without the SDK, since every open editor keeps one of these.
"""

import base64
import json
import os
import re
import secrets
import select
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from ssl import PROTOCOL_TLS_CLIENT, SSLContext

import httpx2
import trio
from attrs import frozen

from ..actors.outbound import consume, is_event_stream
from ..state.errors import HomeError
from ..state.home import Home
from ..state.json_object import Json
from ..state.strict import peek_object

_Take = Callable[[Json], Awaitable[None]]

RESTART_PATIENCE = 10
LAST_ANSWERS = 30
"""Seconds for the requests that are open when the input ends."""

_VERSION = "io.modelcontextprotocol/protocolVersion"
_RETRY = 0.25
_READ_SIZE = 256 * 1024
_INTERNAL_ERROR = -32603
_PLAIN_IN_A_HEADER = re.compile(r"(?!=\?)[!-~]+")


class _DaemonAway(Exception):
    pass


_FAILURES = (_DaemonAway, HomeError, httpx2.RequestError)


@frozen
class _Open:
    method: object
    scope: trio.CancelScope


def run_bridge(home: Home) -> None:
    try:
        trio.run(_Bridge(home).run)
    except* BrokenPipeError:
        os._exit(0)  # Its client has gone. A normal exit would try to flush, and complain.
    except* KeyboardInterrupt:
        sys.exit(130)


class _Bridge:
    def __init__(self, home: Home) -> None:
        self._home = home
        # Its own, so that even a client with no handshake has a session for as long as this lives.
        self._session = {"Mcp-Session-Id": secrets.token_hex(16)}
        self._version: Json = {}
        self._open: dict[str, _Open] = {}
        """By the JSON of each request's id, which may be a number or a string."""
        self._standing: dict[str, Json] = {}
        """What a new daemon must be told again: subscriptions by URI, and the log level."""
        self._output = trio.Lock()
        self._http = httpx2.AsyncClient(
            timeout=None,
            limits=httpx2.Limits(max_connections=None),
            trust_env=False,  # A proxy would be handed the key.
            verify=SSLContext(PROTOCOL_TLS_CLIENT),
        )

    async def run(self) -> None:
        async with self._http, trio.open_nursery() as presence:
            presence.start_soon(self._stay_present)
            async with trio.open_nursery() as requests:
                await self._read_input(requests)
                is_heard = not self._open or await trio.to_thread.run_sync(_has_reader)
                requests.cancel_scope.relative_deadline = LAST_ANSWERS if is_heard else 0
                for request in self._open.values():
                    if request.method == "subscriptions/listen":  # It has no end of its own.
                        request.scope.cancel()
            presence.cancel_scope.cancel()
            with trio.move_on_after(LAST_ANSWERS, shield=True), suppress(*_FAILURES):
                async with self._request("DELETE"):
                    pass

    async def _read_input(self, requests: trio.Nursery) -> None:
        unfinished = bytearray()
        while True:
            data = await trio.to_thread.run_sync(os.read, 0, _READ_SIZE, abandon_on_cancel=True)
            *ends, rest = (data or b"\n").split(b"\n")
            for end in ends:
                if (line := bytes(unfinished + end)).strip():
                    self._take(line, requests)
                unfinished.clear()
            unfinished += rest
            if not data:
                return

    def _take(self, line: bytes, requests: trio.Nursery) -> None:
        match message := peek_object(line):
            case {"method": "notifications/cancelled", "params": {"requestId": id}}:
                if request := self._open.get(json.dumps(id)):
                    request.scope.cancel()  # Which hangs up.
                return
            case {"method": "resources/subscribe", "params": {"uri": str(uri)}}:
                self._standing[uri] = message
            case {"method": "resources/unsubscribe", "params": {"uri": str(uri)}}:
                self._standing.pop(uri, None)
            case {"method": "logging/setLevel"}:
                self._standing[""] = message
        scope = trio.CancelScope()
        self._open[json.dumps(message.get("id"))] = _Open(message.get("method"), scope)
        requests.start_soon(self._relay, line, message, scope)

    async def _relay(self, line: bytes, message: Json, scope: trio.CancelScope) -> None:
        problem: str | None = "the daemon stopped before it answered"

        async def take(reply: Json) -> None:
            nonlocal problem
            if "jsonrpc" not in reply:
                problem = f"the daemon refused the request: {reply.get('error')}"
                return
            if "method" not in reply:
                problem, reply["id"] = None, message.get("id")
            if message.get("method") == "initialize" and "result" in reply:
                self._version = {"MCP-Protocol-Version": reply["result"]["protocolVersion"]}
            await self._write(reply)

        with scope:
            try:
                await self._post_patiently(line, _routing(message) or self._version, take)
            except _DaemonAway:
                problem = "the daemon is not running; start it with `roost start --detach`"
            except HomeError as error:
                problem = str(error)
            except httpx2.RequestError:
                pass
            if problem and "id" in message and "method" in message:
                error_object = {"code": _INTERNAL_ERROR, "message": problem}
                await self._write({"jsonrpc": "2.0", "id": message["id"], "error": error_object})
        self._open.pop(json.dumps(message.get("id")), None)

    async def _post_patiently(self, body: bytes, headers: Json, take: _Take) -> None:
        """What has not reached a daemon can wait for the next."""
        deadline = trio.current_time() + RESTART_PATIENCE
        while trio.current_time() < deadline:
            with suppress(_DaemonAway, httpx2.ConnectError):
                async with self._request("POST", body, headers) as response:
                    return await _read(response, take)
            await trio.sleep(_RETRY)
        raise _DaemonAway

    async def _stay_present(self) -> None:
        """Keep the session's stream open, and open it again under each new daemon."""

        async def pass_on(notification: Json) -> None:
            # A client that made no handshake gets only those that it has asked to listen for.
            if self._version and "method" in notification:
                await self._write(notification)

        is_first = True
        while True:
            with suppress(*_FAILURES):
                async with self._request("GET") as response:
                    for message in [] if is_first else [*self._standing.values()]:
                        async with self._request("POST", json.dumps(message).encode()) as again:
                            await again.aread()
                    await _read(response, pass_on)
            is_first = False
            await trio.sleep(4 * _RETRY)

    @asynccontextmanager
    async def _request(
        self, method: str, body: bytes | None = None, headers: Json | None = None
    ) -> AsyncIterator[httpx2.Response]:
        # Each time, since the address of a daemon that has gone could be a stranger's by now.
        if (daemon := self._home.discover()) is None:
            raise _DaemonAway
        all_headers = {
            "X-API-Key": self._home.key(os.environ),
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            **self._session,
            **(headers or {}),
        }
        url = f"{daemon.url}/mcp"
        async with self._http.stream(method, url, content=body, headers=all_headers) as response:
            yield response

    async def _write(self, message: Json) -> None:
        def write() -> None:
            sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
            sys.stdout.buffer.flush()

        async with self._output:
            await trio.to_thread.run_sync(write)


async def _read(response: httpx2.Response, take: _Take) -> None:
    if is_event_stream(response):
        await consume(
            httpx2.EventSource(response, None), lambda event: take(peek_object(event.data))
        )
    elif body := await response.aread():
        await take(peek_object(body))


def _has_reader() -> bool:
    """A client that has died closes the other pipe a moment later."""
    watch = select.poll()
    watch.register(sys.stdout, select.POLLERR | select.POLLHUP)
    return not watch.poll(100)


def _routing(message: Json) -> Json | None:
    """Since 2026 a request has no handshake before it, and its headers repeat what it is for."""
    match message:
        case {"method": str(method), "params": {"_meta": dict(meta)} as params} if _VERSION in meta:
            name = params.get("uri" if method == "resources/read" else "name")
            headers = {
                "MCP-Protocol-Version": meta[_VERSION],
                "Mcp-Method": method,
                "Mcp-Name": name,
            }
            return {key: _encoded(str(value)) for key, value in headers.items() if value}
    return None


def _encoded(text: str) -> str:
    if _PLAIN_IN_A_HEADER.fullmatch(text):
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="
