"""A view's signature says what its route takes and gives.

Requests are read by it and the OpenAPI document is written from it, so the two cannot disagree.
"""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from functools import wraps
from typing import Any, get_args

from attrs import frozen
from quart import Response, request
from quart.typing import ResponseReturnValue

from ...state.schema import as_json
from ..inputs import read_json, read_query

View = Callable[..., Awaitable[Any]]
Route = Callable[..., Awaitable[ResponseReturnValue]]


@frozen
class Header:
    """For an `Annotated` parameter of a view, or for one of its reply."""

    name: str
    description: str


@frozen
class Operation:
    view: View
    body: type | None
    query: type | None
    headers: Mapping[str, Header]
    replies: Any
    sends: Header | None
    errors: tuple[type[Exception], ...]


def operation(*errors: type[Exception], sends: Header | None = None) -> Callable[[View], Route]:
    """The view's parameters are `body`, `query`, headers, and the parts of its path.

    It returns a `Response`, or data whose status is its class's `STATUS` or else 200. `errors` are
    those that it raises beside what any route may.
    """

    def decorate(view: View) -> Route:
        types = inspect.get_annotations(view)
        headers = {
            name: mark
            for name, kind in types.items()
            for mark in get_args(kind)
            if isinstance(mark, Header)
        }
        body, query = types.get("body"), types.get("query")

        @wraps(view)
        async def route(**arguments: object) -> ResponseReturnValue:
            for name, header in headers.items():
                arguments[name] = request.headers.get(header.name, "").strip() or None
            if query:
                arguments["query"] = read_query(query)
            if body:
                arguments["body"] = await read_json(body)
            reply = await view(**arguments)
            return reply if isinstance(reply, Response) else (as_json(reply), status_of(reply))

        described = Operation(view, body, query, headers, types["return"], sends, errors)
        vars(route)["operation"] = described
        return route

    return decorate


def operation_of(route: object) -> Operation | None:
    return getattr(route, "operation", None)


def status_of(reply: object) -> int:
    return getattr(reply, "STATUS", 200)
