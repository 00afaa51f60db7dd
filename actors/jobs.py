"""Work that runs for as long as someone follows it: builds and pulls."""

import logging
import secrets
import time
from collections import deque
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, Generic, Literal, Protocol, TypeVar

import trio
from attrs import evolve, frozen

from ..state.errors import StateError
from ..state.times import Time, timestamp
from ..supervisor import Batch, Journal, NotRunning, Supervisor, open_supervisor, require_open
from .errors import BUG, ActorError, Overloaded, UnknownJob

logger = logging.getLogger(__name__)

MAX_JOBS = 64
ENDED_KEPT = 20
_EVENTS_KEPT = 8 * 1024 * 1024
_DETAIL_LENGTH = 1000


@frozen
class JobStatus:
    id: str
    kind: Literal["build", "pull"]
    subject: str
    started_at: Time
    state: Literal["running", "done", "failed", "cancelled"]
    stage: str
    """A build's step, or what a pull is doing."""
    done: int
    """Steps, or bytes."""
    total: int
    """0 if that is not known."""
    detail: str = ""
    """A build's latest line of output, or why the job failed."""
    ended_at: Time | None = None

    @classmethod
    def new(cls, kind: Literal["build", "pull"], subject: object, stage: str) -> "JobStatus":
        id, now = f"job-{secrets.token_hex(6)}", timestamp(time.time())
        return cls(id, kind, str(subject), now, "running", stage, 0, 0)


class Report(Protocol):
    def applied_to(self, status: JobStatus) -> JobStatus: ...


E = TypeVar("E", bound=Report)
R = TypeVar("R")

Work = Callable[[Callable[[E], None]], Awaitable[R]]
Listener = Callable[[Batch[E]], Awaitable[None]]


class _Job(Generic[E, R]):
    def __init__(
        self,
        supervisor: Supervisor,
        status: JobStatus,
        work: Work[E, R],
        cancelled: Exception,
        on_end: Callable[[JobStatus], None],
    ) -> None:
        self.status = status
        self._work = work
        self._cancelled = cancelled
        self._on_end = on_end
        self._events = Journal[E](_EVENTS_KEPT, weigh=lambda event: len(repr(event)) + 100)
        self._followers = 0
        name = f"{status.kind} of {status.subject}"
        self._outcome: R | Exception = NotRunning(f"the daemon stopped during the {name}")
        self._child = supervisor.run_soon(name, self._run)

    @property
    def can_be_joined(self) -> bool:
        return self.status.state == "running" and not self._child.cancelled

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

    async def cancel(self) -> None:
        self._outcome = self._cancelled
        await self._child.stop()

    def _report(self, event: E) -> None:
        self._events.append(event)
        self.status = event.applied_to(self.status)

    async def _run(self) -> None:
        ending: dict[str, Any] = {"state": "cancelled"}
        try:
            self._outcome = await self._work(self._report)
            ending = {"state": "done", "detail": ""}
            logger.info("%s is done", self._child.name)
        except (ActorError, StateError) as error:
            logger.warning("%s failed: %s", self._child.name, error)
            self._outcome = error
            ending = {"state": "failed", "detail": str(error)[:_DETAIL_LENGTH]}
        except Exception as bug:
            self._outcome, ending = bug, {"state": "failed", "detail": BUG}
            raise
        finally:
            self.status = evolve(self.status, ended_at=timestamp(time.time()), **ending)
            self._events.close()
            self._on_end(self.status)


class Jobs:
    def __init__(self) -> None:
        self._supervisor: Supervisor | None = None
        self._running: dict[str, tuple[_Job[Any, Any], Hashable]] = {}
        self._ended = deque[JobStatus](maxlen=ENDED_KEPT)

    async def run(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        async with open_supervisor() as self._supervisor:
            task_status.started()
            await trio.sleep_forever()

    def statuses(self) -> list[JobStatus]:
        return [*self._ended, *(job.status for job, _ in self._running.values())]

    async def follow(
        self,
        status: JobStatus,
        work: Work[E, R],
        listener: Listener[E],
        *,
        if_cancelled: Exception,
        shared_as: Hashable = None,
    ) -> R:
        """Start `work`, or join the job that is `shared_as` the same thing, and see all its events.

        When its last follower is cancelled, so is the job. A slow follower holds up nothing.
        """
        supervisor = require_open(self._supervisor)
        joinable = {key: job for job, key in self._running.values() if job.can_be_joined}
        job: _Job[E, R] | None = joinable.get(key := shared_as or object())
        if job is None:
            if len(joinable) >= MAX_JOBS:
                raise Overloaded(f"the daemon is at its limit of {MAX_JOBS} builds and pulls")
            job = _Job(supervisor, status, work, if_cancelled, self._note_end)
            self._running[status.id] = job, key
        return await job.follow(listener)

    async def cancel(self, id: str) -> JobStatus:
        """Return once it has ended, if it had not. Its followers are told."""
        if id in self._running:
            await (job := self._running[id][0]).cancel()
            return job.status
        for status in self._ended:
            if status.id == id:
                return status
        raise UnknownJob(id)

    def _note_end(self, status: JobStatus) -> None:
        del self._running[status.id]
        self._ended.append(status)
