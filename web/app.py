"""What the apps of both ports share: access, limits, and what ends with a request."""

from contextlib import ExitStack
from contextvars import ContextVar
from typing import TypeVar

import trio
from hypercorn.typing import ASGIReceiveCallable, ASGISendCallable, Scope
from quart import request
from quart_trio import QuartTrio
from werkzeug.exceptions import RequestEntityTooLarge

from ..state.errors import Malformed
from ..state.strict import parse_json, structure
from .access import protect
from .errors import RequestError
from .exchange import MAX_BODY_SIZE, Exchange
from .headers import add_standard_headers

T = TypeVar("T")

_BODY_TIMEOUT = 30

_clean_up: ContextVar[ExitStack] = ContextVar("clean_up")


class App(QuartTrio):
    def __init__(self, name: str, key: str) -> None:
        super().__init__(name, static_folder=None)
        # The response timeout would cut a stream after a minute, and say nothing.
        self.config.update(
            MAX_CONTENT_LENGTH=MAX_BODY_SIZE, BODY_TIMEOUT=_BODY_TIMEOUT, RESPONSE_TIMEOUT=None
        )
        protect(self, key)
        self.after_request(add_standard_headers)

    async def asgi_app(
        self, scope: Scope, receive: ASGIReceiveCallable, send: ASGISendCallable
    ) -> None:
        if scope["type"] == "http":
            exchange = Exchange(receive, send)
            receive, send = exchange.receive, exchange.send
        with ExitStack() as clean_up:
            _clean_up.set(clean_up)
            await super().asgi_app(scope, receive, send)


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
