"""A request's body and query as typed records."""

import re
from typing import Annotated, Any, TypeVar, get_args, get_origin

import trio
from quart import request
from werkzeug.datastructures import MultiDict
from werkzeug.exceptions import RequestEntityTooLarge

from ..state.errors import Malformed
from ..state.schema import alternatives
from ..state.strict import keyed_fields, parse_json, structure
from .errors import BodyTooLarge, RequestError
from .peer import incoming

T = TypeVar("T")

_QUICK_TO_PARSE = 64 * 1024
_INTEGER = re.compile(r"[+-]?[0-9]{1,100}")
_TRUTHS = {"1": True, "true": True, "0": False, "false": False}


class Forgiving:
    """Marks a query in which a value of the wrong type means the default, as Rho has it."""


async def read_body() -> bytes:
    try:
        return await request.get_data(as_text=False, cache=True, parse_form_data=False)
    except RequestEntityTooLarge:
        limit = request.max_content_length
        raise BodyTooLarge(f"the request body is over the limit of {limit:,} bytes") from None


async def read_json(record: type[T]) -> T:
    """Whatever the Content-Type, since real clients send JSON as text/plain. No body is `{}`."""

    def parse() -> T:
        return structure(parse_json(body) if body.strip() else {}, record)

    body = await read_body()
    try:
        return parse() if len(body) < _QUICK_TO_PARSE else await trio.to_thread.run_sync(parse)
    except Malformed as error:
        raise RequestError(f"invalid request body: {error.problems[0]}", error.code) from None


def read_query(record: type[T]) -> T:
    """Unknown parameters and empty values are ignored. A list is a parameter that is repeated."""
    sent = MultiDict[str, str](
        (name.lower(), text) for name, text in incoming().args.items(multi=True)
    )
    values: dict[str, Any] = {}
    for key, field in keyed_fields(record).items():
        kind, text = _plain(field.type), sent.get(key.lower()) or None
        if kind is list:
            values[key] = sent.getlist(key.lower())
        elif text and kind in (int, bool):
            values[key] = _convert(text, kind, None if issubclass(record, Forgiving) else text)
        else:
            values[key] = text
    try:
        return structure(values, record)
    except Malformed as error:
        raise RequestError(f"invalid query: {error.problems[0]}", error.code) from None


def _plain(kind: Any) -> Any:
    kind = alternatives(kind)[0]
    return _plain(get_args(kind)[0]) if get_origin(kind) is Annotated else get_origin(kind) or kind


def _convert(text: str, kind: type, otherwise: str | None) -> object:
    if kind is bool:
        return _TRUTHS.get(text.lower(), otherwise)
    return int(text) if _INTEGER.fullmatch(text) else otherwise
