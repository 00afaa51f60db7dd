"""The actor for one tool. Its states are those of the supervised child that runs its process."""

import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial

import trio
from attrs import evolve, frozen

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
    NotRunning,
    Reply,
    Restart,
    RestartPolicy,
)
from ..errors import ToolStartFailed, ToolUnavailable, UnknownTool
from ..metrics import RESTARTS
from .entry import Entry
from .events import Cause, Change, ToolEvent, on_entering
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
    reply: Reply[None]


@frozen
class _Summon:
    reply: Reply[None]


@frozen
class _Released:
    """Its last user is done with it."""


@frozen
class _Idle:
    pass


@frozen
class _Stop:
    reply: Reply[ToolStatus]


@frozen
class _Delete:
    erase: Callable[[], Awaitable[None]]
    reply: Reply[None]


@frozen
class _Erased:
    failure: Exception | None


@frozen
class _Recheck:
    """Something that a launch, or the actor's own end, may have been waiting for is over."""


_Message = _Start | _Summon | _Released | _Idle | _Stop | _Delete | _Erased | _Recheck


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
        self._due: Cause | None = None
        """Why a launch is to follow the end of the present process, if one is."""
        self._last_change = Change.UNAVAILABLE
        self._deleters: list[Reply[None]] = []
        self._erased = False
        self._users = 0
        self._idle_timer: Child | None = None
        self._watchers = trio.lowlevel.ParkingLot()

    async def start(self, cause: Cause = Cause.STARTED, *, afresh: bool = False) -> ToolStatus:
        """Return once it is ready or has been stopped. Cancelling this does not call it off."""
        if self._erased:  # The actor has ended, so it cannot say so itself.
            raise UnknownTool(self.id)
        await self._mailbox.ask(partial(_Start, afresh, cause))
        while (status := self.status()).state in (ChildState.STARTING, ChildState.STOPPING):
            self._raise_if_shutting_down()
            await self._watchers.park()
        if status.state in (ChildState.BACKOFF, ChildState.FAILED):
            raise ToolStartFailed(f"{self.name}: {status.reason}\n{status.last_output}".rstrip())
        return status

    async def summon(self) -> None:
        """Unlike `start`, this is no order: it hurries no restart, and the tool stops when idle."""
        await self._mailbox.ask(_Summon, urgent=True)  # Whoever summons has a bound of its own.
        await self.wait_running()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """It does not count as idle during the block."""
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            if not self._users:
                self._notify(_Released())

    async def stop(self) -> ToolStatus:
        """Return once the whole process tree is gone."""
        return await self._mailbox.ask(_Stop, urgent=True)

    async def delete(self, erase: Callable[[], Awaitable[None]]) -> None:
        """Stop, `erase`, and end the actor. If `erase` fails, the tool is merely stopped."""
        await self._mailbox.ask(partial(_Delete, erase), urgent=True)

    async def wait_running(self) -> Run:
        """Wait through a start or a restart, but not for a tool that is meant to be down."""
        while (status := self.status()).state is not ChildState.RUNNING:
            self._raise_if_shutting_down()
            if self._order is False or status.state in (ChildState.STOPPED, ChildState.FAILED):
                raise ToolUnavailable(f"{self.name} is not running: {status.reason or _ON_REQUEST}")
            await self._watchers.park()
        assert self.latest_run
        return self.latest_run

    def status(self) -> ToolStatus:
        process = self._process
        if self._due and (process is None or process.ended):
            return evolve(self._stopped(None), state=ChildState.STARTING)
        if self._order is False and (process is None or process.ended):
            return self._stopped(_ON_REQUEST)
        if process is None:
            return self._stopped("not started yet")
        if process.cancelled and process.ended:
            return self._stopped("stopped with the daemon" if self._children.closing else "idle")
        pid = self.latest_run.pid if self.latest_run else None
        return self._stopped(None).of_process(process.statistics(), pid, self.kit.log.tail)

    def _stopped(self, reason: str | None) -> ToolStatus:
        names = self.id, self.entry.record.alias, self.protocol
        return ToolStatus(*names, ChildState.STOPPED, None, self._restarts, None, reason, None)

    @property
    def _restarts(self) -> int:
        latest = self._process.statistics().restarts if self._process else 0
        return self._earlier_restarts + latest

    def _raise_if_shutting_down(self) -> None:
        if self._order is not False and self._process and self._children.closing:
            raise NotRunning("the daemon is stopping")

    def _begin(self) -> None:
        self._due, self._deleters = None, []
        if self._order or (self._order is None and self._boots):
            self._launch(None)

    def _handle(self, message: _Message) -> None:
        match message:
            case _Start(reply=reply) | _Summon(reply) if self._deleters or self._erased:
                reply.fail(UnknownTool(self.id))
            case _Start(afresh, cause, reply):
                self._order = True
                if afresh or self.status().state not in (ChildState.STARTING, ChildState.RUNNING):
                    self._due = self._due or cause
                    self._cancel_process()
                self._answer_later(reply, self._save_order)
            case _Summon(reply):
                if not self._process or self._process.ended or self._process.cancelled:
                    self._due = self._due or Cause.STARTED
                if self._order is False:
                    self._order = None
                    self._answer_later(reply, self._save_order)
                else:
                    reply.send(None)
            case _Released() if self.kit.idle_timeout:
                if self._idle_timer:
                    self._idle_timer.cancel()
                timer = partial(self._time_idleness, self.kit.idle_timeout)
                self._idle_timer = self._children.start_soon(f"{self.name} idle", timer)
            case _Idle() if not (self._users or self._order):
                self._due = None
                self._cancel_process()
            case _Stop(reply):
                self._halt()
                self._answer_later(
                    reply, partial(self._confirm_stop, self._process), then=_Recheck()
                )
            case _Delete(reply=reply) if self._erased:
                reply.send(None)
            case _Delete(erase, reply):
                self._deleters.append(reply)
                if len(self._deleters) == 1:
                    self._publish(Change.DRAINING, Cause.DELETE_REQUESTED)
                    self._halt()
                    self._children.start_soon(f"{self.name} erase", partial(self._erase, erase))
            case _Erased(failure):
                self._erased = failure is None
                if self._erased:
                    self._publish(Change.REMOVED, Cause.DELETED)
                for reply in self._deleters:
                    reply.fail(failure) if failure else reply.send(None)
                self._deleters = []
        if self._due and (self._process is None or self._process.ended):
            self._launch(self._due)
        self._watchers.unpark_all()

    def _retire(self) -> bool:
        return self._erased

    async def _time_idleness(self, seconds: float, *, task_status: trio.TaskStatus[None]) -> None:
        task_status.started()
        await trio.sleep(seconds)
        self._notify(_Idle())

    def _halt(self) -> None:
        self._order, self._due = False, None
        self._cancel_process()

    def _cancel_process(self) -> None:
        if self._process:
            self._process.cancel()

    async def _confirm_stop(self, process: Child | None) -> ToolStatus:
        await self._save_order()
        if process:
            await process.wait_ended()
        return self._stopped(_ON_REQUEST)

    async def _erase(
        self, erase: Callable[[], Awaitable[None]], *, task_status: trio.TaskStatus[None]
    ) -> None:
        task_status.started()
        try:
            await self._confirm_stop(self._process)
            await erase()
        except Exception as failure:
            self._notify(_Erased(failure))
        else:
            self._notify(_Erased(None))

    async def _save_order(self) -> None:
        try:
            await self._store.write(tool_orders.save, self.id, self._order)
        except StorageError as error:  # A full disk must not keep a tool from stopping.
            logger.error("%s: the next daemon will not know of this order: %s", self.name, error)

    def _launch(self, request: Cause | None) -> None:
        self._due, self._earlier_restarts = None, self._restarts
        settings = self.kit.settings
        policy = RestartPolicy(Restart(settings.restart), settings.max_restarts)
        work = partial(self._run_process, request is not None)
        process = self._process = self._children.start_soon(self.name, work, policy)
        on_move = partial(self._on_move, process, request or Cause.STARTED)
        process.observe(on_move)
        on_move(ChildState.STARTING)
        self._children.start_soon(f"{self.name} watch", partial(self._watch, process))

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

    def _on_move(self, process: Child, cause: Cause, state: ChildState) -> None:
        self._watchers.unpark_all()
        if process.statistics().restarts:
            cause = Cause.STARTED
            RESTARTS.labels("tool").inc(state is ChildState.STARTING)
        if event := on_entering(state, cause, self._last_change, asked=process.cancelled):
            self._publish(*event)

    def _publish(self, change: Change, cause: Cause) -> None:
        self._last_change = change
        self._events.append(ToolEvent(change, cause, self.protocol, self.entry.record, time.time()))

    async def _watch(self, process: Child, *, task_status: trio.TaskStatus[None]) -> None:
        task_status.started()
        await process.wait_ended()
        self._notify(_Recheck())
        if not process.cancelled:
            # It ended by itself, so it is not one that the next daemon should bring back.
            await trio.sleep(_FORGET_ORDER_AFTER)
            if self._order and self._process is process:
                self._order = None
                await self._save_order()
