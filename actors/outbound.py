"""The daemon's HTTP clients, and safe ways to read what they receive."""

from collections.abc import AsyncIterable, Awaitable, Callable
from contextlib import suppress
from http.cookiejar import CookieJar, DefaultCookiePolicy
from ssl import PROTOCOL_TLS_CLIENT, SSLContext
from typing import Any, TypeVar

import httpx2
import trio

T = TypeVar("T")

_CONNECT_TIMEOUT = 10.0


def open_http_client(**options: Any) -> httpx2.AsyncClient:
    """For providers, hubs and MCP servers. Their callers bound the connections and the time."""
    defaults = {
        "timeout": httpx2.Timeout(None, connect=_CONNECT_TIMEOUT),
        "limits": httpx2.Limits(max_connections=None, max_keepalive_connections=32),
        # A proxy in the environment is for the internet. Prompts for a local model must stay here.
        "mounts": {f"all://{host}": None for host in ("localhost", "127.0.0.1", "[::1]")},
    }
    return _client(**defaults | options)


def open_tool_client() -> httpx2.AsyncClient:
    """For the daemon's own tools, on whichever of this machine's addresses."""
    return _client(
        # A call on a connection that the tool was just closing would fail, and cannot be repeated.
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
        timeout=None,  # A busy server with a short backlog is slow even to connect to.
        trust_env=False,
        verify=SSLContext(PROTOCOL_TLS_CLIENT),  # Tools have no TLS, so no certificates are loaded.
    )


def _client(**options: Any) -> httpx2.AsyncClient:
    # Cookies ignore ports, so one local server's would go to all the others.
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
    return httpx2.AsyncClient(cookies=no_cookies, **options)


async def consume(source: AsyncIterable[T], take: Callable[[T], Awaitable[object]]) -> None:
    """An `async for` whose body may raise, which would abandon httpx2's nested generators."""
    failure: BaseException | None = None
    with trio.CancelScope() as reading:
        async for item in source:
            if failure is None:
                try:
                    await take(item)
                except BaseException as error:
                    failure = error
                    reading.cancel()
    if failure:
        raise failure


class Enough(Exception):
    """For `take` to raise when it wants no more."""


async def read_start(response: httpx2.Response, limit: int) -> bytes:
    """The body, or just enough of it to be longer than `limit`."""
    body = bytearray()

    async def take(piece: bytes) -> None:
        body.extend(piece)
        if len(body) > limit:
            raise Enough

    with suppress(Enough):
        await consume(response.aiter_bytes(), take)
    return bytes(body)


def is_event_stream(response: httpx2.Response) -> bool:
    kind = response.headers.get("content-type", "")
    return response.is_success and kind.lower().startswith("text/event-stream")


def describe_failure(error: httpx2.RequestError) -> str:
    if isinstance(error, httpx2.TimeoutException):
        return "timed out connecting" if isinstance(error, httpx2.ConnectTimeout) else "timed out"
    return _root_cause(error) or type(error).__name__


def _root_cause(error: BaseException) -> str:
    """The outer errors are often blank, or say no more than that every attempt failed."""
    cause = error.exceptions[0] if isinstance(error, ExceptionGroup) else None
    cause = cause or error.__cause__ or error.__context__
    return (cause and _root_cause(cause)) or str(error)
