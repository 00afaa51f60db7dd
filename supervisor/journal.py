"""A bounded log that any number of readers follow, each at its own pace."""

import sys
import time
from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import Generic, TypeVar

import trio
from attrs import frozen

T = TypeVar("T")


@frozen
class Batch(Generic[T]):
    entries: list[T]
    cursor: int
    """Where the next read continues."""
    gap: bool
    """The cursor given was not held, so `entries` begins with the oldest that is."""
    last: bool
    """The journal is closed, and nothing follows."""


class Journal(Generic[T]):
    """The writer never waits and keeps nothing per reader: it drops the oldest entries instead."""

    def __init__(self, capacity: int, weigh: Callable[[T], int] = sys.getsizeof) -> None:
        self._capacity = capacity
        self._weigh = weigh
        self._entries: deque[tuple[T, int]] = deque()
        self._weight = 0
        self._closed = False
        self._readers = trio.lowlevel.ParkingLot()
        # Counting from zero, a cursor kept from before a restart would pass for a current one.
        self.origin = time.time_ns() // 1000
        self.end = self.origin
        """The cursor that reads only what is yet to come."""

    def append(self, entry: T) -> None:
        if self._closed:
            raise trio.ClosedResourceError("the journal is closed")
        weight = self._weigh(entry)
        self._entries.append((entry, weight))
        self._weight += weight
        self.end += 1
        while self._weight > self._capacity and len(self._entries) > 1:
            self._weight -= self._entries.popleft()[1]
        if self._readers:
            self._readers.unpark_all()

    def close(self) -> None:
        self._closed = True
        self._readers.unpark_all()

    def read_nowait(self, cursor: int | None) -> Batch[T]:
        """A cursor of None reads from the first entry ever made."""
        unread = self._unread(cursor)
        gap = not 0 <= unread <= len(self._entries)
        # From the newest back, so that the cost is that of the batch and not of the journal.
        newest_first = islice(reversed(self._entries), None if gap else unread)
        return Batch([entry for entry, _ in newest_first][::-1], self.end, gap, self._closed)

    async def read(self, cursor: int | None) -> Batch[T]:
        """Wait for something new or for the close, then take all that there is."""
        if self._unread(cursor) == 0 and not self._closed:
            await self._readers.park()
        else:
            await trio.lowlevel.checkpoint()
        return self.read_nowait(cursor)

    def _unread(self, cursor: int | None) -> int:
        return self.end - (self.origin if cursor is None else cursor)
