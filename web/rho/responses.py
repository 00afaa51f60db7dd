"""Replies that are not one record. A view's return type names them for the OpenAPI document."""

from collections.abc import AsyncGenerator, Iterable
from itertools import islice
from typing import Generic, TypeVar

import trio
from quart_trio.wrappers import TrioResponse

T = TypeVar("T")

_PIECES_A_WRITE = 64


class PlainText(TrioResponse):
    default_mimetype = "text/plain"


class Streamed(TrioResponse, Generic[T]):
    """The JSON of a `T`, in pieces that are made only as fast as the client reads."""

    default_mimetype = "application/json"

    def __init__(self, pieces: Iterable[str]) -> None:
        super().__init__(_in_batches(pieces))


async def _in_batches(pieces: Iterable[str]) -> AsyncGenerator[str, None]:
    remaining = iter(pieces)
    while batch := "".join(islice(remaining, _PIECES_A_WRITE)):
        yield batch
        await trio.lowlevel.checkpoint()
