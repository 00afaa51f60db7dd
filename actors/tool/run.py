"""One run of a tool's program: from its launch until its whole tree is gone."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

import trio
from attrs import frozen

from ...state.config import ToolSettings
from ...state.errors import ServerUnavailable, StateError
from ...supervisor import Child, ChildFailed, ChildGaveUp, open_helpers
from ...supervisor.process import ProcessTree, Spawner, describe_exit
from ..errors import Overloaded
from .dialect import Dialect
from .log import ToolLog
from .program import Program

logger = logging.getLogger(__name__)

MAX_CALLS = 1000
_RACES = 3
# A dying program's sockets close a moment before its exit can be seen.
_EXIT_NOTICE = 1.0


@frozen
class Kit:
    """What stays the same from one run to the next."""

    settings: ToolSettings
    program: Program
    dialect: Dialect
    spawner: Spawner
    log: ToolLog
    idle_timeout: float | None = None


class Run:
    def __init__(self, kit: Kit, child: Child) -> None:
        self.pid: int | None = None
        self.command = ""
        self.was_ready = False
        self._kit = kit
        self._child = child
        self._ending = "was stopped"
        self._over = trio.Event()
        self._calls = 0
        self._drained = trio.lowlevel.ParkingLot()

    async def execute(self, on_ready: Callable[[], None]) -> None:
        try:
            for attempt in range(_RACES):
                try:
                    return await self._launch(on_ready)
                except ChildFailed:
                    is_last = self.was_ready or attempt == _RACES - 1
                    if is_last or self._child.cancelled or not self._kit.dialect.lost_a_race():
                        raise
        except ServerUnavailable as error:
            raise ChildGaveUp(str(error)) from None
        except StateError as error:
            raise ChildFailed(str(error)) from None

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Surrounds a call, which a stop then waits for."""
        if self._calls >= MAX_CALLS:
            raise Overloaded(f"{self._child.name} is at its limit of {MAX_CALLS:,} calls at once")
        self._calls += 1
        try:
            yield
        finally:
            self._calls -= 1
            if not self._calls:
                self._drained.unpark_all()

    async def cause_of_lost_connection(self) -> str | None:
        """How the run ended, if that is why."""
        with trio.move_on_after(_EXIT_NOTICE):
            await self._over.wait()
        return self._ending if self._over.is_set() else None

    async def _launch(self, on_ready: Callable[[], None]) -> None:
        kit = self._kit
        with kit.log.recording() as record:
            launch = await kit.program.prepare(lambda note: record(f"roost: {note}\n".encode()))
            launch = await kit.dialect.prepare(launch)
            self.command = launch.entrypoint or launch.argv[0]
            try:
                async with kit.spawner.open_tree(
                    launch.argv,
                    cwd=launch.cwd,
                    env=launch.env,
                    on_output=record,
                    grace=kit.settings.stop_grace,
                ) as tree:
                    self.pid = tree.pid
                    logger.info("%s: started with pid %d", self._child.name, tree.pid)
                    try:
                        await self._attend(tree, on_ready)
                    finally:
                        await self._wind_down(tree)
            finally:
                self.pid = None

    async def _attend(self, tree: ProcessTree, on_ready: Callable[[], None]) -> None:
        """Until the program exits or stops answering, whichever is first."""
        failures: list[ChildFailed] = []

        async def race(work: Awaitable[None]) -> None:
            try:
                await work
            except ChildFailed as failure:
                failures.append(failure)
            helpers.cancel_scope.cancel()

        async with open_helpers() as helpers:
            helpers.start_soon(lambda: race(self._wait_exit(tree)))
            await race(self._watch_health(tree, on_ready))
        self._ending = str(failures[0]) if failures else describe_exit(0)
        if failures:
            raise failures[0]

    async def _watch_health(self, tree: ProcessTree, on_ready: Callable[[], None]) -> None:
        await self._kit.dialect.wait_ready(tree)
        self.was_ready = True
        on_ready()
        await self._kit.dialect.watch()

    async def _wait_exit(self, tree: ProcessTree) -> None:
        status = await tree.wait()
        self.pid = None
        dialect = self._kit.dialect
        if status == 0 and await dialect.goes_on_in_background(was_ready=self.was_ready):
            await tree.wait_gone()
            if self.was_ready:
                raise ChildFailed("exited in the background")
        if status or not self.was_ready:
            raise ChildFailed(describe_exit(status) + " before it was ready" * (not self.was_ready))

    async def _wind_down(self, tree: ProcessTree) -> None:
        if not self.was_ready:
            return
        self._child.winding_down()
        asked = self._child.cancelled
        with trio.CancelScope(shield=True):
            if asked and self._calls:
                with trio.move_on_after(self._kit.settings.drain_timeout):
                    await self._drained.park()
            self._over.set()
            if asked:
                await self._kit.dialect.ask_to_stop(tree)
