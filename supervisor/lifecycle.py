"""A state that may only move along the edges of a table."""

from collections.abc import Callable, Collection, Mapping
from typing import Generic, TypeVar

import trio

S = TypeVar("S")


class Lifecycle(Generic[S]):
    def __init__(self, transitions: Mapping[S, Collection[S]], initial: S) -> None:
        self._transitions = transitions
        self._state = initial
        self._entered_at = trio.current_time()
        self._watchers = trio.lowlevel.ParkingLot()
        self.on_move: Callable[[S], None] = lambda state: None
        """Hears of every move, where a task that waits sees only the state that it wakes to."""

    @property
    def state(self) -> S:
        return self._state

    @property
    def seconds_in_state(self) -> float:
        return trio.current_time() - self._entered_at

    @property
    def ended(self) -> bool:
        """Whether the table has no way out of this state."""
        return not self._transitions[self._state]

    def move(self, state: S) -> None:
        if state not in self._transitions[self._state]:
            raise RuntimeError(f"no transition from {self._state} to {state}")
        self._state = state
        self._entered_at = trio.current_time()
        self._watchers.unpark_all()
        self.on_move(state)

    async def wait_while(self, state: S) -> None:
        await trio.lowlevel.checkpoint()
        while self._state == state:
            await self._watchers.park()

    async def wait_ended(self) -> None:
        await trio.lowlevel.checkpoint()
        while not self.ended:
            await self._watchers.park()
