"""One request from its first byte to its last: the body, and what ends with it."""

from contextlib import ExitStack
from contextvars import ContextVar
from typing import TypeVar

import trio
from hypercorn.typing import ASGIReceiveCallable, ASGIReceiveEvent, ASGISendCallable, Scope
from quart import request
from quart_trio import QuartTrio
from werkzeug.exceptions import RequestEntityTooLarge

from ..state.errors import Malformed
from ..state.strict import parse_json, structure
from .errors import RequestError

T = TypeVar("T")

MAX_BODY_SIZE = 1024 * 1024
_BODY_TIMEOUT = 30

_clean_up: ContextVar[ExitStack] = ContextVar("clean_up")


class App(QuartTrio):
    def __init__(self, name: str) -> None:
        super().__init__(name, static_folder=None)
        # The response timeout would cut a stream after a minute, and say nothing.
        self.config.update(
            MAX_CONTENT_LENGTH=MAX_BODY_SIZE, BODY_TIMEOUT=_BODY_TIMEOUT, RESPONSE_TIMEOUT=None
        )

    async def asgi_app(
        self, scope: Scope, receive: ASGIReceiveCallable, send: ASGISendCallable
    ) -> None:
        with ExitStack() as clean_up:
            _clean_up.set(clean_up)
            bounded = _BoundedBody(receive) if scope["type"] == "http" else receive
            await super().asgi_app(scope, bounded, send)


def scope_of_request() -> trio.CancelScope:
    """A scope that is cancelled when the response is over or the client hangs up.

    A `finally` in the response's generator cannot do this: if the client leaves before the first
    read, the generator never starts.
    """
    scope = trio.CancelScope()
    _clean_up.get().callback(scope.cancel)
    return scope


async def read_json(record: type[T]) -> T:
    """Whatever the Content-Type, since real clients send JSON as text/plain."""
    try:
        return structure(parse_json(await request.get_data()), record)
    except RequestEntityTooLarge:
        message = f"the request body is over the limit of {MAX_BODY_SIZE:,} bytes"
        raise RequestError(message, "body_too_large") from None
    except Malformed as error:
        raise RequestError(f"invalid request body: {error.problems[0]}") from None


class _BoundedBody:
    """Hands Quart the body in one piece, cut just past the limit, and drops the rest.

    Quart 0.23 checks the size of a chunked body only once it has buffered all of it.
    """

    def __init__(self, receive: ASGIReceiveCallable) -> None:
        self._receive = receive
        self._body: bytearray | None = bytearray()

    async def __call__(self) -> ASGIReceiveEvent:
        while (event := await self._receive())["type"] == "http.request":
            if self._body is not None:
                self._body += event["body"]
                if not event["more_body"] or len(self._body) > MAX_BODY_SIZE:
                    body, self._body = bytes(self._body), None
                    return {"type": "http.request", "body": body, "more_body": False}
        return event
