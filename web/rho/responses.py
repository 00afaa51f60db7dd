"""Replies that are not one record. A view's return type names them for the OpenAPI document."""

import json
from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping
from itertools import islice
from typing import Generic, TypeVar

import trio
from quart_trio.wrappers import TrioResponse

from ...state.json_object import Json
from ...state.schema import as_json

T = TypeVar("T")

_PIECES_A_WRITE = 64


class PlainText(TrioResponse):
    default_mimetype = "text/plain"


class Streamed(TrioResponse, Generic[T]):
    """A record whose long arrays are written only as fast as the client reads."""

    default_mimetype = "application/json"

    def __init__(self, record: T, **arrays: Iterable[str]) -> None:
        """`arrays` have the JSON of each item, and replace the members of the same names."""
        super().__init__(_in_batches(_pieces(as_json(record), arrays)))


class Written(TrioResponse, Generic[T]):
    """A record whose last member is an array, with items that have been written beforehand."""

    default_mimetype = "application/json"

    def __init__(self, record: T, items: bytes) -> None:
        """In `record` the array is empty. `items` have their commas."""
        start = json.dumps(as_json(record)).removesuffix("]}").encode()
        super().__init__(b"".join([start, items, b"]}"]))


def _pieces(members: Json, arrays: Mapping[str, Iterable[str]]) -> Iterator[str]:
    yield "{"
    for index, (key, value) in enumerate(members.items()):
        yield f"{',' * bool(index)}{json.dumps(key)}:"
        if key in arrays:
            yield "["
            yield from ("," * bool(index) + item for index, item in enumerate(arrays[key]))
            yield "]"
        elif isinstance(value, dict):
            yield from _pieces(value, arrays)
        else:
            yield json.dumps(value)
    yield "}"


async def _in_batches(pieces: Iterator[str]) -> AsyncGenerator[str, None]:
    while batch := "".join(islice(pieces, _PIECES_A_WRITE)):
        yield batch
        await trio.lowlevel.checkpoint()
