"""The actor for one tool. Its states are those of the supervised child that runs its process."""

import logging
from functools import partial
from pathlib import Path

import trio
from attrs import frozen

from ...state import tool_orders
from ...state.config import ToolConfig
from ...state.errors import StorageError
from ...supervisor import (
    Actor,
    Child,
    ChildFailed,
    ChildState,
    Reply,
    Restart,
    RestartPolicy,
)
from ...supervisor.process import describe_exit
from ..errors import ToolStartFailed
from ..runtime import Runtime
from .log import ToolLog
from .status import ToolStatus

logger = logging.getLogger(__name__)

# A reboot signals the daemon and its tools together, and a tool may well be the quicker to exit.
_FORGET_ORDER_AFTER = 2.0
_ON_REQUEST = "stopped on request"


@frozen
class _Start:
    afresh: bool
    reply: Reply[ToolStatus]


@frozen
class _Stop:
    reply: Reply[ToolStatus]


@frozen
class _ProcessEnded:
    pass


_Message = _Start | _Stop | _ProcessEnded


class Tool(Actor[_Message]):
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
        self._starters: list[Reply[ToolStatus]] = []

    async def start(self) -> ToolStatus:
        return await self._mailbox.ask(partial(_Start, False))

    async def restart(self) -> ToolStatus:
        return await self._mailbox.ask(partial(_Start, True))

    async def stop(self) -> ToolStatus:
        """Return once the whole process tree is gone."""
        return await self._mailbox.ask(_Stop, urgent=True)

    def status(self) -> ToolStatus:
        process = self._process
        if self._order is False and (process is None or process.ended):
            return self._stopped(_ON_REQUEST)
        if process is None:
            return self._stopped("not started yet")
        return self._stopped(None).of_process(process.statistics(), self._pid, self.log.tail)

    def _stopped(self, reason: str | None) -> ToolStatus:
        return ToolStatus(self.id, self._config.protocol, restarts=self._restarts, reason=reason)

    @property
    def _restarts(self) -> int:
        latest = self._process.statistics().restarts if self._process else 0
        return self._earlier_restarts + latest

    def _begin(self) -> None:
        self._starters = []
        if self._order or (self._order is None and self._config.start == "boot"):
            self._launch()

    def _handle(self, message: _Message) -> None:
        match message:
            case _Start(afresh, reply):
                self._order = True
                self._starters.append(reply)
                is_up = self.status().state in (ChildState.STARTING, ChildState.RUNNING)
                if self._process and (afresh or not is_up):
                    self._process.cancel()
            case _Stop(reply):
                self._order = False
                if self._process:
                    self._process.cancel()
                # A start that was still waiting has been overruled, and gets the same answer.
                for asker in (reply, *self._starters):
                    self._answer_later(asker, partial(self._confirm_stop, self._process))
                self._starters = []
            case _ProcessEnded():
                pass
        self._serve_starters()

    def _serve_starters(self) -> None:
        process = self._process
        if not self._starters or (process and process.cancelled and not process.ended):
            return
        if process is None or process.ended:
            process = self._launch()
        for reply in self._starters:
            self._answer_later(reply, partial(self._confirm_start, process))
        self._starters = []

    async def _confirm_start(self, process: Child) -> ToolStatus:
        await self._save_order()
        await process.wait_started()
        status = self.status()
        if status.state in (ChildState.BACKOFF, ChildState.FAILED):
            raise ToolStartFailed(f"{self.name}: {status.reason}")
        return status

    async def _confirm_stop(self, process: Child | None) -> ToolStatus:
        await self._save_order()
        if process:
            await process.wait_ended()
        return self._stopped(_ON_REQUEST)

    async def _save_order(self) -> None:
        try:
            await self._runtime.store.write(tool_orders.save, self.id, self._order)
        except StorageError as error:  # A full disk must not keep a tool from stopping.
            logger.error("%s: the next daemon will not know of this order: %s", self.name, error)

    def _launch(self) -> Child:
        self._earlier_restarts = self._restarts
        policy = RestartPolicy(Restart(self._config.restart), self._config.max_restarts)
        self._process = self._children.start_soon(self.name, self._run_process, policy)
        self._children.start_soon(f"{self.name} watch", partial(self._watch, self._process))
        return self._process

    async def _watch(self, process: Child, *, task_status: trio.TaskStatus[None]) -> None:
        task_status.started()
        await process.wait_ended()
        self._notify(_ProcessEnded())
        if not process.cancelled:
            # It ended by itself, so it is not one that the next daemon should bring back.
            await trio.sleep(_FORGET_ORDER_AFTER)
            if self._order and self._process is process:
                self._order = None
                await self._save_order()

    async def _run_process(self, *, task_status: trio.TaskStatus[None]) -> None:
        config, process = self._config, self._process
        assert process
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
                    process.winding_down()
        finally:
            self._pid = None
        if exit_status != 0:
            raise ChildFailed(describe_exit(exit_status))
