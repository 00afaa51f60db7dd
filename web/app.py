"""What the apps of both ports share: access, limits, and what ends with a request."""

from collections.abc import Callable
from contextlib import ExitStack
from contextvars import ContextVar
from functools import partial
from typing import Any

import trio
from hypercorn.typing import ASGIReceiveCallable, ASGISendCallable, Scope
from quart_trio import QuartTrio
from quart_trio.wrappers import TrioRequest

from .access import KEY_SETTING, SIGN_INS_SETTING, Rule, refuse_web_pages, rule_of
from .door import Door
from .exchange import Conversation, Exchange
from .headers import add_standard_headers
from .metrics import count_response, start_timing
from .peer import incoming

_BODY_TIMEOUT = 30

_clean_up: ContextVar[ExitStack] = ContextVar("clean_up")
_exchange: ContextVar[Exchange] = ContextVar("exchange")


class App(QuartTrio):
    def __init__(self, name: str, door: Door, *, unknown_routes: Rule, max_body_size: int) -> None:
        """`name` is for metrics. `unknown_routes` is who may learn that a route does not exist."""
        super().__init__(__name__, static_folder=None)
        # The response timeout would cut a stream after a minute, and say nothing.
        self.config.update(
            MAX_CONTENT_LENGTH=max_body_size, BODY_TIMEOUT=_BODY_TIMEOUT, RESPONSE_TIMEOUT=None
        )
        self.config.update({KEY_SETTING: door.key, SIGN_INS_SETTING: door.sign_ins})
        self.request_class = self._make_request  # type: ignore[assignment]
        self.larger_bodies: dict[str, int] = {}
        """The limits of the paths that have their own."""
        self._door = door
        self._unknown_routes = unknown_routes
        self.before_request(start_timing)
        self.before_request(self._admit)
        self.before_websocket(self._admit)
        self.after_request(partial(count_response, name))
        self.after_request(add_standard_headers)

    def add_url_rule(
        self,
        rule: str,
        endpoint: str | None = None,
        view_func: Callable[..., Any] | None = None,
        *args: Any,
        **options: Any,
    ) -> None:
        if rule_of(view_func) is None:
            raise TypeError(f"the route {rule} has no access rule; add @allow")
        super().add_url_rule(rule, endpoint, view_func, *args, **options)

    async def asgi_app(
        self, scope: Scope, receive: ASGIReceiveCallable, send: ASGISendCallable
    ) -> None:
        if scope["type"] == "http":
            _exchange.set(exchange := Exchange(receive, send, self._body_limit(scope["path"])))
            with ExitStack() as clean_up, exchange.scope:
                _clean_up.set(clean_up)
                await super().asgi_app(scope, exchange.receive, exchange.send)
        else:
            with (conversation := Conversation(receive, send)).scope:
                await super().asgi_app(scope, conversation.receive, conversation.send)

    def _body_limit(self, path: str) -> int:
        return self.larger_bodies.get(path) or int(self.config["MAX_CONTENT_LENGTH"])

    def _make_request(self, method: str, scheme: str, path: str, *args: Any, **options: Any) -> Any:
        options["max_content_length"] = limit = self._body_limit(path)
        made = TrioRequest(method, scheme, path, *args, **options)
        made.max_content_length = limit
        return made

    async def _admit(self) -> None:
        refuse_web_pages(self._door.tls_names)
        rule = rule_of(self.view_functions.get(incoming().endpoint or "")) or self._unknown_routes
        await self._door.admit(rule)


def scope_of_request() -> trio.CancelScope:
    """A scope that is cancelled when the response is over or the client hangs up.

    A `finally` in the response's generator cannot do this: if the client leaves before the first
    read, the generator never starts.
    """
    scope = trio.CancelScope()
    _clean_up.get().callback(scope.cancel)
    return scope


def break_off_response() -> None:
    """End the response by closing the connection, which every HTTP client takes for a failure."""
    _exchange.get().breaks_off = True
