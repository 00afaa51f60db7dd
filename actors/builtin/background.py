"""The commands that a session keeps from one prompt to the next."""

import secrets
from collections.abc import Callable
from functools import partial

import trio
from attrs import define

from ...supervisor import Child, Supervisor
from ..errors import ActionFailed
from .command import Command

MAX_COMMANDS = 32
UNREAD_KEPT = 24 * 3600
"""Seconds for which an ended command waits to be read."""


@define
class Job:
    command: Command
    child: Child
    started: trio.Event
    fence: str | None
    """Of the prompt that started it."""


class Background:
    """They are children of `owner`. `on_end` is called whenever one is forgotten."""

    def __init__(self, owner: Supervisor, on_end: Callable[[], None]) -> None:
        self._owner = owner
        self._on_end = on_end
        self._jobs: dict[str, Job] = {}

    @property
    def is_empty(self) -> bool:
        return not self._jobs

    @property
    def running(self) -> list[Job]:
        return [job for job in self._jobs.values() if not job.command.exited.is_set()]

    async def start(self, command: Command, fence: str | None) -> str:
        await trio.lowlevel.checkpoint_if_cancelled()  # A session that is ending starts no more.
        if len(self.running) >= MAX_COMMANDS:
            raise ActionFailed(f"{MAX_COMMANDS} commands is the limit. Stop one. {self._listing()}")
        ended = [job for job in self._jobs.values() if job.command.exited.is_set()]
        for job in ended[:-MAX_COMMANDS]:
            job.child.cancel()
        id = f"bg-{secrets.token_hex(3)}"  # Not a count, which a restart would begin again.
        child = self._owner.start_soon(f"command {id}", partial(self._keep, id))
        job = self._jobs[id] = Job(command, child, trio.Event(), fence)
        await job.started.wait()
        return id

    def get(self, id: str) -> Job:
        if id not in self._jobs:
            raise ActionFailed(
                f"There is no background command {id[:40]!r}. One is forgotten once its end has "
                f"been read, and after a cancel or a restart. {self._listing()}"
            )
        return self._jobs[id]

    def cancel(self, *, ended_too: bool = False) -> list[Child]:
        """Begin to stop all that are running."""
        children = [job.child for job in (self._jobs.values() if ended_too else self.running)]
        for child in children:
            child.cancel()
        return children

    async def stop(self) -> None:
        """Finishes even if cancelled."""
        with trio.CancelScope(shield=True):
            for child in self.cancel():
                await child.wait_ended()

    async def _keep(self, id: str, *, task_status: trio.TaskStatus[None]) -> None:
        task_status.started()
        job = self._jobs[id]
        try:
            await job.command.run(job.started.set, as_a_whole=True)
            job.started.set()
            await trio.sleep(UNREAD_KEPT)
        finally:
            job.started.set()
            del self._jobs[id]
            self._on_end()

    def _listing(self) -> str:
        known = [f"{id} ({job.command.line[:60]})" for id, job in self._jobs.items()]
        return f"This session has: {', '.join(known) or 'none'}."
