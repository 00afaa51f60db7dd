"""A task with private state, a mailbox and children of its own."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Generic, TypeVar

import trio

from .errors import NotRunning
from .mailbox import Mailbox, Reply
from .supervisor import Supervisor, open_supervisor

M = TypeVar("M")
R = TypeVar("R")


class Actor(ABC, Generic[M]):
    """Subclasses handle messages of type `M`, and offer typed methods that send them."""

    _children: Supervisor

    def __init__(self, name: str, *, capacity: int = 64) -> None:
        self.name = name
        self._mailbox = Mailbox[M](name, capacity)

    @property
    def mailbox_depth(self) -> int:
        return self._mailbox.depth

    async def run(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        async with open_supervisor() as self._children:
            with self._mailbox.attended():
                self._begin()
                task_status.started()
                while True:
                    self._handle(await self._mailbox.receive())
                    if self._mailbox.idle and self._retire():
                        return

    def _begin(self) -> None:
        """Called before the first message, and again after each restart."""

    @abstractmethod
    def _handle(self, message: M) -> None:
        """Not async, so nothing slow can come before the next message. Start a child for that."""

    def _retire(self) -> bool:
        """Called when a message leaves the mailbox idle. True ends the actor."""
        return False

    def _notify(self, message: M) -> None:
        """For a child to report to its actor. It is always heard, unless the actor has stopped."""
        with suppress(NotRunning):
            self._mailbox.tell(message, urgent=True)

    def _answer_later(
        self, reply: Reply[R], work: Callable[[], Awaitable[R]], *, then: M | None = None
    ) -> None:
        """Run `work` as a child, and pass its result or its error to whoever asked.

        The actor gets `then` once it no longer owes the answer, which is its chance to retire.
        """

        async def answer() -> None:
            try:
                reply.send(await work())
            except Exception as error:
                reply.fail(error)
            if then is not None:
                self._notify(then)

        self._children.run_soon(f"{self.name} reply", answer, chore=True)
