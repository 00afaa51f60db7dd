"""The ends of turns that met a full disk, kept until there is room."""

from collections import deque
from collections.abc import Awaitable, Callable

import trio

from ...state.errors import DiskFull, StateError

_CHECK_INTERVAL = 2


class LateWrites:
    """In order, or a later prompt would settle an earlier one as interrupted."""

    def __init__(self) -> None:
        self._writes: deque[Callable[[], Awaitable[None]]] = deque()
        self._writing = trio.Lock()
        self._sleeper = trio.lowlevel.ParkingLot()

    def add(self, write: Callable[[], Awaitable[None]]) -> None:
        self._writes.append(write)
        self._sleeper.unpark()

    async def run(self) -> None:
        try:
            while True:
                if not self._writes:
                    await self._sleeper.park()
                await trio.sleep(_CHECK_INTERVAL)
                await self.flush()
        finally:
            with trio.CancelScope(shield=True):
                await self.flush()

    async def flush(self) -> None:
        """As many as there is room for."""
        while self._writes:
            async with self._writing:
                try:
                    if self._writes:
                        await self._writes[0]()
                        self._writes.popleft()
                except DiskFull:
                    return
                except StateError:  # Its session has been deleted.
                    self._writes.popleft()
