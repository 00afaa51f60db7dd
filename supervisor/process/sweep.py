"""Find the processes that pass a test, and end them all."""

import errno
import signal
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import asynccontextmanager, closing, contextmanager

import trio

from .marks import run_of
from .system import Handle, System, native_system
from .table import Listing, ProcessTable

ORPHAN_GRACE = 1.0
"""Short, because a new daemon waits for it and an orphan's output has nowhere to go."""

_DESCRIPTOR_RETRY = 0.05


@asynccontextmanager
async def waiting_out_descriptor_shortage() -> AsyncIterator[None]:
    """For the body of a loop. Our own shortage is no reason to leave or to blame a process."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EMFILE, errno.ENFILE):
            raise
        await trio.sleep(_DESCRIPTOR_RETRY)


class Members:
    """The living processes for which `belongs(pid)` holds, looked up afresh at each use."""

    def __init__(
        self,
        table: ProcessTable,
        belongs: Callable[[int], bool],
        suspects: Callable[[Listing], set[int]] = lambda listing: listing.pids,
    ) -> None:
        """`suspects` narrows a listing to those for which the test could hold."""
        self._table = table
        self._system = table.system
        self._belongs = belongs
        self._suspects = suspects
        self._out_of_reach: set[int] = set()

    async def end(self, grace: float, stop_signal: int = signal.SIGTERM) -> None:
        """That signal, then SIGKILL after `grace` seconds. Finishes even if cancelled."""
        with trio.move_on_after(grace, shield=True):
            # A stopped process acts on a signal only once it is continued.
            await self.wait_gone(stop_signal, signal.SIGCONT)
            return
        with trio.CancelScope(shield=True):
            await self.wait_gone(signal.SIGKILL)

    async def wait_gone(self, *signals: int) -> None:
        """Return once none is left, sending `signals` to each one found."""
        while True:
            async with waiting_out_descriptor_shortage():
                if not (pids := await self.find()):
                    return
                for pid in [pid for pid in pids if self._send(pid, signals)]:
                    with self._verified(pid) as handle:
                        if handle:
                            await handle.wait()
            await trio.lowlevel.checkpoint()

    async def find(self) -> list[int]:
        # One listing misses a member that forks and exits while the list is being checked, as a
        # program does to become a daemon. So "none" takes a later listing in which every new pid
        # is a living stranger.
        listing = await self._table.take_listing()
        found = self._living_members(self._suspects(listing))
        while not found:
            seen, listing = listing.pids, await self._table.take_listing()
            found = self._living_members(new := listing.pids - seen)
            if all(map(self._alive, new)):
                break
            await trio.lowlevel.checkpoint_if_cancelled()
        return found

    def _living_members(self, pids: set[int]) -> list[int]:
        within_reach = sorted(pids - self._out_of_reach)
        return [pid for pid in within_reach if self._belongs(pid) and self._alive(pid)]

    def _alive(self, pid: int) -> bool:
        try:
            with closing(self._system.open_handle(pid)) as handle:
                return handle.alive()
        except ProcessLookupError:
            return False

    def _send(self, pid: int, signals: Collection[int]) -> bool:
        with self._verified(pid) as handle:
            if handle is None:
                return False
            try:
                for number in signals:
                    handle.send_signal(number)
            except ProcessLookupError:
                return False
            except PermissionError:  # It became another user's, as under sudo.
                self._out_of_reach.add(pid)
                return False
            return True

    @contextmanager
    def _verified(self, pid: int) -> Iterator[Handle | None]:
        """Test again with the handle open: by now the pid could be a stranger's."""
        try:
            handle = self._system.open_handle(pid)
        except ProcessLookupError:
            yield None
        else:
            with closing(handle):
                yield handle if self._belongs(pid) else None


async def end_runs(runs: Collection[int], system: System | None = None) -> None:
    """End every process that these runs left behind."""
    system = system or native_system()

    def belongs(pid: int) -> bool:
        mark = system.mark_of(pid)
        return mark is not None and run_of(mark) in runs

    await Members(ProcessTable(system), belongs).end(ORPHAN_GRACE)
