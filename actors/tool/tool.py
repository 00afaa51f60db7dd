"""The actor for one tool. Its states are those of the supervised child that runs its process."""

import logging
from functools import partial
from pathlib import Path

import trio
from attrs import frozen

from ...state import tool_orders
from ...state.config import ToolConfig
from ...state.errors import StorageError
from ...supervisor import Actor, Child, ChildFailed, ChildState, Reply, Restart, RestartPolicy
from ...supervisor.process import describe_exit
from ..errors import ToolStartFailed
from ..runtime import Runtime
from .log import ToolLog

logger = logging.getLogger(__name__)


@frozen
class ToolStatus:
    id: str
    protocol: str
    state: ChildState
    pid: int | None = None
    restarts: int = 0
    uptime_seconds: float | None = None
    reason: str | None = None
    """Why it is not running."""
    last_output: str | None = None


@frozen
class _Start:
    reply: Reply[ToolStatus]


@frozen
class _Restart:
    reply: Reply[ToolStatus]


@frozen
class _Stop:
    reply: Reply[ToolStatus]


class Tool(Actor[_Start | _Restart | _Stop]):
    def __init__(self, id: str, config: ToolConfig, runtime: Runtime, order: bool | None) -> None:
        """`order` is whether the tool was last told to run, if it has been told at all."""
        super().__init__(f"tool {id}")
        self.id = id
        self.log = ToolLog(runtime.redact)
        self._config = config
        self._runtime = runtime
        self._order = order
        self._process: Child | None = None
        self._pid: int | None = None
        self._earlier_restarts = 0

    async def start(self) -> ToolStatus:
        return await self._mailbox.ask(_Start)

    async def restart(self) -> ToolStatus:
        return await self._mailbox.ask(_Restart)

    async def stop(self) -> ToolStatus:
        """Return once the whole process tree is gone."""
        return await self._mailbox.ask(_Stop, urgent=True)

    def status(self) -> ToolStatus:
        describe = partial(ToolStatus, self.id, self._config.protocol)
        if self._process is None:
            reason = "stopped on request" if self._order is False else "not started yet"
            return describe(ChildState.STOPPED, reason=reason)

        process = self._process.statistics()
        describe = partial(
            describe, pid=self._pid, restarts=self._earlier_restarts + process.restarts
        )
        match process.state:
            case ChildState.RUNNING if self._pid is None:  # The leader is dead, its strays not yet.
                return describe(ChildState.STOPPING)
            case ChildState.RUNNING:
                return describe(process.state, uptime_seconds=round(process.seconds_in_state, 3))
            case ChildState.STARTING | ChildState.STOPPING:
                return describe(process.state)
            case _ if self._order is False:
                return describe(ChildState.STOPPED, reason="stopped on request")
            case _:
                reason = process.failure or describe_exit(0)
                return describe(process.state, reason=reason, last_output=self.log.tail)

    def _begin(self) -> None:
        if self._order or (self._order is None and self._config.start == "boot"):
            self._launch()

    def _handle(self, message: _Start | _Restart | _Stop) -> None:
        # Recorded here, in the order of arrival, so that of overlapping orders the last one wins.
        self._order = not isinstance(message, _Stop)
        is_up = self.status().state in (ChildState.STARTING, ChildState.RUNNING)
        leaving = None if isinstance(message, _Start) and is_up else self._process
        if leaving:
            leaving.cancel()
        self._answer_later(message.reply, partial(self._obey, leaving, self._order))

    async def _obey(self, leaving: Child | None, starting: bool) -> ToolStatus:
        await self._save_order()
        if leaving:
            await leaving.wait_ended()
        if starting and self._order is not False:
            if self._process is None or self._process is leaving:
                self._launch()
            assert self._process is not None
            await self._process.wait_started()
        status = self.status()
        if starting and status.state in (ChildState.BACKOFF, ChildState.FAILED):
            raise ToolStartFailed(f"{self.name}: {status.reason}")
        return status

    async def _save_order(self) -> None:
        try:
            await self._runtime.store.write(tool_orders.save, self.id, self._order)
        except StorageError as error:  # A full disk must not keep a tool from stopping.
            logger.error("%s: the next daemon will not know of this order: %s", self.name, error)

    def _launch(self) -> None:
        if self._process:
            self._earlier_restarts += self._process.statistics().restarts
        policy = RestartPolicy(Restart(self._config.restart), self._config.max_restarts)
        self._process = self._children.start_soon(self.name, self._run_process, policy)
        self._children.start_soon(f"{self.name} watch", partial(self._watch, self._process))

    async def _watch(self, process: Child, *, task_status: trio.TaskStatus[None]) -> None:
        """A tool that ends by itself is no longer one that the next daemon should bring back."""
        task_status.started()
        await process.wait_ended()
        if not process.cancelled and self._order and self._process is process:
            self._order = None
            await self._save_order()

    async def _run_process(self, *, task_status: trio.TaskStatus[None]) -> None:
        config = self._config
        try:
            with self.log.recording() as record:
                async with self._runtime.spawner.open_tree(
                    config.command,
                    cwd=Path(config.cwd or self._runtime.workspace),
                    env=config.env,
                    on_output=record,
                    grace=config.stop_grace,
                ) as tree:
                    self._pid = tree.pid
                    logger.info("%s: started with pid %d", self.name, tree.pid)
                    task_status.started()
                    exit_status = await tree.wait()
                    self._pid = None
        finally:
            self._pid = None
        if exit_status != 0:
            raise ChildFailed(describe_exit(exit_status))
