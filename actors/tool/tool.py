"""The actor for one tool. Its states are those of the supervised child that runs its process."""

import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial

import trio
from attrs import frozen

from ...state import tool_orders
from ...state.errors import StorageError
from ...state.store import Store
from ...supervisor import (
    Actor,
    Child,
    ChildFailed,
    ChildGaveUp,
    ChildState,
    Journal,
    Reply,
    Restart,
    RestartPolicy,
)
from ..errors import ToolStartFailed, ToolUnavailable, UnknownTool
from .entry import Entry
from .events import Cause, Change, ToolEvent, change_on_entering
from .run import Kit, Run
from .status import ToolStatus

logger = logging.getLogger(__name__)

# A reboot signals the daemon and its tools together, and a tool may well be the quicker to exit.
_FORGET_ORDER_AFTER = 2.0
_ON_REQUEST = "stopped on request"


@frozen
class _Start:
    afresh: bool
    cause: Cause
    reply: Reply[ToolStatus]


@frozen
class _Stop:
    reply: Reply[ToolStatus]


@frozen
class _Delete:
    erase: Callable[[], Awaitable[None]]
    reply: Reply[None]


@frozen
class _Settled:
    """The process has ended, or the tool has been erased."""


_Message = _Start | _Stop | _Delete | _Settled


class Tool(Actor[_Message]):
    def __init__(
        self,
        entry: Entry,
        protocol: str,
        kit: Kit,
        store: Store,
        events: Journal[ToolEvent],
        *,
        order: bool | None,
        boots: bool,
    ) -> None:
        """`order` is whether the tool was last told to run, if it has been told at all."""
        self.id = entry.record.id
        super().__init__(f"tool {self.id}")
        self.entry = entry
        self.protocol = protocol
        self.kit = kit
        self.latest_run: Run | None = None
        self._store = store
        self._events = events
        self._order = order
        self._boots = boots
        self._process: Child | None = None
        self._earlier_restarts = 0
        self._starters: list[Reply[ToolStatus]] = []
        self._start_cause = Cause.STARTED
        self._deleters = 0
        self._erased = False
        self._watchers = trio.lowlevel.ParkingLot()

    async def start(self, cause: Cause = Cause.STARTED) -> ToolStatus:
        """Return once it is ready. Cancelling this does not call the start off."""
        return await self._mailbox.ask(partial(_Start, False, cause))

    async def restart(self) -> ToolStatus:
        return await self._mailbox.ask(partial(_Start, True, Cause.STARTED))

    async def stop(self) -> ToolStatus:
        """Return once the whole process tree is gone."""
        return await self._mailbox.ask(_Stop, urgent=True)

    async def delete(self, erase: Callable[[], Awaitable[None]]) -> None:
        """Stop, `erase`, and end the actor. If `erase` fails, the tool is merely stopped."""
        await self._mailbox.ask(partial(_Delete, erase), urgent=True)

    async def wait_running(self) -> Run:
        """Wait through a start or a restart, but not for a tool that is meant to be down."""
        while (status := self.status()).state is not ChildState.RUNNING:
            process = self._process
            if not self._starters and (process is None or process.cancelled or process.ended):
                raise ToolUnavailable(f"{self.name} is not running: {status.reason or _ON_REQUEST}")
            await self._watchers.park()
        assert self.latest_run
        return self.latest_run

    def status(self) -> ToolStatus:
        process = self._process
        if self._order is False and (process is None or process.ended):
            return self._stopped(_ON_REQUEST)
        if process is None:
            return self._stopped("not started yet")
        pid = self.latest_run.pid if self.latest_run else None
        return self._stopped(None).of_process(process.statistics(), pid, self.kit.log.tail)

    def _stopped(self, reason: str | None) -> ToolStatus:
        alias = self.entry.record.alias
        return ToolStatus(self.id, alias, self.protocol, restarts=self._restarts, reason=reason)

    @property
    def _restarts(self) -> int:
        latest = self._process.statistics().restarts if self._process else 0
        return self._earlier_restarts + latest

    def _begin(self) -> None:
        self._starters, self._deleters = [], 0
        if self._order or (self._order is None and self._boots):
            self._launch(requested=False)

    def _handle(self, message: _Message) -> None:
        match message:
            case _Start(reply=reply) if self._deleters or self._erased:
                reply.fail(UnknownTool(self.id))
            case _Start(afresh, cause, reply):
                self._order, self._start_cause = True, cause
                self._starters.append(reply)
                is_up = self.status().state in (ChildState.STARTING, ChildState.RUNNING)
                if self._process and (afresh or not is_up):
                    self._process.cancel()
            case _Stop(reply):
                self._halt()
                self._answer_later(reply, partial(self._confirm_stop, self._process))
            case _Delete(erase, reply):
                self._deleters += 1
                if self._deleters == 1 and not self._erased:
                    self._publish(Change.DRAINING, Cause.DELETE_REQUESTED)
                self._halt()
                self._answer_later(reply, partial(self._confirm_delete, erase), then=_Settled())
        self._serve_starters()
        self._watchers.unpark_all()

    def _retire(self) -> bool:
        return self._erased

    def _halt(self) -> None:
        self._order = False
        if self._process:
            self._process.cancel()
        # A start that was still waiting has been overruled, and gets the answer of a stop.
        for reply in self._starters:
            self._answer_later(reply, partial(self._confirm_stop, self._process))
        self._starters = []

    def _serve_starters(self) -> None:
        process = self._process
        if not self._starters or (process and process.cancelled and not process.ended):
            return
        if process is None or process.ended:
            process = self._launch(requested=True)
        for reply in self._starters:
            self._answer_later(reply, partial(self._confirm_start, process))
        self._starters = []

    async def _confirm_start(self, process: Child) -> ToolStatus:
        await self._save_order()
        while process.statistics().state in (ChildState.STARTING, ChildState.STOPPING):
            await self._watchers.park()
        status = self.status()
        if status.state in (ChildState.BACKOFF, ChildState.FAILED):
            problem = f"{self.name}: {status.reason}\n{status.last_output}"
            raise ToolStartFailed(problem.rstrip())
        return status

    async def _confirm_stop(self, process: Child | None) -> ToolStatus:
        await self._save_order()
        if process:
            await process.wait_ended()
        return self._stopped(_ON_REQUEST)

    async def _confirm_delete(self, erase: Callable[[], Awaitable[None]]) -> None:
        try:
            await self._confirm_stop(self._process)
            await erase()
        finally:
            self._deleters -= 1
        if not self._erased:
            self._erased = True
            self._publish(Change.REMOVED, Cause.DELETED)

    async def _save_order(self) -> None:
        try:
            await self._store.write(tool_orders.save, self.id, self._order)
        except StorageError as error:  # A full disk must not keep a tool from stopping.
            logger.error("%s: the next daemon will not know of this order: %s", self.name, error)

    def _launch(self, *, requested: bool) -> Child:
        self._earlier_restarts = self._restarts
        settings = self.kit.settings
        policy = RestartPolicy(Restart(settings.restart), settings.max_restarts)
        work = partial(self._run_process, requested)
        process = self._process = self._children.start_soon(self.name, work, policy)
        process.observe(partial(self._on_move, process))
        self._on_move(process, ChildState.STARTING)
        self._children.start_soon(f"{self.name} watch", partial(self._watch, process))
        return process

    async def _run_process(self, requested: bool, *, task_status: trio.TaskStatus[None]) -> None:
        process = self._process
        assert process
        run = self.latest_run = Run(self.kit, process)
        try:
            await run.execute(task_status.started)
        except ChildFailed as failure:
            # Whoever asked is told that it failed, so it must not come up behind their back.
            if requested and not run.was_ready and not process.statistics().restarts:
                raise ChildGaveUp(str(failure)) from None
            raise

    def _on_move(self, process: Child, state: ChildState) -> None:
        self._watchers.unpark_all()
        match change := change_on_entering(state, asked=process.cancelled):
            case Change.STARTING | Change.READY:
                self._publish(change, self._start_cause)
            case Change.DRAINING if not self._deleters:
                self._publish(change, Cause.STOP_REQUESTED)
            case Change.UNAVAILABLE:
                self._publish(change, Cause.HEALTHCHECK_FAILED)
        if state is not ChildState.STARTING:
            self._start_cause = Cause.STARTED

    def _publish(self, change: Change, cause: Cause) -> None:
        self._events.append(ToolEvent(change, cause, self.protocol, self.entry.record, time.time()))

    async def _watch(self, process: Child, *, task_status: trio.TaskStatus[None]) -> None:
        task_status.started()
        await process.wait_ended()
        self._notify(_Settled())
        if not process.cancelled:
            # It ended by itself, so it is not one that the next daemon should bring back.
            await trio.sleep(_FORGET_ORDER_AFTER)
            if self._order and self._process is process:
                self._order = None
                await self._save_order()
