"""A bounded queue of typed messages, and the replies that it owes."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import outcome
import trio

from .errors import MailboxFull, NotRunning

M = TypeVar("M")
R = TypeVar("R")


class Reply(Generic[R]):
    """The way back to whoever asked. The first answer counts, and giving one never blocks."""

    def __init__(self, owed: set["Reply[Any]"]) -> None:
        self._owed = owed
        self._answer: outcome.Outcome[R] | None = None
        self._answered = trio.Event()

    def send(self, value: R) -> None:
        self._settle(outcome.Value(value))

    def fail(self, error: Exception) -> None:
        self._settle(outcome.Error(error))

    def _settle(self, answer: outcome.Outcome[R]) -> None:
        if self._answer is None:
            self._answer = answer
            self._owed.discard(self)
            self._answered.set()

    async def _wait(self) -> R:
        await self._answered.wait()
        assert self._answer is not None
        return self._answer.unwrap()


class Mailbox(Generic[M]):
    """Messages are received in the order sent.

    An actor empties its queue quickly and answers later, so a bound on the queue alone would never
    be reached. `capacity` also bounds the replies owed. An `urgent` message is exempt from both.
    """

    def __init__(self, owner: str, capacity: int) -> None:
        self._owner = owner
        self._capacity = capacity
        self._messages: deque[M] = deque()
        self._owed: set[Reply[Any]] = set()
        self._receiver = trio.lowlevel.ParkingLot()
        self._accepting = True

    @property
    def idle(self) -> bool:
        """Whether nothing is queued and nothing is owed."""
        return not self._messages and not self._owed

    @property
    def depth(self) -> int:
        """What `capacity` bounds."""
        return max(len(self._messages), len(self._owed))

    def tell(self, message: M, *, urgent: bool = False) -> None:
        if not self._accepting:
            raise NotRunning(f"{self._owner} is not running")
        if not urgent and self.depth >= self._capacity:
            raise MailboxFull(f"{self._owner} is busy with {self._capacity} requests")
        self._messages.append(message)
        self._receiver.unpark()

    async def ask(self, compose: Callable[[Reply[R]], M], *, urgent: bool = False) -> R:
        """Send `compose(reply)` and wait for the answer. Cancelling the wait recalls nothing."""
        reply = Reply[R](self._owed)
        self.tell(compose(reply), urgent=urgent)
        self._owed.add(reply)
        return await reply._wait()

    async def receive(self) -> M:
        await trio.lowlevel.checkpoint()
        while not self._messages:
            await self._receiver.park()
        return self._messages.popleft()

    @contextmanager
    def attended(self) -> Iterator[None]:
        """Once the block ends, every caller gets `NotRunning`, until it is entered again."""
        self._accepting = True
        try:
            yield
        finally:
            self._accepting = False
            self._messages.clear()
            for reply in list(self._owed):
                reply.fail(NotRunning(f"{self._owner} stopped before it answered"))
