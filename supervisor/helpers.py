"""Nurseries for tasks that exist only to serve the block that started them."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial

import trio


@asynccontextmanager
async def open_helpers() -> AsyncIterator[trio.Nursery]:
    """Cancel the nursery's tasks when the block ends, and raise a lone error as itself.

    A plain nursery wraps every error in a group, so adding a helper to a function would change
    which `except` clauses of its callers match.
    """
    with _unwrapping():
        async with trio.open_nursery() as nursery:
            yield nursery
            nursery.cancel_scope.cancel()


async def run_together(works: Iterable[Callable[[], Awaitable[None]]]) -> None:
    """Wait for them all, and raise a lone error as itself."""
    with _unwrapping():
        async with trio.open_nursery() as nursery:
            for work in works:
                nursery.start_soon(work)


async def first_to_end(*works: Callable[[], Awaitable[None]]) -> None:
    """End as the first of them does, with its error if it has one. The rest are cancelled."""
    endings: list[Exception | None] = []

    async def race(work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except Exception as error:
            endings.append(error)
        else:
            endings.append(None)
        racing.cancel()

    with trio.CancelScope() as racing:
        await run_together(partial(race, work) for work in works)
    if endings and endings[0]:
        raise endings[0]


@contextmanager
def _unwrapping() -> Iterator[None]:
    try:
        yield
    except BaseExceptionGroup as group:
        _, errors = group.split(trio.Cancelled)
        if errors is None or len(errors.exceptions) > 1:
            raise
        [error] = errors.exceptions
        raise error from error.__cause__
