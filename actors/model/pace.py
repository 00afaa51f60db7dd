"""Streams and new prompts take turns, so that many cannot crowd out a cancel or a poll.

A request needs about twenty turns of the event loop, and left alone, every stream with data would
run in each. While one waits here its chunks gather in the socket, which also makes them cheaper.
"""

import math

import trio

from ..errors import Overloaded

TURNS_A_SECOND = 700
MAX_DELAY = 2
"""Seconds in the queue, beyond which no prompt is added to it."""
_BURST = 0.02
_SHORT_QUEUE = 100
"""The wait in a shorter one says too little about the wait in a long one."""
_BACKLOG_GAP = 0.005
"""Events that come closer together than this have been waiting. TLS gives them one read each."""


class Pace:
    def __init__(self) -> None:
        self._head = trio.StrictFIFOLock()
        self._next_turn = -math.inf
        self._waiting: dict[object, tuple[float, int]] = {}
        """When each joined, and how long the queue was then."""

    def check_room(self) -> None:
        """In a rush the queue grows faster than the wait of its first, so that is scaled up."""
        now = trio.current_time()
        joined_at, length = next(iter(self._waiting.values()), (now, 0))
        growth = max(1, len(self._waiting) / max(length, _SHORT_QUEUE))
        if (delay := (now - joined_at) * growth) > MAX_DELAY:
            raise Overloaded(f"the daemon is {delay:.0f} s behind its replies; try again later")

    async def wait_turn(self) -> None:
        self._waiting[ticket := object()] = trio.current_time(), len(self._waiting)
        try:
            async with self._head:
                now = trio.current_time()
                self._next_turn = max(self._next_turn, now - _BURST) + 1 / TURNS_A_SECOND
                if self._next_turn > now:
                    await trio.sleep_until(self._next_turn)
        finally:
            del self._waiting[ticket]


class Stride:
    """One stream's way through the queue: a turn for each backlog, however many events it has."""

    def __init__(self, pace: Pace, patience: trio.CancelScope) -> None:
        """The deadline of `patience` is put off by each wait, which is not the provider's fault."""
        self._pace = pace
        self._patience = patience
        self._last_event = -math.inf

    async def before_event(self) -> None:
        if (now := trio.current_time()) - self._last_event > _BACKLOG_GAP:
            left, self._patience.deadline = self._patience.deadline - now, math.inf
            await self._pace.wait_turn()
            now = trio.current_time()
            self._patience.deadline = now + left
        self._last_event = now
