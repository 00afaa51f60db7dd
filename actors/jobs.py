"""Work that runs for as long as someone follows it: builds and pulls."""

import logging
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, Generic, TypeVar

import trio

from ..state.errors import StateError
from ..supervisor import Batch, Journal, NotRunning, Supervisor, open_supervisor
from .errors import ActorError, Overloaded

logger = logging.getLogger(__name__)

E = TypeVar("E")
R = TypeVar("R")
Work = Callable[[Callable[[E], None]], Awaitable[R]]
Listener = Callable[[Batch[E]], Awaitable[None]]

MAX_JOBS = 64
_EVENTS_KEPT = 8 * 1024 * 1024


class _Job(Generic[E, R]):
    def __init__(self, supervisor: Supervisor, name: str, work: Work[E, R]) -> None:
        self._work = work
        self._events = Journal[E](_EVENTS_KEPT, weigh=lambda event: len(repr(event)) + 100)
        self._followers = 0
        self._outcome: R | Exception = NotRunning(f"the daemon stopped during the {name}")
        self._child = supervisor.start_soon(name, self._run)

    @property
    def can_be_joined(self) -> bool:
        return not (self._child.cancelled or self._child.ended)

    async def follow(self, listener: Listener[E]) -> R:
        self._followers += 1
        try:
            batch = await self._events.read(None)
            await listener(batch)
            while not batch.last:
                await listener(batch := await self._events.read(batch.cursor))
        finally:
            self._followers -= 1
            if not self._followers:
                self._child.cancel()
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome

    async def _run(self, *, task_status: trio.TaskStatus[None]) -> None:
        task_status.started()
        try:
            self._outcome = await self._work(self._events.append)
            logger.info("%s is done", self._child.name)
        except (ActorError, StateError) as error:
            logger.warning("%s failed: %s", self._child.name, error)
            self._outcome = error
        except Exception as bug:
            self._outcome = bug
            raise
        finally:
            self._events.close()


class Jobs:
    def __init__(self) -> None:
        self._supervisor: Supervisor | None = None
        self._jobs: dict[Hashable, _Job[Any, Any]] = {}

    async def run(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        async with open_supervisor() as self._supervisor:
            task_status.started()
            await trio.sleep_forever()

    async def follow(
        self, name: str, work: Work[E, R], listener: Listener[E], *, shared_as: Hashable = None
    ) -> R:
        """Start `work`, or join the job that is `shared_as` the same thing, and see all its events.

        When its last follower is cancelled, so is the job. A slow follower holds up nothing.
        """
        if self._supervisor is None:
            raise NotRunning("the daemon is starting")
        self._jobs = {key: job for key, job in self._jobs.items() if job.can_be_joined}
        key = shared_as or object()
        if key not in self._jobs:
            if len(self._jobs) >= MAX_JOBS:
                raise Overloaded(f"the daemon is at its limit of {MAX_JOBS} builds and pulls")
            self._jobs[key] = _Job(self._supervisor, name, work)
        job: _Job[E, R] = self._jobs[key]
        return await job.follow(listener)
